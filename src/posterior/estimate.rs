use serde::Serialize;

use super::Marginal;
use crate::formats::Named;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Estimate {
    pub mean: f64,
    pub std: f64,
    pub mode: f64,
    /// The shortest intervals, by the mass that they hold.
    pub intervals: Named<[f64; 2]>,
}

impl Estimate {
    pub const MASSES: [f64; 3] = [0.68, 0.95, 0.997];

    pub fn new(marginal: &Marginal, masses: &[f64]) -> Self {
        let intervals = masses.iter().map(|&mass| (mass.to_string(), marginal.interval(mass))).collect();
        Self { mean: marginal.mean, std: marginal.std, mode: marginal.mode(), intervals }
    }

    /// The decimal places that show σ to two digits.
    pub fn decimals(&self) -> usize {
        (1.0 - self.std.log10().floor()).clamp(0.0, 12.0) as usize
    }

    pub fn format(&self, value: f64) -> String {
        format!("{value:.*}", self.decimals())
    }

    /// The mean ± σ, and then each interval.
    pub fn cells(&self) -> Vec<String> {
        let intervals =
            self.intervals.values().map(|&[low, high]| format!("{} – {}", self.format(low), self.format(high)));
        [format!("{} ± {}", self.format(self.mean), self.format(self.std))].into_iter().chain(intervals).collect()
    }
}
