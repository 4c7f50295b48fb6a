//! A stack of slices, and the checks that it suits a model.

mod orientation;
mod stack;

pub use orientation::Orientation;
pub use stack::{Layout, Observation, ObservationError};
