//! From users' files to a stack of slices, with the checks that their headers allow.

mod check;
mod cube;
mod departure;
mod distance;
mod error;
mod evolution;
mod given;
mod headers;
mod orientation;
mod planes;
mod provenance;
mod reading;
mod sight;
mod stack;
mod stated;
mod unit;
mod window;

pub use check::Check;
pub use departure::Departure;
pub use error::{Cause, Need, ReadError};
pub use given::Given;
pub use orientation::Orientation;
pub use provenance::Run;
pub use reading::{MAX_FILES, Reading};
pub use stack::{Layout, Observation, ObservationError};
pub use stated::{Stated, StatedError};
pub use unit::Unit;
pub use window::Window;
