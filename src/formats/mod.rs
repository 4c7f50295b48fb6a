//! Bytes ⇄ values.

pub mod labels;
mod named;
pub mod npy;

pub use named::Named;
