//! The probit, which maps a uniform prior onto a standard normal.
//!
//! Networks and flows work on the unbounded side, so no sample can leave the prior, and the
//! transform's Jacobian is part of every likelihood.

use crate::numerics::special::{normal_cdf, normal_log_density, normal_quantile};
use crate::parameters::Parameter;

/// A value on the prior's very edge is taken as this fraction of the width inside it.
const MARGIN: f64 = 1e-6;

/// The unbounded point, and what its log-density needs added to be in the paper's units, which scale its
/// priors to [−1, 1]. A parameter that the paper doesn't have is scaled by its own prior.
pub fn unbound(parameters: &[Parameter], values: &[f64]) -> (Vec<f32>, f64) {
    let probits = parameters
        .iter()
        .zip(values)
        .map(|(parameter, &value)| normal_quantile(parameter.fraction_of(value).clamp(MARGIN, 1.0 - MARGIN)));
    let papers = Parameter::of_the_paper();
    let span =
        |own: &Parameter| 2.0 * own.width() / papers.iter().find(|each| each.name == own.name).unwrap_or(own).width();
    let log_jacobian = probits.clone().zip(parameters).map(|(u, each)| -normal_log_density(u) - span(each).ln()).sum();
    (probits.map(|u| u as f32).collect(), log_jacobian)
}

/// The parameter's value at an unbounded coordinate.
pub fn bound(parameter: &Parameter, probit: f32) -> f64 {
    parameter.value_at(normal_cdf(probit.into()))
}
