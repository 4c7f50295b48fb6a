use std::f64::consts::{FRAC_2_PI, LN_10};

use super::{Cosmology, PowerSpectrum};
use crate::numerics::special::integrate;

const FIRST_LN_MASS: f64 = 6.0 * LN_10;
const LN_MASS_STEP: f64 = LN_10 / 6.0;
const NODES: usize = 67;

/// The share of matter in haloes for each unit of ln ν: Sheth & Tormen with Jenkins et al.'s coefficients.
pub fn multiplicity(nu: f64) -> f64 {
    0.353 * FRAC_2_PI.sqrt() * (1.0 + nu.powf(-0.35)) * nu * (-nu * nu / 2.0).exp()
}

impl Cosmology {
    /// ν σ(M), where ν is the argument of `multiplicity`.
    pub fn halo_barrier(&self, z: f64) -> f64 {
        0.73f64.sqrt() * self.collapse_threshold() / self.growth(z)
    }
}

/// σ(M), tabulated from 10⁶ to 10¹⁷ solar masses, and the collapsed fraction that follows from it.
#[derive(Clone, Debug)]
pub struct MassVariance {
    cosmology: Cosmology,
    ln_sigma: Vec<f64>,
}

impl MassVariance {
    pub fn new(cosmology: &Cosmology, power: &PowerSpectrum) -> Self {
        Self::from_sigma(cosmology, |radius_mpc| power.sigma(radius_mpc))
    }

    pub fn from_sigma(cosmology: &Cosmology, sigma: impl Fn(f64) -> f64) -> Self {
        let ln_sigma = (0..NODES).map(|node| {
            let mass = (FIRST_LN_MASS + node as f64 * LN_MASS_STEP).exp();
            sigma((mass / cosmology.mass_within(1.0)).cbrt()).ln()
        });
        Self { cosmology: *cosmology, ln_sigma: ln_sigma.collect() }
    }

    /// ln σ and d ln σ / d ln M, from the cubic through the four nearest nodes.
    fn interpolate(&self, ln_mass: f64) -> (f64, f64) {
        let position = (ln_mass - FIRST_LN_MASS) / LN_MASS_STEP;
        let node = (position as usize).clamp(1, NODES - 3);
        let t = position - node as f64;
        let [before, here, next, after] = std::array::from_fn(|i| self.ln_sigma[node + i - 1]);
        let square = (before + next) / 2.0 - here;
        let cube = (after - before) / 6.0 + (here - next) / 2.0;
        let linear = next - here - square - cube;
        (here + t * (linear + t * (square + t * cube)), (linear + t * (2.0 * square + 3.0 * t * cube)) / LN_MASS_STEP)
    }

    pub fn sigma(&self, mass: f64) -> f64 {
        self.interpolate(mass.ln()).0.exp()
    }

    /// The fraction of matter in haloes above `min_mass`.
    pub fn collapsed_fraction(&self, min_mass: f64, z: f64) -> f64 {
        let barrier = self.cosmology.halo_barrier(z);
        integrate(min_mass.ln(), 16.0 * LN_10, 192, |ln_mass| {
            let (ln_sigma, slope) = self.interpolate(ln_mass);
            multiplicity(barrier / ln_sigma.exp()) * slope.abs()
        })
    }
}
