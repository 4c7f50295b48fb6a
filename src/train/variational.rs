//! Variational training: the negative log-likelihood plus the weights' KL divergence.

use burn::module::Module;
use burn::optim::GradientsParams;
use burn::store::ModuleRecord;
use burn::tensor::{Bytes, Device, Tensor};
use safetensors::tensor::{Dtype, SafeTensors, TensorView};
use serde::{Deserialize, Serialize};

use super::groups::{Group, groups};
use super::lessons::{self, Summaries};
use super::{Dataset, DatasetError, LabelRangeError};
use crate::flow::bound::unbound;
use crate::flow::{Flow, FlowKind, FlowShape};
use crate::model::{Domain, Envelope, Model, sha256};
use crate::network::{Architecture, Gaussians, Network, Renormalisation, Sampler, Trunk, Whitening, matrix, values};
use crate::numerics::random::{Key, Purpose};
use crate::observation::{Observation, Stated};

/// Flips and the transposition make eight images of each map, and the KL term is shared among them all.
const ORIENTATIONS: usize = 8;
/// The whitening of the trunk's features, which are of order one, leaves smaller differences alone.
const FEATURE_FLOOR: f64 = 0.003;

/// Everything that decides a run's result, besides its data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    pub architecture: Architecture,
    pub steps: usize,
    /// How many of a convolutional trunk's first steps see a quarter of each map, at a quarter of the cost.
    pub cropped_steps: usize,
    pub batch: usize,
    pub learning_rate: f64,
    pub seed: u64,
}

#[derive(Debug, thiserror::Error)]
pub enum TrainError {
    #[error(transparent)]
    Dataset(#[from] DatasetError),
    #[error(transparent)]
    Labels(#[from] LabelRangeError),
    #[error("the network halves a slice {0} times, so its side must be a multiple of {1}, not {2}")]
    Size(usize, usize, usize),
    #[error(
        "{file} has no {column} in labels.csv; a model of any slices learns from maps whose settings are all known"
    )]
    Unstated { file: String, column: &'static str },
    #[error("the loss is not finite at step {0}; lower the learning rate")]
    Diverged(usize),
    #[error("the checkpoint is damaged ({0}); delete it to start again")]
    Checkpoint(String),
    #[error("the checkpoint is of a run with other data or options; delete it to start again")]
    OtherRun,
}

/// A trunk that gives a context is trained with its flow.
#[derive(Module, Debug)]
struct Learner {
    network: Network,
    flow: Option<Flow>,
}

fn flow_shape(architecture: &Architecture) -> Option<FlowShape> {
    let context = architecture.context();
    (context > 0).then_some(FlowShape { kind: FlowKind::Iaf, bijectors: 4, hidden: 32, context })
}

/// A run in progress. Each step depends on the recipe, the data and the step's number alone, so a
/// run resumed from a checkpoint ends as an unbroken one does.
pub struct Trainer<'a> {
    dataset: &'a Dataset,
    recipe: Recipe,
    device: Device,
    /// A set trunk's input.
    summaries: Option<Summaries>,
    /// A hash of what a checkpoint must share with the run that resumes from it.
    identity: String,
    learner: Learner,
    groups: [Group; 4],
    step: usize,
    recent_nll: f64,
    /// An epoch's number and its order of the maps.
    order: (usize, Vec<usize>),
}

impl<'a> Trainer<'a> {
    /// A set trunk reads every map first, and calls `on_map` after each.
    pub fn new(
        dataset: &'a Dataset,
        recipe: Recipe,
        device: &Device,
        on_map: impl Fn() + Sync,
    ) -> Result<Self, TrainError> {
        let (architecture, Dataset { labels, parameters, layout, periodic, .. }) = (&recipe.architecture, dataset);
        let stride = architecture.stride();
        if !layout.cells.is_multiple_of(stride) {
            return Err(TrainError::Size(stride.ilog2() as usize, stride, layout.cells));
        }
        dataset.check_labels_fill_prior()?;
        let mut network = Network::new(architecture, layout, parameters.len(), recipe.seed);
        let (whitening, summaries) = match &mut network.trunk {
            Trunk::Stack(trunk) => {
                trunk.whitening = lessons::pixel_whitening(dataset)?;
                (&trunk.whitening, None)
            }
            Trunk::Set(trunk) => {
                for label in labels {
                    if let Some(i) = label.given.stated.numbers().iter().position(Option::is_none) {
                        return Err(TrainError::Unstated { file: label.file.clone(), column: Stated::NAMES[i] });
                    }
                }
                let summaries = Summaries::new(dataset, &on_map)?;
                trunk.whitening = summaries.whitening.clone();
                (&trunk.whitening, Some(summaries))
            }
        };
        // The whitening was fitted to the maps, so it tells apart two sets with the same labels.
        let setup = serde_json::to_vec(&(&recipe, layout, periodic, values(whitening.matrix.val())));
        let table = crate::formats::labels::write(labels, parameters);
        let flow = flow_shape(architecture).map(|shape| Flow::new(shape, parameters.len(), recipe.seed));
        Ok(Self {
            dataset,
            device: device.clone(),
            summaries,
            identity: sha256(&[setup.expect("plain data serialise"), table].concat()),
            learner: Learner { network, flow }.to_device(device).train(),
            groups: groups(architecture, architecture.features(layout).iter().product()),
            recipe,
            step: 0,
            recent_nll: 0.0,
            order: (usize::MAX, Vec::new()),
        })
    }

    pub fn steps_done(&self) -> usize {
        self.step
    }

    /// The NLL of the last few hundred batches, in the paper's units.
    pub fn recent_nll(&self) -> f64 {
        self.recent_nll
    }

    /// The model as it stands, with its checks fitted to an even sample of the training maps.
    pub fn model(&self) -> Result<Model, DatasetError> {
        let (dataset, architecture, cpu) = (self.dataset, &self.recipe.architecture, Device::flex());
        let Learner { network, flow } = self.learner.valid().to_device(&cpu);
        let stated: Vec<Stated> = dataset.labels.iter().map(|label| label.given.stated).collect();
        let domain = Domain::new(self.summaries.as_ref().map(|summaries| summaries.geometry.clone()), &stated);
        let mut model =
            Model::new(network, architecture.clone(), dataset.layout.clone(), domain, dataset.parameters.clone());
        (model.flow, model.header.flow) = (flow, flow_shape(architecture));

        let sampler =
            |model: &Model, map: &Observation| Sampler::new(&model.network, map, &cpu).expect("it trained on the map");
        let signatures = dataset.sample(4096, |map| values(model.signature(&sampler(&model, map))))?;
        // Half of the maps stay out of this fit, so that the limits allow for maps that it never saw.
        let fitted: Vec<f32> = signatures.iter().step_by(2).flatten().copied().collect();
        model.features = Whitening::fit(&fitted, signatures[0].len(), FEATURE_FLOOR);
        let count = if self.summaries.is_some() { 16_384 } else { 4096 };
        let statistics = dataset.sample(count, |map| {
            let sampler = sampler(&model, map);
            model.statistics(&sampler, model.signature(&sampler), map)
        })?;
        model.header.envelope = Envelope::fit(&statistics, &model.header.domain);
        Ok(model)
    }

    fn next_indices(&mut self) -> Vec<usize> {
        let (maps, first) = (self.dataset.labels.len(), self.step * self.recipe.batch);
        let index = |position: usize| {
            if self.order.0 != position / maps {
                self.order = (
                    position / maps,
                    Key::new(self.recipe.seed, Purpose::Batches).child((position / maps) as u64).permutation(maps),
                );
            }
            self.order.1[position % maps]
        };
        (first..first + self.recipe.batch).map(index).collect()
    }

    /// The head's input for a batch, the flow's context, and the loss that doesn't depend on the labels.
    fn features(
        &mut self,
        indices: &[usize],
        key: Key,
        progress: f64,
    ) -> Result<(Tensor<2>, Option<Tensor<2>>, Tensor<1>), DatasetError> {
        let (network, maps) = (&mut self.learner.network, self.dataset.labels.len());
        let divergence = network.divergence() / maps as f32;
        Ok(match (&mut network.trunk, &self.summaries) {
            (Trunk::Set(trunk), Some(summaries)) => {
                let batch = summaries.batch(indices, key.child(0), &self.device);
                let keys: Vec<Key> = (0..indices.len()).map(|i| key.child(1).child(i as u64)).collect();
                let (pooled, [_, critic_nll]) =
                    (trunk.pooled(batch.rows, &batch.counts), trunk.critic.forward(batch.chosen));
                let context = trunk.context.linear(pooled.clone());
                (trunk.features(pooled, batch.cosmology, &keys), Some(context), divergence + critic_nll.mean())
            }
            (Trunk::Stack(trunk), _) => {
                let cells = self.dataset.layout.cells;
                let cropped = self.step < self.recipe.cropped_steps
                    && cells.is_multiple_of(2 * self.recipe.architecture.stride());
                let side = if cropped { cells / 2 } else { cells };
                let images = lessons::images(self.dataset, indices, side, key.child(0), &self.device)?;
                // The running moments slow down with the learning rate, so that their own noise dies away too.
                // While the weights move fast, the moments lag too far behind to renormalise by.
                let renormalisation = Renormalisation {
                    strength: ((progress - 0.6) / 0.2).clamp(0.0, 1.0) as f32,
                    rate: (0.1 * (1.0 - progress)).max(1.0 / (self.step + 1) as f64) as f32,
                };
                // The features of a crop are repeated to fill the head.
                let features = trunk.train_on(images, key.child(1), renormalisation);
                (Tensor::cat(vec![features; (cells / side).pow(2)], 1), None, divergence / ORIENTATIONS as f32)
            }
            (Trunk::Set(_), None) => unreachable!("a set trunk has summaries"),
        })
    }

    pub fn step(&mut self) -> Result<(), TrainError> {
        let key = Key::new(self.recipe.seed, Purpose::Flipout).child(self.step as u64);
        let indices = self.next_indices();
        let Dataset { labels, parameters, .. } = self.dataset;
        let (truths, jacobians): (Vec<_>, Vec<_>) =
            indices.iter().map(|&i| unbound(parameters, &labels[i].values)).unzip();

        // The rate rises over the first 2% of the run and then falls in a straight line to nothing.
        let progress = (self.step + 1) as f64 / (self.recipe.steps + 1) as f64;
        let schedule = (progress / 0.02).min((1.0 - progress) / 0.98);
        let (features, context, penalty) = self.features(&indices, key, progress)?;
        let gaussians = Gaussians::new(self.learner.network.head.forward(features), parameters.len());
        let truths = matrix(truths.concat(), parameters.len(), &self.device);
        let log_density = match self.learner.flow.as_ref().map(|flow| flow.inverse(truths.clone(), context.as_ref())) {
            Some((points, log_determinant)) => gaussians.log_density(points) + log_determinant,
            None => gaussians.log_density(truths),
        };
        let nll = -log_density.mean();
        let batch_nll = nll.clone().into_scalar::<f64>() - jacobians.iter().sum::<f64>() / indices.len() as f64;
        if !batch_nll.is_finite() {
            return Err(TrainError::Diverged(self.step));
        }

        let mut gradients = (nll + penalty).backward();
        for group in &mut self.groups {
            let gradients = GradientsParams::from_params(&mut gradients, &self.learner, &group.members(&self.learner));
            let rate = self.recipe.learning_rate * group.relative_rate * schedule;
            self.learner = group.optimiser.step(rate, self.learner.clone(), gradients);
        }
        self.step += 1;
        self.recent_nll += (batch_nll - self.recent_nll) / self.step.min(200) as f64;
        Ok(())
    }

    /// The run's whole state, as byte strings in a safetensors file.
    pub fn checkpoint(&self) -> Vec<u8> {
        let records = self.groups.iter().map(|group| group.optimiser.into_bytes()).chain([self
            .learner
            .clone()
            .into_record()
            .into_bytes()]);
        let records = records.map(|bytes| bytes.expect("tensors serialise").to_vec());
        let parts: Vec<Vec<u8>> = records
            .chain([
                self.identity.clone().into_bytes(),
                serde_json::json!([self.step, self.recent_nll]).to_string().into_bytes(),
            ])
            .collect();
        let views = parts.iter().enumerate().map(|(i, part)| {
            (i.to_string(), TensorView::new(Dtype::U8, vec![part.len()], part).expect("the length is the shape"))
        });
        safetensors::serialize(views, None).expect("tensors serialise")
    }

    pub fn resume(&mut self, checkpoint: &[u8]) -> Result<(), TrainError> {
        fn damaged(error: impl ToString) -> TrainError {
            TrainError::Checkpoint(error.to_string())
        }
        let file = SafeTensors::deserialize(checkpoint).map_err(damaged)?;
        let part = |i: usize| file.tensor(&i.to_string()).map(|view| view.data().to_vec()).map_err(damaged);
        let count = self.groups.len();
        if part(count + 1)? != self.identity.as_bytes() {
            return Err(TrainError::OtherRun);
        }
        let record = ModuleRecord::from_bytes(Bytes::from_bytes_vec(part(count)?)).map_err(damaged)?;
        self.learner = self.learner.clone().try_load_record(record).map_err(damaged)?;
        for (i, group) in self.groups.iter_mut().enumerate() {
            group.optimiser = group.optimiser.clone().from_bytes(Bytes::from_bytes_vec(part(i)?)).map_err(damaged)?;
        }
        (self.step, self.recent_nll) = serde_json::from_slice(&part(count + 2)?).map_err(damaged)?;
        Ok(())
    }
}
