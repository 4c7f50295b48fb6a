//! The checks on a map's content, for a model of any set of slices.
//!
//! Each limit is a far quantile of a statistic over the training maps. Most name a common mistake; the last
//! two are general.

use serde::{Deserialize, Serialize};

use super::checks::limits;
use crate::network::{Digest, values};
use crate::observation::{Check, Layout};
use crate::summary::{LEVEL, Traits, WIDTH};

/// So many cells may be negative or faint in any map: ten in a million.
const STRAY: f64 = 1e-5;
/// Slices of one patch at neighbouring redshifts correlate at more than this.
const SAME_PATCH: f64 = 0.5;

/// A number, or a range of them, for each statistic.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Named<T> {
    /// The shares of cells that are below zero, and that are near zero without being zero.
    negative: T,
    faint: T,
    /// The surprise in the neutral cells' brightness, in σ.
    amplitude: T,
    /// 1 for white noise, and 0 for a smooth map.
    roughness: T,
    /// The highest redshift with no neutral cell, or 0.
    emptiness: T,
    /// The critic's mean miss.
    strangeness: T,
    /// The Mahalanobis distance of the network's features, per channel.
    pub(super) distance: T,
}

pub type SetLimits = Named<[f64; 2]>;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Measures {
    pub(super) values: Named<f64>,
    /// Of the last two slices, if there are two.
    correlation: Option<f64>,
}

impl Measures {
    pub(super) fn new(digest: &Digest, layout: &Layout, correlation: f64, distance: f64) -> Self {
        let (slices, rows) = (&digest.summary.traits, values(digest.whitened.clone()));
        let mean = |part: fn(&Traits) -> f32| {
            slices.iter().map(|slice| f64::from(part(slice))).sum::<f64>() / slices.len() as f64
        };
        // A slice with fewer than `enough` neutral cells has little say, and with none the result is `usual`.
        let weighted = |enough: f32, usual: f32, part: &dyn Fn(usize) -> f32| {
            let weights = slices.iter().map(|slice| slice.neutral / (slice.neutral + enough));
            let sum: f32 = weights.clone().enumerate().map(|(i, weight)| weight * (part(i) - usual)).sum();
            f64::from(usual + sum / (weights.sum::<f32>() + 0.1))
        };
        let empty = slices.iter().zip(&layout.redshifts).rfind(|(slice, _)| slice.neutral == 0.0);
        let [misses, _] = digest.trunk.critic.forward(digest.whitened.clone());
        let values = Named {
            negative: mean(|slice| slice.negative),
            faint: mean(|slice| slice.faint),
            amplitude: weighted(30.0, 0.0, &|i| rows[i * WIDTH + LEVEL]),
            roughness: weighted(300.0, 0.3, &|i| slices[i].roughness),
            emptiness: empty.map_or(0.0, |(_, &z)| z),
            strangeness: misses.mean().into_scalar(),
            distance,
        };
        Self { values, correlation: (slices.len() > 1).then_some(correlation) }
    }
}

impl SetLimits {
    pub(super) const OPEN: Self = {
        let all = [f64::MIN, f64::MAX];
        Self {
            negative: all,
            faint: all,
            amplitude: all,
            roughness: all,
            emptiness: all,
            strangeness: all,
            distance: all,
        }
    };

    pub(super) fn fit(maps: &[Measures], margin: f64) -> Self {
        let range = |part: fn(&Named<f64>) -> f64| limits(maps.iter().map(|map| part(&map.values)), margin);
        let below = |part: fn(&Named<f64>) -> f64| [0.0, range(part)[1] + STRAY];
        Self {
            negative: below(|map| map.negative),
            faint: below(|map| map.faint),
            amplitude: range(|map| map.amplitude),
            roughness: range(|map| map.roughness),
            emptiness: below(|map| map.emptiness),
            strangeness: below(|map| map.strangeness),
            distance: below(|map| map.distance),
        }
    }

    pub(super) fn judge(&self, Measures { values: map, correlation }: &Measures) -> Vec<Check> {
        let inside = |value: f64, [low, high]: [f64; 2]| (low..=high).contains(&value);
        let patch = correlation.map(|correlation| {
            let verdict = if correlation > SAME_PATCH { "one patch" } else { "different patches or distant times" };
            let found = format!("The last two slices correlate at {correlation:.2}: {verdict}. The model takes either");
            Check::new("same patch", true, found, "")
        });
        let emptiness = match map.emptiness {
            0.0 => "Every slice has neutral cells".into(),
            z => format!(
                "The slice at z = {z:.2} has no signal; the model knows that up to z = {:.1}",
                self.emptiness[1]
            ),
        };
        let checks = [
            Check::new(
                "emission",
                inside(map.negative, self.negative),
                format!("{:.3}% of the cells are below zero", 100.0 * map.negative),
                "The model knows only gas that is seen in emission. Is there absorption or noise, is the mean removed, \
                 or is this a density box?",
            ),
            Check::new(
                "ionised cells",
                inside(map.faint, self.faint),
                format!("{:.2}% of the cells are within 0.1 mK of zero without being zero", 100.0 * map.faint),
                "Is the map in kelvin, or has it been smoothed or resampled?",
            ),
            Check::new(
                "amplitude",
                inside(map.amplitude, self.amplitude),
                format!(
                    "The neutral gas is {:+.1}σ from the brightness that its structure implies; the model knows {:+.1}σ to {:+.1}σ",
                    map.amplitude, self.amplitude[0], self.amplitude[1]
                ),
                "Is the map in mK, are its redshifts right, or is it another quantity, such as the neutral fraction?",
            ),
            Check::new(
                "texture",
                inside(map.roughness, self.roughness),
                format!(
                    "Neighbouring cells correlate at {:.2}; the model knows {:.2} to {:.2}",
                    1.0 - map.roughness,
                    1.0 - self.roughness[1],
                    1.0 - self.roughness[0]
                ),
                "Is the map noise, shuffled or smoothed, or is its shape wrong?",
            ),
            Check::new("empty slices", inside(map.emptiness, self.emptiness), emptiness, "Is a slice missing?"),
            Check::new(
                "familiar slices",
                inside(map.strangeness, self.strangeness),
                format!(
                    "The slices' statistics miss those of the training maps by {:.2}; the limit is {:.2}",
                    map.strangeness, self.strangeness[1]
                ),
                "Are the redshifts, the cell size and the stated settings right? Was the map made with other physics?",
            ),
            Check::new(
                "familiar structure",
                inside(map.distance, self.distance),
                format!(
                    "The map's features lie {:.1}σ from the training maps'; the limit is {:.1}σ",
                    map.distance, self.distance[1]
                ),
                "Do the slices come from one simulation, with parameters inside the prior?",
            ),
        ];
        checks.into_iter().chain(patch).collect()
    }
}
