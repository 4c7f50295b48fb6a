//! A recalibration in progress.
//!
//! The head's bias sets the overall offsets and widths, and can't overfit, so it moves first and alone. Then everything
//! moves, at rates that grow while the held-out boxes gain and fall when they stop. That search counts only if its
//! gain is clear. At the end the bias is fitted to every box.

use burn::module::Module;
use burn::tensor::{Device, Tensor};
use serde::{Deserialize, Serialize};

use super::fit::{Fit, Rates};
use super::lessons::{Adjustment, Lessons, read};
use super::plan::{Measured, Plan, RecalibrationError};
use super::stem::{Example, Kind, count_boxes};
use super::verdict::{Grounds, Scores, Verdict};
use crate::model::{Model, Refit};
use crate::network::{Gaussians, matrix, to_cpu};
use crate::numerics::random::{Key, Purpose};

const BIAS_ROUNDS: usize = 6;
const BIAS_RATE: f64 = 0.15;
const SEARCH_RATES: Rates = [0.02, 3e-3, 1e-2];
/// The search starts at this share of its rates, since a small set is overfitted within a round at the full ones.
const FIRST_PACE: f64 = 0.04;
const MOST_ROUNDS: usize = 80;
/// After so many rounds without a gain the rates fall, and the search ends at their third fall.
const PATIENCE: usize = 3;
const FALLS: usize = 3;
/// The largest integer of a rounded weight. The first that barely moves the held-out NLL is taken.
const LEVELS: [u8; 3] = [7, 31, 127];

const SETTLING_ROUNDS: usize = 3;
/// One box in this many is held out, and at least three.
const HELD_OUT: usize = 5;

/// The mean NLLs after a round, in the paper's units.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Round {
    pub fitted: f64,
    pub held_out: f64,
}

/// A state, with its NLL on each held-out map.
#[derive(Clone)]
struct Candidate(Adjustment, Vec<f64>);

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
    /// The bias alone, and the best of the search.
    simple: Candidate,
    best: Candidate,
    pace: f64,
    idle: usize,
    falls: usize,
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
        let (best, steps_per_round) = (Candidate(fit.state.valid(), before.clone()), (fitted / batch).clamp(20, 100));
        Ok(Self {
            plan,
            kind,
            examples,
            fitted,
            stem,
            fit,
            steps_per_round,
            rounds: 0,
            simple: best.clone(),
            best,
            pace: FIRST_PACE,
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
            _ => SEARCH_RATES.map(|rate| rate * self.pace),
        };
        let losses: Vec<Tensor<1>> = (0..steps).map(|step| self.fit.step(self.fitted, rates(step))).collect();
        let state = self.fit.state.valid();
        let held_out = self.fit.lessons.part(self.fitted..self.examples.len()).nll(Some(&self.fit.absolute(&state)));
        let (fitted, candidate) = (mean(&read(Tensor::cat(losses, 0)).await?), Candidate(state, read(held_out).await?));
        let held_out = mean(&candidate.1);
        self.rounds += 1;
        if held_out.is_finite() && round < BIAS_ROUNDS {
            (self.simple, self.best) = (candidate.clone(), candidate);
        } else if held_out < mean(&self.best.1) - 1e-4 {
            (self.best, self.idle) = (candidate, 0);
            self.pace = (self.pace * if self.falls == 0 { 1.6 } else { 1.0 }).min(1.0);
        } else if self.idle + 1 < PATIENCE && held_out.is_finite() {
            self.idle += 1;
        } else {
            (self.falls, self.idle, self.pace) = (self.falls + 1, 0, 0.3 * self.pace);
            self.fit.restart_from(&self.best.0);
        }
        Ok(Some(Round { fitted, held_out }))
    }

    /// The stem with `state`, rounded as its file will be. Offsets and widths that come from few `examples` are
    /// uncertain themselves, so its Gaussians are widened.
    async fn model(&self, state: &Adjustment, examples: &[Example], levels: u8) -> Result<Model, RecalibrationError> {
        let (Adjustment { mut head, flow }, mut model) = (self.fit.absolute(&to_cpu(state).await?), self.stem.clone());
        let gain = (1.0 + (model.dimension() + 1) as f64 / worth(examples)).sqrt();
        let (d, mut widening) = (model.dimension(), vec![0.0; Gaussians::correction_width(model.dimension())]);
        (1..=d).for_each(|i| widening[d + i * (i + 1) / 2 - 1] = gain.ln() as f32);
        head.bias = head.bias.map(|bias| bias + matrix(widening, Gaussians::correction_width(d), &Device::flex()));
        let refit = model.refits.pop().expect("the stem has its refit");
        model.refits.push(Refit { head, flow, ..refit }.rounded(levels));
        Ok(model)
    }

    /// Scores the best state so far on the held-out boxes, and then lets them have their say in the bias.
    pub async fn finish(mut self) -> Result<Verdict, RecalibrationError> {
        let (plan, (fitted, held_out)) = (&self.plan, self.examples.split_at(self.fitted));
        let Candidate(state, _) =
            if Verdict::gains(held_out, &self.simple.1, &self.best.1) { &self.best } else { &self.simple };
        let mut roundings = Vec::new();
        for levels in LEVELS {
            let model = self.model(state, fitted, levels).await?;
            roundings.push((
                read(Lessons::new(&model, &plan.model, held_out, plan.draws).nll(None)).await?,
                model,
                levels,
            ));
        }
        let finest = roundings.pop().expect("there are levels");
        // Rounding only adds noise, so a change of either sign counts against it.
        let close = |nll: &[f64]| (mean(nll) - mean(&finest.0)).abs() < 0.15 / worth(held_out).sqrt();
        let (after, candidate, levels) = roundings.into_iter().find(|each| close(&each.0)).unwrap_or(finest);
        // The original is no choice for maps that it refuses, or for labels that it rules out.
        let allowed = |each: &&Example| {
            plan.model
                .header
                .parameters
                .iter()
                .zip(&each.label.values)
                .all(|(prior, &value)| (-1e-6..=1.0 + 1e-6).contains(&prior.fraction_of(value)))
        };
        let scores = [(&plan.before(), &self.before), (&candidate, &after)]
            .map(|(model, nll)| Scores::new(plan, model, held_out, mean(nll)));
        let [old, new] = &scores;
        let grounds = Grounds {
            mended: old.calibrated == Some(false) && new.calibrated == Some(true) && new.nll <= old.nll,
            gained: Verdict::gains(held_out, &self.before, &after),
            refused: self.kind.refused,
            outside: self.examples.iter().filter(|each| !allowed(each)).count(),
        };
        let model = if grounds.suffice() {
            self.fit.restart_from(state);
            let steps = SETTLING_ROUNDS * self.steps_per_round;
            for step in 0..steps {
                self.fit.step(self.examples.len(), [0.03 * (1.0 - step as f64 / steps as f64).powi(2), 0.0, 0.0]);
            }
            self.model(&self.fit.state.valid(), &self.examples, levels).await?
        } else {
            plan.model.sequel()
        };
        Ok(Verdict::new(plan, model, &candidate, held_out, scores, grounds, self.kind.left_out))
    }
}
