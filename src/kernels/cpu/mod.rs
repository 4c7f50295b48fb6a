//! The CPU kernels, written once over `fearless_simd` for wasm, SSE, AVX2, AVX-512 and NEON.

mod convolution;
mod dropout;
mod flex;
mod normalisation;
mod tiles;
mod winograd;

pub(super) use flex::Batch;
