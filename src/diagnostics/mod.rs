//! Accuracy and calibration on labelled maps.

mod evaluation;

pub use evaluation::{Evaluation, Figures, Outcome};
