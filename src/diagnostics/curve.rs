//! Means over maps, with errors that count boxes.

use indexmap::IndexMap;
use serde::Serialize;

use super::Standing;
use super::standing::{LEVELS, level};

/// The mean of `of` over the maps, and its standard error. One box alone gives none.
pub(super) fn mean_and_error(maps: &[Standing], of: impl Fn(&Standing) -> f64) -> [f64; 2] {
    let count = maps.len() as f64;
    let (mean, mut boxes) = (maps.iter().map(&of).sum::<f64>() / count, IndexMap::<usize, f64>::new());
    maps.iter().for_each(|map| *boxes.entry(map.box_index).or_default() += of(map) - mean);
    let freedom = boxes.len() as f64 / (boxes.len() - 1) as f64;
    [mean, (freedom * boxes.values().map(|sum| sum * sum).sum::<f64>()).sqrt() / count]
}

/// A share of the maps that should equal each nominal level.
#[derive(Clone, Debug, Serialize)]
pub struct Curve {
    pub nominal: Vec<f64>,
    pub found: Vec<f64>,
    /// Standard errors: the nominal level's for independent maps, raised by as much as a box's maps agree.
    pub error: Vec<f64>,
}

impl Curve {
    /// `holds` is asked of each map, for the index of each level.
    pub(super) fn new(maps: &[Standing], holds: impl Fn(&Standing, usize) -> bool) -> Self {
        let binomial = |share: f64| share * (1.0 - share) / maps.len() as f64;
        let (found, errors): (Vec<f64>, Vec<f64>) =
            (0..LEVELS).map(|index| mean_and_error(maps, |map| holds(map, index).into()).into()).unzip();
        // A share that is near 0 or 1 by chance has too small an error of its own, so all the levels give one ratio.
        let ratio = errors.iter().map(|error| error * error).sum::<f64>()
            / found.iter().map(|&share| binomial(share)).sum::<f64>();
        let nominal: Vec<f64> = (0..LEVELS).map(level).collect();
        Self { error: nominal.iter().map(|&share| (ratio.max(1.0) * binomial(share)).sqrt()).collect(), nominal, found }
    }

    /// The index of the level that is missed by the most errors, and that number, with its sign.
    pub(super) fn worst(&self) -> (usize, f64) {
        let misses = (0..LEVELS).map(|i| (i, (self.found[i] - self.nominal[i]) / self.error[i]));
        misses.max_by(|a, b| a.1.abs().total_cmp(&b.1.abs())).expect("there are levels")
    }
}
