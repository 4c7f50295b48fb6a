use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::formats::Named;
use crate::formats::labels::Label;
use crate::numerics::random::{Key, Purpose};
use crate::parameters::Parameter;
use crate::posterior::Inference;

const MASSES: [f64; 3] = [0.683, 0.955, 0.997];
const RESAMPLES: u64 = 400;
/// Fewer boxes than this can't support a verdict.
pub(super) const MIN_BOXES: usize = 20;
/// Below this many, a pass says how much it could have missed.
pub(super) const MANY_BOXES: usize = 300;

/// How one map's posterior stands against its truth.
#[derive(Clone, Serialize, Deserialize)]
pub struct Outcome {
    pub truth: Vec<f64>,
    pub box_index: usize,
    refused: bool,
    /// For each parameter: the mean, σ, and whether each of `MASSES` covers the truth.
    pub estimates: Vec<(f64, f64, [bool; 3])>,
    pub nll: f64,
    nll_mixture: f64,
}

impl Outcome {
    pub fn new(inference: &Inference, label: &Label, refused: bool) -> Self {
        let estimates = inference.marginals().iter().zip(&label.values).map(|(marginal, truth)| {
            (
                marginal.mean,
                marginal.std,
                MASSES.map(|mass| marginal.interval(mass)).map(|[low, high]| (low..=high).contains(truth)),
            )
        });
        let logs = inference.log_densities(&label.values);
        let highest = logs.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        Self {
            truth: label.values.clone(),
            box_index: label.box_index,
            refused,
            estimates: estimates.collect(),
            nll: -mean(logs.iter().copied()),
            nll_mixture: -highest - mean(logs.iter().map(|log| (log - highest).exp())).ln(),
        }
    }
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

type ByParameter = Named<f64>;

/// A set's scores, or their standard errors.
#[derive(Clone, Debug, Serialize)]
pub struct Figures {
    pub r2: ByParameter,
    /// The paper's: the mean over draws of each draw's NLL, for parameters scaled to [−1, 1].
    pub nll: f64,
    /// The NLL of the posterior that users see, in the same units.
    pub nll_mixture: f64,
    pub coverage: Named<ByParameter>,
    /// The mean of (posterior mean − truth)/σ.
    pub mean_z: ByParameter,
    /// The mean σ, in the parameter's units.
    pub mean_std: ByParameter,
}

impl Figures {
    fn new(outcomes: &[&Outcome], parameters: &[Parameter]) -> Self {
        let average = |f: &dyn Fn(&Outcome) -> f64| mean(outcomes.iter().map(|outcome| f(outcome)));
        let each = |f: &dyn Fn(usize) -> f64| {
            parameters.iter().enumerate().map(|(i, parameter)| (parameter.name.clone(), f(i))).collect()
        };
        let miss = |outcome: &Outcome, i: usize| outcome.estimates[i].0 - outcome.truth[i];
        let coverage = |level: usize| each(&|i| average(&|outcome| outcome.estimates[i].2[level].into()));
        Self {
            r2: each(&|i| {
                let centre = average(&|outcome| outcome.truth[i]);
                let variance = average(&|outcome| (outcome.truth[i] - centre).powi(2));
                // A parameter that doesn't vary has no R².
                if variance.sqrt() < 1e-9 * parameters[i].width() {
                    f64::NAN
                } else {
                    1.0 - average(&|outcome| miss(outcome, i).powi(2)) / variance
                }
            }),
            nll: average(&|outcome| outcome.nll),
            nll_mixture: average(&|outcome| outcome.nll_mixture),
            coverage: MASSES.iter().enumerate().map(|(level, mass)| (mass.to_string(), coverage(level))).collect(),
            mean_z: each(&|i| average(&|outcome| miss(outcome, i) / outcome.estimates[i].1)),
            mean_std: each(&|i| average(&|outcome| outcome.estimates[i].1)),
        }
    }

    fn numbers(&mut self) -> Vec<&mut f64> {
        let tables = [&mut self.r2, &mut self.mean_z, &mut self.mean_std].into_iter().chain(self.coverage.values_mut());
        tables.flat_map(|table| table.values_mut()).chain([&mut self.nll, &mut self.nll_mixture]).collect()
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Evaluation {
    pub maps: usize,
    pub boxes: usize,
    /// How many maps `infer` would refuse. They are scored with the rest.
    pub refused: usize,
    #[serde(flatten)]
    pub figures: Figures,
    /// Standard errors, from resampling whole boxes.
    pub errors: Figures,
    /// Whether every 68.3% and 95.5% coverage and every mean z is within three errors of nominal.
    pub calibrated: Option<bool>,
}

impl Evaluation {
    /// The scores with their errors, below a row of headings.
    pub fn table(&self) -> Vec<Vec<String>> {
        let heading =
            ["", "R²", "68.3% covers", "95.5% covers", "99.7% covers", "mean z", "mean σ"].map(String::from).into();
        let rows = self.figures.r2.keys().enumerate().map(|(i, name)| {
            let coverage = (0..3).map(|level| self.with_error(|of| of.coverage[level][i]));
            let std = self.figures.mean_std[i];
            let decimals = (2.0 - std.log10().floor()).clamp(0.0, 12.0) as usize;
            let rest = [self.with_error(|of| of.mean_z[i]), format!("{std:.decimals$}")];
            [name.clone(), self.with_error(|of| of.r2[i])].into_iter().chain(coverage).chain(rest).collect()
        });
        [heading].into_iter().chain(rows).collect()
    }

    fn with_error(&self, figure: impl Fn(&Figures) -> f64) -> String {
        format!("{:.3} ± {:.3}", figure(&self.figures), figure(&self.errors))
    }

    /// The lines above the table, and the two below it.
    pub fn lines(&self) -> [String; 3] {
        let blind = 300.0 * self.errors.coverage[0].values().copied().fold(0.0, f64::max);
        let verdict = match self.calibrated {
            Some(true) if self.boxes >= MANY_BOXES => "calibrated".into(),
            Some(true) => format!(
                "no miscalibration found, but {} boxes could miss a 68.3% interval that is off by {blind:.0} percentage points",
                self.boxes
            ),
            Some(false) => "not calibrated: a coverage or a mean z is over three errors from nominal".into(),
            None => "too few boxes to judge calibration".into(),
        };
        [
            format!("{} maps from {} boxes; infer would refuse {}", self.maps, self.boxes, self.refused),
            format!("NLL {}; of the mixture {}", self.with_error(|of| of.nll), self.with_error(|of| of.nll_mixture)),
            verdict,
        ]
    }

    pub fn new(outcomes: &[Outcome], parameters: &[Parameter], seed: u64) -> Self {
        let mut boxes = IndexMap::<usize, Vec<&Outcome>>::new();
        outcomes.iter().for_each(|outcome| boxes.entry(outcome.box_index).or_default().push(outcome));
        let figures = Figures::new(&outcomes.iter().collect::<Vec<_>>(), parameters);
        let resample = |number: u64| {
            let key = Key::new(seed, Purpose::Resampling).child(number);
            let chosen: Vec<&Outcome> =
                (0..boxes.len()).flat_map(|i| boxes[key.below(i as u32, boxes.len())].iter().copied()).collect();
            Figures::new(&chosen, parameters).numbers().into_iter().map(|number| *number).collect::<Vec<f64>>()
        };
        let resamples: Vec<Vec<f64>> = (0..RESAMPLES).map(resample).collect();
        let mut errors = figures.clone();
        for (i, error) in errors.numbers().into_iter().enumerate() {
            let centre = mean(resamples.iter().map(|numbers| numbers[i]));
            *error = if boxes.len() > 1 {
                mean(resamples.iter().map(|numbers| (numbers[i] - centre).powi(2))).sqrt()
            } else {
                f64::NAN
            };
        }
        // Resampling gives a coverage of 100% no error at all, but none is below that of independent maps.
        for (errors, mass) in errors.coverage.values_mut().zip(MASSES) {
            let binomial = (mass * (1.0 - mass) / outcomes.len() as f64).sqrt();
            errors.values_mut().filter(|error| **error < binomial).for_each(|error| *error = binomial);
        }

        let near = |found: &ByParameter, errors: &ByParameter, nominal: f64| {
            found.values().zip(errors.values()).all(|(found, error)| (found - nominal).abs() <= 3.0 * error)
        };
        let covers = (0..2).all(|i| near(&figures.coverage[i], &errors.coverage[i], MASSES[i]));
        Self {
            maps: outcomes.len(),
            boxes: boxes.len(),
            refused: outcomes.iter().filter(|outcome| outcome.refused).count(),
            calibrated: (boxes.len() >= MIN_BOXES).then(|| covers && near(&figures.mean_z, &errors.mean_z, 0.0)),
            figures,
            errors,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numerics::special::normal_quantile;

    /// Posteriors of σ = 0.1 whose true errors are `scatter` times that, plus `bias` σ. A box's four maps err alike.
    fn evaluate(scatter: f64, bias: f64) -> Evaluation {
        let key = Key::new(0, Purpose::Boxes);
        let outcome = |map: usize| {
            let (truth, z) =
                (key.child(0).uniform(map as u32), scatter * f64::from(key.child(1).normal(map as u32 / 4)) + bias);
            let covered = MASSES.map(|mass| z.abs() < normal_quantile(0.5 + mass / 2.0));
            Outcome {
                truth: vec![truth],
                box_index: map / 4,
                refused: false,
                estimates: vec![(truth + 0.1 * z, 0.1, covered)],
                nll: 0.0,
                nll_mixture: 0.0,
            }
        };
        Evaluation::new(&(0..1600).map(outcome).collect::<Vec<_>>(), &Parameter::of_the_paper()[..1], 0)
    }

    #[test]
    fn an_honest_posterior_has_the_closed_form_scores_with_errors_that_count_boxes() {
        let honest = evaluate(1.0, 0.0);
        assert_eq!(honest.calibrated, Some(true));
        assert!((honest.figures.r2[0] - (1.0 - 0.01 * 12.0)).abs() < 3.0 * honest.errors.r2[0]);
        assert!((honest.errors.mean_z[0] * 400f64.sqrt() - 1.0).abs() < 0.15);
    }

    #[test]
    fn narrow_wide_and_biased_posteriors_are_not_calibrated() {
        for (scatter, bias) in [(1.3, 0.0), (0.7, 0.0), (1.0, 0.3)] {
            assert_eq!(evaluate(scatter, bias).calibrated, Some(false), "{scatter} {bias}");
        }
    }
}
