//! What training moves, and how it is scored.

use burn::module::Module;
use burn::optim::{AdamConfig, GradientsParams};
use burn::tensor::{Device, Tensor};
use rayon::prelude::*;

use super::{Dataset, DatasetError};
use crate::flow::{Bound, Flow};
use crate::network::{Gaussians, Network, Sampler, matrix, values};
use crate::observation::Observation;

const SETTLING_STEPS: usize = 300;
const SETTLING_RATE: f64 = 0.02;

#[derive(Module, Debug)]
pub(super) struct Learner {
    pub network: Network,
    pub flow: Option<Flow>,
}

/// The head's input for some maps, and the flow's context.
pub(super) type Features = (Tensor<2>, Option<Tensor<2>>);

impl Learner {
    /// A copy for inference.
    pub fn on_cpu(&self) -> Self {
        self.valid().to_device(&Device::flex())
    }

    /// The mean NLL of the labels at `indices` on the networks' side, and what the paper's units add to it.
    pub fn nll(&self, features: Features, dataset: &Dataset, indices: &[usize], bound: Bound) -> (Tensor<1>, f64) {
        let (Dataset { labels, parameters, .. }, (features, context)) = (dataset, features);
        let (truths, jacobians): (Vec<_>, Vec<_>) =
            indices.iter().map(|&i| bound.point(parameters, &labels[i].values)).unzip();
        let truths = matrix(truths.concat(), parameters.len(), &features.device());
        let gaussians = Gaussians::new(self.network.head.forward(features), parameters.len());
        let log_density = match self.flow.as_ref().map(|flow| flow.inverse(truths.clone(), context.as_ref())) {
            Some((points, log_determinant)) => gaussians.log_density(points) + log_determinant,
            None => gaussians.log_density(truths),
        };
        (-log_density.mean(), -jacobians.iter().sum::<f64>() / indices.len() as f64)
    }

    /// With the head's bias fitted to maps that it has not learnt from. The bias sets the offsets and the widths,
    /// which the training maps flatter, and it is too small to learn these by heart.
    pub fn settled(self, features: &Features, dataset: &Dataset, indices: &[usize], bound: Bound) -> Self {
        let (mut learner, mut optimiser) = (self.train(), AdamConfig::new().with_beta_2(0.95).init());
        for step in 0..SETTLING_STEPS {
            let mut gradients = learner.nll(features.clone(), dataset, indices, bound).0.backward();
            let gradients = GradientsParams::from_params(&mut gradients, &learner, &[learner.network.head.bias.id]);
            let left = 1.0 - step as f64 / SETTLING_STEPS as f64;
            learner = optimiser.step(SETTLING_RATE * left * left, learner, gradients);
        }
        learner.valid()
    }
}

/// The features of `count` maps as inference makes them, each with its own draw of `seed`. `network` is on the CPU.
pub(super) fn inferred(
    network: &Network,
    count: usize,
    map: impl Fn(usize) -> Result<Observation, DatasetError> + Sync,
    seed: u64,
    device: &Device,
) -> Result<Features, DatasetError> {
    let one = |slot: usize| {
        let sampler = Sampler::new(network, &map(slot)?, &Device::flex()).expect("it is a map of the network's set");
        Ok((values(sampler.features(seed, slot..slot + 1)), sampler.context()))
    };
    let (features, contexts): (Vec<_>, Vec<_>) =
        (0..count).into_par_iter().map(one).collect::<Result<_, DatasetError>>()?;
    let stacked = |rows: Vec<Vec<f32>>| (!rows[0].is_empty()).then(|| matrix(rows.concat(), rows[0].len(), device));
    Ok((stacked(features).expect("a trunk has features"), stacked(contexts)))
}
