//! The same operations composed from burn's own. Tests hold the kernels to these.

use burn::tensor::ops::{ConvOptions, MaxPoolOptions};
use burn::tensor::{Tensor, activation, module};

use super::ops::VARIANCE_FLOOR;
use super::{LEAK, Moments};

pub fn convolve(images: Tensor<4>, kernels: Tensor<3>) -> Tensor<4> {
    let [examples, rows, outputs] = kernels.dims();
    let one = |i: usize| {
        let kernel = kernels.clone().narrow(0, i, 1).reshape([3, 3, rows / 9, outputs]).permute([3, 2, 0, 1]);
        let image = images.clone().narrow(0, i % images.dims()[0], 1).permute([0, 3, 1, 2]);
        module::conv2d(image, kernel, None, ConvOptions::new([1, 1], [1, 1], [1, 1], 1)).permute([0, 2, 3, 1])
    };
    Tensor::cat((0..examples).map(one).collect(), 0)
}

pub fn activate(images: Tensor<4>, pool: bool) -> Tensor<4> {
    let images = activation::leaky_relu(images, LEAK.into());
    if pool {
        module::max_pool2d(images.permute([0, 3, 1, 2]), MaxPoolOptions::new([2, 2])).permute([0, 2, 3, 1])
    } else {
        images
    }
}

pub fn channel_moments(images: Tensor<4>) -> Moments {
    let pixels = images.flatten::<2>(0, 2);
    let mean = pixels.clone().mean_dim(0);
    Moments { std: ((pixels - mean.clone()).square().mean_dim(0) + VARIANCE_FLOOR).sqrt(), mean }
}

pub fn normalise_and_activate(images: Tensor<4>, scale: Tensor<2>, shift: Tensor<2>, pool: bool) -> Tensor<4> {
    let Moments { mean, std } = channel_moments(images.clone());
    activate((images - mean.unsqueeze()) * (scale / std).unsqueeze() + shift.unsqueeze(), pool)
}
