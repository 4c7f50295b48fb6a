//! Whether a map is of the kind that a model learnt from.
//!
//! A network answers any input with confidence. So a map must first have a grid and settings that the model
//! was trained for, and then lie within the range that the training maps span in a few statistics.

use burn::tensor::{Device, Tensor};
use serde::{Deserialize, Serialize};

use super::{Domain, Model, SetLimits, StackLimits, set_limits, stack_limits};
use crate::network::{Sampler, values};
use crate::observation::{Check, Observation};

/// The range of each statistic that a model accepts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Envelope {
    Stack(StackLimits),
    Set(SetLimits),
}

/// What the checks measure on one map.
#[derive(Clone, Copy, Debug)]
pub enum Statistics {
    Stack(stack_limits::Measures),
    Set(set_limits::Measures),
}

impl Envelope {
    /// Limits that hold nearly all of these maps, which are of one model with this `domain`.
    pub fn fit(maps: &[Statistics], domain: &Domain) -> Self {
        let (mut stacks, mut sets) = (Vec::new(), Vec::new());
        for map in maps {
            match map {
                Statistics::Stack(measures) => stacks.push(*measures),
                Statistics::Set(measures) => sets.push(*measures),
            }
        }
        let gradient = domain.settings.get("gradient") == Some(&[1.0; 2]);
        if sets.is_empty() {
            Self::Stack(StackLimits::fit(&stacks, gradient))
        } else {
            Self::Set(SetLimits::fit(&sets))
        }
    }

    fn judge(&self, map: &Statistics) -> Vec<Check> {
        match (self, map) {
            (Self::Stack(limits), Statistics::Stack(measures)) => limits.judge(measures),
            (Self::Set(limits), Statistics::Set(measures)) => limits.judge(measures),
            _ => unreachable!("a header's envelope is of its architecture"),
        }
    }
}

impl Model {
    /// The trunk's features averaged over positions, for each row of `features`.
    pub fn pool(&self, features: Tensor<2>) -> Tensor<2> {
        let ([positions, channels], rows) = (self.header.architecture.features(&self.header.input), features.dims()[0]);
        features.reshape([rows, positions, channels]).mean_dim(1).reshape([rows, channels])
    }

    /// The pooled features of one fixed weight draw.
    pub fn signature(&self, sampler: &Sampler) -> Tensor<2> {
        self.pool(sampler.features(0, 0..1))
    }

    /// `sampler` must be of this model and this map, on the CPU.
    pub fn statistics(&self, sampler: &Sampler, observation: &Observation) -> Statistics {
        let whitened = values(self.features.forward(self.signature(sampler)));
        let distance = (whitened.iter().map(|&x| f64::from(x).powi(2)).sum::<f64>() / whitened.len() as f64).sqrt();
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
        self.check(observation).iter().any(|check| !check.passed)
            || observation.checks().iter().any(|check| !check.passed)
    }

    /// A map on a grid that the model doesn't take has no checks of its content.
    pub fn check(&self, observation: &Observation) -> Vec<Check> {
        let header = &self.header;
        let grid = header.domain.check_grid(&observation.layout, &header.input);
        let sampler = grid.passed.then(|| Sampler::new(&self.network, observation, &Device::flex()).ok()).flatten();
        let content = sampler.map(|sampler| header.envelope.judge(&self.statistics(&sampler, observation)));
        [grid, header.domain.check_settings(&observation.stated)]
            .into_iter()
            .chain(content.into_iter().flatten())
            .collect()
    }
}
