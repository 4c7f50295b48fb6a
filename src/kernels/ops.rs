//! The operations as burn sees them.

use burn::backend::tensor::FloatTensor;
use burn::backend::{Backend, Dispatch, DispatchDevice, backend_extension};
use burn::tensor::Tensor;

use super::reference;
use crate::numerics::random::Key;

#[backend_extension(Autodiff, Flex, Cube: cfg(feature = "gpu"))]
pub trait Convolution: Backend {
    fn convolve(images: FloatTensor<Self>, kernels: FloatTensor<Self>) -> FloatTensor<Self>;
}

pub trait ConvolutionGradients: Convolution {
    fn image_gradient(output_gradient: FloatTensor<Self>, kernels: FloatTensor<Self>) -> FloatTensor<Self>;
    fn kernel_gradient(images: FloatTensor<Self>, output_gradient: FloatTensor<Self>) -> FloatTensor<Self>;
}

/// The share of the values that dropout sets to zero.
#[derive(Clone, Copy, Debug)]
pub struct DropRate(pub f64);

impl DropRate {
    /// A value is dropped if the bits at its index are below this.
    pub fn threshold(self) -> u32 {
        (self.0 * 2f64.powi(32)) as u32
    }

    /// The others grow by this, which keeps the mean.
    pub fn gain(self) -> f32 {
        (1.0 - self.0).recip() as f32
    }
}

#[backend_extension(Autodiff, Flex, Cube: cfg(feature = "gpu"))]
pub trait Dropout: Backend {
    fn drop_out(images: FloatTensor<Self>, keys: Vec<Key>, rate: DropRate) -> FloatTensor<Self>;
}

#[backend_extension(Flex, Cube: cfg(feature = "gpu"))]
pub trait Inference: Backend {
    fn sample_kernels(mean: FloatTensor<Self>, std: FloatTensor<Self>, keys: Vec<Key>) -> FloatTensor<Self>;
    fn convolve_and_activate(
        images: FloatTensor<Self>,
        kernels: FloatTensor<Self>,
        bias: FloatTensor<Self>,
        pool: bool,
    ) -> FloatTensor<Self>;
    fn drop_and_activate(
        images: FloatTensor<Self>,
        keys: Vec<Key>,
        rate: DropRate,
        bias: FloatTensor<Self>,
        pool: bool,
    ) -> FloatTensor<Self>;
}

/// `moments` is `[2, channels]`, the batch's mean and 1/σ; `affine` is the same shape, scale and shift.
#[backend_extension(Autodiff, Flex)]
pub trait Normalisation: Backend {
    fn normalise(
        images: FloatTensor<Self>,
        moments: FloatTensor<Self>,
        affine: FloatTensor<Self>,
        pool: bool,
    ) -> FloatTensor<Self>;
}

#[backend_extension(Flex)]
pub trait Statistics: Backend {
    /// `[2, channels]`: the mean and the variance.
    fn channel_moments(images: FloatTensor<Self>) -> FloatTensor<Self>;
}

pub trait NormalisationGradients: Normalisation {
    /// The gradients of `images` and of `affine`, from the arguments of `normalise`.
    fn normalisation_gradients(
        arguments: [FloatTensor<Self>; 3],
        pool: bool,
        output_gradient: FloatTensor<Self>,
    ) -> [FloatTensor<Self>; 2];
}

fn check_shapes(images: &Tensor<4>, kernels: &Tensor<3>) {
    assert_eq!(kernels.dims()[1], 9 * images.dims()[3], "a kernel has nine rows for each input channel");
}

pub(super) fn on_cpu<const D: usize>(tensor: &Tensor<D>) -> bool {
    matches!(tensor.device().inner().as_dispatch(), DispatchDevice::Flex(_))
}

/// A "same" convolution of each image with its own kernel, differentiable in both.
pub fn convolve(images: Tensor<4>, kernels: Tensor<3>) -> Tensor<4> {
    check_shapes(&images, &kernels);
    assert_eq!(images.dims()[0], kernels.dims()[0], "each image needs a kernel");
    Tensor::from_dispatch(Dispatch::convolve(images.into_dispatch(), kernels.into_dispatch()))
}

/// One kernel `mean + std · ε` for each key, where ε is that key's normals in row-major order.
pub fn sample_kernels(mean: Tensor<2>, std: Tensor<2>, keys: Vec<Key>) -> Tensor<3> {
    assert_eq!(mean.dims(), std.dims());
    Tensor::from_dispatch(Dispatch::sample_kernels(mean.into_dispatch(), std.into_dispatch(), keys))
}

/// Convolution, a bias `[1, out]`, the leaky ReLU and, with `pool`, a 2 × 2 maximum, in one pass.
/// A single image is shared by all the kernels. It has no gradient.
pub fn convolve_and_activate(images: Tensor<4>, kernels: Tensor<3>, bias: Tensor<2>, pool: bool) -> Tensor<4> {
    check_shapes(&images, &kernels);
    assert!([1, kernels.dims()[0]].contains(&images.dims()[0]) && bias.dims() == [1, kernels.dims()[2]]);
    Tensor::from_dispatch(Dispatch::convolve_and_activate(
        images.into_dispatch(),
        kernels.into_dispatch(),
        bias.into_dispatch(),
        pool,
    ))
}

/// Dropout on each image with its own key, whose bits follow the image in row-major order. It is differentiable.
pub fn drop_out(images: Tensor<4>, keys: Vec<Key>, rate: DropRate) -> Tensor<4> {
    assert_eq!(images.dims()[0], keys.len(), "each image needs a key");
    Tensor::from_dispatch(Dispatch::drop_out(images.into_dispatch(), keys, rate))
}

/// Dropout, and then the ending of `convolve_and_activate`. A single image is shared by all the keys.
pub fn drop_and_activate(images: Tensor<4>, keys: Vec<Key>, rate: DropRate, bias: Tensor<2>, pool: bool) -> Tensor<4> {
    assert!([1, keys.len()].contains(&images.dims()[0]) && bias.dims() == [1, images.dims()[3]]);
    Tensor::from_dispatch(Dispatch::drop_and_activate(images.into_dispatch(), keys, rate, bias.into_dispatch(), pool))
}

/// Each channel's moments over a batch, `[1, channels]`, without gradients.
pub struct Moments {
    pub mean: Tensor<2>,
    /// √(variance + ε).
    pub std: Tensor<2>,
}

/// Keeps the σ of a constant channel above zero.
pub(super) const VARIANCE_FLOOR: f32 = 1e-5;

pub fn channel_moments(images: &Tensor<4>) -> Moments {
    let images = images.clone().without_autodiff();
    if !fused_normalisation_fits(&images) {
        return reference::channel_moments(images);
    }
    let both = Tensor::<2>::from_dispatch(Dispatch::channel_moments(images.into_dispatch()));
    Moments { mean: both.clone().narrow(0, 0, 1), std: (both.narrow(0, 1, 1) + VARIANCE_FLOOR).sqrt() }
}

/// Memory traffic bounds these steps on a CPU, so there they are fused. A GPU runs burn's own.
fn fused_normalisation_fits(images: &Tensor<4>) -> bool {
    let [_, rows, columns, channels] = images.dims();
    on_cpu(images) && channels.is_multiple_of(16) && rows.is_multiple_of(2) && columns.is_multiple_of(2)
}

/// Standardises by the batch's own `moments`, applies `scale` and `shift`, then the leaky ReLU and
/// the pooling. Gradients flow through the moments, as in batch normalisation.
pub fn normalise_and_activate(
    images: Tensor<4>,
    moments: Moments,
    scale: Tensor<2>,
    shift: Tensor<2>,
    pool: bool,
) -> Tensor<4> {
    if !fused_normalisation_fits(&images) {
        return reference::normalise_and_activate(images, scale, shift, pool);
    }
    let moments = Tensor::cat(vec![moments.mean, moments.std.recip()], 0);
    let affine = Tensor::cat(vec![scale, shift], 0);
    Tensor::from_dispatch(Dispatch::normalise(
        images.into_dispatch(),
        moments.into_dispatch(),
        affine.into_dispatch(),
        pool,
    ))
}
