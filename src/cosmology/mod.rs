//! The background universe, its linear power spectrum and its collapsed fraction.
//!
//! Units are comoving Mpc and solar masses, without factors of h. `docs/simulator.md` has the equations.

mod background;
mod collapse;
mod power;

pub(crate) use background::HUBBLE_DISTANCE_MPC;
pub use background::{Cosmology, Version};
pub use collapse::{MassVariance, multiplicity};
pub use power::{PowerSpectrum, top_hat};
