//! The checks on a map's content, for a model of one layout. Four name a common mistake; the last is general.

use serde::{Deserialize, Serialize};

use super::checks::limits;
use crate::numerics::special::normal_quantile;
use crate::observation::{Check, Observation};

/// The share of good maps that the limit on contrast refuses. The velocity-gradient factor raises the contrast by
/// little more than the prior on σ₈ spans, so there is no room for a margin.
const FAINT_SHARE: f64 = 0.01;
/// That limit for the paper's prior and settings.
pub(super) const PAPER_MIN_CONTRAST: f64 = 0.215;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Measures {
    /// The mean of the highest redshift's slice, or a bare array's root mean square.
    mean_mk: f64,
    /// For a bare array, only that and the distance are checked.
    bare: bool,
    /// The correlation of the two highest redshifts' slices.
    correlation: f64,
    /// How much patchier the lowest redshift's slice is than the highest's, from −1 to 1.
    evolution: f64,
    /// The σ of the logarithm of the highest redshift's slice, from its median and its farther quartile.
    contrast: f64,
    /// The Mahalanobis distance of the network's pooled features, per channel.
    pub(super) distance: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct StackLimits {
    mean_mk: [f64; 2],
    min_correlation: f64,
    min_evolution: f64,
    #[serde(default)]
    pub(super) min_contrast: f64,
    max_distance: f64,
}

impl StackLimits {
    pub(super) const OPEN: Self = Self {
        mean_mk: [f64::MIN, f64::MAX],
        min_correlation: -1.0,
        min_evolution: -1.0,
        min_contrast: 0.0,
        max_distance: f64::MAX,
    };
    const EMPTY: Self = Self {
        mean_mk: [f64::MAX, f64::MIN],
        min_correlation: 1.0,
        min_evolution: 1.0,
        min_contrast: 0.0,
        max_distance: 0.0,
    };

    /// Contrast has a limit only if the maps carry the velocity-`gradient` factor.
    pub(super) fn fit(maps: &[Measures], gradient: bool) -> Self {
        let mut contrasts: Vec<f64> = maps.iter().map(|map| map.contrast).collect();
        contrasts.sort_by(f64::total_cmp);
        // A small set's quantile is too rough.
        let faint = (FAINT_SHARE * maps.len() as f64) as usize;
        let min_contrast = if gradient && faint >= 10 { contrasts[faint] } else { 0.0 };
        Self { min_contrast, ..maps.iter().fold(Self::EMPTY, Self::including) }
    }

    pub(super) fn around(maps: &[Measures], margin: f64) -> Self {
        let range = |part: fn(&Measures) -> f64| limits(maps.iter().map(part), margin);
        Self {
            mean_mk: range(|map| map.mean_mk),
            min_correlation: range(|map| map.correlation)[0] - 0.1,
            min_evolution: range(|map| map.evolution)[0] - 0.05,
            min_contrast: range(|map| map.contrast)[0],
            max_distance: range(|map| map.distance)[1],
        }
    }

    /// Grows to hold a good map, with a margin for the good maps that were not seen.
    #[must_use]
    fn including(self, map: &Measures) -> Self {
        let margin_mk = 0.1 * map.mean_mk.abs();
        Self {
            mean_mk: [self.mean_mk[0].min(map.mean_mk - margin_mk), self.mean_mk[1].max(map.mean_mk + margin_mk)],
            min_correlation: self.min_correlation.min(map.correlation - 0.2),
            min_evolution: self.min_evolution.min(map.evolution - 0.05),
            max_distance: self.max_distance.max(1.25 * map.distance),
            ..self
        }
    }

    pub(super) fn judge(&self, map: &Measures) -> Vec<Check> {
        let check = Check::new;
        let [low, high] = self.mean_mk;
        let familiar = |cure| {
            let found = format!(
                "The map's features lie {:.1}σ from the training maps'; the limit is {:.1}σ",
                map.distance, self.max_distance
            );
            Check::new("familiar structure", map.distance <= self.max_distance, found, cure)
        };
        if map.bare {
            let found =
                format!("The array's root mean square is {:.2e}; the model knows {low:.2e} to {high:.2e}", map.mean_mk);
            let cure = "Is it in another unit, or of another kind, than the maps that the model learnt from?";
            return vec![Check::new("amplitude", (low..=high).contains(&map.mean_mk), found, cure), familiar(cure)];
        }
        vec![
            check(
                "amplitude",
                (low..=high).contains(&map.mean_mk),
                format!("The last slice averages {:.3} mK; the model knows {low:.1} to {high:.1}", map.mean_mk),
                "Is the map in kelvin, is its mean removed, or is it another quantity?",
            ),
            check(
                "same patch",
                map.correlation >= self.min_correlation,
                format!(
                    "The last two slices correlate at {:.2}; the model needs {:.2}",
                    map.correlation, self.min_correlation
                ),
                "Every redshift must show the same slice of one box, without noise. A lightcone does not.",
            ),
            check(
                "redshift order",
                map.evolution >= self.min_evolution,
                format!(
                    "The first slice is {} than the last",
                    if map.evolution > 0.0 { "patchier" } else { "no patchier" }
                ),
                "Redshift must ascend along its axis.",
            ),
            check(
                "contrast",
                map.contrast >= self.min_contrast,
                format!(
                    "The last slice's gas varies by {:.1}%; the model needs {:.1}%",
                    100.0 * map.contrast,
                    100.0 * self.min_contrast
                ),
                "Does the map lack the velocity-gradient factor, as a 21cmFAST v4 coeval box does? The model general takes it.",
            ),
            familiar(
                "Was it made with other physics, another cell size, or no velocity-gradient factor (as in a 21cmFAST v4 coeval box)?",
            ),
        ]
    }
}

impl Measures {
    pub(super) fn new(observation: &Observation, correlation: f64, distance: f64) -> Self {
        // The share of a slice's power that is in its mean: 1 when smooth, and 0 when wholly ionised.
        let smoothness = |epoch: usize| {
            let square = observation.mean(epoch).powi(2);
            square / (square + observation.covariance(epoch, epoch)).max(f64::MIN_POSITIVE)
        };
        let last = observation.layout.redshifts.len() - 1;
        let mut cells: Vec<f32> = observation.slice(last).collect();
        cells.sort_unstable_by(f32::total_cmp);
        let [low, median, high] = [1, 2, 3].map(|quarter| f64::from(cells[quarter * cells.len() / 4].max(1e-3)).ln());
        let contrast = (high - median).max(median - low) / normal_quantile(0.75);
        let (bare, values) = (observation.layout.is_bare(), &observation.brightness_mk);
        let size = || (values.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>() / values.len() as f64).sqrt();
        Self {
            mean_mk: if bare { size() } else { observation.mean(last) },
            bare,
            contrast,
            correlation,
            evolution: smoothness(last) - smoothness(0),
            distance,
        }
    }
}
