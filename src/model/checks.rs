//! Whether a map is of the kind that a model learnt from.
//!
//! A network answers any input with confidence, so a map must first fall inside the range that the
//! training maps span in four statistics. Three of them name a common mistake; the fourth is general.

use burn::tensor::Device;
use serde::{Deserialize, Serialize};

use super::Model;
use crate::network::{Sampler, values};
use crate::observation::{Check, Observation};

/// What the checks measure on one map.
#[derive(Clone, Copy, Debug)]
pub struct Statistics {
    /// The mean of the highest redshift's slice.
    mean_mk: f64,
    /// The correlation of the two highest redshifts' slices.
    correlation: f64,
    /// How much patchier the lowest redshift's slice is than the highest's, from −1 to 1.
    evolution: f64,
    /// The Mahalanobis distance of the network's pooled features, per channel.
    distance: f64,
}

/// The range of each statistic that a model accepts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Envelope {
    mean_mk: [f64; 2],
    min_correlation: f64,
    min_evolution: f64,
    max_distance: f64,
}

impl Envelope {
    pub const OPEN: Self =
        Self { mean_mk: [f64::MIN, f64::MAX], min_correlation: -1.0, min_evolution: -1.0, max_distance: f64::MAX };
    pub const EMPTY: Self =
        Self { mean_mk: [f64::MAX, f64::MIN], min_correlation: 1.0, min_evolution: 1.0, max_distance: 0.0 };

    /// Grows to hold a good map, with a margin for the good maps that were not seen.
    #[must_use]
    pub fn including(self, map: &Statistics) -> Self {
        let margin_mk = 0.1 * map.mean_mk.abs();
        Self {
            mean_mk: [self.mean_mk[0].min(map.mean_mk - margin_mk), self.mean_mk[1].max(map.mean_mk + margin_mk)],
            min_correlation: self.min_correlation.min(map.correlation - 0.2),
            min_evolution: self.min_evolution.min(map.evolution - 0.05),
            max_distance: self.max_distance.max(1.25 * map.distance),
        }
    }

    pub fn judge(&self, map: &Statistics) -> Vec<Check> {
        let check = Check::new;
        let [low, high] = self.mean_mk;
        vec![
            check(
                "amplitude",
                (low..=high).contains(&map.mean_mk),
                format!("The last slice averages {:.3} mK; the model knows {low:.1} to {high:.1}", map.mean_mk),
                "Is the map in kelvin, is its mean removed, or is it another quantity?",
            ),
            check(
                "same patch",
                map.correlation >= self.min_correlation,
                format!(
                    "The last two slices correlate at {:.2}; the model needs {:.2}",
                    map.correlation, self.min_correlation
                ),
                "Every redshift must show the same slice of one box, without noise. A lightcone does not.",
            ),
            check(
                "redshift order",
                map.evolution >= self.min_evolution,
                format!(
                    "The first slice is {} than the last",
                    if map.evolution > 0.0 { "patchier" } else { "no patchier" }
                ),
                "Redshift must ascend along its axis.",
            ),
            check(
                "familiar structure",
                map.distance <= self.max_distance,
                format!(
                    "The map's features lie {:.1}σ from the training maps'; the limit is {:.1}σ",
                    map.distance, self.max_distance
                ),
                "Was it made with other physics, another cell size, or no velocity-gradient factor (as in a 21cmFAST v4 coeval box)?",
            ),
        ]
    }
}

impl Model {
    /// The pooled features of one fixed weight draw, which the general check looks at.
    pub fn signature(&self, sampler: &Sampler, observation: &Observation) -> Vec<f32> {
        values(self.pool(sampler.features(&sampler.prepare(observation), 0, 0..1)))
    }

    /// `sampler` must be this model's, on the CPU.
    pub fn statistics(&self, sampler: &Sampler, observation: &Observation) -> Statistics {
        let (last, cells) = (observation.layout.redshifts.len() - 1, observation.layout.cells.pow(2) as f64);
        let mean = |epoch: usize| observation.slice(epoch).map(f64::from).sum::<f64>() / cells;
        let covariance = |a: usize, b: usize| {
            let (mean_a, mean_b) = (mean(a), mean(b));
            observation
                .slice(a)
                .zip(observation.slice(b))
                .map(|(a, b)| (f64::from(a) - mean_a) * (f64::from(b) - mean_b))
                .sum::<f64>()
                / cells
        };
        // The share of a slice's power that is in its mean: 1 when smooth, and 0 when wholly ionised.
        let smoothness = |epoch: usize| {
            mean(epoch).powi(2) / (mean(epoch).powi(2) + covariance(epoch, epoch)).max(f64::MIN_POSITIVE)
        };
        let before = last.saturating_sub(1);
        let signature = self.signature(sampler, observation);
        let whitened =
            values(self.features.forward(crate::network::matrix(signature.clone(), signature.len(), &Device::flex())));
        Statistics {
            mean_mk: mean(last),
            correlation: covariance(last, before)
                / (covariance(last, last) * covariance(before, before)).sqrt().max(f64::MIN_POSITIVE),
            evolution: smoothness(last) - smoothness(0),
            distance: (whitened.iter().map(|&x| f64::from(x).powi(2)).sum::<f64>() / whitened.len() as f64).sqrt(),
        }
    }

    pub fn check(&self, observation: &Observation) -> Vec<Check> {
        self.header.envelope.judge(&self.statistics(&Sampler::new(&self.network, &Device::flex()), observation))
    }
}
