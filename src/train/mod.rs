//! Training a network, and recalibrating it with a new last layer and a flow.

mod checkpoint;
mod dataset;
mod groups;
mod learner;
mod lessons;
mod problem;
mod progress;
mod ranges;
pub mod recalibration;
mod recipe;
mod suite;
mod variational;

pub use dataset::{Dataset, DatasetError, LabelRangeError};
pub use progress::{Look, Progress};
pub use recipe::{Recipe, TrainError};
pub use suite::{Suite, SuiteError};
pub use variational::Trainer;
