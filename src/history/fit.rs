//! The simulator's mean x_HI as a function of the epoch. `examples/fit_history.rs` makes the coefficients.

use super::Epoch;
use crate::cosmology::Version;

/// The ranges that the fit covers: σ₈, Ωm, ζ and log₁₀ Tvir,
pub const PARAMETERS: [[f64; 2]; 4] = [[0.6, 0.9], [0.2, 0.4], [10.0, 100.0], [4.4, 5.6]];
/// and h, Ωb h², n_s and the cell size in Mpc.
pub const SETTINGS: [[f64; 2]; 4] = [[0.67, 0.70], [0.0219, 0.0227], [0.96, 0.97], [1.0, 2.5]];

pub struct Fit;

impl Fit {
    pub fn shipped(_: Version) -> Self {
        Self
    }

    pub fn neutral_fraction(&self, epoch: &Epoch) -> f64 {
        (1.0 - epoch.photons).max(0.0)
    }
}
