//! The box-mean neutral fraction at any redshift, without making the box. `docs/history.md` has the method.
//!
//! Parameters → the sources at each redshift → a fit to the simulator → x_HI(z), its midpoint and τ.

mod interpolant;
mod sources;

pub use sources::{Epoch, Sources};
