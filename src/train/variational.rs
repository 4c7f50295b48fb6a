//! Variational training: the negative log-likelihood plus the weights' KL divergence, by Flipout.

use burn::module::{Module, ParamId};
use burn::optim::decay::WeightDecayConfig;
use burn::optim::{AdamConfig, AdjustLrFn, GradientsParams, ModuleOptimizer, MuonConfig};
use burn::store::ModuleRecord;
use burn::tensor::{Bytes, Device, Tensor, TensorData};
use rayon::prelude::*;
use safetensors::tensor::{Dtype, SafeTensors, TensorView};
use serde::{Deserialize, Serialize};

use super::{Dataset, DatasetError, NarrowLabels};
use crate::flow::bound::unbound;
use crate::model::{Envelope, Model};
use crate::network::{Architecture, Gaussians, Layer, Network, Renormalisation, Sampler, Whitening, matrix, values};
use crate::numerics::random::{Key, Purpose};
use crate::observation::{Observation, Orientation};

/// Flips and the transposition make eight maps of each, and the KL term is shared among them all.
const ORIENTATIONS: usize = 8;

/// Whitening leaves smaller differences alone: files are rounded at about this level.
const NOISE_FLOOR_MK: f64 = 0.1;
/// The same for the last block's features, which are of order one.
const FEATURE_FLOOR: f64 = 0.003;

/// Everything that decides a run's result, besides its data.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    pub architecture: Architecture,
    pub steps: usize,
    /// How many of the first steps see a quarter of each map, at a quarter of the cost.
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
    Narrow(#[from] NarrowLabels),
    #[error("the network halves a slice {0} times, so its side must be a multiple of {1}, not {2}")]
    Size(usize, usize, usize),
    #[error("the loss is not finite at step {0}; lower the learning rate")]
    Diverged(usize),
    #[error("the checkpoint is damaged ({0}); delete it to start again")]
    Checkpoint(String),
    #[error("the checkpoint is of a run with other data or options; delete it to start again")]
    OtherRun,
}

/// Parameters that share an optimiser, and their learning rate against the recipe's.
struct Group {
    optimiser: ModuleOptimizer,
    relative_rate: f64,
    members: fn(&Network) -> Vec<ParamId>,
}

fn groups() -> [Group; 4] {
    fn of_layers<const N: usize>(network: &Network, ids: fn(&Layer) -> [ParamId; N]) -> Vec<ParamId> {
        network.layers.iter().flat_map(ids).collect()
    }
    let adam = || AdamConfig::new().with_beta_2(0.99).with_epsilon(1e-10).init();
    let muon = MuonConfig::new()
        .with_adjust_lr_fn(AdjustLrFn::MatchRmsAdamW)
        .with_weight_decay(Some(WeightDecayConfig::new(0.05)));
    [
        Group {
            optimiser: muon.init(),
            relative_rate: 1.0,
            members: |network| of_layers(network, |layer| [layer.kernel_mean.id]),
        },
        Group {
            optimiser: adam(),
            relative_rate: 0.2,
            members: |network| of_layers(network, |layer| [layer.kernel_log_std.id]),
        },
        Group {
            optimiser: adam(),
            relative_rate: 1.0,
            members: |network| {
                [of_layers(network, |layer| [layer.scale.id, layer.shift.id]), vec![network.head.bias.id]].concat()
            },
        },
        Group { optimiser: adam(), relative_rate: 0.02, members: |network| vec![network.head.weight.id] },
    ]
}

/// A run in progress. Each step depends on the recipe, the data and the step's number alone, so a
/// run resumed from a checkpoint ends as an unbroken one does.
pub struct Trainer<'a> {
    dataset: &'a Dataset,
    recipe: Recipe,
    device: Device,
    network: Network,
    groups: [Group; 4],
    step: usize,
    recent_nll: f64,
    /// An epoch's number and its order of the maps.
    order: (usize, Vec<usize>),
}

impl<'a> Trainer<'a> {
    pub fn new(dataset: &'a Dataset, recipe: Recipe, device: &Device) -> Result<Self, TrainError> {
        let (architecture, layout) = (&recipe.architecture, &dataset.layout);
        if !layout.cells.is_multiple_of(architecture.stride()) {
            return Err(TrainError::Size(architecture.channels.len(), architecture.stride(), layout.cells));
        }
        dataset.check_labels_fill_prior()?;
        let channels = layout.redshifts.len();
        let some_pixels = |map: &Observation| {
            map.brightness_mk.chunks(channels).step_by(layout.cells / 4 + 1).flatten().copied().collect::<Vec<f32>>()
        };
        let pixels = dataset.sample(512, some_pixels)?.concat();
        let network = Network {
            whitening: Whitening::fit(&pixels, channels, NOISE_FLOOR_MK),
            ..Network::new(architecture, layout, dataset.parameters.len(), recipe.seed)
        };
        let (network, device) = (network.to_device(device).train(), device.clone());
        Ok(Self {
            dataset,
            recipe,
            device,
            network,
            groups: groups(),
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
        let (dataset, cpu) = (self.dataset, Device::flex());
        let network = self.network.valid().to_device(&cpu);
        let sampler = Sampler::new(&network, &cpu);
        let mut model =
            Model::new(network, self.recipe.architecture.clone(), dataset.layout.clone(), dataset.parameters.clone());
        let signatures = dataset.sample(4096, |map| model.signature(&sampler, map))?;
        // Half of the maps stay out of this fit, so that the limits allow for maps that it never saw.
        model.features =
            Whitening::fit(&signatures[..signatures.len().div_ceil(2)].concat(), signatures[0].len(), FEATURE_FLOOR);
        let statistics = dataset.sample(4096, |map| model.statistics(&sampler, map))?;
        model.header.envelope = statistics.iter().fold(Envelope::EMPTY, Envelope::including);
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

    fn read_batch(&self, indices: &[usize], key: Key) -> Result<Tensor<4>, DatasetError> {
        let (dataset, [cells, _, channels]) = (self.dataset, self.dataset.layout.shape());
        let cropped =
            self.step < self.recipe.cropped_steps && cells.is_multiple_of(2 * self.recipe.architecture.stride());
        let side = if cropped { cells / 2 } else { cells };
        let mut brightness = vec![0.0; indices.len() * side * side * channels];
        brightness.par_chunks_mut(side * side * channels).zip(indices).enumerate().try_for_each(
            |(slot, (out, &index))| {
                dataset.map(index).map(|map| {
                    Orientation::random(key.child(slot as u64), cells, dataset.periodic).apply(&map, side, out)
                })
            },
        )?;
        Ok(Tensor::from_data(TensorData::new(brightness, [indices.len(), side, side, channels]), &self.device))
    }

    pub fn step(&mut self) -> Result<(), TrainError> {
        let key = Key::new(self.recipe.seed, Purpose::Flipout).child(self.step as u64);
        let indices = self.next_indices();
        let brightness = self.read_batch(&indices, key.child(0))?;
        let Dataset { labels, parameters, .. } = self.dataset;
        let (truths, jacobians): (Vec<_>, Vec<_>) =
            indices.iter().map(|&i| unbound(parameters, &labels[i].values)).unzip();

        // The rate rises over the first 2% of the run and then falls in a straight line to nothing. The
        // running moments slow down with it, so that their own noise dies away too. While the weights move
        // fast, the running moments lag too far behind to renormalise by.
        let progress = (self.step + 1) as f64 / (self.recipe.steps + 1) as f64;
        let schedule = (progress / 0.02).min((1.0 - progress) / 0.98);
        let renormalisation = Renormalisation {
            strength: ((progress - 0.6) / 0.2).clamp(0.0, 1.0) as f32,
            rate: (0.1 * (1.0 - progress)).max(1.0 / (self.step + 1) as f64) as f32,
        };
        let outputs = self.network.train_on(brightness, key.child(1), renormalisation);
        let nll = -Gaussians::new(outputs, parameters.len())
            .log_density(matrix(truths.concat(), parameters.len(), &self.device))
            .mean();
        let batch_nll = nll.clone().into_scalar::<f64>() - jacobians.iter().sum::<f64>() / indices.len() as f64;
        if !batch_nll.is_finite() {
            return Err(TrainError::Diverged(self.step));
        }

        let mut gradients = (nll + self.network.divergence() / (ORIENTATIONS * labels.len()) as f32).backward();
        for group in &mut self.groups {
            let gradients =
                GradientsParams::from_params(&mut gradients, &self.network, &(group.members)(&self.network));
            let rate = self.recipe.learning_rate * group.relative_rate * schedule;
            self.network = group.optimiser.step(rate, self.network.clone(), gradients);
        }
        self.step += 1;
        self.recent_nll += (batch_nll - self.recent_nll) / self.step.min(200) as f64;
        Ok(())
    }

    /// What a checkpoint must share with the run that resumes from it.
    fn identity(&self) -> Vec<u8> {
        let Dataset { labels, parameters, layout, periodic, .. } = self.dataset;
        let setup = serde_json::to_vec(&(&self.recipe, layout, periodic)).expect("plain data serialise");
        [setup, crate::formats::labels::write(labels, parameters)].concat()
    }

    /// The run's whole state, as byte strings in a safetensors file.
    pub fn checkpoint(&self) -> Vec<u8> {
        let records = self.groups.iter().map(|group| group.optimiser.into_bytes()).chain([self
            .network
            .clone()
            .into_record()
            .into_bytes()]);
        let records = records.map(|bytes| bytes.expect("tensors serialise").to_vec());
        let parts: Vec<Vec<u8>> = records
            .chain([self.identity(), serde_json::json!([self.step, self.recent_nll]).to_string().into_bytes()])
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
        if part(count + 1)? != self.identity() {
            return Err(TrainError::OtherRun);
        }
        let record = ModuleRecord::from_bytes(Bytes::from_bytes_vec(part(count)?)).map_err(damaged)?;
        let network = self.network.clone().try_load_record(record).map_err(damaged)?;
        // The whitening was fitted to the maps, so it tells apart two sets with the same labels.
        if values(network.whitening.matrix.val()) != values(self.network.whitening.matrix.val()) {
            return Err(TrainError::OtherRun);
        }
        self.network = network;
        for (i, group) in self.groups.iter_mut().enumerate() {
            group.optimiser = group.optimiser.clone().from_bytes(Bytes::from_bytes_vec(part(i)?)).map_err(damaged)?;
        }
        (self.step, self.recent_nll) = serde_json::from_slice(&part(count + 2)?).map_err(damaged)?;
        Ok(())
    }
}
