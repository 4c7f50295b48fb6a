//! Fixed statistics of each slice, and of how its pixels change with redshift: the set network's input.
//!
//! A slice's row has four parts, in this order: how it differs from later slices, its brightness, its shape,
//! and its context. Whitening regresses each entry on all that follow, so the entry at `LEVEL` becomes the
//! surprise in the slice's brightness, given all that doesn't depend on the amplitude.

mod context;
mod grid;
mod pair;
mod slice;

use crate::cosmology::{Cosmology, Version};
use crate::observation::Observation;
use grid::Grid;
use slice::Slice;

/// Larger slices are cropped to this many cells a side.
pub const MOST_CELLS: usize = 128;
/// How many of a slice's own statistics also enter as derivatives in redshift.
const DERIVATIVES: usize = 35;
const CHANGES: usize = 2 * pair::COUNT + DERIVATIVES;
/// The length of a slice's row.
pub const WIDTH: usize = CHANGES + slice::COUNT + context::COUNT;
/// Where a row holds the mean logarithm of its neutral cells' brightness.
pub const LEVEL: usize = CHANGES + slice::LEVEL;
pub use context::COSMOLOGY;
pub use slice::Traits;

pub struct Summary {
    /// `[slice, WIDTH]`.
    pub rows: Vec<f32>,
    /// h, Ωb h² and n_s, each from −1 to 1 over its usual range, and 0 if it isn't stated.
    pub cosmology: [f32; COSMOLOGY],
    pub traits: Vec<Traits>,
}

impl Summary {
    pub fn new(observation: &Observation) -> Self {
        let (stated, redshifts) = (&observation.stated, &observation.layout.redshifts);
        let [h, omega_b_h2, n_s] = context::cosmology(stated);
        let reference = Cosmology { sigma8: 0.8, omega_m: 0.3, h, omega_b_h2, n_s, version: Version::V3 };
        let grid = Grid::new(observation.layout.cells.min(MOST_CELLS));
        let units_mk: Vec<f32> = redshifts.iter().map(|&z| reference.neutral_brightness_mk(z) as f32).collect();
        let mut planes = grid.planes(observation, &units_mk).into_iter().zip(redshifts).rev();

        // From the highest redshift down, so that only three slices' grids are held at a time.
        let (mut rows, mut traits) = (vec![0.0; redshifts.len() * WIDTH], Vec::new());
        let (mut top, mut above): (Option<Slice>, Option<Slice>) = (None, None);
        for (row, (plane, &z)) in rows.chunks_mut(WIDTH).rev().zip(&mut planes) {
            let slice = Slice::new(&grid, plane, z);
            let next = above.as_ref().or(top.as_ref());
            let mut entries = Vec::with_capacity(WIDTH);
            if let (Some(top), Some(next)) = (&top, next) {
                let [near, far] = [next, top].map(|later| pair::statistics(&grid, &slice, later));
                let changes = slice.statistics.iter().zip(&next.statistics).take(DERIVATIVES);
                let derivatives = changes.map(|(now, then)| ((now - then) / (3.0 * slice.gap(next))).asinh());
                entries.extend(far.into_iter().chain(near).chain(derivatives));
            }
            entries.resize(CHANGES, 0.0);
            entries.extend(&slice.statistics);
            entries.extend(context::entries(observation, grid.side, &slice, next));
            row.copy_from_slice(&entries);
            traits.insert(0, slice.traits);
            *if top.is_none() { &mut top } else { &mut above } = Some(slice);
        }
        Self { rows, cosmology: context::scaled_cosmology(stated), traits }
    }
}
