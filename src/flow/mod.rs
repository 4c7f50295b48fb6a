//! Normalizing flows: invertible maps that bend the head's Gaussian, and the bound that keeps it in the prior.

mod autoregressive;
pub mod bound;
mod conditioner;

pub use autoregressive::{Flow, FlowKind, FlowShape};
