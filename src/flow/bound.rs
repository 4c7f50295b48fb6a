//! The map between the parameters and the side on which networks and flows work.

use serde::{Deserialize, Serialize};

use crate::numerics::special::{normal_cdf, normal_log_density, normal_quantile};
use crate::parameters::Parameter;

/// A value on the prior's very edge is taken as this fraction of the width inside it.
const MARGIN: f64 = 1e-6;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Bound {
    /// Maps a uniform prior onto a standard normal. No sample can leave the prior, and the Jacobian is part of
    /// every likelihood.
    #[default]
    Probit,
    /// The paper's: the prior is scaled to [−1, 1], and samples may leave it.
    None,
}

/// A prior's width in the paper's units, which scale its priors to [−1, 1]. A parameter that the paper doesn't have is
/// scaled by its own prior.
fn span(own: &Parameter) -> f64 {
    2.0 * own.width() / Parameter::of_the_paper().iter().find(|each| each.name == own.name).unwrap_or(own).width()
}

/// What the prior alone scores, in those units.
pub fn prior_nll(parameters: &[Parameter]) -> f64 {
    parameters.iter().map(|each| span(each).ln()).sum()
}

impl Bound {
    pub fn is_probit(&self) -> bool {
        *self == Self::Probit
    }

    /// The point on the networks' side, and what its log-density needs added to be in the paper's units.
    pub fn point(self, parameters: &[Parameter], values: &[f64]) -> (Vec<f32>, f64) {
        let coordinate = |(own, &value): (&Parameter, &f64)| {
            let span = span(own);
            match self {
                Self::Probit => {
                    let probit = normal_quantile(own.fraction_of(value).clamp(MARGIN, 1.0 - MARGIN));
                    (probit as f32, -normal_log_density(probit) - span.ln())
                }
                Self::None => ((2.0 * own.fraction_of(value) - 1.0) as f32, (2.0 / span).ln()),
            }
        };
        let (point, log_jacobians): (_, Vec<f64>) = parameters.iter().zip(values).map(coordinate).unzip();
        (point, log_jacobians.iter().sum())
    }

    /// The parameter's value at a coordinate of the networks' side.
    pub fn value(self, parameter: &Parameter, coordinate: f32) -> f64 {
        parameter.value_at(match self {
            Self::Probit => normal_cdf(coordinate.into()),
            Self::None => (f64::from(coordinate) + 1.0) / 2.0,
        })
    }

    /// The limits of the parameter's samples.
    pub fn support(self, parameter: &Parameter) -> [f64; 2] {
        if self.is_probit() { parameter.prior } else { [f64::NEG_INFINITY, f64::INFINITY] }
    }
}
