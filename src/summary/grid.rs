//! Slices padded with zeros, so that a sum over pairs of cells is one loop over two offset arrays.

use crate::observation::Observation;

pub(super) const LANES: usize = 16;
/// The farthest that a pair of cells may lie apart.
pub(super) const REACH: usize = 16;

pub(super) struct Grid {
    pub side: usize,
    /// The offset of the next row.
    pub pitch: usize,
    /// 1 for a cell of the slice, and 0 for padding.
    pub inside: Vec<f32>,
}

impl Grid {
    pub fn new(side: usize) -> Self {
        let pitch = (side + REACH).next_multiple_of(LANES);
        let mut inside = vec![0.0; (side + REACH + 1) * pitch];
        inside.chunks_mut(pitch).take(side).for_each(|row| row[..side].fill(1.0));
        Self { side, pitch, inside }
    }

    pub fn zeros(&self) -> Vec<f32> {
        vec![0.0; self.inside.len()]
    }

    pub fn cells(&self) -> f32 {
        self.side.pow(2) as f32
    }

    /// Each slice, in its own unit.
    pub fn planes(&self, observation: &Observation, units_mk: &[f32]) -> Vec<Vec<f32>> {
        let (cells, slices) = (observation.layout.cells, units_mk.len());
        let mut planes = vec![self.zeros(); slices];
        for (x, line) in observation.brightness_mk.chunks(cells * slices).take(self.side).enumerate() {
            for (slice, (plane, unit)) in planes.iter_mut().zip(units_mk).enumerate() {
                let (row, scale) = (&mut plane[x * self.pitch..][..self.side], unit.recip());
                row.iter_mut().zip(line.chunks_exact(slices)).for_each(|(cell, pixel)| *cell = pixel[slice] * scale);
            }
        }
        planes
    }
}

/// `totals!(grid, a = array, … => N { …; [term, …] })` sums each of N terms over the grid, sixteen cells at a time.
/// A term must be zero in the padding.
macro_rules! totals {
    ($grid:expr, $($name:ident = $array:expr),+ => $count:literal $terms:block) => {{
        use fearless_simd::{f32x16, prelude::*};
        let length = $grid.side * $grid.pitch;
        let ($($name,)+) = ($($array[..length].as_chunks::<{ super::grid::LANES }>().0,)+);
        crate::numerics::vectorised!(simd => {
            let mut sums = [f32x16::splat(simd, 0.0); $count];
            for block in 0..length / super::grid::LANES {
                $(let $name = f32x16::from_slice(simd, &$name[block]);)+
                let terms: [_; $count] = $terms;
                for term in 0..$count {
                    sums[term] += terms[term];
                }
            }
            sums.map(|sum| sum.reduce_sum())
        })
    }};
}
pub(super) use totals;
