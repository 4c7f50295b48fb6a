//! All that passes between the page and its workers. Every request gets one reply, in order.
//!
//! One worker, the analyst, reads the map and builds the posterior. The others make weight draws,
//! unless those are so cheap that the analyst makes them too.

use std::ops::Range;

use reionflow::model::{Check, Model};
use reionflow::observation::{Given, Need, Observation};
use reionflow::plot::{Corner, HistoryPlot};
use serde::{Deserialize, Serialize};

/// A model's file, and those of the models that it may build on.
#[derive(Clone, Serialize, Deserialize)]
pub struct ModelFiles {
    pub own: Vec<u8>,
    pub bases: Vec<Vec<u8>>,
}

impl ModelFiles {
    pub fn open(&self) -> Result<Model, String> {
        Model::from_bytes(&self.own, &self.bases).map_err(|error| error.to_string())
    }
}

#[derive(Serialize, Deserialize)]
pub enum Request {
    Analyst(Analysis),
    Drawer(Drawing),
}

#[derive(Serialize, Deserialize)]
pub enum Analysis {
    /// Reads the blobs that come with the message, one for each of `files`. → `Opened`
    Open {
        model: ModelFiles,
        files: Vec<String>,
        given: Given,
        truth: Option<Vec<f64>>,
        seed: u64,
        draws: Option<usize>,
    },
    /// Takes the next draws' outputs. → `Option<Update>`
    Push { outputs: Vec<f32>, device: String },
    /// Makes draws itself, for a moment. → `Update`
    Advance,
    /// → `(String, Vec<u8>)`, a file's name and contents
    Export(Download),
}

#[derive(Serialize, Deserialize)]
pub enum Opened {
    /// `costly` says whether the draws are worth a pool or a GPU.
    Map {
        map: Box<Observation>,
        checks: Vec<Check>,
        choices: usize,
        costly: bool,
    },
    Missing {
        files: String,
        needs: Vec<Need>,
    },
}

#[derive(Serialize, Deserialize)]
pub enum Drawing {
    /// → `()`
    Prepare { model: ModelFiles, observation: Observation },
    /// → `(Vec<f32>, usize)`, the outputs and how many draws to ask for at a time
    Draw { seed: u64, draws: Range<usize> },
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Download {
    Json,
    Samples,
    GetDist,
    Svg,
    Latex,
    HistoryCsv,
    HistorySvg,
}

/// The posterior as it stands, ready to show.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Update {
    pub corner: Corner,
    pub rows: Vec<Row>,
    /// It comes with the last update, if the model's parameters have one.
    pub history: Option<History>,
    pub model: String,
    pub sha256: String,
    pub draws: usize,
    pub expected_draws: usize,
    pub samples: usize,
    pub limit_error: Option<f64>,
    pub converged: bool,
    pub done: bool,
    pub assumed: Vec<String>,
    pub checks: Vec<Check>,
    pub warning: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct History {
    pub plot: HistoryPlot,
    /// The midpoint's and τ's labels, each with its cells.
    pub rows: Vec<(String, Vec<String>)>,
    pub note: String,
}

/// One parameter's line in each table.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub label: String,
    pub cells: Vec<String>,
    pub truth: Option<String>,
    pub correlations: Vec<f64>,
    /// The aleatoric and the epistemic σ.
    pub parts: [String; 2],
    /// The epistemic share of the variance.
    pub epistemic_share: f64,
}

/// A reply's value in postcard's encoding, or the reason for a failure.
pub type Reply = Result<Vec<u8>, String>;

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(value).expect("plain data serialise")
}

pub fn decode<T: serde::de::DeserializeOwned>(bytes: &[u8]) -> Result<T, String> {
    postcard::from_bytes(bytes)
        .map_err(|_| "The page and its workers are from different releases. Reload the page.".into())
}
