//! The box-mean neutral fraction at any redshift, without making the box. `docs/history.md` has the method.
//!
//! Parameters → the sources at each redshift → a fit to the simulator → x_HI(z), its midpoint and τ.

pub mod fit;
mod interpolant;
mod optical_depth;
mod sources;
mod track;

pub use optical_depth::HELIUM;
pub use sources::{Epoch, Sources};
pub use track::{Reionization, Track, redshifts};
