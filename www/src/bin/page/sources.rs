//! Where a map comes from: the user's file, or an example.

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
    File(File),
    Example(&'static Example),
}

impl Source {
    /// Nothing, if the list is empty.
    pub fn from_files(files: Option<FileList>) -> Option<Result<Self, String>> {
        let files = files?;
        let several =
            || format!("{} files came at once, but a .npy stack is a whole observation. Choose one.", files.length());
        files.get(0).map(|file| if files.length() == 1 { Ok(Self::File(file)) } else { Err(several()) })
    }

    pub fn name(&self) -> String {
        match self {
            Self::File(file) => file.name(),
            Self::Example(example) => example.file.into(),
        }
    }

    pub fn truth(&self) -> Option<Vec<f64>> {
        match self {
            Self::File(_) => None,
            Self::Example(example) => Some(example.truth.into()),
        }
    }

    pub async fn blob(&self) -> Result<Blob, String> {
        Ok(match self {
            Self::File(file) => file.clone().into(),
            Self::Example(example) => {
                gloo::file::Blob::new(fetch(&format!("examples/{}", example.file)).await?.as_slice()).into()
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
            <button class="example" aria-pressed=current on:click=move |_| session.open(Ok(Source::Example(example)))>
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
                <strong>"Drop a .npy stack, or browse"</strong>
                <span>"128 × 128 cells of 1.5 Mpc at 20 redshifts from 6 to 12, in mK"</span>
            </label>
            <h3>"Or try a real 21cmFAST run"</h3>
            {examples.collect_view()}
        </section>
    }
}
