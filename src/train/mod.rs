//! Training a network, and recalibrating its last layer with a flow.

mod dataset;
mod groups;
mod lessons;
mod recalibration;
mod variational;

pub use dataset::{Dataset, DatasetError, NarrowLabels};
pub use recalibration::{Recalibration, RecalibrationError};
pub use variational::{Recipe, TrainError, Trainer};
