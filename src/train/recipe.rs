//! What a run is asked to do, and why it can't.

use serde::Serialize;

use super::{DatasetError, LabelRangeError};
use crate::flow::{Bound, FlowKind, FlowShape};
use crate::network::Architecture;

/// Everything that decides a run's result, besides its data.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Recipe {
    pub architecture: Architecture,
    /// Trained with the network. A trunk that gives a context has an IAF unless this names another.
    pub flow: Option<FlowKind>,
    pub bound: Bound,
    pub steps: usize,
    /// How many of a convolutional trunk's first steps see a quarter of each map, at a quarter of the cost.
    pub cropped_steps: usize,
    /// Whether a map keeps its labels when it is flipped or transposed.
    pub flips: bool,
    pub batch: usize,
    /// Weight draws for each map in a step.
    pub draws: usize,
    pub learning_rate: f64,
    /// The factor of the [L2 term](crate::network::Network::squares).
    pub regulariser: f64,
    /// The percentage of the boxes that only judge the run.
    pub held_out: usize,
    pub seed: u64,
}

impl Recipe {
    /// Plain training on whole maps, and on all of them.
    pub fn new(architecture: Architecture, steps: usize, batch: usize, learning_rate: f64) -> Self {
        Self {
            architecture,
            flow: None,
            bound: Bound::Probit,
            steps,
            cropped_steps: 0,
            flips: true,
            batch,
            draws: 1,
            learning_rate,
            regulariser: 0.0,
            held_out: 0,
            seed: 0,
        }
    }

    pub(super) fn flow_shape(&self) -> Option<FlowShape> {
        let context = self.architecture.context();
        let kind = self.flow.or((context > 0).then_some(FlowKind::Iaf))?;
        Some(FlowShape { kind, bijectors: 4, hidden: 32, context })
    }
}

#[derive(Debug, thiserror::Error)]
pub enum TrainError {
    #[error(transparent)]
    Dataset(#[from] DatasetError),
    #[error(transparent)]
    Labels(#[from] LabelRangeError),
    #[error("the network halves a slice {0} times, so its side must be at least {1}, not {2}")]
    Size(usize, usize, usize),
    #[error("such a model would not open: {0}")]
    Limits(&'static str),
    #[error(
        "{file} has no {column} in labels.csv; a model of any slices learns from maps whose settings are all known"
    )]
    Unstated { file: String, column: &'static str },
    #[error("the model to start from {0}")]
    Start(&'static str),
    #[error("the loss is not finite at step {0}; lower the learning rate")]
    Diverged(usize),
    #[error("the checkpoint is damaged ({0}); delete it to start again")]
    Checkpoint(String),
    #[error("the checkpoint is of a run with other data or options; delete it to start again")]
    OtherRun,
}
