use serde::{Deserialize, Serialize};

use crate::formats::labels::Label;
use crate::posterior::{Marginal, Samples};

/// The curves are measured at 0.05, 0.1, …, 0.95.
pub(super) const LEVELS: usize = 19;

pub(super) fn level(index: usize) -> f64 {
    (index + 1) as f64 / (LEVELS + 1) as f64
}

/// Where the truth lies in one map's posterior. The vectors have an entry for each parameter.
#[derive(Clone, Serialize, Deserialize)]
pub struct Standing {
    pub(super) box_index: usize,
    /// Whether the shortest interval of each level holds it.
    pub(super) covered: Vec<[bool; LEVELS]>,
    /// The share of the samples below it (Talts et al. 2018).
    pub ranks: Vec<f64>,
    /// The share of the samples that are nearer to a reference point than it is (Lemos et al. 2023).
    pub tarp: f64,
    /// (mean − truth)/σ.
    pub z: Vec<f64>,
    /// 1 less the posterior's variance over the prior's.
    pub contraction: Vec<f64>,
}

impl Standing {
    /// `reference` is a point in shares of the priors' widths, in which distances are measured too.
    pub fn new(samples: &Samples, marginals: &[Marginal], label: &Label, reference: &[f64]) -> Self {
        let (parameters, truth, count) = (&samples.parameters, &label.values, samples.rows() as f64);
        let distance = |point: &[f64]| -> f64 {
            parameters
                .iter()
                .zip(point)
                .zip(reference)
                .map(|((each, &value), to)| (each.fraction_of(value) - to).powi(2))
                .sum()
        };
        let (own, each) = (distance(truth), |of: &dyn Fn(usize) -> f64| (0..truth.len()).map(of).collect());
        let covered = |(marginal, truth): (&Marginal, &f64)| {
            std::array::from_fn(|index| marginal.interval(level(index))).map(|[low, high]| (low..=high).contains(truth))
        };
        Self {
            box_index: label.box_index,
            covered: marginals.iter().zip(truth).map(covered).collect(),
            ranks: each(&|i| samples.column(i).filter(|&value| value < truth[i]).count() as f64 / count),
            tarp: samples.values.chunks(truth.len()).filter(|point| distance(point) < own).count() as f64 / count,
            z: each(&|i| (marginals[i].mean - truth[i]) / marginals[i].std),
            contraction: each(&|i| 1.0 - 12.0 * (marginals[i].std / parameters[i].width()).powi(2)),
        }
    }
}
