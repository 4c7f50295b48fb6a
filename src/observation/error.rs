use serde::{Deserialize, Serialize};

use super::ObservationError;
use crate::formats::FileError;

/// A fact that the files lack and the user can give.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Need {
    /// What `Given::set` and the command line call it.
    pub name: String,
    /// What to give, as a phrase.
    pub what: String,
    /// The possible answers, if they are few.
    pub choices: Vec<String>,
}

impl Need {
    pub(super) fn new(name: &str, what: impl Into<String>) -> Self {
        Self { name: name.into(), what: what.into(), choices: Vec::new() }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Values(#[from] ObservationError),
    #[error("the file doesn't say {}", .0.iter().map(|need| need.what.as_str()).collect::<Vec<_>>().join("; nor "))]
    Missing(Vec<Need>),
    #[error("{what} is {file} in the file, but {given} was given; leave it out")]
    Contradiction { what: String, file: String, given: String },
    #[error(
        "the array of shape {0:?} looks like a sky-by-frequency slice, along the line of sight, which is unsupported; \
         give square slices across the line of sight, or the cube"
    )]
    SkyByFrequency(Vec<usize>),
    #[error("a stack or a lightcone is a whole observation, and can't be joined with other files")]
    Whole,
    #[error(
        "this 21cmFAST file holds no brightness_temp; give a saved Coeval or LightCone that has one, or a \
         BrightnessTemp file of the cache"
    )]
    NoBrightness,
    #[error("{0}")]
    Unusable(String),
}

/// Why files make no observation.
#[derive(Debug, thiserror::Error)]
#[error("{file}: {cause}")]
pub struct ReadError {
    /// The one at fault, or all of them.
    pub file: String,
    pub cause: Cause,
}
