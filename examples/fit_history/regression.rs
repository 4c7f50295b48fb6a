//! Least squares in x_HI, by Gauss–Newton steps.
//!
//! Cosmic variance moves all the points of a box together. So each box adds an offset and a slope of its own to the
//! polynomial, with a variance that falls as its volume grows.

use reionflow::history::fit::{basis, changing, neutral_fraction};

use crate::boxes::Simulated;

/// The scatter of x_HI within a box.
const NOISE: f64 = 0.004;
/// The prior width of a coefficient.
const COEFFICIENT_WIDTH: f64 = 0.2;
/// The widths of the offset and the slope, for a box of `SIDE_MPC`.
const BOX_WIDTHS: [f64; 2] = [0.05, 0.05];
const SIDE_MPC: f64 = 144.0;
const STEPS: usize = 12;

/// Gaussian elimination of a positive definite system, whose rows end with their right-hand side.
fn solve(mut rows: Vec<Vec<f64>>) -> Vec<f64> {
    let count = rows.len();
    for pivot in 0..count {
        let pivot_row = rows[pivot].clone();
        for (_, row) in rows.iter_mut().enumerate().filter(|(i, row)| *i != pivot && row[pivot] != 0.0) {
            let factor = row[pivot] / pivot_row[pivot];
            row[pivot..].iter_mut().zip(&pivot_row[pivot..]).for_each(|(value, above)| *value -= factor * above);
        }
    }
    rows.iter().enumerate().map(|(i, row)| row[count] / row[i]).collect()
}

pub fn fit(boxes: &[Simulated]) -> Vec<f64> {
    let (own, shared) = (2 * boxes.len(), basis(&boxes[0].points[0].0, boxes[0].version).len());
    // The boxes' own unknowns come first, so that eliminating them leaves the others sparse.
    let widths = boxes.iter().flat_map(|each| BOX_WIDTHS.map(|width| width * (SIDE_MPC / each.side_mpc()).powf(1.5)));
    let widths: Vec<f64> = widths.chain(vec![COEFFICIENT_WIDTH; shared]).collect();
    let mut unknowns = vec![0.0; own + shared];
    for _ in 0..STEPS {
        let mut rows = vec![vec![0.0; own + shared + 1]; own + shared];
        for (i, row) in rows.iter_mut().enumerate() {
            row[i] = (NOISE / widths[i]).powi(2);
            row[own + shared] = -row[i] * unknowns[i];
        }
        for (number, Simulated { version, points }) in boxes.iter().enumerate() {
            for (epoch, x_hi) in points {
                let of_box = [(2 * number, 1.0), (2 * number + 1, changing(epoch)[0])];
                let factors: Vec<(usize, f64)> =
                    of_box.into_iter().chain((own..).zip(basis(epoch, *version))).collect();
                let polynomial: f64 = factors.iter().map(|&(i, factor)| unknowns[i] * factor).sum();
                let fitted = neutral_fraction(epoch, polynomial);
                let slope = -epoch.photons * polynomial.exp() * fitted;
                for &(i, factor) in &factors {
                    factors.iter().for_each(|&(j, other)| rows[i][j] += slope * slope * factor * other);
                    rows[i][own + shared] += slope * factor * (x_hi - fitted);
                }
            }
        }
        unknowns.iter_mut().zip(solve(rows)).for_each(|(unknown, step)| *unknown += step);
    }
    unknowns.split_off(own)
}
