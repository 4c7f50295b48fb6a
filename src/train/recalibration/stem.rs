//! The model before any training: the given one, with the set's prior and checks and a refit that changes nothing.

use burn::tensor::{Device, Tensor};
use indexmap::IndexSet;

use super::plan::{MIN_BOXES, MIN_MAPS, Measured, Plan, RecalibrationError};
use super::priors::{Guess, Outlook};
use crate::flow::Bound;
use crate::flow::FlowShape;
use crate::formats::labels::Label;
use crate::model::{Conversion, Envelope, Habits, Model, Passage, Refit, RefitShape, Standard};
use crate::network::{matrix, values};
use crate::observation::{Check, Departure};
use crate::parameters::Parameter;
use crate::train::ranges::distinct;

/// A set of which more than this share fails a check is of another kind. Fewer are taken to be bad maps.
const STRAYS: f64 = 0.05;
/// The checks of a file that a kind of map can fail by its nature, as noisy ones do.
const WAIVABLE: [&str; 2] = ["line of sight", "redshifts"];
/// The maps whose rows are in one tensor at a time.
pub(super) const CHUNK: usize = 256;

pub(super) struct Example {
    pub label: Label,
    pub map: Measured,
}

pub(super) fn rows(model: &Model, examples: &[Example]) -> Tensor<2> {
    matrix(
        examples.iter().flat_map(|each| &each.map.rows).copied().collect(),
        model.header.row_width(),
        &Device::flex(),
    )
}

pub(super) fn count_boxes(examples: &[Example]) -> usize {
    examples.iter().map(|each| each.label.box_index).collect::<IndexSet<_>>().len()
}

/// What the set's maps are like, against what the model accepts.
pub(super) struct Kind {
    habits: Habits,
    /// Whether the model's checks of content refuse them.
    foreign: bool,
    /// Whether the model as it stands would refuse them for any reason.
    pub refused: bool,
    /// The maps that are unlike the rest, each with the reason.
    pub left_out: Vec<String>,
}

impl Kind {
    /// Takes out of `examples` those that would get no answer afterwards, so that they have no say.
    pub fn new(model: &Model, examples: &mut Vec<Example>) -> Result<Self, RecalibrationError> {
        let (header, few) = (&model.header, (STRAYS * examples.len() as f64).max(2.0) as usize);
        let common = |fails: &dyn Fn(&Measured) -> bool| examples.iter().filter(|each| fails(&each.map)).count() > few;
        let failed = |checks: Vec<Check>| checks.into_iter().find(|check| !check.passed);
        let waived = WAIVABLE
            .into_iter()
            .filter(|name| common(&|map| map.checks.iter().any(|check| !check.passed && check.name == *name)));
        let waived: Vec<String> = waived.map(String::from).collect();
        let foreign = common(&|map| failed(header.envelope.judge(&map.statistics)).is_some());
        let refused = foreign
            || common(&|map| {
                let mut checks = map.checks.clone();
                header.domain.habits.review(&mut checks, map.departures.as_deref());
                failed(checks).is_some() || !header.domain.check_settings(&map.stated).passed
            });
        let fault = |Example { map, label }: &Example| {
            let of_files =
                map.checks.iter().filter(|check| check.name != Departure::CHECK && !waived.contains(&check.name));
            let of_content = header.envelope.judge(&map.statistics).into_iter().filter(|_| !foreign);
            failed(of_files.cloned().chain(of_content).collect()).map(|check| (label.file.clone(), check.detail))
        };
        let mut faults = Vec::new();
        examples.retain(|example| fault(example).map(|found| faults.push(found)).is_none());
        if faults.len() > 4 * few {
            let (file, detail) = faults.swap_remove(0);
            return Err(RecalibrationError::Unusable {
                file,
                detail: format!("{detail} ({} more maps fail a check)", faults.len()),
            });
        }
        let (maps, boxes) = (examples.len(), count_boxes(examples));
        if maps + few.min(2) < MIN_MAPS || boxes + 1 < MIN_BOXES {
            return Err(RecalibrationError::TooFew { maps, boxes });
        }
        let stated: Vec<_> = examples.iter().map(|each| each.map.stated).collect();
        let headers: Vec<_> = examples.iter().filter_map(|each| each.map.departures.as_deref()).collect();
        let left_out = faults.into_iter().map(|(file, detail)| format!("{file}: {detail}")).collect();
        Ok(Self { habits: Habits::new(&stated, &headers, waived), foreign, refused, left_out })
    }
}

/// Each parameter's guesses.
fn guesses(model: &Model, examples: &[Example], probits: &[f32]) -> Vec<Vec<Guess>> {
    let (parameters, per_map) = (&model.header.parameters, probits.len() / examples.len());
    let guess = |i: usize, Example { label, .. }: &Example, points: &[f32]| {
        let values: Vec<f64> =
            points[i..].iter().step_by(parameters.len()).map(|&u| Bound::Probit.value(&parameters[i], u)).collect();
        let mean = values.iter().sum::<f64>() / values.len() as f64;
        let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64;
        Guess {
            mean,
            std: variance.sqrt().max(1e-5 * parameters[i].width()),
            label: label.values[i],
            box_index: label.box_index,
        }
    };
    let column =
        |i: usize| examples.iter().zip(probits.chunks(per_map)).map(|(each, points)| guess(i, each, points)).collect();
    (0..parameters.len()).map(column).collect()
}

/// `model` with one more refit, which changes nothing but the prior.
fn extended(mut model: Model, passages: &[Passage], shape: RefitShape, seed: u64) -> Model {
    let header = &mut model.header;
    let renewed =
        header.parameters.iter().zip(passages).map(|(each, passage)| Parameter { prior: passage.to, ..each.clone() });
    let (free, frozen): (Vec<_>, Vec<_>) = renewed.partition(|each| each.width() > 0.0);
    header.parameters = free;
    header.assumed.extend(frozen);
    model.refits.push(Refit::new(&shape, header.row_parts()[1], header.parameters.len(), seed));
    header.refits.push(shape);
    model
}

impl Plan {
    fn plain_shape(&self, bijectors: usize) -> RefitShape {
        let flow = FlowShape {
            kind: self.choices.flow,
            bijectors,
            hidden: 16,
            context: self.model.header.architecture.context(),
        };
        RefitShape { flow, conversion: None, foreign: false, shifted: false }
    }

    /// The given model's posterior of the parameters that are not frozen, knowing nothing of those that are.
    pub(super) fn before(&self) -> Model {
        if !self.frozen.contains(&true) {
            return self.model.clone();
        }
        let mut passages =
            self.model.header.parameters.iter().map(|each| Passage::keeping(each.prior)).collect::<Vec<_>>();
        for (passage, _) in passages.iter_mut().zip(&self.frozen).filter(|entry| *entry.1) {
            (passage.to, passage.spread) = ([passage.from[0]; 2], 1e6);
        }
        let conversion = Some(Conversion { passages: passages.clone() });
        extended(self.model.clone(), &passages, RefitShape { conversion, ..self.plain_shape(0) }, 0)
    }

    /// Fits the checks of `model`, whose last refit is this set's.
    fn accept(&self, mut model: Model, kind: &Kind, examples: &[Example]) -> Model {
        let (stated, layouts): (Vec<_>, Vec<_>) =
            examples.iter().map(|each| (each.map.stated, each.map.layout.clone())).unzip();
        model.header.domain = model.header.domain.narrowed(&stated, &layouts, kind.habits.clone());
        if let [earlier @ .., last] = &mut model.header.refits[..]
            && (last.foreign || last.conversion.is_some())
        {
            // The limits of an earlier prior were set on other maps.
            let passages =
                earlier.iter_mut().flat_map(|shape| &mut shape.conversion).flat_map(|each| &mut each.passages);
            passages
                .filter(|passage| last.foreign || passage.is_free())
                .for_each(|passage| passage.most_stray = f64::MAX);
        }
        if kind.foreign {
            let channels = model.header.row_parts()[1];
            let signatures = matrix(
                examples.iter().flat_map(|each| &each.map.signature).copied().collect(),
                channels,
                &Device::flex(),
            );
            let standard = Standard::fit(signatures.clone());
            let recentred = values(standard.forward(signatures));
            let statistics = examples
                .iter()
                .zip(recentred.chunks(channels))
                .map(|(each, row)| each.map.statistics.with_signature(row));
            model.header.envelope = Envelope::around(&statistics.collect::<Vec<_>>(), count_boxes(examples));
            model.refits.last_mut().expect("the refit has been added").signature = Some(standard);
        }
        model
    }

    /// Only the first `fitted` examples say how the labels stand to the estimates. All set the prior.
    pub(super) fn stem(&self, kind: &Kind, examples: &[Example], fitted: usize) -> Model {
        let model = &self.model;
        let probits: Vec<f32> =
            examples.chunks(CHUNK).flat_map(|chunk| model.cubature_probits(&rows(model, chunk))).collect();
        let outlook = |(i, guesses): (usize, Vec<Guess>)| {
            let values = distinct(self.labels.iter().map(|label| label.values[i]));
            Outlook::new(model.header.parameters[i].prior, &guesses[..fitted], &values)
        };
        let outlooks: Vec<Outlook> = guesses(model, examples, &probits).into_iter().enumerate().map(outlook).collect();
        let passages: Vec<Passage> = outlooks.iter().map(|outlook| outlook.passage.clone()).collect();
        let conversion = outlooks.iter().any(|outlook| outlook.converts).then(|| {
            let mut conversion = Conversion { passages: passages.clone() };
            let first_draws = probits.chunks(2 * passages.len().pow(2)).step_by(self.draws);
            let strays: Vec<Vec<f64>> = first_draws.map(|draw| conversion.strays(draw)).collect();
            for (i, passage) in conversion.passages.iter_mut().enumerate() {
                // Every map is at a frozen value, and few are at an edge.
                let (least, worst) =
                    (if passage.is_free() { 2.5 } else { 4.0 }, strays.iter().map(|map| map[i]).fold(0.0, f64::max));
                passage.most_stray = ((11.0 * worst).ceil() / 10.0).clamp(least, 1e9);
            }
            conversion
        });
        let shape = RefitShape {
            conversion,
            shifted: outlooks.iter().any(|outlook| outlook.shifted),
            foreign: kind.foreign,
            ..self.plain_shape(4)
        };
        let mut stem = self.accept(extended(model.sequel(), &passages, shape, self.choices.seed), kind, examples);
        let features = examples.chunks(CHUNK).take(16).map(|chunk| model.whitened_features(&rows(model, chunk)));
        stem.refits.last_mut().expect("the refit has been added").input =
            Standard::fit(Tensor::cat(features.collect(), 0));
        stem
    }
}
