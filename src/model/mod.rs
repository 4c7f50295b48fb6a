//! The model file: a network, its flow, any recalibrations, and what they expect. `docs/model-format.md` specifies it.

mod catalogue;
mod checks;
mod conversion;
mod density;
mod domain;
mod file;
mod habits;
mod header;
mod intake;
mod refit;
mod set_limits;
mod stack_limits;
mod tensors;

pub use crate::observation::Check;
pub use catalogue::{RELEASES, Release};
pub use checks::{Envelope, Statistics};
pub use conversion::{Conversion, Passage};
pub use domain::{Domain, Geometry};
pub use file::{MAX_MODEL_BYTES, Model, ModelError, sha256};
pub use habits::Habits;
pub use header::{Card, Header, MAX_REFITS};
pub use refit::{Refit, RefitShape, Standard};
pub use set_limits::SetLimits;
pub use stack_limits::StackLimits;
