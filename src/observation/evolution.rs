//! The order of the redshifts, from the content. The mean brightness rises with redshift: as √(1 + z) in neutral
//! gas, and faster during reionization.

use super::{Check, Observation};

/// Over a shorter span of redshift, one patch can be brighter than another by chance.
const MIN_SPAN: f64 = 2.0;

fn mean(map: &Observation, epoch: usize) -> f64 {
    map.slice(epoch).map(f64::from).sum::<f64>() / map.layout.cells.pow(2) as f64
}

/// Whether two slices clearly show one patch.
fn alike(map: &Observation, a: usize, b: usize) -> bool {
    let covariance = |a: usize, b: usize| {
        let products = map.slice(a).zip(map.slice(b)).map(|(a, b)| f64::from(a) * f64::from(b));
        products.sum::<f64>() / map.layout.cells.pow(2) as f64 - mean(map, a) * mean(map, b)
    };
    covariance(a, b) > 0.5 * (covariance(a, a) * covariance(b, b)).sqrt()
}

/// Whether the slices at the lower redshifts are the brighter, by more than chance.
pub(super) fn runs_backwards(map: &Observation) -> bool {
    let (redshifts, count) = (&map.layout.redshifts, map.layout.redshifts.len());
    let levels: Vec<f64> = (0..count).map(|epoch| mean(map, epoch).abs()).collect();
    let brighter = |low: &[f64], high: &[f64]| {
        low.iter().sum::<f64>() > 1.02 * high.iter().sum::<f64>() + 0.05 * high.len() as f64
    };
    let overall = brighter(&levels[..count / 2], &levels[count - count / 2..]);
    overall && (redshifts[count - 1] - redshifts[0] >= MIN_SPAN || (1..count).all(|epoch| alike(map, epoch - 1, epoch)))
}

pub(super) fn check(map: &Observation) -> Check {
    let backwards = runs_backwards(map);
    let found = format!("The mean brightness {} with redshift", if backwards { "falls" } else { "doesn't fall" });
    let cure = "Are the redshifts reversed? They must be in the order of the files, or of the array's planes.";
    Check::new("redshifts", !backwards, found, cure)
}
