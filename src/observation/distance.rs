//! Comoving distances as 21cmFAST's lightcones have them.
//!
//! Those come from astropy's Planck cosmologies, which add a neutrino of 0.06 eV to Ωm. The simulator's background
//! has none, and would put a plane up to 0.1 too low in redshift.

use crate::cosmology::HUBBLE_DISTANCE_MPC;

/// Of the table, in ln(1 + z). It reaches z = 1000.
const STEP: f64 = 0.002;
const STEPS: usize = 3455;

/// The distance from here, tabulated.
pub(super) struct Distances(Vec<f64>);

impl Distances {
    pub fn new(h: f64, omega_m: f64) -> Self {
        let photons = 2.4730e-5 / (h * h);
        // Komatsu et al. (2011), equation 26, for two massless species and one with m/kT = 357.9 today.
        let radiation = |a: f64| photons * (1.0 + 0.23059 * (2.0 + (1.0 + (113.56 * a).powf(1.83)).powf(1.0 / 1.83)));
        let vacuum = 1.0 - omega_m - radiation(1.0);
        let mut table = vec![0.0];
        for step in 0..STEPS {
            let a = (-(step as f64 + 0.5) * STEP).exp();
            let expansion = (omega_m / a.powi(3) + radiation(a) / a.powi(4) + vacuum).sqrt();
            table.push(table[step] + HUBBLE_DISTANCE_MPC * STEP / (h * a * expansion));
        }
        Self(table)
    }

    /// Planck 2018, for files that name no cosmology.
    pub fn planck() -> Self {
        Self::new(0.6766, 0.30966)
    }

    pub fn mpc(&self, z: f64) -> f64 {
        let place = z.ln_1p() / STEP;
        let step = (place as usize).min(STEPS - 1);
        self.0[step] + (place - step as f64) * (self.0[step + 1] - self.0[step])
    }

    pub fn redshift(&self, mpc: f64) -> f64 {
        let step = self.0.partition_point(|&distance| distance <= mpc).clamp(1, STEPS) - 1;
        ((step as f64 + (mpc - self.0[step]) / (self.0[step + 1] - self.0[step])) * STEP).exp_m1()
    }
}
