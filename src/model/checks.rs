//! Whether a map is of the kind that a model learnt from.
//!
//! A network answers any input with confidence. So a map must first have a grid and settings that the model
//! was trained for, and then lie within the range that the training maps span in a few statistics.

use burn::tensor::{Device, Tensor};
use serde::{Deserialize, Serialize};

use super::{Domain, Model, SetLimits, StackLimits, set_limits, stack_limits};
use crate::network::{Sampler, matrix, values};
use crate::numerics::special::quantile;
use crate::observation::{Check, Observation};

/// The range of each statistic that a model accepts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Envelope {
    Stack(StackLimits),
    Set(SetLimits),
}

/// What the checks measure on one map.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Statistics {
    Stack(stack_limits::Measures),
    Set(set_limits::Measures),
}

/// The share of good maps beyond a limit, before it is moved out.
const TAIL: f64 = 1e-3;

/// Limits that hold nearly all the values, moved out by `margin` of their distance from the median.
pub(super) fn limits(values: impl Iterator<Item = f64>, margin: f64) -> [f64; 2] {
    let mut sorted: Vec<f64> = values.collect();
    sorted.sort_by(f64::total_cmp);
    let at = |share: f64| quantile(&sorted, share);
    [at(TAIL), at(1.0 - TAIL)].map(|limit| limit + margin * (limit - at(0.5)))
}

/// The root mean square of whitened features: their Mahalanobis distance, per channel.
fn distance(whitened: &[f32]) -> f64 {
    (whitened.iter().map(|&x| f64::from(x).powi(2)).sum::<f64>() / whitened.len() as f64).sqrt()
}

impl Statistics {
    /// The same, had the map's whitened signature been this.
    #[must_use]
    pub fn with_signature(mut self, whitened: &[f32]) -> Self {
        *match &mut self {
            Self::Stack(measures) => &mut measures.distance,
            Self::Set(measures) => &mut measures.values.distance,
        } = distance(whitened);
        self
    }
}

fn sort(maps: &[Statistics]) -> (Vec<stack_limits::Measures>, Vec<set_limits::Measures>) {
    let (mut stacks, mut sets) = (Vec::new(), Vec::new());
    for map in maps {
        match map {
            Statistics::Stack(measures) => stacks.push(*measures),
            Statistics::Set(measures) => sets.push(*measures),
        }
    }
    (stacks, sets)
}

impl Envelope {
    /// Limits that hold nearly all of a model's training maps, which have this `domain`.
    pub fn fit(maps: &[Statistics], domain: &Domain) -> Self {
        match sort(maps) {
            (stacks, sets) if sets.is_empty() => {
                Self::Stack(StackLimits::fit(&stacks, domain.settings.get("gradient") == Some(&[1.0; 2])))
            }
            (_, sets) => Self::Set(SetLimits::fit(&sets, 0.05)),
        }
    }

    /// Limits for more maps like these. The fewer `boxes` they come from, the more room is left around them.
    pub fn around(maps: &[Statistics], boxes: usize) -> Self {
        let margin = 0.1 + 4.0 / (boxes as f64).sqrt();
        match sort(maps) {
            (stacks, sets) if sets.is_empty() => Self::Stack(StackLimits::around(&stacks, margin)),
            (_, sets) => Self::Set(SetLimits::fit(&sets, margin)),
        }
    }

    pub fn judge(&self, map: &Statistics) -> Vec<Check> {
        match (self, map) {
            (Self::Stack(limits), Statistics::Stack(measures)) => limits.judge(measures),
            (Self::Set(limits), Statistics::Set(measures)) => limits.judge(measures),
            _ => unreachable!("a header's envelope is of its architecture"),
        }
    }
}

impl Model {
    /// The pooled features of one fixed weight draw.
    pub fn signature(&self, sampler: &Sampler) -> Tensor<2> {
        self.network.pool(sampler.features(0, 0..1))
    }

    /// `sampler` must be of this model and this map, on the CPU, and `signature` its own.
    pub fn statistics(&self, sampler: &Sampler, signature: Tensor<2>, observation: &Observation) -> Statistics {
        let recentred = self.refits.iter().filter_map(|refit| refit.signature.as_ref()).next_back();
        let whitened = recentred.into_iter().fold(self.features.forward(signature), |rows, by| by.forward(rows));
        let distance = distance(&values(whitened));
        let last = observation.layout.redshifts.len() - 1;
        let correlation = observation.correlation(last, last.saturating_sub(1));
        match sampler.digest() {
            Some(digest) => {
                Statistics::Set(set_limits::Measures::new(&digest, &observation.layout, correlation, distance))
            }
            None => Statistics::Stack(stack_limits::Measures::new(observation, correlation, distance)),
        }
    }

    /// Whether a bare array with this content would fail any check.
    pub fn refuses(&self, observation: &Observation) -> bool {
        let mut checks = observation.checks();
        self.header.domain.habits.review(&mut checks, None);
        checks.into_iter().chain(self.check(observation)).any(|check| !check.passed)
    }

    fn check_content(&self, sampler: &Sampler, observation: &Observation) -> Vec<Check> {
        let (header, features) = (&self.header, sampler.features(0, 0..1));
        let mut checks =
            header.envelope.judge(&self.statistics(sampler, self.network.pool(features.clone()), observation));
        if header.refits.iter().any(|refit| refit.conversion.is_some()) {
            let row = matrix(self.network.rows(features, &sampler.context()), header.row_width(), &Device::flex());
            let [found, most] = self.stray(&row);
            checks.push(Check::new(
                "recalibrated prior",
                found <= most,
                format!(
                    "The map points {found:.1}σ outside the model's prior and frozen values; the limit is {most:.1}σ"
                ),
                "Was it made with other parameters than the maps that the model was recalibrated on?",
            ));
        }
        checks
    }

    /// A map on a grid that the model doesn't take has no checks of its content.
    pub fn check(&self, observation: &Observation) -> Vec<Check> {
        let header = &self.header;
        let grid = header.domain.check_grid(&observation.layout, &header.input);
        let sampler = grid.passed.then(|| Sampler::new(&self.network, observation, &Device::flex()).ok()).flatten();
        let content = sampler.map(|sampler| self.check_content(&sampler, observation));
        let placed = [grid, header.domain.check_settings(&observation.stated)];
        let needed = |check: &Check| !(header.input.is_bare() && check.passed);
        placed.into_iter().filter(needed).chain(content.into_iter().flatten()).collect()
    }
}
