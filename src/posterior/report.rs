//! The result as users see it: what `infer --json` prints.

use serde::Serialize;

use super::{Covariance, Estimate, History, Inference, Scope};
use crate::formats::Named;
use crate::model::Check;
use crate::observation::Observation;

/// What an inference doesn't know about itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Provenance {
    pub file: String,
    pub map_sha256: String,
    /// `cpu` or `gpu`.
    pub device: String,
    pub assumed: Vec<String>,
    pub checks: Vec<Check>,
    pub scope: Scope,
}

impl Provenance {
    /// For a run on the CPU.
    pub fn new(file: String, map: &Observation, checks: Vec<Check>) -> Self {
        let (map_sha256, assumed) = (map.sha256(), map.assumed.clone());
        Self { file, map_sha256, device: "cpu".into(), assumed, checks, scope: Scope::of(map) }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ModelName {
    pub name: String,
    pub sha256: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Report {
    pub file: String,
    pub map_sha256: String,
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
    /// What follows the site's address in a link to this result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<String>,
}

impl Report {
    /// The headings of `Estimate::cells`.
    pub const COLUMNS: [&str; 4] = ["mean ± σ", "68%", "95%", "99.7%"];

    /// The inference must have made its first update.
    pub fn new(inference: &Inference, provenance: Provenance) -> Self {
        let Provenance { file, map_sha256, device, assumed, checks, scope } = provenance;
        let (model, samples) = (inference.model(), inference.samples());
        let estimates = (samples.parameters.iter().zip(inference.marginals()))
            .map(|(parameter, marginal)| (parameter.name.clone(), Estimate::new(marginal, &Estimate::MASSES)));
        let (covariance, header) = (samples.covariance(), &model.header);
        let history = || History::new(samples, &header.assumed, scope.settings(&header.domain));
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
            history: (inference.done() && header.follows_simulator()).then(history).flatten(),
            link: None,
            file,
            map_sha256,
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
