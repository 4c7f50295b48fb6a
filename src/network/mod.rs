//! The Bayesian networks: the paper's, for one layout, and one for any set of slices.

mod architecture;
mod critic;
mod dense;
#[cfg(feature = "gpu")]
mod gpu;
mod head;
mod layer;
mod paths;
mod runner;
mod sampler;
mod set;
mod stack;
mod whitening;

pub use architecture::{Architecture, Network, Trunk};
pub use critic::Critic;
#[cfg(feature = "gpu")]
pub use gpu::open_gpu;
pub use head::{Gaussians, Head};
pub use layer::{Layer, Renormalisation};
pub(crate) use paths::{Located, locate, to_cpu};
pub use runner::{DeviceError, Runner};
pub use sampler::{Digest, Sampler};
pub use set::{SetShape, SetTrunk};
pub use stack::StackTrunk;
pub use whitening::Whitening;

use burn::module::Param;
use burn::tensor::{Device, Tensor, TensorData};

/// A matrix from its values in row-major order.
pub fn matrix(values: Vec<f32>, columns: usize, device: &Device) -> Tensor<2> {
    let rows = values.len() / columns;
    Tensor::from_data(TensorData::new(values, [rows, columns]), device)
}

/// A tensor's values in row-major order. It blocks, so in a browser it is for CPU tensors only.
pub fn values<const D: usize>(tensor: Tensor<D>) -> Vec<f32> {
    tensor.try_into_vec_as().expect("the device is readable")
}

/// A trainable matrix, on the CPU.
pub(crate) fn parameter(values: Vec<f32>, columns: usize) -> Param<Tensor<2>> {
    Param::from_tensor(matrix(values, columns, &Device::flex()))
}
