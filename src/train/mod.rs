//! Training a network, and recalibrating it with a new last layer and a flow.

mod dataset;
mod groups;
mod lessons;
pub mod recalibration;
mod suite;
mod variational;

pub use dataset::{Dataset, DatasetError, LabelRangeError};
pub use suite::{Suite, SuiteError};
pub use variational::{Recipe, TrainError, Trainer};
