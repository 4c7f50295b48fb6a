//! All that passes between the page and its workers. Every request gets one reply, in order.
//!
//! One worker, the analyst, reads the map and builds the posterior. The others make weight draws,
//! unless those are so cheap that the analyst makes them too. A recalibration has workers of its own, the tutors,
//! and so has a validation, the examiners.

use std::ops::Range;

use reionflow::diagnostics::{Score, Section};
use reionflow::model::{Check, Model};
use reionflow::observation::{Given, Need, Observation};
use reionflow::parameters::Parameter;
use reionflow::plot::{Corner, HistoryPlot, Overlay};
use reionflow::train::recalibration::{Choices, Measured, Scores};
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
    Tutor(Tutoring),
    Examiner(Examining),
}

#[derive(Serialize, Deserialize)]
pub enum Analysis {
    /// Reads the blobs that come with the message, one for each of `files`. → `Opened`
    Open {
        model: ModelFiles,
        files: Vec<String>,
        given: Given,
        /// Values by name, for a map whose files don't state them.
        truth: Vec<(String, f64)>,
        seed: u64,
        draws: Option<usize>,
    },
    /// Takes the next draws' outputs. → `Option<Update>`
    Push { outputs: Vec<f32>, device: String },
    /// Makes draws itself, for a moment. → `Update`
    Advance,
    /// → `(String, Vec<u8>)`, a file's name and contents
    Export(Download),
    /// Unpacks a link's `result`, and with `keep` makes it the one to export. → `Update`
    Unpack { result: String, keep: bool },
    /// → `String`, the SVG
    Draw(Overlay),
}

#[derive(Serialize, Deserialize)]
pub enum Opened {
    /// `costly` says whether the draws are worth a pool or a GPU.
    Map {
        map: Box<Observation>,
        checks: Vec<Check>,
        sha256: String,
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

#[derive(Serialize, Deserialize)]
pub enum Tutoring {
    /// Opens the blobs that come with the message, one for each of `names`. → `Prospect`
    Open { model: ModelFiles, names: Vec<String>, choices: Choices },
    /// Runs the trunk on one map. → `Measured`
    Measure(usize),
    /// → `f64`, the original's held-out NLL
    Start(Vec<Measured>),
    /// → `Option<Round>`
    Round,
    /// → `Outcome`
    Finish { name: String, command: String },
}

#[derive(Serialize, Deserialize)]
pub enum Prospect {
    /// `costly` says whether the trunk is worth a GPU.
    Ready { maps: usize, boxes: usize, costly: bool },
    /// These parameters must be frozen first.
    Constant { names: Vec<String>, reason: String },
}

/// A finished recalibration, ready to show.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub summary: String,
    /// The new model, unless the original is kept as it is.
    pub file: Option<Vec<u8>>,
    pub priors: Vec<String>,
    /// Before and after, for the parameters with these `labels`.
    pub scores: [Scores; 2],
    pub labels: Vec<String>,
    /// The held-out map that the overlay is of.
    pub sample: String,
    pub overlay: Overlay,
    pub left_out: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub enum Examining {
    /// → `Syllabus`
    Open { models: Vec<ModelFiles>, maps: Maps, seed: u64, draws: usize },
    /// Does one job. → `Vec<Vec<Score>>`, its maps' for each model
    Score(usize),
    /// It needs no open set. A finished run has a `subject` for its report. → `Sheet`
    Summarise { scores: Vec<Score>, parameters: Vec<Parameter>, seed: u64, subject: Option<String> },
}

#[derive(Serialize, Deserialize)]
pub enum Maps {
    /// The names of the blobs that come with the message. Each map is a job.
    Files(Vec<String>),
    /// Simulated for one model. Each box is a job.
    Fresh { seed: u64, boxes: usize },
}

#[derive(Serialize, Deserialize)]
pub struct Syllabus {
    pub jobs: usize,
    pub maps: usize,
    /// Whether a job needs much memory.
    pub heavy: bool,
    pub note: Option<String>,
}

/// One model's scores, ready to show.
#[derive(Serialize, Deserialize)]
pub struct Sheet {
    /// With its error, as is each R².
    pub nll: [f64; 2],
    pub r2: Vec<[f64; 2]>,
    /// The evaluation's.
    pub table: Vec<Vec<String>>,
    pub lines: [String; 3],
    /// Of a finished run: the diagnostics, and the HTML report.
    pub findings: Option<(Vec<Section>, String)>,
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
    pub file: String,
    pub map_sha256: String,
    pub seed: u64,
    /// The fragment that carries this result. It comes with the last update.
    pub link: Option<String>,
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
