//! The hot loops, each in a CPU and a GPU form, as operations on burn tensors.
//!
//! Images are `[example, row, column, channel]`. **Every example has its own 3 × 3 kernel**,
//! `[example, 9 · in, out]` with rows ordered (row tap, column tap, input channel). A batch of weight
//! draws and a Flipout batch are then both one convolution.

mod autodiff;
mod cpu;
#[cfg(feature = "gpu")]
mod gpu;
mod ops;
mod padding;
pub mod reference;
mod swish;

pub use ops::{
    DropRate, Moments, channel_moments, convolve, convolve_and_activate, drop_and_activate, drop_out,
    normalise_and_activate, sample_kernels,
};
pub use swish::swish;

/// The leaky ReLU's slope below zero.
pub const LEAK: f32 = 0.3;
