//! Accuracy and calibration on labelled maps.

mod evaluation;
mod refusals;

pub use evaluation::{Evaluation, Figures, Outcome};
pub use refusals::refusals;
