//! The simulator's mean collapsed fraction, interpolated so that a thousand cosmologies cost little more than one.

use serde::{Deserialize, Serialize};

use super::interpolant::Interpolant;
use crate::cosmology::{Cosmology, PowerSpectrum, multiplicity};
use crate::numerics::special::integrate;
use crate::simulate::Settings;

const RADII: usize = 6;
/// These hold the smallest source, from today to z = 35, throughout the fit's range.
const RADIUS_MPC: [f64; 2] = [0.05, 4.0];
const OMEGA_M: [f64; 2] = [0.2, 0.4];
/// Above this range, under 10⁻¹⁵ of matter has collapsed.
const NU: [f64; 2] = [0.2, 8.0];

/// What the mean neutral fraction of a box depends on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Epoch {
    /// Q = ζ f̄, the ionising photons for each atom.
    pub photons: f64,
    pub zeta: f64,
    /// The mean mass in a cell, in units of the smallest source's.
    pub cell_masses: f64,
    pub cell_mpc: f64,
    pub omega_m: f64,
}

/// The sources for any parameters, with one set of settings.
pub struct Sources {
    settings: Settings,
    ln_radii: [f64; RADII],
    /// ln(σ/σ₈) on each radius, against ln Ωm.
    ln_sigma: [Interpolant<4>; RADII],
    /// ln f̄ + ν²/2 against ln ν.
    ln_collapsed: Interpolant<8>,
}

impl Sources {
    pub fn new(settings: &Settings) -> Self {
        let (ln_radii, ln_omegas) =
            (Interpolant::nodes(RADIUS_MPC.map(f64::ln)), Interpolant::nodes(OMEGA_M.map(f64::ln)));
        let spectra = ln_omegas.map(|ln_omega| PowerSpectrum::new(&settings.cosmology(1.0, ln_omega.exp())));
        let ln_sigma = ln_radii.map(|ln_radius| {
            Interpolant::through(ln_omegas, spectra.each_ref().map(|power| power.sigma(ln_radius.exp()).ln()))
        });
        let ln_collapsed = Interpolant::new(NU.map(f64::ln), |ln_nu| {
            let nu = ln_nu.exp();
            integrate(ln_nu, (nu * nu + 50.0).ln() / 2.0, 128, |ln_nu| multiplicity(ln_nu.exp())).ln() + nu * nu / 2.0
        });
        Self { settings: settings.clone(), ln_radii, ln_sigma, ln_collapsed }
    }

    pub fn cosmology(&self, [sigma8, omega_m, ..]: [f64; 4]) -> Cosmology {
        self.settings.cosmology(sigma8, omega_m)
    }

    /// The epoch at any redshift, for σ₈, Ωm, ζ and log₁₀ Tvir.
    pub fn epochs(&self, parameters @ [sigma8, omega_m, zeta, log10_tvir]: [f64; 4]) -> impl Fn(f64) -> Epoch {
        let (cosmology, tvir, cell_mpc) = (self.cosmology(parameters), 10f64.powf(log10_tvir), self.settings.cell_mpc);
        let ln_sigma = Interpolant::through(self.ln_radii, self.ln_sigma.each_ref().map(|each| each.at(omega_m.ln())));
        let [unit_mass, cell_mass] = [1.0, self.settings.cell_radius_mpc()].map(|radius| cosmology.mass_within(radius));
        move |z| {
            let min_mass = cosmology.virial_mass(tvir, z);
            let ln_nu = (cosmology.halo_barrier(z) / sigma8).ln() - ln_sigma.at((min_mass / unit_mass).ln() / 3.0);
            let nu = ln_nu.exp();
            let collapsed = if nu > NU[1] { 0.0 } else { (self.ln_collapsed.at(ln_nu) - nu * nu / 2.0).exp() };
            Epoch { photons: zeta * collapsed, zeta, cell_masses: cell_mass / min_mass, cell_mpc, omega_m }
        }
    }
}
