//! The dense head, and the Gaussians that it outputs.

use std::f32::consts::TAU;

use burn::module::{Module, Param};
use burn::tensor::{Tensor, activation};

use super::{matrix, parameter};

const MIN_DIAGONAL: f32 = 1e-4;
/// The most that a correction widens or narrows by, as a logarithm.
const MAX_LOG_GAIN: f32 = 6.0;
/// The same for the power of the tails.
const MAX_LOG_POWER: f32 = 0.6;

/// Maps features to d means and then the lower triangle of a Cholesky factor, row by row.
#[derive(Module, Debug)]
pub struct Head {
    /// `[features, outputs]`.
    pub weight: Param<Tensor<2>>,
    pub bias: Param<Tensor<2>>,
}

impl Head {
    /// A head of zeros.
    pub fn new(features: usize, outputs: usize) -> Self {
        Self { weight: parameter(vec![0.0; features * outputs], outputs), bias: parameter(vec![0.0; outputs], outputs) }
    }

    pub fn forward(&self, features: Tensor<2>) -> Tensor<2> {
        features.matmul(self.weight.val()) + self.bias.val()
    }
}

/// One Gaussian N(μ, L Lᵀ) for each row of a head's outputs. Every entry is a column `[rows, 1]`.
///
/// A correction can also bend the tails: each normal z becomes sinh(p asinh z) before L acts (Jones & Pewsey 2009).
pub struct Gaussians {
    mean: Vec<Tensor<2>>,
    /// Row i of L, up to and with its diagonal.
    factor: Vec<Vec<Tensor<2>>>,
    /// Each ln p, or none at all.
    log_powers: Vec<Tensor<2>>,
}

impl Gaussians {
    pub fn outputs(dimension: usize) -> usize {
        dimension * (dimension + 3) / 2
    }

    pub fn correction_width(dimension: usize) -> usize {
        Self::outputs(dimension) + 2 * dimension
    }

    /// From a head's outputs.
    pub fn new(outputs: Tensor<2>, dimension: usize) -> Self {
        Self::with_diagonal(outputs, dimension, |raw| activation::softplus(raw, 1.0) + MIN_DIAGONAL)
    }

    /// From rows that hold μ and L themselves, and may go on with each ln p.
    pub fn from_plain(rows: Tensor<2>, dimension: usize) -> Self {
        Self::with_diagonal(rows, dimension, |entry| entry)
    }

    fn with_diagonal(outputs: Tensor<2>, dimension: usize, diagonal: impl Fn(Tensor<2>) -> Tensor<2>) -> Self {
        let mut columns = outputs.split(1, 1).into_iter();
        let mean = columns.by_ref().take(dimension).collect();
        let row = |i: usize| {
            let mut row: Vec<_> = columns.by_ref().take(i + 1).collect();
            row[i] = diagonal(row[i].clone());
            row
        };
        let factor = (0..dimension).map(row).collect();
        Self { mean, factor, log_powers: columns.collect() }
    }

    pub fn into_plain(self) -> Tensor<2> {
        Tensor::cat(self.mean.into_iter().chain(self.factor.into_iter().flatten()).chain(self.log_powers).collect(), 1)
    }

    pub fn dimension(&self) -> usize {
        self.mean.len()
    }

    /// N(μ + δ, L′T), where L′ is L with its diagonal scaled. Each row of `correction` holds δ, a triangle T, a
    /// change of the tails, and those scales. Zeros change nothing.
    ///
    /// T is relative to L, so that one correction suits a tight posterior and a loose one.
    #[must_use]
    pub fn corrected(mut self, correction: Tensor<2>) -> Self {
        let limited = |raw: Tensor<2>, most: f32| raw.clone() / (raw.abs() / most + 1.0);
        let gain = |raw: Tensor<2>| limited(raw, MAX_LOG_GAIN).exp();
        let mut change = Self::with_diagonal(correction, self.dimension(), gain);
        for (i, raw) in change.log_powers.split_off(self.dimension()).into_iter().enumerate() {
            self.factor[i][i] = self.factor[i][i].clone() * gain(raw);
        }
        let entry = |row: &[Tensor<2>], j: usize| {
            let own = row[j].clone();
            (j + 1..row.len()).fold(own, |sum, k| sum + row[k].clone() * change.factor[k][j].clone())
                * change.factor[j][j].clone()
        };
        let factor = self.factor.iter().map(|row| (0..row.len()).map(|j| entry(row, j)).collect()).collect();
        let mut log_powers: Vec<_> = change.log_powers.into_iter().map(|raw| limited(raw, MAX_LOG_POWER)).collect();
        log_powers.iter_mut().zip(self.log_powers).for_each(|(new, old)| *new = new.clone() + old);
        let mean = self.mean.into_iter().zip(change.mean).map(|(mean, shift)| mean + shift).collect();
        Self { mean, factor, log_powers }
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
            let (mut square, mut log_stretch) = (whitened[i].clone().square(), row[i].clone().log());
            if let Some(log_power) = self.log_powers.get(i).cloned() {
                let unbent = (whitened[i].clone().asinh() / log_power.clone().exp()).sinh().square();
                log_stretch = log_stretch + log_power + ((square + 1.0) / (unbent.clone() + 1.0)).log() * 0.5;
                square = unbent;
            }
            terms.push((square + TAU.ln()) * -0.5 - log_stretch);
        }
        Tensor::cat(terms, 1).sum_dim(1)
    }

    /// μ ± √d L eᵢ, as `[rows · 2d, d]`. These points have each Gaussian's mean and covariance.
    pub fn cubature(&self) -> Tensor<2> {
        let (d, like) = (self.dimension(), &self.mean[0]);
        let entry =
            |n: usize| if n % (2 * d) / 2 == n / (2 * d) { [1.0, -1.0][n % 2] * (d as f32).sqrt() } else { 0.0 };
        let normals = matrix((0..2 * d * d).map(entry).collect(), 2 * d, &like.device());
        self.sample(normals.unsqueeze::<3>().expand([like.dims()[0], d, 2 * d]))
    }

    /// μ + L z for standard normals `[rows, dimension, count]`, as `[rows · count, dimension]`.
    pub fn sample(&self, normals: Tensor<3>) -> Tensor<2> {
        let mut normals: Vec<Tensor<2>> = normals.split(1, 1).into_iter().map(|z| z.squeeze_dim(1)).collect();
        for (z, log_power) in normals.iter_mut().zip(&self.log_powers) {
            *z = (z.clone().asinh() * log_power.clone().exp()).sinh();
        }
        let coordinate = |(row, mean): (&Vec<Tensor<2>>, &Tensor<2>)| {
            row.iter()
                .zip(&normals)
                .fold(mean.clone(), |sum, (entry, z)| z.clone() * entry.clone() + sum)
                .reshape([-1, 1])
        };
        Tensor::cat(self.factor.iter().zip(&self.mean).map(coordinate).collect(), 1)
    }
}
