use std::f64::consts::PI;

use crate::cosmology::Cosmology;

/// The convention of `optical_depth`, which is 21cmFAST's.
pub const HELIUM: &str = "helium (Y = 0.245) is singly ionised with hydrogen, and doubly below z = 3";
const HELIUM_MASS_FRACTION: f64 = 0.245;
const HELIUM_III_REDSHIFT: f64 = 3.0;

const THOMSON_M2: f64 = 6.652_458_7e-29;
const PROTON_KG: f64 = 1.672_621_92e-27;
const GRAVITY_SI: f64 = 6.6743e-11;
const MPC_M: f64 = 3.085_677_58e22;
/// 3H²/8πG for h = 1.
const CRITICAL_KG_PER_M3: f64 = 3.0 * (1e5 / MPC_M) * (1e5 / MPC_M) / (8.0 * PI * GRAVITY_SI);

/// τ = σ_T ∫ n_e dl by the trapezoid rule. The redshifts ascend from 0, and include that of helium.
pub fn optical_depth(cosmology: &Cosmology, redshifts: &[f64], x_hi: &[f64]) -> f64 {
    let column = |(&z, x_hi): (&f64, &f64)| (z, (1.0 - x_hi) * (1.0 + z).powi(2) * cosmology.depth_mpc(z));
    let columns: Vec<(f64, f64)> = redshifts.iter().zip(x_hi).map(column).collect();
    let steps = columns.iter().zip(&columns[1..]).map(|((from, near), (to, far))| {
        let from_helium = if *from < HELIUM_III_REDSHIFT { 2.0 } else { 1.0 };
        let electrons = 1.0 - HELIUM_MASS_FRACTION + from_helium * HELIUM_MASS_FRACTION / 4.0;
        electrons * (to - from) * (near + far) / 2.0
    });
    THOMSON_M2 * cosmology.omega_b_h2 * CRITICAL_KG_PER_M3 / PROTON_KG * MPC_M * steps.sum::<f64>()
}
