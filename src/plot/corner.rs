//! All that a corner plot shows, as plain data that a worker can send.

use serde::{Deserialize, Serialize};

use crate::posterior::{Contours, Estimate, Inference};

const CURVE_POINTS: usize = 160;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Column {
    pub name: String,
    pub label: String,
    pub title: String,
    pub range: [f64; 2],
    /// (value, density), with the peak at 1.
    pub curve: Vec<[f64; 2]>,
    pub inner: [f64; 2],
    pub outer: [f64; 2],
    pub truth: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Corner {
    pub(crate) columns: Vec<Column>,
    /// `[row][column]`, below the diagonal.
    pub(crate) contours: Vec<Vec<Contours>>,
    pub(crate) warning: Option<String>,
}

impl Corner {
    /// `truth` has a value for each parameter, where the true ones are known.
    pub fn new(inference: &Inference, truth: Option<&[f64]>, warning: Option<&str>) -> Self {
        let (samples, marginals) = (inference.samples(), inference.marginals());
        let column = |i: usize| {
            let (marginal, parameter) = (&marginals[i], &samples.parameters[i]);
            let estimate = Estimate::new(marginal, &[]);
            let (truth, [low, high], margin) =
                (truth.map(|values| values[i]), marginal.interval(0.997), 0.6 * marginal.std);
            let range = [low.min(truth.unwrap_or(low)) - margin, high.max(truth.unwrap_or(high)) + margin];
            let range = [range[0].max(samples.support(i)[0]), range[1].min(samples.support(i)[1])];
            let (inner, outer) = (marginal.interval(0.68), marginal.interval(0.95));
            let evenly =
                (0..CURVE_POINTS).map(|point| range[0] + (range[1] - range[0]) * point as f64 / CURVE_POINTS as f64);
            // The limits are points of the curve, so that the shading under it has upright sides.
            let mut values: Vec<f64> = evenly.chain([range[1]]).chain(inner).chain(outer).collect();
            values.sort_by(f64::total_cmp);
            let peak = marginal.height(estimate.mode);
            Column {
                name: parameter.name.clone(),
                label: parameter.label.clone(),
                title: estimate.cells().swap_remove(0),
                curve: values.into_iter().map(|value| [value, marginal.height(value) / peak]).collect(),
                inner,
                outer,
                range,
                truth,
            }
        };
        Self {
            columns: (0..marginals.len()).map(column).collect(),
            contours: (0..marginals.len())
                .map(|row| (0..row).map(|column| Contours::new(samples, marginals, [column, row])).collect())
                .collect(),
            warning: warning.map(Into::into),
        }
    }
}
