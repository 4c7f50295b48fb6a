//! A fixed linear map that decorrelates channels.
//!
//! It is the network's first step. Neighbouring redshifts are nearly equal, and their small differences
//! hold much of the information. The first layer could learn this map, but only slowly.

use burn::module::{Module, Param};
use burn::tensor::Tensor;

use super::parameter;

/// A row x becomes (x − mean) · matrix.
#[derive(Module, Debug)]
pub struct Whitening {
    pub mean: Param<Tensor<2>>,
    pub matrix: Param<Tensor<2>>,
}

impl Whitening {
    pub fn identity(channels: usize) -> Self {
        Self::from_values(
            vec![0.0; channels],
            (0..channels * channels).map(|i| f32::from(i % (channels + 1) == 0)).collect(),
        )
    }

    fn from_values(mean: Vec<f32>, matrix: Vec<f32>) -> Self {
        let channels = mean.len();
        Self {
            mean: parameter(mean, channels).set_require_grad(false),
            matrix: parameter(matrix, channels).set_require_grad(false),
        }
    }

    /// Each channel less its regression on all the later ones, with unit variance (Gram–Schmidt).
    /// Differences below `noise_floor` are not amplified.
    pub fn fit(pixels: &[f32], channels: usize, noise_floor: f64) -> Self {
        let count = (pixels.len() / channels) as f64;
        let mean: Vec<f64> = (0..channels)
            .map(|i| pixels.chunks(channels).map(|pixel| f64::from(pixel[i])).sum::<f64>() / count)
            .collect();
        let add = |sum: &mut [f64], factor: f64, part: &[f64]| {
            sum.iter_mut().zip(part).for_each(|(sum, part)| *sum += factor * part);
        };
        let unit = |i: usize| -> Vec<f64> { (0..channels).map(|j| f64::from(i == j)).collect() };
        let mut covariance = vec![vec![0.0; channels]; channels];
        for pixel in pixels.chunks(channels) {
            let offsets: Vec<f64> = pixel.iter().zip(&mean).map(|(&value, mean)| f64::from(value) - mean).collect();
            covariance.iter_mut().zip(&offsets).for_each(|(row, offset)| add(row, offset / count, &offsets));
        }
        covariance.iter_mut().enumerate().for_each(|(i, row)| row[i] += noise_floor.powi(2));
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();

        // Each filter, and the covariance times it.
        let (mut filters, mut images): (Vec<Vec<f64>>, Vec<Vec<f64>>) = (Vec::new(), Vec::new());
        for channel in (0..channels).rev() {
            let mut filter = unit(channel);
            for (earlier, image) in filters.iter().zip(&images) {
                let overlap = dot(&filter, image);
                add(&mut filter, -overlap, earlier);
            }
            let image: Vec<f64> = covariance.iter().map(|row| dot(row, &filter)).collect();
            let norm = dot(&filter, &image).sqrt();
            for (all, new) in [(&mut filters, filter), (&mut images, image)] {
                all.insert(0, new.into_iter().map(|value| value / norm).collect());
            }
        }
        let matrix = (0..channels * channels).map(|entry| filters[entry % channels][entry / channels] as f32);
        Self::from_values(mean.into_iter().map(|value| value as f32).collect(), matrix.collect())
    }

    /// Whitens along the last axis.
    pub fn forward<const D: usize>(&self, images: Tensor<D>) -> Tensor<D> {
        let (shape, matrix) = (images.dims(), self.matrix.val().without_autodiff());
        let offset = self.mean.val().without_autodiff().matmul(matrix.clone());
        (images.flatten::<2>(0, D - 2).matmul(matrix) - offset).reshape(shape)
    }
}
