//! The dense head, and the Gaussians that it outputs.

use std::f32::consts::TAU;

use burn::module::{Module, Param};
use burn::tensor::{Tensor, activation};

use super::parameter;

const MIN_DIAGONAL: f32 = 1e-4;

/// Maps features to d means and then the lower triangle of a Cholesky factor, row by row.
#[derive(Module, Debug)]
pub struct Head {
    /// `[features, outputs]`.
    pub weight: Param<Tensor<2>>,
    pub bias: Param<Tensor<2>>,
}

impl Head {
    /// A head of zeros.
    pub fn new(features: usize, dimension: usize) -> Self {
        let outputs = Gaussians::outputs(dimension);
        Self { weight: parameter(vec![0.0; features * outputs], outputs), bias: parameter(vec![0.0; outputs], outputs) }
    }

    pub fn forward(&self, features: Tensor<2>) -> Tensor<2> {
        features.matmul(self.weight.val()) + self.bias.val()
    }
}

/// One Gaussian N(μ, L Lᵀ) for each row of a head's outputs. Every entry is a column `[rows, 1]`.
pub struct Gaussians {
    mean: Vec<Tensor<2>>,
    /// Row i of L, up to and with its diagonal.
    factor: Vec<Vec<Tensor<2>>>,
}

impl Gaussians {
    pub fn outputs(dimension: usize) -> usize {
        dimension * (dimension + 3) / 2
    }

    pub fn new(outputs: Tensor<2>, dimension: usize) -> Self {
        let mut columns = outputs.split(1, 1).into_iter();
        let mean = columns.by_ref().take(dimension).collect();
        let row = |i: usize| {
            let mut row: Vec<_> = columns.by_ref().take(i + 1).collect();
            row[i] = activation::softplus(row[i].clone(), 1.0) + MIN_DIAGONAL;
            row
        };
        Self { mean, factor: (0..dimension).map(row).collect() }
    }

    /// The log-density `[rows, 1]` of each Gaussian at its own row of `points`, by forward substitution.
    pub fn log_density(&self, points: Tensor<2>) -> Tensor<2> {
        let mut whitened: Vec<Tensor<2>> = Vec::new();
        let mut terms = Vec::new();
        for (i, (row, point)) in self.factor.iter().zip(points.split(1, 1)).enumerate() {
            let rest = row
                .iter()
                .zip(&whitened)
                .fold(point - self.mean[i].clone(), |rest, (entry, z)| rest - entry.clone() * z.clone());
            whitened.push(rest / row[i].clone());
            terms.push((whitened[i].clone().square() + TAU.ln()) * -0.5 - row[i].clone().log());
        }
        Tensor::cat(terms, 1).sum_dim(1)
    }

    /// μ + L z for standard normals `[rows, dimension, count]`, as `[rows · count, dimension]`.
    pub fn sample(&self, normals: Tensor<3>) -> Tensor<2> {
        let normals: Vec<Tensor<2>> = normals.split(1, 1).into_iter().map(|z| z.squeeze_dim(1)).collect();
        let coordinate = |(row, mean): (&Vec<Tensor<2>>, &Tensor<2>)| {
            row.iter()
                .zip(&normals)
                .fold(mean.clone(), |sum, (entry, z)| z.clone() * entry.clone() + sum)
                .reshape([-1, 1])
        };
        Tensor::cat(self.factor.iter().zip(&self.mean).map(coordinate).collect(), 1)
    }
}
