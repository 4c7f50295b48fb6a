use serde::{Deserialize, Serialize};

use crate::flow::Bound;
use crate::parameters::Parameter;

/// Equally weighted samples, in the parameters' own units: `per_draw` rows for each weight draw in turn.
#[derive(Clone, Debug)]
pub struct Samples {
    pub parameters: Vec<Parameter>,
    pub bound: Bound,
    pub per_draw: usize,
    pub values: Vec<f64>,
}

type Matrix = Vec<Vec<f64>>;

/// The covariance and its two parts (the paper's eq. 6, taken after the flow).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Covariance {
    pub total: Matrix,
    /// The mean of the draws' own covariances: what the map can't tell.
    pub aleatoric: Matrix,
    /// The covariance of the draws' means: what the network doesn't know.
    pub epistemic: Matrix,
}

fn column_means(rows: &[f64], dimension: usize) -> Vec<f64> {
    (0..dimension).map(|i| rows[i..].iter().step_by(dimension).sum::<f64>() / (rows.len() / dimension) as f64).collect()
}

fn covariance(rows: &[f64], dimension: usize) -> Matrix {
    let means = column_means(rows, dimension);
    let entry = |i: usize, j: usize| {
        rows.chunks_exact(dimension).map(|row| (row[i] - means[i]) * (row[j] - means[j])).sum::<f64>()
            / (rows.len() / dimension) as f64
    };
    (0..dimension).map(|i| (0..dimension).map(|j| entry(i, j)).collect()).collect()
}

impl Samples {
    pub fn rows(&self) -> usize {
        self.values.len() / self.parameters.len()
    }

    pub fn draws(&self) -> usize {
        self.rows() / self.per_draw
    }

    /// The limits that a parameter's samples keep to.
    pub fn support(&self, parameter: usize) -> [f64; 2] {
        self.bound.support(&self.parameters[parameter])
    }

    pub fn column(&self, parameter: usize) -> impl Iterator<Item = f64> + Clone {
        self.values[parameter..].iter().step_by(self.parameters.len()).copied()
    }

    pub fn covariance(&self) -> Covariance {
        let dimension = self.parameters.len();
        let means: Vec<f64> =
            self.values.chunks(self.per_draw * dimension).flat_map(|draw| column_means(draw, dimension)).collect();
        let (total, epistemic) = (covariance(&self.values, dimension), covariance(&means, dimension));
        let aleatoric = total
            .iter()
            .zip(&epistemic)
            .map(|(total, part)| total.iter().zip(part).map(|(total, part)| total - part).collect());
        Covariance { aleatoric: aleatoric.collect(), total, epistemic }
    }
}

impl Covariance {
    pub fn correlation(&self) -> Matrix {
        let total = &self.total;
        (0..total.len())
            .map(|i| {
                (0..total.len())
                    .map(|j| total[i][j] / (total[i][i] * total[j][j]).sqrt().max(f64::MIN_POSITIVE))
                    .collect()
            })
            .collect()
    }
}
