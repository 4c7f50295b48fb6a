//! Five tests of a model on labelled maps, each with its verdict in words.

use indexmap::IndexSet;
use serde::Serialize;

use super::curve::mean_and_error;
use super::evaluation::{MANY_BOXES, MIN_BOXES};
use super::standing::level;
use super::{Curve, Standing};
use crate::formats::Named;
use crate::parameters::Parameter;

/// A posterior that has lost less of the prior's variance than this has learnt nothing of use.
const LEAST_CONTRACTION: f64 = 0.05;

#[derive(Clone, Debug, Serialize)]
pub struct Finding<T> {
    /// There is none if the boxes are too few to tell.
    pub passed: Option<bool>,
    pub verdict: String,
    pub figures: T,
}

/// A mean with its standard error.
type Measure = [f64; 2];

#[derive(Clone, Debug, Serialize)]
pub struct Diagnosis {
    pub coverage: Finding<Named<Curve>>,
    /// The share of the maps whose rank is below each level.
    pub ranks: Finding<Named<Curve>>,
    pub tarp: Finding<Curve>,
    pub contraction: Finding<Named<Measure>>,
    /// The mean of z, and of z².
    pub z_scores: Finding<Named<[Measure; 2]>>,
}

struct Judge {
    boxes: usize,
    /// In standard errors. A test has some dozens of figures, and errors from few boxes are rough.
    limit: f64,
}

impl Judge {
    fn finding<T>(&self, faults: Vec<String>, fine: &str, figures: T) -> Finding<T> {
        let passed = (self.boxes >= MIN_BOXES).then_some(faults.is_empty());
        let verdict = match passed {
            None => format!("no verdict from {} boxes; it takes {MIN_BOXES}", self.boxes),
            Some(true) if self.boxes < MANY_BOXES => format!("{fine}, as far as {} boxes can tell", self.boxes),
            Some(true) => fine.into(),
            Some(false) => faults.join("; "),
        };
        Finding { passed, verdict, figures }
    }

    /// `fault` is asked of each parameter's figures.
    fn each<T>(&self, figures: Named<T>, fine: &str, fault: impl Fn(usize, &T) -> Option<String>) -> Finding<Named<T>> {
        let faults =
            figures.iter().enumerate().filter_map(|(i, (name, own))| Some(format!("{name} {}", fault(i, own)?)));
        self.finding(faults.collect(), fine, figures)
    }

    fn exceeds(&self, [mean, error]: Measure, nominal: f64) -> bool {
        (mean - nominal).abs() > self.limit * error
    }

    /// A curve's worst miss, if it is too large: its sign, and the nominal and the found share in per cent.
    fn miss(&self, curve: &Curve) -> Option<(bool, f64, f64)> {
        let (i, errors) = curve.worst();
        (errors.abs() > self.limit)
            .then(|| (errors > 0.0, (100.0 * curve.nominal[i]).round(), (100.0 * curve.found[i]).round()))
    }
}

fn width(wide: bool) -> &'static str {
    if wide { "too wide" } else { "too narrow" }
}

impl Diagnosis {
    /// There must be a map.
    pub fn new(maps: &[Standing], parameters: &[Parameter]) -> Self {
        let boxes = maps.iter().map(|map| map.box_index).collect::<IndexSet<_>>().len();
        let judge = Judge { boxes, limit: 3.5 + 10.0 / boxes as f64 };
        let names = || parameters.iter().map(|each| each.name.clone()).enumerate();
        let curves = |holds: fn(&Standing, usize, usize) -> bool| {
            names().map(|(i, name)| (name, Curve::new(maps, |map, index| holds(map, i, index)))).collect()
        };
        let coverage = judge.each(
            curves(|map, i, index| map.covered[i][index]),
            "intervals hold the truth as often as they claim",
            |_, curve| {
                let (wide, nominal, found) = judge.miss(curve)?;
                Some(format!(
                    "has a {nominal}% interval that covers {found}%: {}",
                    if wide { "too wide" } else { "too narrow, or biased" }
                ))
            },
        );
        let ranks = judge.each(
            curves(|map, i, index| map.ranks[i] < level(index)),
            "the truth's ranks among the samples are even",
            |i, curve| {
                judge.miss(curve)?;
                let centre = mean_and_error(maps, |map| map.ranks[i]);
                Some(match judge.exceeds(centre, 0.5) {
                    true => format!("is estimated too {}", if centre[0] < 0.5 { "high" } else { "low" }),
                    false => format!("is {}", width(mean_and_error(maps, |map| (map.ranks[i] - 0.5).abs())[0] < 0.25)),
                })
            },
        );
        let joint = Curve::new(maps, |map, index| map.tarp < level(index));
        let fault = judge
            .miss(&joint)
            .map(|(_, nominal, found)| format!("the joint posterior is off: {nominal}% regions cover {found}%"));
        let tarp =
            judge.finding(fault.into_iter().collect(), "the joint posterior covers the truth as it should", joint);

        let shrinkage = names().map(|(i, name)| (name, mean_and_error(maps, |map| map.contraction[i]))).collect();
        let contraction = judge.each(shrinkage, "the maps narrow every parameter", |_, &[mean, _]| {
            (mean < LEAST_CONTRACTION).then(|| "is no narrower than its prior".into())
        });
        // Few maps may miss a tail, so no error is taken to be below that of independent normals, and
        // that of a small z² is scaled up to the nominal one.
        let moment = |i: usize, power: i32| {
            let [mean, error] = mean_and_error(maps, |map| map.z[i].powi(power));
            let error = if power == 2 { error / mean.min(1.0) } else { error };
            [mean, error.max((f64::from(power) / maps.len() as f64).sqrt())]
        };
        let moments = names().map(|(i, name)| (name, [1, 2].map(|power| moment(i, power)))).collect();
        let z_scores =
            judge.each(moments, "errors are centred, and of the size that σ states", |_, &[mean, square]| {
                if judge.exceeds(mean, 0.0) {
                    return Some(format!("is biased by {:+.2}σ", mean[0]));
                }
                judge
                    .exceeds(square, 1.0)
                    .then(|| format!("errs by {:.2}σ: {}", square[0].sqrt(), width(square[0] < 1.0)))
            });
        Self { coverage, ranks, tarp, contraction, z_scores }
    }

    /// Each test's title, whether it was passed, and its verdict.
    pub fn verdicts(&self) -> [(&'static str, Option<bool>, &str); 5] {
        [
            ("Coverage", self.coverage.passed, &self.coverage.verdict),
            ("Ranks", self.ranks.passed, &self.ranks.verdict),
            ("TARP", self.tarp.passed, &self.tarp.verdict),
            ("Contraction", self.contraction.passed, &self.contraction.verdict),
            ("z-scores", self.z_scores.passed, &self.z_scores.verdict),
        ]
    }
}
