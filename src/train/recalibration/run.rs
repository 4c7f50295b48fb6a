//! A recalibration in progress.
//!
//! The head's bias sets the overall offsets and widths, and can't overfit, so it moves first and alone. Then everything
//! moves, at rates that fall whenever the held-out boxes stop gaining. At the end the bias is fitted to every box.

use burn::module::Module;
use burn::tensor::{Device, Tensor};
use serde::{Deserialize, Serialize};

use super::fit::{Fit, Rates};
use super::lessons::{Adjustment, Lessons, read};
use super::plan::{Measured, Plan, RecalibrationError};
use super::stem::{Example, Kind, count_boxes};
use super::verdict::Verdict;
use crate::model::Model;
use crate::network::{Gaussians, matrix, to_cpu};
use crate::numerics::random::{Key, Purpose};

const BIAS_ROUNDS: usize = 6;
const BIAS_RATE: f64 = 0.15;
const SEARCH_RATES: Rates = [0.02, 3e-3, 1e-2];
const MOST_ROUNDS: usize = 80;
/// After so many rounds without a gain the rates fall, and the search ends at their third fall.
const PATIENCE: usize = 3;
const FALLS: i32 = 3;
const SETTLING_ROUNDS: usize = 3;
/// One box in this many is held out, and at least three.
const HELD_OUT: usize = 5;

/// The mean NLLs after a round, in the paper's units.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Round {
    pub fitted: f64,
    pub held_out: f64,
}

pub struct Recalibration {
    plan: Plan,
    kind: Kind,
    /// Those that are fitted, and then those that are held out.
    examples: Vec<Example>,
    fitted: usize,
    stem: Model,
    fit: Fit,
    steps_per_round: usize,
    rounds: usize,
    best: (f64, Adjustment),
    idle: usize,
    falls: i32,
    /// The given model's NLL on each held-out map.
    before: Vec<f64>,
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// Slices of one box err alike, so a set is worth more than its boxes and less than its maps.
fn worth(examples: &[Example]) -> f64 {
    ((examples.len() * count_boxes(examples)) as f64).sqrt()
}

impl Recalibration {
    /// `maps` has one for each of the plan's labels.
    pub async fn new(plan: Plan, maps: Vec<Measured>, device: &Device) -> Result<Self, RecalibrationError> {
        let mut examples: Vec<Example> =
            plan.labels.iter().cloned().zip(maps).map(|(label, map)| Example { label, map }).collect();
        let kind = Kind::new(&plan.model, &mut examples)?;
        // Shuffled by box, so that the first of either part are a fair sample of it.
        let (seed, boxes) = (plan.choices.seed, crate::formats::labels::count_boxes(&plan.labels));
        let ranks = Key::new(seed, Purpose::Resampling).permutation(boxes);
        examples.sort_by_key(|each| ranks[each.label.box_index]);
        let held_out =
            examples.chunk_by(|a, b| a.label.box_index == b.label.box_index).rev().take((boxes / HELD_OUT).max(3));
        let fitted = examples.len() - held_out.map(<[_]>::len).sum::<usize>();

        let before = read(Lessons::new(&plan.before(), &plan.model, &examples[fitted..], plan.draws).nll(None)).await?;
        let stem = plan.stem(&kind, &examples, fitted);
        let refit = stem.refits.last().expect("the stem has its refit");
        let start = Adjustment { head: refit.head.clone(), flow: refit.flow.clone() };
        let batch = (fitted / 40).clamp(128, 512);
        let lessons = Lessons::new(&stem, &plan.model, &examples, plan.draws);
        let fit = Fit::new(&lessons, start, batch, worth(&examples[..fitted]), seed, device);
        let (best, steps_per_round) = ((f64::INFINITY, fit.state.valid()), (fitted / batch).clamp(20, 100));
        Ok(Self {
            plan,
            kind,
            examples,
            fitted,
            stem,
            fit,
            steps_per_round,
            rounds: 0,
            best,
            idle: 0,
            falls: 0,
            before,
        })
    }

    /// The given model's NLL on the held-out boxes.
    pub fn initial_nll(&self) -> f64 {
        mean(&self.before)
    }

    /// Trains for a round. It returns nothing once more rounds would not help.
    pub async fn round(&mut self) -> Result<Option<Round>, RecalibrationError> {
        if self.falls == FALLS || self.rounds == MOST_ROUNDS {
            return Ok(None);
        }
        let (round, steps) = (self.rounds, self.steps_per_round);
        let rates = |step: usize| match 1.0 - (round as f64 + step as f64 / steps as f64) / BIAS_ROUNDS as f64 {
            left if round < BIAS_ROUNDS => [BIAS_RATE * left * left, 0.0, 0.0],
            _ => SEARCH_RATES.map(|rate| rate * 0.3f64.powi(self.falls)),
        };
        let losses: Vec<Tensor<1>> = (0..steps).map(|step| self.fit.step(self.fitted, rates(step))).collect();
        let state = self.fit.state.valid();
        let held_out = self.fit.lessons.part(self.fitted..self.examples.len()).nll(Some(&self.fit.absolute(&state)));
        let (fitted, held_out) = (mean(&read(Tensor::cat(losses, 0)).await?), mean(&read(held_out).await?));
        self.rounds += 1;
        if held_out.is_finite() && (held_out < self.best.0 - 1e-4 || round < BIAS_ROUNDS) {
            (self.best, self.idle) = ((held_out, state), 0);
        } else if self.idle + 1 < PATIENCE && held_out.is_finite() {
            self.idle += 1;
        } else {
            (self.falls, self.idle) = (self.falls + 1, 0);
            self.fit.restart_from(&self.best.1);
        }
        Ok(Some(Round { fitted, held_out }))
    }

    /// The stem with `state`, rounded as its file will be. Its Gaussians are widened by `gain`.
    async fn model(&self, state: &Adjustment, gain: f64) -> Result<Model, RecalibrationError> {
        let (Adjustment { mut head, flow }, mut model) = (self.fit.absolute(&to_cpu(state).await?), self.stem.clone());
        let (d, mut widening) = (model.dimension(), vec![0.0; Gaussians::plain_width(model.dimension())]);
        (1..=d).for_each(|i| widening[d + i * (i + 1) / 2 - 1] = gain.ln() as f32);
        head.bias = head.bias.map(|bias| bias + matrix(widening, Gaussians::plain_width(d), &Device::flex()));
        let refit = model.refits.pop().expect("the stem has its refit");
        model.refits.push(crate::model::Refit { head, flow, ..refit }.rounded());
        Ok(model)
    }

    /// Scores the best state so far on the held-out boxes, and then lets them have their say in the bias.
    pub async fn finish(mut self) -> Result<Verdict, RecalibrationError> {
        // Offsets and widths that come from few boxes are uncertain themselves.
        let doubt = |examples: &[Example]| (1.0 + (self.stem.dimension() + 1) as f64 / worth(examples)).sqrt();
        let (plan, (fitted, held_out)) = (&self.plan, self.examples.split_at(self.fitted));
        let candidate = self.model(&self.best.1, doubt(fitted)).await?;
        let after = read(Lessons::new(&candidate, &plan.model, held_out, plan.draws).nll(None)).await?;
        let helped = Verdict::gains(held_out, &self.before, &after);
        let nll = [&self.before, &after].map(|each| mean(each));
        let model = if helped {
            self.fit.restart_from(&self.best.1);
            let steps = SETTLING_ROUNDS * self.steps_per_round;
            for step in 0..steps {
                self.fit.step(self.examples.len(), [0.03 * (1.0 - step as f64 / steps as f64).powi(2), 0.0, 0.0]);
            }
            self.model(&self.fit.state.valid(), doubt(&self.examples)).await?
        } else {
            plan.unchanged(&self.kind, &self.examples)
        };
        Ok(Verdict::new(plan, model, &candidate, held_out, nll, helped, self.kind))
    }
}
