//! The WebGPU kernels, within WebGPU's default limits.

mod cube;
