//! A model's scores on a labelled set, from each map's own.

use serde::{Deserialize, Serialize};

use super::{Diagnosis, Evaluation, Outcome, Standing};
use crate::formats::labels::Label;
use crate::numerics::random::{Key, Purpose};
use crate::observation::Observation;
use crate::parameters::Parameter;
use crate::posterior::Inference;

/// All that a validation needs of one map.
#[derive(Clone, Serialize, Deserialize)]
pub struct Score {
    pub outcome: Outcome,
    pub standing: Standing,
}

impl Score {
    /// `inference` is of `map`, which is at `index` in its set.
    pub fn new(inference: &Inference, map: &Observation, label: &Label, index: usize) -> Self {
        let (model, key) = (inference.model(), Key::new(inference.seed(), Purpose::References).child(index as u64));
        let reference: Vec<f64> = (0..model.dimension() as u32).map(|i| key.uniform(i)).collect();
        Self {
            outcome: Outcome::new(inference, label, model.refuses(map)),
            standing: Standing::new(inference.samples(), inference.marginals(), label, &reference),
        }
    }
}

/// What `evaluate --json` prints.
#[derive(Serialize)]
pub struct Validation {
    #[serde(flatten)]
    pub evaluation: Evaluation,
    #[serde(rename = "diagnostics")]
    pub diagnosis: Diagnosis,
    #[serde(skip)]
    pub(super) standings: Vec<Standing>,
    #[serde(skip)]
    pub(super) parameters: Vec<Parameter>,
}

impl Validation {
    /// There must be a score.
    pub fn new(scores: Vec<Score>, parameters: &[Parameter], seed: u64) -> Self {
        let (outcomes, standings): (Vec<_>, Vec<_>) = scores.into_iter().map(|map| (map.outcome, map.standing)).unzip();
        Self {
            evaluation: Evaluation::new(&outcomes, parameters, seed),
            diagnosis: Diagnosis::new(&standings, parameters),
            standings,
            parameters: parameters.into(),
        }
    }
}
