use std::f64::consts::{E, PI};

use super::Cosmology;
use crate::numerics::special::integrate;

/// The Fourier transform of a spherical top hat, at x = kR.
pub fn top_hat(x: f64) -> f64 {
    if x < 1e-3 { 1.0 - x * x / 10.0 } else { 3.0 * (x.sin() - x * x.cos()) / x.powi(3) }
}

/// The linear power spectrum today: Eisenstein & Hu (1999), without neutrinos or acoustic wiggles.
#[derive(Clone, Debug)]
pub struct PowerSpectrum {
    amplitude: f64,
    n_s: f64,
    /// θ²/ω, which turns k into q.
    q_per_k: f64,
    sound_horizon_mpc: f64,
    root_alpha: f64,
    baryon_fraction: f64,
}

impl PowerSpectrum {
    pub fn new(cosmology: &Cosmology) -> Self {
        let (omega, omega_b, theta) = (cosmology.omega_m_h2(), cosmology.omega_b_h2, cosmology.theta_cmb());
        let b = omega_b / omega;
        let z_equality = 25000.0 * omega / theta.powi(4);
        let k_equality = 0.0746 * omega / theta.powi(2);
        let baryons =
            0.313 * omega.powf(-0.419) * (1.0 + 0.607 * omega.powf(0.674)) * omega_b.powf(0.238 * omega.powf(0.223));
        let z_drag = 1.0 + 1291.0 * omega.powf(0.251) * (1.0 + baryons) / (1.0 + 0.659 * omega.powf(0.828));
        let y = z_equality / z_drag;
        let [r_drag, r_equality] = [z_drag, z_equality].map(|z| 31500.0 * omega_b / (theta.powi(4) * z));
        let sound_horizon_mpc = 2.0 / (3.0 * k_equality)
            * (6.0 / r_equality).sqrt()
            * (((1.0 + r_drag).sqrt() + (r_drag + r_equality).sqrt()) / (1.0 + r_equality.sqrt())).ln();
        let p = ((25.0 - 24.0 * b).sqrt() - 5.0) / 4.0;
        let alpha = (1.0 - b)
            * (1.0 + 0.4 * p)
            * (1.0 - 0.553 * b + 0.126 * b.powi(3))
            * (1.0 + y).powf(p)
            * (1.0 - p * (1.0 + 1.0 / (7.0 * (4.0 * p + 3.0))) / (2.0 * (1.0 + y)));
        let unnormalised = Self {
            amplitude: 1.0,
            n_s: cosmology.n_s,
            q_per_k: theta * theta / omega,
            sound_horizon_mpc,
            root_alpha: alpha.sqrt(),
            baryon_fraction: b,
        };
        Self { amplitude: (cosmology.sigma8 / unnormalised.sigma(8.0 / cosmology.h)).powi(2), ..unnormalised }
    }

    /// P(k) in Mpc³, for k in 1/Mpc.
    pub fn at(&self, k: f64) -> f64 {
        let suppression =
            self.root_alpha + (1.0 - self.root_alpha) / (1.0 + (0.43 * k * self.sound_horizon_mpc).powi(4));
        let q = k * self.q_per_k / suppression;
        let log = (E + 1.84 * self.root_alpha * q / (1.0 - 0.949 * self.baryon_fraction)).ln();
        let transfer = log / (log + q * q * (14.4 + 325.0 / (1.0 + 60.5 * q.powf(1.11))));
        self.amplitude * k.powf(self.n_s) * transfer * transfer
    }

    /// The rms linear density today in a top hat.
    pub fn sigma(&self, radius_mpc: f64) -> f64 {
        self.sigma_over([1e-5, 350.0], 4096, radius_mpc)
    }

    /// The same to 2 parts in 10⁴ from 0.1 Mpc up, thirty times as fast.
    pub fn quick_sigma(&self, radius_mpc: f64) -> f64 {
        self.sigma_over([2e-3, 40.0], 128, radius_mpc)
    }

    /// From `low` to `high` in kR.
    fn sigma_over(&self, [low, high]: [f64; 2], intervals: usize, radius_mpc: f64) -> f64 {
        let variance = integrate(low.ln(), high.ln(), intervals, |ln_x| {
            let x = ln_x.exp();
            let k = x / radius_mpc;
            k.powi(3) * self.at(k) * top_hat(x).powi(2)
        });
        (variance / (2.0 * PI * PI)).sqrt()
    }
}
