//! One slice's own statistics. Brightness y is in units of a reference universe's neutral gas.
//!
//! Every average has a few imaginary cells added, so that it stays tame when few cells are neutral.

use super::grid::{Grid, REACH, totals};
use crate::numerics::special::ln_positive;
use crate::numerics::vectorised;

const LAGS: [usize; 6] = [1, 2, 3, 5, 9, REACH];
/// Statistics that depend on the amplitude come first, and this is the last of them.
pub(super) const LEVEL: usize = 6;
pub(super) const COUNT: usize = LEVEL + 1 + 16 + 8 + 5 * LAGS.len();
/// A cell above this, about 0.1 mK, counts as neutral.
const FAINTEST: f32 = 0.004;
/// The logarithm is of y plus this, so that rounding in nearly ionised cells doesn't matter.
const SOFTENING: f32 = 0.05;
/// Added to a step in ln(1 + z) before dividing by it, for the same reason.
const LEAST_GAP: f32 = 0.02;

/// What the checks read from a slice.
#[derive(Clone, Copy, Debug)]
pub struct Traits {
    pub mean: f32,
    /// How many cells are neutral.
    pub neutral: f32,
    /// The shares of cells that are clearly below zero, and that are near zero without being zero.
    pub negative: f32,
    pub faint: f32,
    /// Half the mean squared difference of neighbours, over the variance. It is 1 for white noise.
    pub roughness: f32,
}

pub(super) struct Slice {
    pub z: f64,
    pub brightness: Vec<f32>,
    /// 1 or 0.
    pub neutral: Vec<f32>,
    /// The softened logarithm of neutral cells' brightness, and 0 elsewhere.
    pub log: Vec<f32>,
    /// The same with zero mean and unit variance.
    pub standard: Vec<f32>,
    pub variance: f32,
    pub statistics: Vec<f32>,
    pub traits: Traits,
}

impl Slice {
    pub fn new(grid: &Grid, brightness: Vec<f32>, z: f64) -> Self {
        let (mut neutral, mut log, mut standard) = (grid.zeros(), grid.zeros(), grid.zeros());
        vectorised!(_ => for ((neutral, log), &y) in neutral.iter_mut().zip(&mut log).zip(&brightness) {
            *neutral = if y > FAINTEST { 1.0 } else { 0.0 };
            *log = *neutral * ln_positive(y.abs() + SOFTENING);
        });
        let cells = grid.cells();
        let [count, sum, squares, logs, negative, faint] = totals!(grid, y = brightness, m = neutral, l = log => 6 {
            let (nonzero, below) = ((y.abs() * 1e30).min(1.0), ((y + FAINTEST) * -1e30).max(0.0).min(1.0));
            [m, y, y * y, l, below, nonzero - m - below]
        });
        let level = (logs - 0.35) / (count + 0.5);
        let [scatter, dim @ ..] = totals!(grid, y = brightness, m = neutral, l = log => 5 {
            let (step, short) = (m * (l - level), -y);
            [
                step * step,
                m * (short + 0.2).max(0.0),
                m * (short + 0.35).max(0.0),
                m * (short + 0.5).max(0.0),
                m * (short + 0.7).max(0.0),
            ]
        });
        let spread = ((scatter + 0.2) / (count + 2.0)).sqrt();
        vectorised!(_ => for ((u, &m), &l) in standard.iter_mut().zip(&neutral).zip(&log) {
            *u = m * (l - level) / spread;
        });

        let (mean, share) = (sum / cells, count / cells);
        let variance = (squares / cells - mean * mean).max(0.0) + 1.0 / cells / 100.0;
        let mut statistics = vec![mean, (mean.abs() + 2e-3).ln()];
        statistics.extend(dim.map(|dim| (dim / (count + 2.0)).sqrt()));
        statistics.extend([level, share, (share + 2e-3).ln(), (1.0003 - share).ln(), spread.ln()]);
        statistics.push(((squares + 0.55) * (count + 2.0) / (sum.abs() + 1.0).powi(2) - 0.99).max(0.01).ln());
        let traits = Traits { mean, neutral: count, negative: negative / cells, faint: faint / cells, roughness: 0.0 };
        let mut slice = Self { z, brightness, neutral, log, standard, variance, statistics, traits };
        slice.add_tails(grid);
        slice.add_sharpness(grid);
        LAGS.into_iter().for_each(|lag| slice.add_lag(grid, lag));
        slice
    }

    /// About ln(1 + z) of `later` less this slice's.
    pub fn gap(&self, later: &Self) -> f32 {
        ((1.0 + later.z) / (1.0 + self.z)).ln() as f32 + LEAST_GAP
    }

    /// The shape of the neutral cells' distribution.
    fn add_tails(&mut self, grid: &Grid) {
        let sums = totals!(grid, u = self.standard => 11 {
            let (square, v) = (u * u, -u);
            [
                square * u,
                square * square,
                u.max(0.0),
                (u - 0.7).max(0.0),
                (u - 1.4).max(0.0),
                (u - 2.2).max(0.0),
                (u - 3.0).max(0.0),
                (v - 0.7).max(0.0),
                (v - 1.4).max(0.0),
                (v - 2.2).max(0.0),
                (v - 3.0).max(0.0),
            ]
        });
        let [third, fourth, tails @ ..] = sums.map(|sum| sum / (self.traits.neutral + 2.0));
        self.statistics.extend([third.asinh(), (fourth + 1.0).ln()]);
        self.statistics.extend(tails.map(|tail| (tail + 1e-3).sqrt()));
    }

    /// How a cell stands out from its four neighbours, where all are neutral: peaks, and single sources' holes.
    fn add_sharpness(&mut self, grid: &Grid) {
        let (u, m, row) = (&self.standard, &self.neutral, grid.pitch);
        let [count, sums @ ..] = totals!(
            grid,
            u = u[row + 1..], a = u[1..], b = u[row..], c = u[row + 2..], d = u[2 * row + 1..],
            m = m[row + 1..], e = m[1..], f = m[row..], g = m[row + 2..], h = m[2 * row + 1..] => 8 {
                let all = m * e * f * g * h;
                let around = (a + b + c + d) * 0.25;
                let excess = all * (u - around);
                let square = excess * excess;
                let hole = (-excess - 1.0).max(0.0);
                [all, square, excess.abs(), hole, square * excess, excess * around, square * around, excess * around * around]
            }
        );
        let [square, size, hole, odd @ ..] = sums.map(|sum| sum / (count + 4.0));
        self.statistics.extend([(square + 0.02).ln(), (size + 0.05).ln(), (hole + 1e-3).sqrt()]);
        self.statistics.extend(odd.map(f32::asinh));
        self.statistics.push((count + 1.0) / (self.traits.neutral + 2.0));
    }

    /// Pairs of cells `lag` apart along either axis.
    fn add_lag(&mut self, grid: &Grid, lag: usize) {
        let (y, u, m, inside) = (&self.brightness, &self.standard, &self.neutral, &grid.inside);
        let [across, along] = [lag * grid.pitch, lag].map(|to| {
            totals!(grid, y = y, u = u, m = m, i = inside, y2 = y[to..], u2 = u[to..], m2 = m[to..], i2 = inside[to..] => 6 {
                let (pair, both, step, sum) = (i * i2, m * m2, u - u2, u + u2);
                let (change, edge, square) = (pair * (y - y2), pair * (m - m2).abs(), both * step * step);
                [change * change, edge, edge * sum, both, square, square * sum]
            })
        });
        let [change, edges, rim, both, square, lean] = std::array::from_fn(|i| across[i] + along[i]);
        let (pairs, share) =
            ((2 * grid.side * grid.side.saturating_sub(lag)).max(1) as f32, self.traits.neutral / grid.cells());
        let roughness = change / (2.0 * pairs * self.variance);
        self.statistics.extend([
            (roughness + 0.02).ln(),
            ((edges + 4.0) / (2.0 * pairs * share * (1.0 - share) + 4.0)).ln(),
            (rim / (edges + 30.0)).asinh(),
            ((square + 8.0) / (2.0 * both + 8.0)).ln(),
            (lean / (square + 8.0)).asinh(),
        ]);
        if lag == 1 {
            self.traits.roughness = roughness;
        }
    }
}
