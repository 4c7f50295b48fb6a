//! A stack of slices, and the checks that it suits a model.

mod check;
mod given;
mod orientation;
mod stack;
mod stated;
mod window;

pub use check::Check;
pub use given::Given;
pub use orientation::Orientation;
pub use stack::{Layout, Observation, ObservationError};
pub use stated::{Stated, StatedError};
pub use window::Window;
