//! Runs the one-image kernels over the batches of burn's CPU backend, an example to a thread.

use std::mem::MaybeUninit;

use burn::backend::flex::FlexTensor;
use burn::backend::{Flex, TensorMetadata};
use burn::tensor::TensorData;
use rayon::prelude::*;

use super::convolution::{self, Ending};
use super::dropout;
use super::normalisation::{Normalised, power_sums};
use super::tiles::Shape;
use crate::kernels::ops::{
    Convolution, ConvolutionGradients, DropRate, Dropout, Inference, Normalisation, NormalisationGradients, Statistics,
};
use crate::kernels::padding::{resize, resize_kernels};
use crate::numerics::random::Key;

/// A contiguous tensor, seen as examples along its first axis.
pub struct Batch(FlexTensor);

impl Batch {
    pub fn new(tensor: FlexTensor) -> Self {
        Self(if tensor.is_contiguous() { tensor } else { tensor.to_contiguous() })
    }

    pub fn values(&self) -> &[f32] {
        self.0.as_slice().expect("the tensor is contiguous float32")
    }

    fn len(&self) -> usize {
        self.0.shape()[0]
    }

    /// A batch of one serves as every example.
    fn example(&self, index: usize) -> &[f32] {
        let size = self.values().len() / self.len();
        &self.values()[index % self.len() * size..][..size]
    }

    fn image_shape(&self) -> Shape {
        let [_, rows, columns, channels] = self.0.shape().dims();
        Shape { rows, columns, channels }
    }

    /// The sum over examples, taken in their order so that it doesn't depend on the threads.
    fn total(&self, part: impl Fn(usize) -> Vec<f64> + Sync + Send) -> Vec<f64> {
        let parts: Vec<Vec<f64>> = (0..self.len()).into_par_iter().map(part).collect();
        (0..parts[0].len()).map(|i| parts.iter().map(|part| part[i]).sum()).collect()
    }

    fn pixels(&self) -> f64 {
        (self.values().len() / self.image_shape().channels) as f64
    }
}

/// A tensor whose examples `fill(index, zeros)` writes. Each is zeroed just before, while it can stay in cache.
fn build<const D: usize>(shape: [usize; D], fill: impl Fn(usize, &mut [f32]) + Sync) -> FlexTensor {
    let count: usize = shape.iter().product();
    let mut values = Vec::<f32>::with_capacity(count);
    values.spare_capacity_mut()[..count].par_chunks_mut((count / shape[0]).max(1)).enumerate().for_each(
        |(index, example)| {
            example.fill(MaybeUninit::new(0.0));
            // SAFETY: the line above initialised every element.
            fill(index, unsafe { example.assume_init_mut() });
        },
    );
    // SAFETY: the chunks cover the first `count` elements, and each was initialised.
    unsafe { values.set_len(count) };
    FlexTensor::from_data(TensorData::new(values, shape))
}

/// The fewest channels that the kernels take, from `channels` up.
fn padded(channels: usize) -> usize {
    channels.max(16).next_multiple_of(4)
}

fn pad_images(images: FlexTensor) -> Batch {
    let channels = padded(images.shape()[3]);
    Batch::new(resize::<Flex>(images, 3, channels))
}

/// The ending, and the factor by which it shrinks a side.
fn ending(bias_and_pool: Option<&(Batch, bool)>) -> (Ending<'_>, usize) {
    match bias_and_pool {
        Some((bias, pool)) => (Ending::Activate { bias: bias.values(), pool: *pool }, 1 + usize::from(*pool)),
        None => (Ending::Plain, 1),
    }
}

fn drop_out(images: FlexTensor, keys: &[Key], rate: DropRate, bias_and_pool: Option<&(Batch, bool)>) -> FlexTensor {
    let (images, (ending, step)) = (Batch::new(images), ending(bias_and_pool));
    let shape = images.image_shape();
    build([keys.len(), shape.rows / step, shape.columns / step, shape.channels], |i, out| {
        dropout::drop_out(images.example(i), shape, keys[i], rate, ending, out);
    })
}

impl Dropout for Flex {
    fn drop_out(images: FlexTensor, keys: Vec<Key>, rate: DropRate) -> FlexTensor {
        drop_out(images, &keys, rate, None)
    }
}

fn convolve(images: FlexTensor, kernels: FlexTensor, bias_and_pool: Option<(FlexTensor, bool)>) -> FlexTensor {
    let (images, outputs) = (pad_images(images), kernels.shape()[2]);
    let input = images.image_shape();
    let kernels = Batch::new(resize_kernels::<Flex>(kernels, input.channels, padded(outputs)));
    let bias_and_pool = bias_and_pool.map(|(bias, pool)| (Batch::new(resize::<Flex>(bias, 1, padded(outputs))), pool));
    let (ending, step) = ending(bias_and_pool.as_ref());
    let shape = [kernels.len(), input.rows / step, input.columns / step, padded(outputs)];
    resize::<Flex>(
        build(shape, |i, out| convolution::convolve(images.example(i), input, kernels.example(i), ending, out)),
        3,
        outputs,
    )
}

impl Convolution for Flex {
    fn convolve(images: FlexTensor, kernels: FlexTensor) -> FlexTensor {
        convolve(images, kernels, None)
    }
}

impl ConvolutionGradients for Flex {
    /// A convolution with the taps reversed, and inputs and outputs swapped.
    fn image_gradient(output_gradient: FlexTensor, kernels: FlexTensor) -> FlexTensor {
        let [examples, rows, outputs] = kernels.shape().dims();
        let (kernels, inputs) = (Batch::new(kernels), rows / 9);
        let adjoint = build([examples, 9 * outputs, inputs], |i, adjoint| {
            for (to, from) in
                adjoint.chunks_exact_mut(inputs * outputs).zip(kernels.example(i).chunks_exact(inputs * outputs).rev())
            {
                for (output, row) in to.chunks_exact_mut(inputs).enumerate() {
                    row.iter_mut().zip(from.chunks_exact(outputs)).for_each(|(to, from)| *to = from[output]);
                }
            }
        });
        convolve(output_gradient, adjoint, None)
    }

    fn kernel_gradient(images: FlexTensor, output_gradient: FlexTensor) -> FlexTensor {
        let (inputs, outputs) = (images.shape()[3], output_gradient.shape()[3]);
        let (images, errors) = (pad_images(images), pad_images(output_gradient));
        let (input, output) = (images.image_shape(), errors.image_shape());
        let gradient = build([images.len(), 9 * input.channels, output.channels], |i, out| {
            convolution::kernel_gradient(images.example(i), input, errors.example(i), output, out);
        });
        resize_kernels::<Flex>(gradient, inputs, outputs)
    }
}

impl Inference for Flex {
    fn sample_kernels(mean: FlexTensor, std: FlexTensor, keys: Vec<Key>) -> FlexTensor {
        let [rows, columns] = mean.shape().dims();
        let (mean, std) = (Batch::new(mean), Batch::new(std));
        build([keys.len(), rows, columns], |i, out| {
            keys[i].fill_normal(out);
            for (weight, (mean, std)) in out.iter_mut().zip(mean.values().iter().zip(std.values())) {
                *weight = mean + std * *weight;
            }
        })
    }

    fn convolve_and_activate(images: FlexTensor, kernels: FlexTensor, bias: FlexTensor, pool: bool) -> FlexTensor {
        convolve(images, kernels, Some((bias, pool)))
    }

    fn drop_and_activate(
        images: FlexTensor,
        keys: Vec<Key>,
        rate: DropRate,
        bias: FlexTensor,
        pool: bool,
    ) -> FlexTensor {
        drop_out(images, &keys, rate, Some(&(Batch::new(bias), pool)))
    }
}

impl Statistics for Flex {
    fn channel_moments(images: FlexTensor) -> FlexTensor {
        let images = Batch::new(images);
        let shape = images.image_shape();
        let sums = images.total(|i| power_sums(images.example(i), shape));
        let mean = |i: usize| sums[i] / images.pixels();
        let variances = (0..shape.channels).map(|c| (mean(shape.channels + c) - mean(c).powi(2)).max(0.0));
        let both = (0..shape.channels).map(mean).chain(variances).map(|value| value as f32);
        FlexTensor::from_data(TensorData::new(both.collect(), [2, shape.channels]))
    }
}

fn normalised([images, moments, affine]: &[Batch; 3], pool: bool, index: usize) -> Normalised<'_> {
    Normalised {
        image: images.example(index),
        shape: images.image_shape(),
        moments: moments.values(),
        affine: affine.values(),
        pool,
    }
}

impl Normalisation for Flex {
    fn normalise(images: FlexTensor, moments: FlexTensor, affine: FlexTensor, pool: bool) -> FlexTensor {
        let ([examples, rows, columns, channels], step) = (images.shape().dims(), 1 + usize::from(pool));
        let arguments = [images, moments, affine].map(Batch::new);
        build([examples, rows / step, columns / step, channels], |i, out| normalised(&arguments, pool, i).forward(out))
    }
}

impl NormalisationGradients for Flex {
    fn normalisation_gradients(arguments: [FlexTensor; 3], pool: bool, output_gradient: FlexTensor) -> [FlexTensor; 2] {
        let shape: [usize; 4] = arguments[0].shape().dims();
        let (arguments, errors) = (arguments.map(Batch::new), Batch::new(output_gradient));
        let affine = errors.total(|i| normalised(&arguments, pool, i).affine_gradient(errors.example(i)));
        let means: Vec<f32> = affine.iter().map(|sum| (sum / arguments[0].pixels()) as f32).collect();
        [
            build(shape, |i, out| normalised(&arguments, pool, i).image_gradient(errors.example(i), &means, out)),
            FlexTensor::from_data(TensorData::new(affine.into_iter().map(|sum| sum as f32).collect(), [2, shape[3]])),
        ]
    }
}
