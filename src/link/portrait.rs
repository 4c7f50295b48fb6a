use super::{Fragment, LinkError, result};
use crate::parameters::Parameter;
use crate::plot::Corner;
use crate::posterior::{Inference, Provenance, Report};

/// A result with its figure: all of it that can be shown without the model or the samples.
#[derive(Clone, Debug, PartialEq)]
pub struct Portrait {
    pub report: Report,
    pub parameters: Vec<Parameter>,
    pub corner: Corner,
}

impl Portrait {
    /// The inference must have made its first update. Once it is done, the report has its link.
    pub fn new(inference: &Inference, provenance: Provenance, truth: Option<&[f64]>) -> Self {
        let report = Report::new(inference, provenance);
        let corner = Corner::new(inference, truth, report.warning());
        let mut portrait = Self { report, parameters: inference.samples().parameters.clone(), corner };
        if inference.done() {
            portrait.report.link =
                result::write(&portrait).map(|value| Fragment::default().and("result", &value).to_string());
        }
        portrait
    }

    /// From the value of a fragment's `result`.
    pub fn of_link(value: &str) -> Result<Self, LinkError> {
        let mut portrait = result::read(value)?;
        portrait.report.link = Some(Fragment::default().and("result", value).to_string());
        Ok(portrait)
    }

    /// The true parameters, if they are all known.
    pub fn truth(&self) -> Option<Vec<f64>> {
        self.corner.columns.iter().map(|column| column.truth).collect()
    }
}
