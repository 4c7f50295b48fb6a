//! Carries a posterior over to another prior, in which a parameter may be frozen.
//!
//! Under a narrower uniform prior the posterior is the old one cut off at the new edges, and freezing is the limit
//! of that. Each weight draw is treated as a Gaussian in the parameters' own units. It is cut one parameter at a
//! time by matching moments, and becomes a Gaussian in the new prior's probits. A recalibration mends what that misses.

use serde::{Deserialize, Serialize};

use crate::numerics::special::{normal_cdf, normal_log_density, normal_quantile};

/// An estimate that lies more σ than this outside the new prior is taken to lie this far.
const FARTHEST: f64 = 6.0;
/// The least σ, as a share of the prior's width.
const FLOOR: f64 = 1e-5;

/// What becomes of one parameter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Passage {
    /// The old prior, in the units of the new labels.
    pub from: [f64; 2],
    /// The new prior. Both ends are the same for a frozen parameter.
    pub to: [f64; 2],
    /// The old σ is multiplied by this, through independent noise.
    pub spread: f64,
    /// How many σ outside the new prior a good map's estimate may lie.
    pub most_stray: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Conversion {
    pub passages: Vec<Passage>,
}

impl Passage {
    /// One that keeps this prior.
    pub fn keeping(prior: [f64; 2]) -> Self {
        Self { from: prior, to: prior, spread: 1.0, most_stray: f64::MAX }
    }

    pub fn is_free(&self) -> bool {
        self.to[0] < self.to[1]
    }

    /// The mean and the variance of N(mean, std²) inside the new prior. The old edges have cut it already.
    fn cut(&self, mean: f64, std: f64) -> [f64; 2] {
        if !self.is_free() {
            return [self.to[0], 0.0];
        }
        let near = mean.clamp(self.to[0] - FARTHEST * std, self.to[1] + FARTHEST * std);
        let low = if self.to[0] > self.from[0] { (self.to[0] - near) / std } else { -2.0 * FARTHEST };
        let high = if self.to[1] < self.from[1] { (self.to[1] - near) / std } else { 2.0 * FARTHEST };
        let (mass, [below, above]) =
            (normal_cdf(high) - normal_cdf(low), [low, high].map(|z| normal_log_density(z).exp()));
        let shift = (below - above) / mass;
        [near + shift * std, (1.0 + (low * below - high * above) / mass - shift * shift).clamp(0.0, 1.0) * std * std]
    }

    /// The mean and σ of a probit whose parameter has about these moments. A flat density gives 0 and 1.
    fn probit(&self, mean: f64, variance: f64) -> [f64; 2] {
        let width = self.to[1] - self.to[0];
        let std = (variance.max(0.0).sqrt() / width).clamp(FLOOR, 0.5);
        let centre = normal_quantile(((mean - self.to[0]) / width).max(std).min(1.0 - std));
        let share = (std / normal_log_density(centre).exp()).powi(2).min(0.7).sin();
        [centre, share.sqrt()].map(|each| each / (1.0 - share).sqrt())
    }
}

impl Conversion {
    /// The number of parameters that it leaves free.
    pub fn dimension(&self) -> usize {
        self.passages.iter().filter(|passage| passage.is_free()).count()
    }

    pub(super) fn is_sound(&self) -> bool {
        let sound = |Passage { from, to, spread, .. }: &Passage| {
            from[0] < from[1]
                && to[0] <= to[1]
                && (1.0..=1e6).contains(spread)
                && from.iter().chain(to).all(|edge| edge.abs() < 1e100)
        };
        self.passages.iter().all(sound) && self.dimension() > 0
    }

    /// The mean and the covariance of rows of old `probits`, in the units of the new labels.
    fn moments(&self, probits: &[f32]) -> (Vec<f64>, Vec<Vec<f64>>) {
        let (d, count) = (self.passages.len(), (probits.len() / self.passages.len()) as f64);
        let value = |(&probit, Passage { from, .. }): (&f32, &Passage)| {
            from[0] + (from[1] - from[0]) * normal_cdf(probit.into())
        };
        let points: Vec<f64> = probits.iter().zip(self.passages.iter().cycle()).map(value).collect();
        let mean: Vec<f64> = (0..d).map(|i| points.chunks(d).map(|point| point[i]).sum::<f64>() / count).collect();
        let entry = |i: usize, j: usize| {
            let plain = points.chunks(d).map(|point| (point[i] - mean[i]) * (point[j] - mean[j])).sum::<f64>() / count;
            let Passage { from, spread, .. } = &self.passages[i];
            if i == j { (plain + (FLOOR * (from[1] - from[0])).powi(2)) * spread * spread } else { plain }
        };
        let covariance = (0..d).map(|i| (0..d).map(|j| entry(i, j)).collect()).collect();
        (mean, covariance)
    }

    /// Updates a Gaussian for the new prior of parameter `i`.
    fn narrow(&self, i: usize, mean: &mut [f64], covariance: &mut [Vec<f64>]) {
        let (old, column) = (mean[i], covariance[i].clone());
        let variance = column[i].max(f64::MIN_POSITIVE);
        let [new, narrowed] = self.passages[i].cut(old, variance.sqrt());
        for (j, row) in covariance.iter_mut().enumerate() {
            let slope = column[j] / variance;
            mean[j] += slope * (new - old);
            row.iter_mut()
                .zip(&column)
                .for_each(|(entry, other)| *entry -= slope * other * (1.0 - narrowed / variance));
        }
    }

    /// The free parameters and the frozen ones.
    fn sorted(&self) -> (Vec<usize>, Vec<usize>) {
        (0..self.passages.len()).partition(|&i| self.passages[i].is_free())
    }

    /// How many σ each estimate of a draw with these `probits` lies outside its new prior, given the frozen values.
    pub fn strays(&self, probits: &[f32]) -> Vec<f64> {
        let ((mut mean, mut covariance), (free, frozen)) = (self.moments(probits), self.sorted());
        let mut strays = vec![0.0; mean.len()];
        for &i in frozen.iter().chain(&free) {
            let [low, high] = self.passages[i].to;
            strays[i] = (low - mean[i]).max(mean[i] - high).max(0.0) / covariance[i][i].max(f64::MIN_POSITIVE).sqrt();
            if low == high {
                self.narrow(i, &mut mean, &mut covariance);
            }
        }
        strays
    }

    /// The new Gaussian, as its mean and then its Cholesky factor row by row, of a draw with these `probits`.
    pub fn apply(&self, probits: &[f32]) -> Vec<f32> {
        let ((mut mean, mut covariance), (free, frozen)) = (self.moments(probits), self.sorted());
        frozen.iter().chain(&free).for_each(|&i| self.narrow(i, &mut mean, &mut covariance));
        let probits: Vec<[f64; 2]> = free.iter().map(|&i| self.passages[i].probit(mean[i], covariance[i][i])).collect();
        // The Cholesky factor of the correlation matrix, which the probits keep.
        let mut factor: Vec<Vec<f64>> = Vec::new();
        for &i in &free {
            let mut row: Vec<f64> = Vec::new();
            for (earlier, &j) in factor.iter().zip(&free) {
                let correlation =
                    covariance[i][j] / (covariance[i][i] * covariance[j][j]).max(f64::MIN_POSITIVE).sqrt();
                let known: f64 = row.iter().zip(earlier).map(|(a, b)| a * b).sum();
                row.push(((correlation - known) / earlier[row.len()]).clamp(-1.0, 1.0));
            }
            row.push((1.0 - row.iter().map(|entry| entry * entry).sum::<f64>()).max(1e-6).sqrt());
            factor.push(row);
        }
        let scaled = factor.iter().zip(&probits).flat_map(|(row, [_, std])| row.iter().map(move |entry| entry * std));
        probits.iter().map(|[mean, _]| *mean).chain(scaled).map(|value| value as f32).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two parameters on [0, 1] near its middle, where a probit is nearly linear. They correlate at 0.8.
    fn convert(to: [[f64; 2]; 2], std: f32) -> Vec<f32> {
        let passages = to.map(|to| Passage { to, ..Passage::keeping([0.0, 1.0]) }).into();
        let points = [1.0, 0.8, -1.0, -0.8, 0.0, 0.6, 0.0, -0.6].map(|entry: f32| entry * std * 2f32.sqrt());
        Conversion { passages }.apply(&points)
    }

    fn assert_near(found: &[f32], expected: &[f32], tolerance: f32) {
        assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < tolerance), "{found:?} is not {expected:?}");
    }

    #[test]
    fn the_same_prior_changes_nothing() {
        assert_near(&convert([[0.0, 1.0]; 2], 0.01), &[0.0, 0.0, 0.01, 0.008, 0.006], 1e-5);
    }

    #[test]
    fn freezing_gives_the_conditional_gaussian() {
        let one_sigma_up = normal_cdf(0.01);
        assert_near(&convert([[one_sigma_up; 2], [0.0, 1.0]], 0.01), &[0.008, 0.006], 1e-5);
    }

    #[test]
    fn a_prior_far_narrower_than_the_posterior_is_returned_flat() {
        assert_near(&convert([[0.499, 0.501], [0.0, 1.0]], 0.1)[..3], &[0.0, 0.0, 1.0], 1e-3);
    }
}
