//! Variational training: the negative log-likelihood plus the weights' KL divergence.

use std::collections::HashSet;

use burn::module::Module;
use burn::optim::{GradientsAccumulator, GradientsParams};
use burn::tensor::{Device, Tensor};

use super::groups::{Group, groups};
use super::learner::{Features, Learner, inferred};
use super::lessons::{self, Summaries};
use super::{Dataset, DatasetError, Progress, Recipe, TrainError};
use crate::flow::Flow;
use crate::formats::labels::{self, Label};
use crate::model::{Domain, Envelope, Model, Statistics, sha256};
use crate::network::{Network, Renormalisation, Sampler, Trunk, Whitening, values};
use crate::numerics::random::{Key, Purpose};
use crate::observation::Stated;

/// Flips and the transposition make eight images of each map, and the KL term is shared among them all.
const ORIENTATIONS: usize = 8;
/// The whitening of the trunk's features, which are of order one, leaves smaller differences alone.
const FEATURE_FLOOR: f64 = 0.003;
/// A look scores at most this many of the held-out maps.
const JUDGES: usize = 512;
/// From fewer held-out boxes, the offsets and widths would be rougher than the training maps' own.
const SETTLING_BOXES: usize = 30;

/// What the head's input is made from.
enum Source {
    Images,
    Summaries(Box<Summaries>),
    /// A trunk that stays as it is, on the CPU.
    Frozen(Box<Network>),
}

/// A run in progress. Each step depends on the recipe, the data and the step's number alone, so a
/// run resumed from a checkpoint ends as an unbroken one does.
pub struct Trainer<'a> {
    dataset: &'a Dataset,
    /// The indices of the maps to learn from, and of those that judge the run.
    split: [Vec<usize>; 2],
    recipe: Recipe,
    device: Device,
    source: Source,
    /// The model's description.
    template: Model,
    /// A hash of what a checkpoint must share with the run that resumes from it.
    pub(super) identity: String,
    pub(super) learner: Learner,
    /// As it was at the [kept look](Progress::kept), on the CPU.
    pub(super) kept: Learner,
    pub(super) groups: [Group; 4],
    pub(super) progress: Progress,
    /// An epoch's number and its order of the maps.
    order: (usize, Vec<usize>),
}

impl<'a> Trainer<'a> {
    /// It reads every map first, so that a bad one stops the run now, and calls `on_map` after each.
    pub fn new(
        dataset: &'a Dataset,
        recipe: Recipe,
        device: &Device,
        on_map: impl Fn() + Sync,
    ) -> Result<Self, TrainError> {
        let (architecture, Dataset { labels, parameters, layout, .. }) = (&recipe.architecture, dataset);
        let stride = architecture.stride();
        if layout.cells < stride {
            return Err(TrainError::Size(stride.ilog2() as usize, stride, layout.cells));
        }
        dataset.check_labels_fill_prior()?;
        let mut network = Network::new(architecture, layout, parameters.len(), recipe.seed);
        let (source, digest) = match &mut network.trunk {
            Trunk::Stack(trunk) => {
                let digest = lessons::digest(dataset, &on_map)?;
                trunk.whitening = lessons::pixel_whitening(dataset)?;
                (Source::Images, digest)
            }
            Trunk::Set(trunk) => {
                for label in labels {
                    if let Some(i) = label.given.stated.numbers().iter().position(Option::is_none) {
                        return Err(TrainError::Unstated { file: label.file.clone(), column: Stated::NAMES[i] });
                    }
                }
                let summaries = Summaries::new(dataset, &on_map)?;
                trunk.whitening = summaries.whitening.clone();
                (Source::Summaries(summaries.into()), values(trunk.whitening.matrix.val()))
            }
        };
        let stated: Vec<Stated> = labels.iter().map(|label| label.given.stated).collect();
        let geometry = if let Source::Summaries(summaries) = &source { Some(summaries.geometry.clone()) } else { None };
        let start = Model::new(
            network,
            architecture.clone(),
            layout.clone(),
            Domain::new(geometry, &stated),
            parameters.clone(),
        );
        Self::starting(dataset, recipe, device, start, source, &digest)
    }

    /// Trains only the last layer of `base`, and the recipe's flow (the paper's §5.3).
    pub fn after(
        base: &Model,
        dataset: &'a Dataset,
        recipe: Recipe,
        device: &Device,
        on_map: impl Fn() + Sync,
    ) -> Result<Self, TrainError> {
        let (header, network) = (&base.header, &base.network);
        let known = |label: &Label| header.domain.check_settings(&label.given.stated).passed;
        let faults = [
            (header.flow.is_some() || !header.refits.is_empty(), "already has a flow"),
            (header.input != dataset.layout, "takes other maps than these"),
            (header.parameters != dataset.parameters, "has other parameters or priors than this set"),
            (!dataset.labels.iter().all(known), "was trained for other settings than these maps have; use calibrate"),
        ];
        faults.into_iter().find(|fault| fault.0).map_or(Ok(()), |fault| Err(TrainError::Start(fault.1)))?;
        dataset.check_labels_fill_prior()?;
        let recipe = Recipe { architecture: header.architecture.clone(), bound: header.bound, ..recipe };
        let digest = [lessons::digest(dataset, &on_map)?, values(network.head.weight.val())].concat();
        let source = Source::Frozen(network.clone().into());
        Self::starting(dataset, recipe, device, base.sequel_with_head(), source, &digest)
    }

    /// `digest` tells apart two runs with the same labels and recipe.
    fn starting(
        dataset: &'a Dataset,
        recipe: Recipe,
        device: &Device,
        mut template: Model,
        source: Source,
        digest: &[f32],
    ) -> Result<Self, TrainError> {
        let (architecture, Dataset { labels, parameters, layout, periodic, .. }) = (&recipe.architecture, dataset);
        (template.header.flow, template.header.bound) = (recipe.flow_shape(), recipe.bound);
        template.header.check().map_err(TrainError::Limits)?;

        let setup = serde_json::to_vec(&(&recipe, layout, periodic, parameters, digest));
        let table = labels::write(labels, parameters);
        let flow = recipe.flow_shape().map(|shape| Flow::new(shape, parameters.len(), recipe.seed));
        let (kept, [fitted, held]) =
            (Learner { network: template.network.clone(), flow }, dataset.split(recipe.held_out, recipe.seed));
        Ok(Self {
            dataset,
            split: [fitted, held.iter().copied().step_by(held.len().div_ceil(JUDGES).max(1)).collect()],
            device: device.clone(),
            source,
            template,
            identity: sha256(&[setup.expect("plain data serialise"), table].concat()),
            learner: kept.clone().to_device(device).train(),
            kept,
            groups: groups(architecture, architecture.features(layout).iter().product()),
            recipe,
            progress: Progress::default(),
            order: (usize::MAX, Vec::new()),
        })
    }

    pub fn progress(&self) -> &Progress {
        &self.progress
    }

    fn cropped_steps(&self) -> usize {
        let halves = self.dataset.layout.cells.is_multiple_of(2 * self.recipe.architecture.stride());
        if halves && matches!(self.source, Source::Images) { self.recipe.cropped_steps } else { 0 }
    }

    /// The work that is left, in steps on whole maps.
    pub fn work_left(&self) -> f64 {
        let cropped = self.cropped_steps().saturating_sub(self.progress.step);
        (self.recipe.steps - self.progress.step) as f64 - 0.7 * cropped as f64
    }

    /// The model of the kept look, with its base's checks, or its own from an even sample of the maps.
    pub fn model(&self) -> Result<Model, DatasetError> {
        let (dataset, mut model) = (self.dataset, self.template.clone());
        let (mut learner, held) = (self.kept.clone(), &self.split[1]);
        if held.iter().map(|&i| dataset.labels[i].box_index).collect::<HashSet<_>>().len() >= SETTLING_BOXES {
            let features = self.held_features(&learner)?;
            learner = learner.settled(&features, dataset, held, self.recipe.bound);
        }
        Learner { network: model.network, flow: model.flow } = learner;
        if matches!(self.source, Source::Frozen(_)) {
            return Ok(model);
        }
        let measure = |count: usize| {
            dataset.sample(count, |map| {
                let sampler = Sampler::new(&model.network, map, &Device::flex()).expect("it trained on the map");
                let signature = model.signature(&sampler);
                (model.statistics(&sampler, signature.clone(), map), signature)
            })
        };
        // Summaries have more kinds of map to cover.
        let maps = measure(4096)?;
        let more = matches!(self.source, Source::Summaries(_)).then(|| measure(16_384)).transpose()?;
        // Half of the maps stay out of this fit, so that the limits allow for maps that it never saw.
        let fitted: Vec<f32> = maps.iter().step_by(2).flat_map(|map| values(map.1.clone())).collect();
        model.features = Whitening::fit(&fitted, maps[0].1.dims()[1], FEATURE_FLOOR);
        let whitened =
            |(map, signature): (Statistics, _)| map.with_signature(&values::<2>(model.features.forward(signature)));
        let statistics: Vec<Statistics> = more.unwrap_or(maps).into_iter().map(whitened).collect();
        model.header.envelope = Envelope::fit(&statistics, &model.header.domain);
        Ok(model)
    }

    fn next_indices(&mut self) -> Vec<usize> {
        let (maps, first) = (self.split[0].len(), self.progress.step * self.recipe.batch);
        let index = |position: usize| {
            if self.order.0 != position / maps {
                let key = Key::new(self.recipe.seed, Purpose::Batches).child((position / maps) as u64);
                self.order = (position / maps, key.permutation(maps));
            }
            self.split[0][self.order.1[position % maps]]
        };
        (first..first + self.recipe.batch).map(index).collect()
    }

    /// A batch's features for one weight draw, and the loss that doesn't depend on the labels.
    /// `keys` choose how the maps are shown, and the draw.
    fn features(
        &mut self,
        indices: &[usize],
        keys: [Key; 2],
        done: f64,
    ) -> Result<(Features, Tensor<1>), DatasetError> {
        let (&Recipe { flips, regulariser, draws, .. }, step) = (&self.recipe, self.progress.step);
        let (dataset, device, cropped) = (self.dataset, &self.device, step < self.cropped_steps());
        if let Source::Frozen(trunk) = &self.source {
            let map = |slot: usize| lessons::turned(dataset, indices[slot], flips, keys[0].child(slot as u64));
            return Ok((
                inferred(trunk, indices.len(), map, keys[1].bits(0).into(), device)?,
                Tensor::zeros([1], device),
            ));
        }
        let network = &mut self.learner.network;
        let mut penalty = network.divergence() / self.split[0].len() as f32;
        let features = match (&mut network.trunk, &self.source) {
            (Trunk::Set(trunk), Source::Summaries(summaries)) => {
                let batch = summaries.batch(indices, keys[0], device);
                let keys: Vec<Key> = (0..indices.len()).map(|i| keys[1].child(i as u64)).collect();
                let (pooled, [_, critic_nll]) =
                    (trunk.pooled(batch.rows, &batch.counts), trunk.critic.forward(batch.chosen));
                let context = trunk.context.linear(pooled.clone());
                penalty = penalty + critic_nll.mean();
                (trunk.features(pooled, batch.cosmology, &keys), Some(context))
            }
            (Trunk::Stack(trunk), _) => {
                let side = dataset.layout.cells >> usize::from(cropped);
                let images = lessons::images(dataset, indices, side, flips, keys[0], device)?;
                // The running moments slow down with the learning rate, so that their own noise dies away too.
                // While the weights move fast, the moments lag too far behind to renormalise by.
                let renormalisation = Renormalisation {
                    strength: ((done - 0.6) / 0.2).clamp(0.0, 1.0) as f32,
                    rate: 1.0 / draws as f32 * (0.1 * (1.0 - done)).max(1.0 / (step + 1) as f64) as f32,
                };
                penalty = penalty / if flips { ORIENTATIONS as f32 } else { 1.0 };
                // The features of a crop are repeated to fill the head.
                let features = trunk.train_on(images, keys[1], renormalisation);
                (Tensor::cat(vec![features; if cropped { 4 } else { 1 }], 1), None)
            }
            (Trunk::Set(_), _) => unreachable!("a set trunk has summaries"),
        };
        Ok((features, if regulariser > 0.0 { penalty + network.squares() * regulariser } else { penalty }))
    }

    /// With the same weight draws every time.
    fn held_features(&self, learner: &Learner) -> Result<Features, DatasetError> {
        let held = &self.split[1];
        inferred(&learner.network, held.len(), |i| self.dataset.lesson(held[i]), 0, &Device::flex())
    }

    /// The held-out maps' NLL.
    fn judge(&self, learner: &Learner) -> Result<Option<f64>, DatasetError> {
        let (dataset, held) = (self.dataset, &self.split[1]);
        if held.is_empty() {
            return Ok(None);
        }
        let (nll, units) = learner.nll(self.held_features(learner)?, dataset, held, self.recipe.bound);
        Ok(Some((nll.into_scalar::<f64>() + units).min(f64::MAX)))
    }

    /// It returns whether the step ended with a look.
    pub fn step(&mut self) -> Result<bool, TrainError> {
        let (&Recipe { steps, draws, bound, seed, .. }, step) = (&self.recipe, self.progress.step);
        let (key, indices) = (Key::new(seed, Purpose::Flipout).child(step as u64), self.next_indices());
        // The rate rises over the first 2% of the run and then falls in a straight line to nothing.
        let done = (step + 1) as f64 / (steps + 1) as f64;
        let schedule = (done / 0.02).min((1.0 - done) / 0.98);

        let (mut sums, mut batch_nll) = (self.groups.each_ref().map(|_| GradientsAccumulator::new()), 0.0);
        for draw in 1..=draws as u64 {
            let (features, penalty) = self.features(&indices, [key.child(0), key.child(draw)], done)?;
            let (nll, units) = self.learner.nll(features, self.dataset, &indices, bound);
            batch_nll += (nll.clone().into_scalar::<f64>() + units) / draws as f64;
            let mut gradients = ((nll + penalty) / draws as f32).backward();
            for (group, sum) in self.groups.iter().zip(&mut sums) {
                let members = group.members(&self.learner);
                sum.accumulate(&self.learner, GradientsParams::from_params(&mut gradients, &self.learner, &members));
            }
        }
        if !batch_nll.is_finite() {
            return Err(TrainError::Diverged(step));
        }
        for (group, sum) in self.groups.iter_mut().zip(&mut sums) {
            let rate = self.recipe.learning_rate * group.relative_rate * schedule;
            self.learner = group.optimiser.step(rate, self.learner.clone(), sum.grads());
        }

        let looks = self.progress.advance(batch_nll, steps);
        if looks {
            let learner = self.learner.on_cpu();
            self.progress.look(self.judge(&learner)?);
            if self.progress.kept().is_some_and(|look| look.step == self.progress.step) {
                self.kept = learner;
            }
        }
        Ok(looks)
    }
}
