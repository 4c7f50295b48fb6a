//! The model file: a network, an optional flow, and what they expect. `docs/model-format.md` specifies it.

mod checks;
mod file;
mod header;
mod tensors;

pub use crate::observation::Check;
pub use checks::{Envelope, Statistics};
pub use file::{Model, ModelError, sha256};
pub use header::{Card, Header};
