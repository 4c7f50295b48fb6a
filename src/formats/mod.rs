//! Bytes ⇄ values.

pub mod labels;
pub mod npy;
