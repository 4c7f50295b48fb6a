//! Weight draws → their mixture → samples, intervals, densities and the reionization history.

mod contours;
mod estimate;
mod history;
mod inference;
mod marginal;
mod report;
mod samples;
mod smoothing;

pub use contours::{Contours, Region};
pub use estimate::Estimate;
pub use history::{Band, History, Scope};
pub use inference::{Inference, MAX_DRAWS};
pub use marginal::Marginal;
pub use report::{ModelName, Provenance, Report};
pub use samples::{Covariance, Samples};
