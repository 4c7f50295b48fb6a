//! The result as users see it: what `infer --json` prints.

use serde::Serialize;

use super::{Covariance, Estimate, History, Inference, Scope};
use crate::formats::Named;
use crate::model::Check;

/// What an inference doesn't know about itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Provenance {
    pub file: String,
    /// `cpu` or `gpu`.
    pub device: String,
    pub assumed: Vec<String>,
    pub checks: Vec<Check>,
    pub scope: Scope,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ModelName {
    pub name: String,
    pub sha256: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Report {
    pub file: String,
    pub model: ModelName,
    pub seed: u64,
    pub draws: usize,
    pub samples: usize,
    pub device: String,
    /// Whether `limit_error` met the stopping rule.
    pub converged: bool,
    /// The largest Monte Carlo standard error of a 68% or 95% limit, in units of σ.
    pub limit_error: Option<f64>,
    pub parameters: Named<Estimate>,
    pub covariance: Covariance,
    pub correlation: Vec<Vec<f64>>,
    /// Made once the inference is done.
    #[serde(flatten)]
    pub history: Option<History>,
    pub assumed: Vec<String>,
    pub checks: Vec<Check>,
}

impl Report {
    /// The headings of `Estimate::cells`.
    pub const COLUMNS: [&str; 4] = ["mean ± σ", "68%", "95%", "99.7%"];

    /// The inference must have made its first update.
    pub fn new(inference: &Inference, Provenance { file, device, assumed, checks, scope }: Provenance) -> Self {
        let (model, samples) = (inference.model(), inference.samples());
        let estimates = (samples.parameters.iter().zip(inference.marginals()))
            .map(|(parameter, marginal)| (parameter.name.clone(), Estimate::new(marginal, &Estimate::MASSES)));
        let covariance = samples.covariance();
        Self {
            model: ModelName { name: model.header.name.clone(), sha256: model.sha256.clone() },
            seed: inference.seed(),
            draws: samples.draws(),
            samples: samples.rows(),
            converged: inference.settled(),
            limit_error: inference.limit_error(),
            parameters: estimates.collect(),
            correlation: covariance.correlation(),
            covariance,
            history: inference.done().then(|| History::new(samples, scope.settings(&model.header.domain))).flatten(),
            file,
            device,
            assumed,
            checks,
        }
    }

    /// The mark that every output carries when a refusal was overridden.
    pub fn warning(&self) -> Option<&'static str> {
        self.checks.iter().any(|check| !check.passed).then_some("Not valid: this map failed the model's checks")
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("plain data serialise")
    }
}
