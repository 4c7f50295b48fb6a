//! How far a run has come, and how its loss has fallen.

use serde::{Deserialize, Serialize};

/// A run is scored this many times, or less often if it is short.
const LOOKS: usize = 40;
const LEAST_STEPS_BETWEEN: usize = 50;

/// NLLs in the paper's units.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Look {
    pub step: usize,
    /// The mean of the batches since the last look.
    pub fitted: f64,
    pub held_out: Option<f64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub step: usize,
    pub looks: Vec<Look>,
    /// Of the batches' NLLs since the last look.
    sum: f64,
}

impl Progress {
    /// Counts a step of a run of `steps`, and says whether a look is due.
    pub(super) fn advance(&mut self, nll: f64, steps: usize) -> bool {
        (self.step, self.sum) = (self.step + 1, self.sum + nll);
        let looks = (steps / LEAST_STEPS_BETWEEN).clamp(1, LOOKS) as u64;
        self.step as u64 * looks / steps as u64 > self.looks.len() as u64
    }

    pub(super) fn look(&mut self, held_out: Option<f64>) {
        let steps = self.step - self.looks.last().map_or(0, |look| look.step);
        self.looks.push(Look { step: self.step, fitted: std::mem::take(&mut self.sum) / steps as f64, held_out });
    }

    /// The look whose weights become the model: the best on the held-out maps, or the last if there are none.
    pub fn kept(&self) -> Option<&Look> {
        self.looks.iter().rev().min_by(|a, b| a.held_out.unwrap_or(0.0).total_cmp(&b.held_out.unwrap_or(0.0)))
    }
}
