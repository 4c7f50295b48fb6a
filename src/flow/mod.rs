//! Normalizing flows: invertible maps that bend the head's Gaussian, and the bound that keeps it in the prior.

mod autoregressive;
mod bound;
mod conditioner;

pub use autoregressive::{Flow, FlowKind, FlowShape};
pub use bound::{Bound, prior_nll};
