use serde::{Deserialize, Serialize};

use super::Settings;

/// The file in a dataset that says how it was simulated.
pub const RECORD: &str = "simulation.json";

/// All that decides the contents of a dataset's files.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Record {
    #[serde(flatten)]
    pub boxes: Boxes,
    pub seed: u64,
    pub maps_per_box: usize,
    pub half: bool,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Boxes {
    /// The same settings for every box, and the paper's prior.
    Settings(Settings),
    Varied {
        cells: Option<usize>,
        #[serde(default)]
        twins: bool,
    },
}

impl Record {
    /// Those that all the boxes share, if they do.
    pub fn settings(&self) -> Option<&Settings> {
        if let Boxes::Settings(settings) = &self.boxes { Some(settings) } else { None }
    }
}
