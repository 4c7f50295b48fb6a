use serde::{Deserialize, Serialize};

use super::Gradient;
use crate::cosmology::{Cosmology, Version};
use crate::numerics::random::{Key, Purpose};
use crate::observation::{Layout, Stated};
use crate::parameters::Parameter;

/// The largest initial grid: it needs about 10 GB.
const MAX_FINE_CELLS: usize = 768;
pub(super) const RADIUS_PER_CELL: f64 = 0.620350491;

/// All that is the same for every box of a run. The default is the paper's set-up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub h: f64,
    pub omega_b_h2: f64,
    pub n_s: f64,
    /// Cells along a side (21cmFAST's `HII_DIM`).
    pub cells: usize,
    /// Cells of the initial grid along a cell (`DIM / HII_DIM`).
    pub refinement: usize,
    pub cell_mpc: f64,
    pub redshifts: Vec<f64>,
    pub version: Version,
    /// Whether brightness carries the velocity-gradient factor 1/(1 + G).
    pub gradient: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("{name} must be {allowed}")]
pub struct SettingsError {
    name: &'static str,
    allowed: &'static str,
}

impl Default for Settings {
    fn default() -> Self {
        let Layout { cells, cell_mpc, redshifts } = Layout::of_the_paper();
        Self {
            h: 0.68,
            omega_b_h2: 0.022,
            n_s: 0.9665,
            cells,
            refinement: 3,
            cell_mpc,
            redshifts,
            version: Version::V3,
            gradient: true,
        }
    }
}

impl Settings {
    pub fn check(&self) -> Result<(), SettingsError> {
        let redshifts = &self.redshifts;
        let ordered = redshifts.is_sorted_by(|a, b| a < b) && redshifts.iter().all(|z| (0.0..=35.0).contains(z));
        let rules = [
            ((0.5..=0.9).contains(&self.h), "h", "between 0.5 and 0.9"),
            ((0.01..=0.04).contains(&self.omega_b_h2), "omega_b_h2", "between 0.01 and 0.04"),
            ((0.8..=1.2).contains(&self.n_s), "n_s", "between 0.8 and 1.2"),
            (self.cells >= 16 && self.cells.is_multiple_of(2), "the number of cells", "even and at least 16"),
            ((2..=4).contains(&self.refinement), "the refinement", "2, 3 or 4"),
            (self.cells.saturating_mul(self.refinement) <= MAX_FINE_CELLS, "cells × refinement", "at most 768"),
            ((1.0..=8.0).contains(&self.cell_mpc), "the cell size", "between 1 and 8 Mpc"),
            (
                ordered && (1..=256).contains(&redshifts.len()),
                "the redshifts",
                "1 to 256 ascending values between 0 and 35",
            ),
        ];
        rules.into_iter().find(|rule| !rule.0).map_or(Ok(()), |(_, name, allowed)| Err(SettingsError { name, allowed }))
    }

    pub fn layout(&self) -> Layout {
        Layout { cells: self.cells, cell_mpc: self.cell_mpc, redshifts: self.redshifts.clone() }
    }

    /// These, with the h, Ωb h², n_s, version and gradient factor that are `stated`.
    #[must_use]
    pub fn with(self, stated: &Stated) -> Self {
        Self {
            h: stated.h.unwrap_or(self.h),
            omega_b_h2: stated.omega_b_h2.unwrap_or(self.omega_b_h2),
            n_s: stated.n_s.unwrap_or(self.n_s),
            version: stated.version.unwrap_or(self.version),
            gradient: stated.gradient.unwrap_or(self.gradient),
            ..self
        }
    }

    /// What a coeval map of these boxes would state.
    pub fn stated(&self) -> Stated {
        Stated {
            h: Some(self.h),
            omega_b_h2: Some(self.omega_b_h2),
            n_s: Some(self.n_s),
            version: Some(self.version),
            gradient: Some(self.gradient),
            refinement: Some(self.refinement as f64),
            node_step: Some(0.0),
        }
    }

    pub fn cosmology(&self, sigma8: f64, omega_m: f64) -> Cosmology {
        Cosmology { sigma8, omega_m, h: self.h, omega_b_h2: self.omega_b_h2, n_s: self.n_s, version: self.version }
    }

    pub(super) fn coeval_gradient(&self) -> Gradient {
        if self.gradient { Gradient::Spectral } else { Gradient::Off }
    }

    pub(super) fn box_mpc(&self) -> f64 {
        self.cells as f64 * self.cell_mpc
    }

    /// The radius of the sphere with a cell's volume.
    pub(crate) fn cell_radius_mpc(&self) -> f64 {
        RADIUS_PER_CELL * self.cell_mpc
    }
}

/// One plane across the line of sight, with sources of its own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slice {
    /// Its index along the line of sight.
    pub depth: usize,
    pub zeta: f64,
    pub log10_tvir: f64,
}

/// What sets one box apart from the others of its run.
#[derive(Clone, Debug, PartialEq)]
pub struct BoxPlan {
    pub sigma8: f64,
    pub omega_m: f64,
    pub slices: Vec<Slice>,
    /// The address of its initial field.
    pub noise: Key,
}

impl BoxPlan {
    /// Box `number` of a run, drawn from the paper's prior, with `maps` evenly spaced slices.
    pub fn draw(seed: u64, number: u64, maps: usize, cells: usize) -> Self {
        Self::of_prior(&Parameter::of_the_paper(), seed, number, maps, cells)
    }

    /// The same from another prior on the paper's parameters.
    pub fn of_prior(prior: &[Parameter], seed: u64, number: u64, maps: usize, cells: usize) -> Self {
        let key = Key::new(seed, Purpose::Boxes).child(number);
        let value = |parameter: usize, slice: usize| {
            prior[parameter].value_at(key.child(parameter as u64).uniform(slice as u32))
        };
        let slices = (0..maps).map(|i| Slice { depth: i * cells / maps, zeta: value(2, i), log10_tvir: value(3, i) });
        Self { sigma8: value(0, 0), omega_m: value(1, 0), slices: slices.collect(), noise: key.child(4) }
    }

    /// One slice's labels, in the order of `Parameter::of_the_paper`.
    pub fn parameters(&self, slice: usize) -> Vec<f64> {
        vec![self.sigma8, self.omega_m, self.slices[slice].zeta, self.slices[slice].log10_tvir]
    }
}
