//! One map's inference: it asks for weight draws until the posterior has settled.

use std::ops::Range;

use burn::tensor::{Device, Tensor, TensorData};

use super::{Marginal, Samples};
use crate::model::Model;
use crate::network::{DeviceError, Runner, matrix, values};
use crate::numerics::random::{Key, Purpose};

/// The most draws that can be asked for.
pub const MAX_DRAWS: usize = 100_000;
/// Where a run that has not settled gives up: the paper's number of draws.
const PATIENCE: usize = 3500;
const ROUND: usize = 32;
const SAMPLES_PER_DRAW: usize = 512;
/// A run stops once every 68% and 95% limit has a Monte Carlo error below this many σ.
const TOLERANCE: f64 = 0.03;

/// The caller supplies the draws, from any device or pool of workers. The result depends on the seed alone.
pub struct Inference {
    model: Model,
    seed: u64,
    /// The exact number of draws to make, if the user chose one.
    goal: Option<usize>,
    /// The runner's outputs so far, of which the first `samples.draws()` rows have been sampled.
    outputs: Vec<f32>,
    samples: Samples,
    marginals: Vec<Marginal>,
    error: Option<f64>,
}

impl Inference {
    pub fn new(model: &Model, seed: u64, draws: Option<usize>) -> Self {
        let per_draw = draws.map_or(SAMPLES_PER_DRAW, |draws| {
            SAMPLES_PER_DRAW
                .max(ROUND * SAMPLES_PER_DRAW / draws)
                .min((512 * SAMPLES_PER_DRAW / draws).max(16).max(ROUND * SAMPLES_PER_DRAW / draws))
        });
        let samples = Samples {
            parameters: model.header.parameters.clone(),
            bound: model.header.bound,
            per_draw: per_draw.next_multiple_of(2),
            values: Vec::new(),
        };
        Self {
            model: model.clone(),
            seed,
            goal: draws,
            outputs: Vec::new(),
            samples,
            marginals: Vec::new(),
            error: None,
        }
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    pub fn seed(&self) -> u64 {
        self.seed
    }

    pub fn samples(&self) -> &Samples {
        &self.samples
    }

    pub fn marginals(&self) -> &[Marginal] {
        &self.marginals
    }

    /// The largest Monte Carlo error of a 68% or 95% limit, in units of σ.
    pub fn limit_error(&self) -> Option<f64> {
        self.error
    }

    pub fn settled(&self) -> bool {
        self.samples.draws() >= ROUND && self.error.is_some_and(|error| error < TOLERANCE)
    }

    pub fn done(&self) -> bool {
        self.samples.draws() >= self.most_draws() || self.goal.is_none() && self.settled()
    }

    pub fn most_draws(&self) -> usize {
        self.goal.unwrap_or(PATIENCE)
    }

    /// How many draws the run will probably need in all: errors fall as the root of their number.
    pub fn expected_draws(&self) -> usize {
        let forecast = self.error.map_or(0.0, |error| self.samples.draws() as f64 * (error / TOLERANCE).powi(2));
        self.goal.unwrap_or((forecast as usize).max(self.next_look()).min(PATIENCE))
    }

    /// The number of draws at which the posterior is next updated. A first look comes early, and later
    /// ones thin out so that they stay cheap.
    fn next_look(&self) -> usize {
        let draws = self.samples.draws();
        let look = if draws == 0 { ROUND / 4 } else { (draws + draws / 4 + 1).next_multiple_of(ROUND) };
        look.min(self.most_draws())
    }

    /// The draws that are missing before the next update.
    pub fn wanted(&self) -> Range<usize> {
        let received = self.outputs.len() / self.model.header.row_width();
        received..if self.done() { received } else { self.next_look() }
    }

    /// Takes a runner's outputs for the next draws, any number of them. It returns whether the posterior changed.
    pub fn push(&mut self, outputs: &[f32]) -> bool {
        self.outputs.extend(outputs);
        let (before, width) = (self.samples.draws(), self.model.header.row_width());
        while !self.done() && self.outputs.len() >= self.next_look() * width {
            let (first, end, piece) = (self.samples.draws(), self.next_look(), (4096 / self.samples.per_draw).max(1));
            (first..end).step_by(piece).for_each(|from| self.sample(from..end.min(from + piece)));
            self.marginals = (0..self.model.dimension()).map(|i| Marginal::new(&self.samples, i)).collect();
            self.error =
                self.marginals.iter().filter_map(|marginal| marginal.limit_error(&[0.68, 0.95])).reduce(f64::max);
        }
        self.samples.draws() > before
    }

    /// Makes the next update with `runner`.
    pub async fn advance(&mut self, runner: &mut Runner) -> Result<(), DeviceError> {
        let wanted = self.wanted();
        let end = wanted.end.max(wanted.start + runner.appetite()).min(self.most_draws());
        self.push(&runner.outputs(self.seed, wanted.start..end).await?);
        Ok(())
    }

    fn rows(&self, draws: Range<usize>) -> Tensor<2> {
        let width = self.model.header.row_width();
        matrix(self.outputs[draws.start * width..draws.end * width].to_vec(), width, &Device::flex())
    }

    fn context(&self) -> Option<Tensor<2>> {
        self.model.context(&self.rows(0..1))
    }

    /// Normals come in opposite pairs, so that sampling noise doesn't pass for scatter among the draws' means.
    fn sample(&mut self, draws: Range<usize>) {
        let (dimension, per_draw, key) =
            (self.model.dimension(), self.samples.per_draw, Key::new(self.seed, Purpose::Samples));
        let normals = draws
            .clone()
            .flat_map(|draw| key.child(draw as u64).normals(dimension * per_draw / 2))
            .flat_map(|z| [z, -z]);
        let normals =
            Tensor::from_data(TensorData::new(normals.collect(), [draws.len(), dimension, per_draw]), &Device::flex());
        let points = self.model.gaussians(&self.rows(draws)).sample(normals);
        let points = self.model.to_probits(points, self.context().as_ref());
        let Samples { parameters, bound, values: bounded, .. } = &mut self.samples;
        bounded.extend(
            values(points)
                .into_iter()
                .zip(parameters.iter().cycle())
                .map(|(coordinate, parameter)| bound.value(parameter, coordinate)),
        );
    }

    /// Each draw's log-density at `truth`, in the paper's units.
    pub fn log_densities(&self, truth: &[f64]) -> Vec<f64> {
        let (point, log_jacobian) = self.samples.bound.point(&self.samples.parameters, truth);
        let (point, log_determinant) =
            self.model.undo_flows(matrix(point, truth.len(), &Device::flex()), self.context().as_ref());
        let logs = self.model.gaussians(&self.rows(0..self.samples.draws())).log_density(point);
        values(logs).into_iter().map(|log| f64::from(log + log_determinant[0]) + log_jacobian).collect()
    }
}
