//! The universes that one density field can stand for.
//!
//! In units of cells, a field is set by the shape and the amplitude of its power spectrum. Another cosmology has
//! nearly the same shape at another cell size, and the same amplitude at another redshift (Angulo & White 2010).
//! Such a *twin* gets a box's costly part for nothing, and has its own haloes and brightness.

use super::settings::RADIUS_PER_CELL;
use crate::cosmology::{Cosmology, MassVariance, PowerSpectrum};

/// The radii, in cells, whose σ a twin matches: the ratio of the first two, and the last.
const SHAPE_RADII: [f64; 2] = [0.8, 5.0];
const AMPLITUDE_RADIUS: f64 = 1.0;

/// What a plane is lit by.
pub struct Universe {
    pub cosmology: Cosmology,
    pub cell_mpc: f64,
    pub variance: MassVariance,
}

impl Universe {
    pub fn new(cosmology: &Cosmology, cell_mpc: f64) -> Self {
        Self { cosmology: *cosmology, cell_mpc, variance: MassVariance::new(cosmology, &PowerSpectrum::new(cosmology)) }
    }

    pub(super) fn cell_radius_mpc(&self) -> f64 {
        RADIUS_PER_CELL * self.cell_mpc
    }
}

/// A cosmology, with the cell size and the redshifts at which it looks like some box.
#[derive(Clone)]
pub struct Twin {
    pub cosmology: Cosmology,
    pub cell_mpc: f64,
    /// One for each of the box's.
    pub redshifts: Vec<f64>,
    pub power: PowerSpectrum,
}

impl Twin {
    /// The box itself.
    pub fn original(cosmology: Cosmology, cell_mpc: f64, redshifts: Vec<f64>) -> Self {
        Self { power: PowerSpectrum::new(&cosmology), cosmology, cell_mpc, redshifts }
    }

    /// `cosmology` should be near this one's.
    #[must_use]
    pub fn in_cosmology(&self, cosmology: Cosmology) -> Self {
        let slope = |power: &PowerSpectrum, ln_cell: f64| {
            let [small, large] = SHAPE_RADII.map(|radius| power.quick_sigma(radius * ln_cell.exp()));
            (small / large).ln()
        };
        let (power, start) = (PowerSpectrum::new(&cosmology), self.cell_mpc.ln());
        let goal = slope(&self.power, start);
        let steepening = (slope(&self.power, start + 0.1) - slope(&self.power, start - 0.1)) / 0.2;
        let cell_mpc = (0..3).fold(start, |ln_cell, _| ln_cell - (slope(&power, ln_cell) - goal) / steepening).exp();

        let ratio =
            self.power.quick_sigma(AMPLITUDE_RADIUS * self.cell_mpc) / power.quick_sigma(AMPLITUDE_RADIUS * cell_mpc);
        // Growth is nearly 1/(1 + z).
        let redshift = |&z: &f64| {
            let growth = ratio * self.cosmology.growth(z);
            (0..3).fold(z, |z, _| (1.0 + z) * cosmology.growth(z) / growth - 1.0)
        };
        Self { redshifts: self.redshifts.iter().map(redshift).collect(), cosmology, cell_mpc, power }
    }

    pub fn universe(&self) -> Universe {
        let variance = MassVariance::from_sigma(&self.cosmology, |radius| self.power.quick_sigma(radius));
        Universe { cosmology: self.cosmology, cell_mpc: self.cell_mpc, variance }
    }
}
