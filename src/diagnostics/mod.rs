//! Accuracy and calibration on labelled maps.

mod curve;
mod diagnosis;
mod evaluation;
mod fresh;
mod published;
mod refusals;
mod report;
mod standing;
mod validation;

pub use curve::Curve;
pub use diagnosis::{Diagnosis, Finding};
pub use evaluation::{Evaluation, Figures, Outcome};
pub use fresh::{FreshError, FreshSet};
pub use published::Published;
pub use refusals::refusals;
pub use report::Section;
pub use standing::Standing;
pub use validation::{Score, Validation};
