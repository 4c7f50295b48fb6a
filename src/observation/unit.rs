use std::fmt;

use serde::{Deserialize, Serialize};

/// A unit of brightness temperature.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Unit {
    Microkelvin,
    Millikelvin,
    Kelvin,
}

impl Unit {
    pub fn parse(text: &str) -> Option<Self> {
        match text.trim().to_lowercase().as_str() {
            "uk" | "µk" | "μk" | "microkelvin" => Some(Self::Microkelvin),
            "mk" | "millikelvin" => Some(Self::Millikelvin),
            "k" | "kelvin" => Some(Self::Kelvin),
            _ => None,
        }
    }

    pub fn in_mk(self) -> f64 {
        match self {
            Self::Microkelvin => 1e-3,
            Self::Millikelvin => 1.0,
            Self::Kelvin => 1e3,
        }
    }

    /// Neutral gas is at tens of mK, so a map that stays below 0.5 and whose gas averages 0.001 or more is in kelvin.
    pub(super) fn guess(values: &[f64]) -> Self {
        let gas = values.iter().map(|value| value.abs()).filter(|&value| value > 0.0);
        let (count, sum, peak) = gas.fold((0.0, 0.0, 0.0), |all, value| (all.0 + 1.0, all.1 + value, value.max(all.2)));
        if peak < 0.5 && sum > 1e-3 * count { Self::Kelvin } else { Self::Millikelvin }
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Microkelvin => "µK",
            Self::Millikelvin => "mK",
            Self::Kelvin => "K",
        })
    }
}
