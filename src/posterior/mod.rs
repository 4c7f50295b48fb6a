//! Weight draws → their mixture → samples, intervals and densities.

mod contours;
mod inference;
mod marginal;
mod report;
mod samples;
mod smoothing;

pub use contours::{Contours, Region};
pub use inference::{Inference, MAX_DRAWS};
pub use marginal::Marginal;
pub use report::{Estimate, ModelName, Provenance, Report};
pub use samples::{Covariance, Samples};
