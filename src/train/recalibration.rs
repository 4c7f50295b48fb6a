//! The paper's §5.3: with the trunk frozen, refit the last layer and a flow on maps that it never saw.
//!
//! The loss is the NLL of the mixture over weight draws; each draw's own NLL would count the epistemic
//! variance twice. The last layer's change is shared among the positions of the last block, because a
//! slice has no special place, and a set of this size would overfit a change to every weight.

use burn::module::Module;
use burn::optim::{AdamConfig, GradientsParams, ModuleOptimizer};
use burn::tensor::{Device, Tensor};
use rayon::prelude::*;

use super::{Dataset, DatasetError, NarrowLabels};
use crate::flow::bound::unbound;
use crate::flow::{Flow, FlowKind, FlowShape};
use crate::model::{Check, Model};
use crate::network::{Gaussians, Head, Sampler, matrix, values};
use crate::numerics::random::{Key, Purpose};

/// A mixture of few draws is lumpy, and a fit to it comes out too wide.
const DRAWS: usize = 64;
const BATCH: usize = 256;
const STEPS_PER_ROUND: usize = 20;
/// Rounds that fit everything, and keep the one with the best held-out NLL.
const SEARCH_ROUNDS: usize = 50;
/// Rounds that then fit the bias alone, to every box. The best round of a search still has its steps' jitter.
const SETTLING_ROUNDS: usize = 15;
/// The head's bias sets the overall offsets and widths. It can't overfit, so it may move far and first.
const BIAS_RATE: f64 = 5e-3;
const WEIGHT_RATE: f64 = 1e-4;
const FLOW_RATE: f64 = 3e-4;
/// One box in this many is held out, to choose where to stop.
const HELD_OUT: usize = 5;
const MIN_BOXES: usize = 10;

#[derive(Debug, thiserror::Error)]
pub enum RecalibrationError {
    #[error(transparent)]
    Dataset(#[from] DatasetError),
    #[error("recalibration needs maps from at least {MIN_BOXES} boxes, and the set has {0}")]
    TooFewBoxes(usize),
    #[error(transparent)]
    Narrow(#[from] NarrowLabels),
    #[error("{count} of the maps are not of the kind that the model knows. The first is {file}: {detail}")]
    Unfamiliar { count: usize, file: String, detail: String },
    #[error("the model's head was fitted with another kind of flow; recalibrate its base instead")]
    OtherFlow,
}

/// What the frozen trunk makes of one map, for each of `DRAWS` draws.
#[derive(Default)]
struct Cached {
    outputs: Vec<f32>,
    features: Vec<f32>,
    context: Vec<f32>,
    truth: Vec<f32>,
    log_jacobian: f64,
    failed_check: Option<Check>,
}

#[derive(Module, Debug)]
struct Adjustment {
    /// Added to the head's outputs, from the whitened, pooled features.
    head: Head,
    flow: Flow,
}

impl Adjustment {
    /// The mean NLL of the maps' mixtures, on the unbounded side.
    fn nll(&self, maps: &[&Cached]) -> Tensor<1> {
        let (device, dimension) = (Device::flex(), maps[0].truth.len());
        let stack = |part: fn(&Cached) -> &[f32], rows: usize| {
            matrix(maps.iter().flat_map(|map| part(map)).copied().collect(), part(maps[0]).len() / rows, &device)
        };
        let outputs = self.head.forward(stack(|map| &map.features, DRAWS)) + stack(|map| &map.outputs, DRAWS);
        let context = (!maps[0].context.is_empty()).then(|| stack(|map| &map.context, 1));
        let (points, log_determinant) = self.flow.inverse(stack(|map| &map.truth, 1), context.as_ref());
        let points = points.unsqueeze_dim::<3>(1).expand([maps.len(), DRAWS, dimension]).flatten(0, 1);
        let logs = Gaussians::new(outputs, dimension).log_density(points).reshape([maps.len(), DRAWS]);
        let highest = logs.clone().detach().max_dim(1);
        -((logs - highest.clone()).exp().mean_dim(1).log() + highest + log_determinant).mean()
    }
}

/// A recalibration in progress. As an iterator, it trains for a round and yields the held-out NLL.
pub struct Recalibration {
    base: Model,
    shape: FlowShape,
    seed: u64,
    fitted: Vec<Cached>,
    held_out: Vec<Cached>,
    adjustment: Adjustment,
    optimiser: ModuleOptimizer,
    round: usize,
    /// The held-out NLL at the start.
    pub initial_nll: f64,
    /// The lowest held-out NLL of the search.
    pub best_nll: f64,
    best: Adjustment,
}

impl Recalibration {
    pub const ROUNDS: usize = SEARCH_ROUNDS + SETTLING_ROUNDS;

    /// Runs the trunk over every map, and calls `on_map` after each.
    pub fn new(
        base: &Model,
        dataset: &Dataset,
        kind: FlowKind,
        seed: u64,
        on_map: impl Fn() + Sync,
    ) -> Result<Self, RecalibrationError> {
        if dataset.boxes() < MIN_BOXES {
            return Err(RecalibrationError::TooFewBoxes(dataset.boxes()));
        }
        dataset.check_labels_fill_prior()?;
        let context = base.header.architecture.context();
        let shape = base.header.flow.unwrap_or(FlowShape { kind, bijectors: 4, hidden: 16, context });
        if shape.kind != kind {
            return Err(RecalibrationError::OtherFlow);
        }
        let cache = |index: usize| {
            let map = dataset.lesson(index)?;
            let failed_check = base.check(&map).into_iter().find(|check| !check.passed);
            let (truth, log_jacobian) = unbound(&dataset.parameters, &dataset.labels[index].values);
            let mut cached = Cached { truth, log_jacobian, failed_check, ..Cached::default() };
            if let (None, Ok(sampler)) = (&cached.failed_check, Sampler::new(&base.network, &map, &Device::flex())) {
                let piece = if base.network.suits_gpu() { 1 } else { DRAWS };
                let draws = (index * DRAWS..(index + 1) * DRAWS).step_by(piece);
                let features =
                    Tensor::cat(draws.map(|first| sampler.features(seed, first..first + piece)).collect(), 0);
                cached.outputs = values(base.network.head.forward(features.clone()));
                cached.features = values(base.features.forward(base.pool(features)));
                cached.context = sampler.context();
            }
            on_map();
            Ok(cached)
        };
        let cached: Vec<Cached> =
            (0..dataset.labels.len()).into_par_iter().map(cache).collect::<Result<_, DatasetError>>()?;

        let refused: Vec<_> = cached
            .iter()
            .zip(&dataset.labels)
            .filter_map(|(map, label)| Some((map.failed_check.as_ref()?, &label.file)))
            .collect();
        let refused_count = refused.len();
        if refused_count > (cached.len() / 50).max(2) {
            let (check, file) = refused[0];
            return Err(RecalibrationError::Unfamiliar {
                count: refused_count,
                file: file.clone(),
                detail: check.detail.clone(),
            });
        }
        // The few that are left would get no answer, so they have no say in the fit.
        let ranks = Key::new(seed, Purpose::Resampling).permutation(dataset.boxes());
        let (mut fitted, mut held_out) = (Vec::new(), Vec::new());
        for (map, label) in cached.into_iter().zip(&dataset.labels).filter(|(map, _)| map.failed_check.is_none()) {
            if ranks[label.box_index].is_multiple_of(HELD_OUT) { &mut held_out } else { &mut fitted }.push(map);
        }
        if held_out.is_empty() {
            return Err(RecalibrationError::TooFewBoxes(dataset.boxes() - refused_count));
        }
        let channels = base.header.architecture.features(&base.header.input)[1];
        let flow = base.flow.clone().unwrap_or_else(|| Flow::new(shape, base.dimension(), seed));
        let start = Adjustment { head: Head::new(channels, base.dimension()), flow };
        let initial_nll = held_out_nll(&start, &held_out);
        let (base, adjustment, optimiser) =
            (base.clone(), start.clone().train(), AdamConfig::new().with_epsilon(1e-8).init());
        Ok(Self {
            base,
            shape,
            seed,
            fitted,
            held_out,
            adjustment,
            optimiser,
            round: 0,
            initial_nll,
            best_nll: initial_nll,
            best: start,
        })
    }

    /// The base with the best adjustment so far.
    pub fn model(&self) -> Model {
        let mut model = self.base.clone();
        let (whitening, change) = (&self.base.features, &self.best.head);
        let positions = model.header.architecture.features(&model.header.input)[0];
        let per_channel = whitening.matrix.val().matmul(change.weight.val());
        let offset = change.bias.val() - whitening.mean.val().matmul(per_channel.clone());
        let head = model.network.head;
        model.network.head = Head {
            weight: head.weight.map(|weight| weight + Tensor::cat(vec![per_channel / positions as f32; positions], 0)),
            bias: head.bias.map(|bias| bias + offset),
        };
        (model.flow, model.header.flow) = (Some(self.best.flow.clone()), Some(self.shape));
        model.header.base.get_or_insert(std::mem::take(&mut model.sha256));
        model
    }
}

fn held_out_nll(adjustment: &Adjustment, maps: &[Cached]) -> f64 {
    let log_jacobian = maps.iter().map(|map| map.log_jacobian).sum::<f64>() / maps.len() as f64;
    adjustment.nll(&maps.iter().collect::<Vec<_>>()).into_scalar::<f64>() - log_jacobian
}

impl Recalibration {
    /// One step, with the rates of the bias, the weights and the flow, on a batch of the first `maps`.
    fn step(&mut self, number: usize, maps: usize, rates: [f64; 3]) {
        let key = Key::new(self.seed, Purpose::Batches).child(number as u64);
        let map = |index: usize| self.fitted.get(index).unwrap_or_else(|| &self.held_out[index - self.fitted.len()]);
        let batch: Vec<&Cached> = (0..BATCH).map(|i| map(key.below(i as u32, maps))).collect();
        let mut gradients = self.adjustment.nll(&batch).backward();
        let Adjustment { head, flow } = &self.adjustment;
        let groups = [
            GradientsParams::from_params(&mut gradients, head, &[head.bias.id]),
            GradientsParams::from_params(&mut gradients, head, &[head.weight.id]),
            GradientsParams::from_module(&mut gradients, flow),
        ];
        for (gradients, rate) in groups.into_iter().zip(rates) {
            self.adjustment = self.optimiser.step(rate, self.adjustment.clone(), gradients);
        }
    }
}

impl Iterator for Recalibration {
    type Item = f64;

    fn next(&mut self) -> Option<f64> {
        if self.round == Self::ROUNDS {
            return None;
        }
        let searching = self.round < SEARCH_ROUNDS;
        if self.round == SEARCH_ROUNDS {
            self.adjustment = self.best.clone().train();
        }
        for step in self.round * STEPS_PER_ROUND..(self.round + 1) * STEPS_PER_ROUND {
            let rounds = (step + 1) as f64 / STEPS_PER_ROUND as f64;
            if searching {
                let progress = rounds / SEARCH_ROUNDS as f64;
                let schedule = (progress / 0.1).min(1.0 - progress);
                self.step(step, self.fitted.len(), [BIAS_RATE, WEIGHT_RATE, FLOW_RATE].map(|rate| rate * schedule));
            } else {
                let left = (Self::ROUNDS as f64 - rounds) / SETTLING_ROUNDS as f64;
                self.step(step, self.fitted.len() + self.held_out.len(), [0.4 * BIAS_RATE * left * left, 0.0, 0.0]);
            }
        }
        self.round += 1;
        let candidate = self.adjustment.valid();
        let nll = held_out_nll(&candidate, &self.held_out);
        if !searching {
            self.best = candidate;
        } else if nll < self.best_nll {
            (self.best_nll, self.best) = (nll, candidate);
        }
        Some(nll)
    }
}
