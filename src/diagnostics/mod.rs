//! Accuracy and calibration on labelled maps.

mod curve;
mod diagnosis;
mod evaluation;
mod refusals;
mod report;
mod standing;

pub use curve::Curve;
pub use diagnosis::{Diagnosis, Finding};
pub use evaluation::{Evaluation, Figures, Outcome};
pub use refusals::refusals;
pub use report::html_report;
pub use standing::Standing;
