//! Where a map comes from: the user's files, or an example.

use js_sys::Array;
use leptos::prelude::*;
use web_sys::{Blob, File, FileList, HtmlInputElement};

use crate::session::Session;
use crate::worker::fetch;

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
}

impl Source {
    /// Nothing, if the list is empty.
    pub fn from_files(files: Option<FileList>) -> Option<Self> {
        let files = files.filter(|files| files.length() > 0)?;
        Some(Self::Files((0..files.length()).filter_map(|i| files.get(i)).collect()))
    }

    pub fn names(&self) -> Vec<String> {
        match self {
            Self::Files(files) => files.iter().map(File::name).collect(),
            Self::Example(example) => vec![example.file.into()],
        }
    }

    pub fn title(&self) -> String {
        match self.names().as_slice() {
            [first, rest @ ..] if rest.len() > 1 => format!("{first} and {} more", rest.len()),
            names => names.join(" and "),
        }
    }

    pub fn truth(&self) -> Option<Vec<f64>> {
        match self {
            Self::Files(_) => None,
            Self::Example(example) => Some(example.truth.into()),
        }
    }

    /// A blob for each of `names`.
    pub async fn blobs(&self) -> Result<Array, String> {
        Ok(match self {
            Self::Files(files) => files.iter().collect(),
            Self::Example(example) => {
                let bytes = fetch(&format!("examples/{}", example.file)).await?;
                Array::of1(&Blob::from(gloo::file::Blob::new(bytes.as_slice())))
            }
        })
    }
}

#[component]
pub fn Sources(session: Session) -> impl IntoView {
    let chosen = move |event| {
        let input: HtmlInputElement = event_target(&event);
        if let Some(source) = Source::from_files(input.files()) {
            session.open(source);
        }
        // So that the same file can be chosen again.
        input.set_value("");
    };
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
