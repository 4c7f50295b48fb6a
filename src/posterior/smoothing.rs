//! Kernel density estimates on a grid of cells, in one dimension (a single row) or two.
//!
//! The kernel is renormalised where it crosses an edge of the grid, so a grid that ends at the prior's
//! edge loses no mass there. Multiplicative bias correction (Jones, Linton & Nielsen 1995) then takes
//! out most of the broadening, and of the error in the slope at an edge.

use crate::numerics::vectorised;

/// Equal cells from `low` to `high`.
#[derive(Clone, Copy, Debug)]
pub struct Axis {
    pub low: f64,
    pub high: f64,
    pub cells: usize,
}

impl Axis {
    pub fn step(&self) -> f64 {
        (self.high - self.low) / self.cells as f64
    }

    pub fn cell(&self, value: f64) -> Option<usize> {
        (self.low..=self.high)
            .contains(&value)
            .then(|| (((value - self.low) / self.step()) as usize).min(self.cells - 1))
    }
}

/// A Gaussian kernel on a grid.
pub struct Smoother {
    columns: usize,
    /// (row offset, column offset, weight).
    taps: Vec<(isize, isize, f32)>,
    /// The kernel's mass inside the grid, about each cell.
    inside: Vec<f32>,
}

impl Smoother {
    /// `widths` are the kernel's σ across and down the grid, in cells.
    pub fn new(columns: usize, rows: usize, widths: [f64; 2], correlation: f64) -> Self {
        const REACH: f64 = 3.5;
        let offsets = |width: f64, cells: usize| {
            let reach = ((REACH * width) as usize).min(cells - 1) as isize;
            (-reach..=reach).map(move |offset| (offset, offset as f64 / width))
        };
        let taps = offsets(widths[1], rows).flat_map(|(down, y)| {
            offsets(widths[0], columns).filter_map(move |(across, x)| {
                let square = (x * x - 2.0 * correlation * x * y + y * y) / (1.0 - correlation * correlation);
                (square <= REACH * REACH).then(|| (down, across, (-square / 2.0).exp() as f32))
            })
        });
        let mut smoother = Self { columns, taps: taps.collect(), inside: vec![1.0; columns * rows] };
        smoother.inside = smoother.blur(&smoother.inside);
        smoother
    }

    fn blur(&self, grid: &[f32]) -> Vec<f32> {
        let mut out = vec![0.0; grid.len()];
        vectorised!(_ => for (row, source) in grid.chunks(self.columns).enumerate() {
            let Some(first) = source.iter().position(|&value| value > 0.0) else { continue };
            let end = source.iter().rposition(|&value| value > 0.0).map_or(first, |last| last + 1);
            for &(down, across, weight) in &self.taps {
                let Some(target) = row.checked_add_signed(down).and_then(|row| out.get_mut(row * self.columns..(row + 1) * self.columns)) else { continue };
                let start = first.max((-across).max(0) as usize);
                let targets = target.get_mut(start.wrapping_add_signed(across)..).unwrap_or_default();
                for (to, from) in targets.iter_mut().zip(source.get(start..end).unwrap_or_default()) {
                    *to += weight * from;
                }
            }
        });
        out.iter_mut().zip(&self.inside).for_each(|(value, inside)| *value /= inside);
        out
    }

    /// Each cell's share of the density, from its count of samples.
    pub fn density(&self, counts: &[f32]) -> Vec<f64> {
        let pilot = self.blur(counts);
        let ratios: Vec<f32> =
            counts.iter().zip(&pilot).map(|(&count, pilot)| if count > 0.0 { count / pilot } else { 0.0 }).collect();
        let corrected: Vec<f64> =
            self.blur(&ratios).into_iter().zip(pilot).map(|(ratio, pilot)| f64::from(ratio * pilot)).collect();
        let total: f64 = corrected.iter().sum();
        corrected.into_iter().map(|value| value / total).collect()
    }
}
