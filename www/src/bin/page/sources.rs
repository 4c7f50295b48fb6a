//! Where a map comes from: the user's files, an example, or addresses in a link.

use js_sys::Array;
use leptos::prelude::*;
use reionflow::link::{Fragment, check_address};
use reionflow::observation::MAX_FILES;
use reionflow::parameters::Parameter;
use web_sys::{Blob, File};

use crate::drops::chosen;
use crate::fetch::{self, Failure};
use crate::session::Session;

/// For all the files of a hosted map together.
const MAX_HOSTED_BYTES: u64 = 4 << 30;

#[derive(PartialEq)]
pub struct Example {
    file: &'static str,
    title: &'static str,
    origin: &'static str,
    truth: [f64; 4],
}

static EXAMPLES: [Example; 3] = [
    Example {
        file: "paper-table-6.npy",
        title: "Small, faint galaxies",
        origin: "Parameters of the paper's Table 6",
        truth: [0.664, 0.285, 60.75, 4.629],
    },
    Example {
        file: "paper-table-2.npy",
        title: "Bright galaxies",
        origin: "Parameters of the paper's Table 2",
        truth: [0.652, 0.372, 88.847, 5.096],
    },
    Example {
        file: "late-reionization.npy",
        title: "A late reionization",
        origin: "A random point of the prior",
        truth: [0.650726, 0.204851, 33.107421, 4.663949],
    },
];

#[derive(Clone, PartialEq)]
pub enum Source {
    Files(Vec<File>),
    Example(&'static Example),
    Hosted(Vec<String>),
}

impl Source {
    pub const KEYS: [&str; 2] = ["example", "map"];

    /// The one that a fragment names, if it does.
    pub fn read(fragment: &Fragment) -> Result<Option<Self>, String> {
        if let Some(name) = fragment.get("example") {
            let found = EXAMPLES.iter().find(|example| example.file.strip_suffix(".npy") == Some(name));
            return found
                .map(|example| Some(Self::Example(example)))
                .ok_or_else(|| format!("There is no example “{name:.100}”. Is the link cut short?"));
        }
        let addresses = fragment.all("map").take(MAX_FILES + 1).map(check_address).collect::<Result<Vec<_>, _>>();
        let addresses = addresses.map_err(|error| format!("The map can't be fetched: {error}."))?;
        Ok((!addresses.is_empty()).then_some(Self::Hosted(addresses)))
    }

    /// A fragment that names it, unless it is on this device alone.
    pub fn fragment(&self) -> Option<Fragment> {
        match self {
            Self::Files(_) => None,
            Self::Example(example) => Some(Fragment::default().and("example", example.file.trim_end_matches(".npy"))),
            Self::Hosted(addresses) => {
                Some(addresses.iter().fold(Fragment::default(), |all, address| all.and("map", address)))
            }
        }
    }

    pub fn names(&self) -> Vec<String> {
        let last_part = |address: &String| address.split(['?', '#']).next()?.rsplit('/').next().map(String::from);
        match self {
            Self::Files(files) => files.iter().map(File::name).collect(),
            Self::Example(example) => vec![example.file.into()],
            Self::Hosted(addresses) => addresses.iter().filter_map(last_part).collect(),
        }
    }

    pub fn title(&self) -> String {
        match self.names().as_slice() {
            [first, rest @ ..] if rest.len() > 1 => format!("{first} and {} more", rest.len()),
            names => names.join(" and "),
        }
    }

    pub fn truth(&self) -> Vec<(String, f64)> {
        let Self::Example(example) = self else { return Vec::new() };
        Parameter::of_the_paper().into_iter().map(|each| each.name).zip(example.truth).collect()
    }

    /// A blob for each of `names`.
    pub async fn blobs(self) -> Result<Array, String> {
        Ok(match self {
            Self::Files(files) => files.iter().collect(),
            Self::Example(example) => Array::of1(&*own_example(example.file).await?),
            Self::Hosted(addresses) => {
                let (blobs, mut room) = (Array::new(), MAX_HOSTED_BYTES);
                for address in addresses {
                    let blob = fetch::hosted(&address, room).await.map_err(|failure| match failure {
                        Failure::TooLarge => {
                            format!("The map at {address} is over 4 GiB. Download it, and drop it on this page.")
                        }
                        Failure::Other(reason) => format!("The map at {address} can't be fetched: {reason}."),
                    })?;
                    room -= blob.size() as u64;
                    blobs.push(&blob);
                }
                blobs
            }
        })
    }
}

pub async fn own_example(file: &str) -> Result<Blob, String> {
    fetch::own_blob(&format!("examples/{file}")).await
}

#[component]
pub fn Sources(session: Session) -> impl IntoView {
    let chosen = move |event| session.take(chosen(&event).into_iter().map(|file| file.1).collect());
    let examples = EXAMPLES.iter().map(|example| {
        let current = move || (session.source.get() == Some(Source::Example(example))).to_string();
        view! {
            <button class="example" aria-pressed=current on:click=move |_| session.open(Source::Example(example))>
                <strong>{example.title}</strong>
                <span>{example.origin}</span>
            </button>
        }
    });
    view! {
        <section class="card sources" aria-labelledby="sources-title">
            <h2 id="sources-title">"Choose a map"</h2>
            <label class="drop">
                <input id="map-input" type="file" multiple on:change=chosen />
                <strong>"Drop a map's files, or browse"</strong>
                <span>"21cmFAST coeval boxes or a lightcone, .npy, .npz, HDF5, FITS or raw boxes"</span>
            </label>
            <h3>"Or try a real 21cmFAST run"</h3>
            {examples.collect_view()}
        </section>
    }
}
