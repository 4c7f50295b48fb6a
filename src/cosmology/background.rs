use std::f64::consts::PI;

use serde::{Deserialize, Serialize};

use crate::numerics::special::integrate;

const OMEGA_RADIATION: f64 = 8.6e-5;
/// c / (100 km/s/Mpc).
pub(crate) const HUBBLE_DISTANCE_MPC: f64 = 2997.92458;

/// The major version of 21cmFAST whose constants and conventions are followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Version {
    V3,
    V4,
}

/// A flat ΛCDM universe.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cosmology {
    pub sigma8: f64,
    pub omega_m: f64,
    pub h: f64,
    pub omega_b_h2: f64,
    pub n_s: f64,
    pub version: Version,
}

impl Cosmology {
    pub fn omega_m_h2(&self) -> f64 {
        self.omega_m * self.h * self.h
    }

    /// The linear overdensity δc at which a region collapses.
    pub fn collapse_threshold(&self) -> f64 {
        match self.version {
            Version::V3 => 1.68,
            Version::V4 => 1.686,
        }
    }

    /// The temperature of the microwave background, in units of 2.7 K.
    pub(super) fn theta_cmb(&self) -> f64 {
        match self.version {
            Version::V3 => 2.728 / 2.7,
            Version::V4 => 2.7255 / 2.7,
        }
    }

    /// The mean mass inside a sphere.
    pub fn mass_within(&self, radius_mpc: f64) -> f64 {
        let constants = match self.version {
            Version::V3 => 1.0,
            Version::V4 => 0.9994,
        };
        let density = constants * 1.283617e11 * self.omega_m * (self.h / 0.68).powi(2);
        4.0 / 3.0 * PI * density * radius_mpc.powi(3)
    }

    /// E²(z) = H²(z)/H₀².
    fn expansion_squared(&self, z: f64) -> f64 {
        self.omega_m * (1.0 + z).powi(3) + OMEGA_RADIATION * (1.0 + z).powi(4) + 1.0 - self.omega_m
    }

    /// dχ/dz: the comoving distance along the line of sight for each unit of redshift.
    pub fn depth_mpc(&self, z: f64) -> f64 {
        HUBBLE_DISTANCE_MPC / (self.h * self.expansion_squared(z).sqrt())
    }

    /// The comoving distance between two redshifts.
    pub fn distance_mpc(&self, from: f64, to: f64) -> f64 {
        integrate(from, to, 256, |z| self.depth_mpc(z))
    }

    fn omega_m_at(&self, z: f64) -> f64 {
        self.omega_m * (1.0 + z).powi(3) / self.expansion_squared(z)
    }

    /// The linear growth factor D(z), which is 1 today (Carroll, Press & Turner 1992).
    pub fn growth(&self, z: f64) -> f64 {
        let g = |x: f64| 2.5 * x / (1.0 / 70.0 + x * (209.0 - x) / 140.0 + x.powf(4.0 / 7.0));
        g(self.omega_m_at(z)) / (g(self.omega_m) * (1.0 + z))
    }

    /// The growth rate f(z) = Ḋ/(DH). As in 21cmFAST, its dz/dt leaves out radiation.
    pub fn growth_rate(&self, z: f64) -> f64 {
        let step = 1e-4;
        let slope = (self.growth(z - step) - self.growth(z + step)) / (2.0 * step) * (1.0 + z) / self.growth(z);
        slope * (1.0 - OMEGA_RADIATION * (1.0 + z).powi(4) / self.expansion_squared(z)).sqrt()
    }

    /// The mass of a halo of ionised gas with this virial temperature (Barkana & Loeb 2001).
    pub fn virial_mass(&self, tvir_kelvin: f64, z: f64) -> f64 {
        let omega = self.omega_m_at(z);
        let d = omega - 1.0;
        let overdensity = 18.0 * PI * PI + 82.0 * d - 39.0 * d * d;
        7030.97 / self.h * (omega / (self.omega_m * overdensity)).sqrt() * (tvir_kelvin / (0.6 * (1.0 + z))).powf(1.5)
    }

    /// The 21-cm brightness of neutral gas at mean density, with a saturated spin temperature.
    pub fn neutral_brightness_mk(&self, z: f64) -> f64 {
        27.0 * self.omega_b_h2 / 0.023 * (0.015 * (1.0 + z) / self.omega_m_h2()).sqrt()
    }
}
