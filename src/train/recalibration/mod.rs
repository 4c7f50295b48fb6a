//! The paper's §5.3: with the trunk frozen, fit a last layer and a flow to maps that it never saw.
//!
//! A [`Plan`] judges the labels, and then runs the trunk once on each map. A [`Recalibration`] takes those
//! [`Measured`] maps, trains a round at a call, and ends in a [`Verdict`].

mod fit;
mod lessons;
mod plan;
mod priors;
mod run;
mod stem;
mod verdict;

pub use plan::{Choices, Measured, Plan, RecalibrationError, parse_frozen};
pub use run::{Recalibration, Round};
pub use verdict::{Scores, Verdict};
