//! How slices change with redshift. One patch keeps its pattern of gas, and the mean brightness rises: as √(1 + z) in
//! neutral gas, and faster during reionization.

use super::{Check, Observation};

/// Over a shorter span of redshift, one patch can be brighter than another by chance.
const MIN_SPAN: f64 = 2.0;
/// Over this many cells or more, real slices of one patch correlate above 0.5, and those of two below 0.35.
const MIN_CELLS: f64 = 300.0;
const ONE_PATCH: f64 = 0.4;

/// Each slice's correlation with the next, over the cells that have gas in both, if there are enough.
fn correlations(map: &Observation) -> impl Iterator<Item = Option<f64>> {
    (1..map.layout.redshifts.len()).map(|epoch| {
        let pairs = map.slice(epoch - 1).zip(map.slice(epoch)).filter(|&(a, b)| a > 0.0 && b > 0.0);
        let terms = pairs.map(|(a, b)| (f64::from(a), f64::from(b))).map(|(a, b)| [1.0, a, b, a * a, b * b, a * b]);
        let [n, a, b, aa, bb, ab] = terms.fold([0.0; 6], |sums, terms| std::array::from_fn(|i| sums[i] + terms[i]));
        (n >= MIN_CELLS).then(|| (n * ab - a * b) / ((n * aa - a * a) * (n * bb - b * b)).sqrt())
    })
}

/// For slices from the same plane of several boxes.
pub(super) fn check_patch(map: &Observation) -> Check {
    let odd = correlations(map).position(|correlation| correlation.is_some_and(|correlation| correlation < ONE_PATCH));
    let found = odd.map_or("The boxes show no sign of coming from different simulations".into(), |epoch| {
        let [low, high] = [epoch, epoch + 1].map(|epoch| map.layout.redshifts[epoch]);
        format!("The boxes at z = {low} and {high} have different gas, so they are not from one simulation")
    });
    Check::new("one box", odd.is_none(), found, "Give the files of one run.")
}

/// Whether the slices at the lower redshifts are the brighter, by more than chance.
pub(super) fn runs_backwards(map: &Observation) -> bool {
    let (redshifts, count) = (&map.layout.redshifts, map.layout.redshifts.len());
    let levels: Vec<f64> = (0..count).map(|epoch| map.mean(epoch).abs()).collect();
    let brighter = |low: &[f64], high: &[f64]| {
        low.iter().sum::<f64>() > 1.02 * high.iter().sum::<f64>() + 0.05 * high.len() as f64
    };
    let overall = brighter(&levels[..count / 2], &levels[count - count / 2..]);
    overall && (redshifts[count - 1] - redshifts[0] >= MIN_SPAN || correlations(map).all(|each| each > Some(ONE_PATCH)))
}

pub(super) fn check_order(map: &Observation) -> Check {
    let backwards = runs_backwards(map);
    let found = format!("The mean brightness {} with redshift", if backwards { "falls" } else { "doesn't fall" });
    let cure = "Are the redshifts reversed? They must be in the order of the files, or of the array's planes.";
    Check::new("redshifts", !backwards, found, cure)
}
