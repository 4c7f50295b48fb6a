//! A stack of slices, and the checks that it suits a model.

mod stack;

pub use stack::{Layout, Observation, ObservationError, paper_redshifts};
