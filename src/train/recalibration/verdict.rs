//! What came of a recalibration.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::lessons::free_values;
use super::plan::Plan;
use super::stem::{Example, count_boxes};
use crate::diagnostics::{Evaluation, Outcome};
use crate::formats::labels::Label;
use crate::model::{Card, Model};
use crate::plot::Corner;
use crate::posterior::Inference;

/// At most so many held-out maps are sampled for the coverage.
const SCORED_MAPS: usize = 500;

/// A model's scores on the held-out boxes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scores {
    /// Of the mixture, in the paper's units.
    pub nll: f64,
    /// For each free parameter, how often the 68.3% and the 95.5% interval hold the label.
    pub coverage: Vec<[f64; 2]>,
    /// There is no verdict from few boxes.
    pub calibrated: Option<bool>,
}

/// A map's posterior from the draws that were measured, with its label in the model's terms.
fn infer(plan: &Plan, model: &Model, Example { label, map }: &Example) -> (Inference, Label) {
    let mut inference = Inference::new(model, plan.choices.seed, Some(plan.draws));
    inference.push(&map.rows);
    (inference, Label { values: free_values(model, &plan.model, &label.values), ..label.clone() })
}

impl Scores {
    pub(super) fn new(plan: &Plan, model: &Model, held_out: &[Example], nll: f64) -> Self {
        let some =
            held_out.par_iter().step_by(held_out.len().div_ceil(SCORED_MAPS)).map(|each| infer(plan, model, each));
        let outcomes: Vec<Outcome> = some.map(|(inference, label)| Outcome::new(&inference, &label, false)).collect();
        let Evaluation { figures, calibrated, .. } =
            Evaluation::new(&outcomes, &model.header.parameters, plan.choices.seed);
        let coverage = (0..model.dimension()).map(|j| [figures.coverage[0][j], figures.coverage[1][j]]).collect();
        Self { nll, coverage, calibrated }
    }
}

/// The reasons to take the new model.
#[derive(Clone, Copy)]
pub(super) struct Grounds {
    /// Whether the held-out boxes gain clearly.
    pub gained: bool,
    /// Whether they find the original miscalibrated, and the new model calibrated and no worse.
    pub mended: bool,
    /// Whether the original refuses the set's kind of map.
    pub refused: bool,
    /// How many maps have labels outside the original's prior.
    pub outside: usize,
}

impl Grounds {
    pub fn suffice(&self) -> bool {
        self.gained || self.mended || self.refused || self.outside > 0
    }
}

pub struct Verdict {
    /// If it didn't help, this gives the original's posterior.
    pub model: Model,
    pub helped: bool,
    grounds: Grounds,
    pub before: Scores,
    pub after: Scores,
    /// The symbols of the parameters that the scores are of.
    pub labels: Vec<String>,
    /// The held-out maps and boxes.
    pub held_out: [usize; 2],
    /// One held-out map's file, and its posterior before and after.
    pub sample: (String, [Corner; 2]),
    /// The maps that failed a check, each with the reason.
    pub left_out: Vec<String>,
    seed: u64,
}

impl Verdict {
    /// Whether the held-out maps gain by more than their boxes' scatter allows. No one map can decide that.
    pub(super) fn gains(examples: &[Example], before: &[f64], after: &[f64]) -> bool {
        let mut gains = before.iter().zip(after).map(|(before, after)| (before - after).clamp(-4.0, 4.0));
        let boxes = examples.chunk_by(|a, b| a.label.box_index == b.label.box_index);
        let boxes: Vec<(f64, f64)> =
            boxes.map(|maps| (gains.by_ref().take(maps.len()).sum(), maps.len() as f64)).collect();
        let (total, count) = (boxes.iter().map(|each| each.0).sum::<f64>(), boxes.len() as f64);
        let scatter: f64 = boxes.iter().map(|(sum, maps)| (sum - maps * total / examples.len() as f64).powi(2)).sum();
        total > 1.5 * (scatter * count / (count - 1.0)).sqrt()
    }

    pub(super) fn new(
        plan: &Plan,
        model: Model,
        candidate: &Model,
        held_out: &[Example],
        [before, after]: [Scores; 2],
        grounds: Grounds,
        left_out: Vec<String>,
    ) -> Self {
        let corners = [&plan.before(), candidate]
            .map(|model| infer(plan, model, &held_out[0]))
            .map(|(inference, label)| Corner::new(&inference, Some(&label.values), None));
        Self {
            model,
            helped: grounds.suffice(),
            grounds,
            before,
            after,
            labels: candidate.header.parameters.iter().map(|each| each.label.clone()).collect(),
            held_out: [held_out.len(), count_boxes(held_out)],
            sample: (held_out[0].label.file.clone(), corners),
            left_out,
            seed: plan.choices.seed,
        }
    }

    /// What happened, in a sentence or two.
    pub fn summary(&self) -> String {
        let ([maps, boxes], [before, after]) = (self.held_out, [self.before.nll, self.after.nll]);
        let change = format!("on {maps} held-out maps of {boxes} boxes, the NLL went from {before:.2} to {after:.2}");
        let change = change.replace(" -", " −");
        let mut sentences = vec![match (self.grounds.gained || self.grounds.mended, self.helped) {
            (true, _) => format!("Recalibration helped: {change}."),
            (false, true) => format!("The original doesn't suit this set, so the new model is kept: {change}."),
            (false, false) => format!("Recalibration didn't clearly help, so the original is kept: {change}."),
        }];
        let Grounds { refused, outside, .. } = self.grounds;
        sentences.extend(refused.then(|| "The original refuses this kind of map, and the new model takes it.".into()));
        sentences.extend(
            (outside > 0)
                .then(|| format!("Labels outside the original's prior, scored there as if on its edge: {outside}.")),
        );
        sentences.join(" ")
    }

    /// Names the model, and fills in its card. `data` is the set's description.
    pub fn sign(&mut self, name: &str, command: String, data: serde_json::Value) {
        let round = |value: f64| (value * 1e3).round() / 1e3;
        let scores = serde_json::json!({
            "helped": self.helped,
            "held_out_nll_mixture": {"before": round(self.before.nll), "after": round(self.after.nll)},
        });
        self.model.sign(name, Card { command, seed: self.seed, data, scores });
    }
}
