//! A fixed linear map that decorrelates channels.
//!
//! It is the network's first step. Neighbouring redshifts are nearly equal, and their small differences
//! hold much of the information. The first convolution could learn this map, but only slowly.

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
        let average = |f: &dyn Fn(&[f32]) -> f64| pixels.chunks(channels).map(f).sum::<f64>() / count;
        let mean: Vec<f64> = (0..channels).map(|i| average(&|pixel| pixel[i].into())).collect();
        let covariance: Vec<f64> = (0..channels * channels)
            .map(|entry| (entry / channels, entry % channels))
            .map(|(i, j)| {
                average(&|pixel| (f64::from(pixel[i]) - mean[i]) * (f64::from(pixel[j]) - mean[j]))
                    + f64::from(i == j) * noise_floor.powi(2)
            })
            .collect();
        let product = |a: &[f64], b: &[f64]| {
            covariance.iter().enumerate().map(|(entry, c)| a[entry / channels] * c * b[entry % channels]).sum::<f64>()
        };

        let mut filters: Vec<Vec<f64>> = Vec::new();
        for channel in (0..channels).rev() {
            let mut filter: Vec<f64> = (0..channels).map(|i| f64::from(i == channel)).collect();
            for earlier in &filters {
                let overlap = product(&filter, earlier);
                filter.iter_mut().zip(earlier).for_each(|(value, part)| *value -= overlap * part);
            }
            let norm = product(&filter, &filter).sqrt();
            filters.insert(0, filter.into_iter().map(|value| value / norm).collect());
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
