//! How each pixel changes between two redshifts.
//!
//! Fluctuations grow as 1/(1 + z). What is left of a pixel's change once that is removed is its ionisation
//! and, in the voids that have no sources, the brightness of the mean density, free of cosmic variance.

use super::grid::{Grid, totals};
use super::slice::Slice;
use crate::numerics::vectorised;

/// The later slice's standardised brightness is split into overlapping bins, centred here.
const BINS: [f32; 6] = [-2.0, -1.2, -0.4, 0.4, 1.2, 2.0];
pub(super) const COUNT: usize = 5 + 5 * BINS.len();

/// `later` has the higher redshift.
pub(super) fn statistics(grid: &Grid, now: &Slice, later: &Slice) -> Vec<f32> {
    let (growth, per_gap) = (((1.0 + later.z) / (1.0 + now.z)) as f32, now.gap(later).recip());
    // A pixel's rate of change with its tails drawn in, and a weight that picks out the quiet pixels.
    let (mut both, mut rate, mut quiet) = (grid.zeros(), grid.zeros(), grid.zeros());
    let inputs = now.neutral.iter().zip(&later.neutral).zip(now.log.iter().zip(&later.log));
    vectorised!(_ => for (((both, rate), quiet), ((m, m2), (l, l2))) in both.iter_mut().zip(&mut rate).zip(&mut quiet).zip(inputs) {
        *both = m * m2;
        let change = (l - growth * l2) * per_gap;
        *rate = *both * change / (1.0 + 0.5 * change.abs());
        let closeness = 1.0 / (1.0 + 4.0 * change * change);
        *quiet = *both * closeness * closeness;
    });

    let [shared, alike, product] = totals!(grid, w = both, u = now.standard, v = later.standard, y = now.brightness, y2 = later.brightness => 3 {
        [w, u * v, y * y2]
    });
    let covariance = product / grid.cells() - now.traits.mean * later.traits.mean;
    let correlation = covariance / (now.variance * later.variance).sqrt();
    let mut statistics = vec![
        alike / (shared + 4.0),
        (1.01 - correlation.min(1.0)).ln(),
        ((now.traits.neutral - shared + 0.5) / (now.traits.neutral + 10.0) + 2e-3).ln(),
    ];
    for lag in [1, 3] {
        let [pairs, squares] = totals!(
            grid, w = both, c = rate, w2 = both[lag..], c2 = rate[lag..], w3 = both[lag * grid.pitch..], c3 = rate[lag * grid.pitch..] => 2 {
                let (along, across) = (c - c2, c - c3);
                [w * (w2 + w3), w * (w2 * along * along + w3 * across * across)]
            }
        );
        statistics.push(((squares + 1.0) / (pairs + 4.0) + 4e-3).ln());
    }
    for centre in BINS {
        let [before, after, sum, squares, calm, calm_sum] = totals!(grid, v = later.standard, m = later.neutral, w = both, c = rate, q = quiet => 6 {
            let distance = (v.max(BINS[0]).min(-BINS[0]) - centre).abs();
            let member = (distance * (1.0 / (BINS[0] - BINS[1])) + 1.0).max(0.0);
            let part = member * c;
            [member * m, member * w, part, part * c, member * q, part * q]
        });
        let mean = sum / (after + 2.0);
        statistics.extend([
            ((before - after).max(0.0) / (before + 2.0) * per_gap).asinh(),
            mean,
            (((squares + 0.5) / (after + 2.0) - mean * mean).max(0.0) + 2e-3).ln(),
            calm / (after + 2.0),
            3.0 * calm_sum / (calm + 1.0),
        ]);
    }
    statistics
}
