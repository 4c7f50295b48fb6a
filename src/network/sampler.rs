//! A trained network's trunk with one map, ready to draw weights.

use std::ops::Range;

use burn::tensor::{Device, Tensor};

use super::stack::StackSampler;
use super::{DeviceError, Network, SetTrunk, Trunk, matrix, values};
use crate::numerics::random::{Key, Purpose};
use crate::observation::Observation;
use crate::summary::{COSMOLOGY, Summary, WIDTH};

/// What the set trunk's plain layers make of a map.
pub struct Digest<'a> {
    pub trunk: &'a SetTrunk,
    pub summary: &'a Summary,
    pub whitened: &'a Tensor<2>,
}

struct SetSampler {
    trunk: SetTrunk,
    summary: Summary,
    whitened: Tensor<2>,
    pooled: Tensor<2>,
}

enum Kind {
    Stack(Box<StackSampler>),
    Set(Box<SetSampler>),
}

pub struct Sampler(Kind);

impl Sampler {
    /// `network` must be on the CPU. One that doesn't suit a GPU stays there.
    pub fn new(network: &Network, observation: &Observation, device: &Device) -> Result<Self, DeviceError> {
        Ok(Self(match &network.trunk {
            Trunk::Stack(trunk) => {
                let (found, expected) = (observation.layout.shape(), trunk.shape);
                if found != expected {
                    return Err(DeviceError(format!(
                        "the map's shape is {found:?}, and the model runs only on {expected:?}"
                    )));
                }
                Kind::Stack(Box::new(StackSampler::new(trunk, observation, device)))
            }
            Trunk::Set(trunk) => {
                let summary = Summary::new(observation);
                let whitened = trunk.whitening.forward(matrix(summary.rows.clone(), WIDTH, &Device::flex()));
                let pooled = trunk.pooled(whitened.clone(), &[summary.traits.len()]);
                Kind::Set(Box::new(SetSampler { trunk: trunk.clone(), summary, whitened, pooled }))
            }
        }))
    }

    /// The head's input for each of `draws`. A draw's weights depend on (seed, draw, layer) alone.
    pub fn features(&self, seed: u64, draws: Range<usize>) -> Tensor<2> {
        let key = Key::new(seed, Purpose::WeightDraws);
        match &self.0 {
            Kind::Stack(sampler) => sampler.features(key, draws),
            Kind::Set(set) => {
                let keys: Vec<Key> = draws.map(|draw| key.child(draw as u64)).collect();
                let cosmology = matrix(set.summary.cosmology.into(), COSMOLOGY, &Device::flex());
                set.trunk.features(set.pooled.clone(), cosmology, &keys)
            }
        }
    }

    /// The flow's context, which every draw shares.
    pub fn context(&self) -> Vec<f32> {
        match &self.0 {
            Kind::Stack(_) => Vec::new(),
            Kind::Set(set) => values(set.trunk.context.linear(set.pooled.clone())),
        }
    }

    pub fn digest(&self) -> Option<Digest<'_>> {
        let Kind::Set(set) = &self.0 else { return None };
        Some(Digest { trunk: &set.trunk, summary: &set.summary, whitened: &set.whitened })
    }

    /// The size of the largest array that a draw needs on a GPU.
    pub(super) fn floats_per_draw(&self) -> usize {
        if let Kind::Stack(sampler) = &self.0 { sampler.floats_per_draw() } else { 1 }
    }
}
