//! The model file: a network, an optional flow, and what they expect. `docs/model-format.md` specifies it.

mod checks;
mod domain;
mod file;
mod header;
mod set_limits;
mod stack_limits;
mod tensors;

pub use crate::observation::Check;
pub use checks::{Envelope, Statistics};
pub use domain::{Domain, Geometry};
pub use file::{Model, ModelError, sha256};
pub use header::{Card, Header};
pub use set_limits::SetLimits;
pub use stack_limits::StackLimits;
