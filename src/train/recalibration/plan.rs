//! What can be settled from the labels alone, and the one pass of the trunk over each map.

use burn::tensor::Device;
use serde::{Deserialize, Serialize};

use crate::flow::FlowKind;
use crate::formats::labels::{Label, count_boxes, spells};
use crate::model::{Model, Statistics};
use crate::network::{DeviceError, Runner, Sampler, values};
use crate::observation::{Check, Departure, Layout, Reading, Stated};
use crate::parameters::is_rounded;
use crate::train::ranges::{MIN_VALUES, distinct, stray_value};

pub(super) const MIN_BOXES: usize = 10;
pub(super) const MIN_MAPS: usize = 20;
/// A fit to a mixture of few draws comes out a few per cent too wide. Only a large set can tell.
const FEW_DRAWS: usize = 16;
const MANY_DRAWS: usize = 64;
const LARGE_SET: usize = 2000;

#[derive(Clone, Debug, thiserror::Error)]
pub enum RecalibrationError {
    #[error(
        "recalibration needs at least {MIN_MAPS} maps from {MIN_BOXES} boxes, and this set has {maps} usable from {boxes}. \
         Maps with the same initial conditions are one box"
    )]
    TooFew { maps: usize, boxes: usize },
    #[error(
        "{} never varies in this set, so the maps can't teach it. Freeze it, and results will report it as assumed",
        .0.join(" or ")
    )]
    Constant(Vec<String>),
    #[error(
        "{0} takes only {1} values in this set, and a range needs {MIN_VALUES}. Keep one value and freeze it, or add more"
    )]
    Coarse(String, usize),
    #[error("{0} can't be frozen{1}")]
    Frozen(String, &'static str),
    #[error("{file}: {name} is {value}, which is impossible or far from every other label; correct or remove that row")]
    Stray { file: String, name: String, value: f64 },
    #[error("no parameter varies in this set")]
    NothingFree,
    #[error("the model has been recalibrated 8 times, which is the limit; start again from its base")]
    Worn,
    #[error("the model is unbounded, which is for comparisons with the paper; recalibrate one that keeps to its prior")]
    Unbounded,
    #[error("{file}: {detail}")]
    Unusable { file: String, detail: String },
    #[error(transparent)]
    Device(#[from] DeviceError),
}

/// What the user chose.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choices {
    pub flow: FlowKind,
    pub seed: u64,
    /// Parameters that don't vary, each with its value if the labels may lack it.
    pub frozen: Vec<(String, Option<f64>)>,
}

/// Reads `NAME` or `NAME=VALUE`, between commas.
pub fn parse_frozen(text: &str) -> Result<Vec<(String, Option<f64>)>, String> {
    let entry = |item: &str| match item.split_once('=') {
        None if item.starts_with(char::is_numeric) => {
            Err(format!("“{item}” is no parameter's name; write values with a decimal point"))
        }
        None => Ok((item.into(), None)),
        Some((name, value)) => match value.trim().parse::<f64>() {
            Ok(value) if value.abs() < 1e30 => Ok((name.trim().into(), Some(value))),
            _ => Err(format!("the value in “{item}” is not a number")),
        },
    };
    text.split([',', ';']).map(str::trim).filter(|item| !item.is_empty()).map(entry).collect()
}

impl Choices {
    /// The call that repeats it, for a model's card.
    pub fn command(&self, dataset: &str, model: &str, whole: bool, out: &str) -> String {
        let entry = |(name, value): &(String, Option<f64>)| {
            value.map_or(format!(" --freeze {name}"), |value| format!(" --freeze {name}={value}"))
        };
        let (frozen, whole) = (self.frozen.iter().map(entry).collect::<String>(), if whole { " --whole" } else { "" });
        format!(
            "reionflow calibrate {dataset} --model {model} --flow {}{frozen}{whole} --seed {} --out {out}",
            self.flow.name(),
            self.seed
        )
    }

    /// The frozen values that were given.
    pub fn fixed(&self) -> Vec<(String, f64)> {
        self.frozen.iter().filter_map(|(name, value)| Some((name.clone(), (*value)?))).collect()
    }
}

/// All that a recalibration needs of one map.
#[derive(Clone, Serialize, Deserialize)]
pub struct Measured {
    /// The runner's, for each of the plan's draws.
    pub(super) rows: Vec<f32>,
    pub(super) signature: Vec<f32>,
    pub(super) statistics: Statistics,
    pub(super) layout: Layout,
    pub(super) stated: Stated,
    /// Those of its files.
    pub(super) checks: Vec<Check>,
    pub(super) departures: Option<Vec<Departure>>,
}

#[derive(Clone)]
pub struct Plan {
    pub(super) model: Model,
    pub(super) labels: Vec<Label>,
    pub(super) choices: Choices,
    /// Whether each of the model's parameters is frozen.
    pub(super) frozen: Vec<bool>,
    pub(super) draws: usize,
    /// Whether the labels vary each setting.
    varied: [bool; Stated::NAMES.len()],
}

impl Plan {
    pub fn new(model: &Model, labels: &[Label], choices: Choices) -> Result<Self, RecalibrationError> {
        let (parameters, maps, boxes) = (&model.header.parameters, labels.len(), count_boxes(labels));
        if maps < MIN_MAPS || boxes < MIN_BOXES {
            return Err(RecalibrationError::TooFew { maps, boxes });
        } else if model.refits.len() >= crate::model::MAX_REFITS {
            return Err(RecalibrationError::Worn);
        } else if !model.header.bound.is_probit() {
            return Err(RecalibrationError::Unbounded);
        }
        let column = |i: usize| distinct(labels.iter().map(|label| label.values[i]));
        let mut frozen = vec![false; parameters.len()];
        for (name, value) in &choices.frozen {
            let refusal = |reason| RecalibrationError::Frozen(name.clone(), reason);
            let agrees = |own: f64| value.is_none_or(|value| is_rounded(own, value));
            if let Some(earlier) = model.header.assumed.iter().find(|each| spells(name, &each.name)) {
                agrees(earlier.prior[0])
                    .then_some(())
                    .ok_or_else(|| refusal(" at that value: the model has it frozen at another"))?;
                continue;
            }
            let i = parameters.iter().position(|each| spells(name, &each.name));
            let i = i.ok_or_else(|| refusal(": the model has no such parameter"))?;
            match column(i)[..] {
                [own] if agrees(own) => frozen[i] = true,
                [_] => return Err(refusal(" at that value: the labels have another")),
                _ => return Err(refusal(", because it varies in this set")),
            }
        }
        let counts: Vec<(&String, usize)> =
            (0..parameters.len()).filter(|&i| !frozen[i]).map(|i| (&parameters[i].name, column(i).len())).collect();
        let constant: Vec<String> = counts.iter().filter(|count| count.1 == 1).map(|count| count.0.clone()).collect();
        if constant.len() == counts.len() {
            return Err(RecalibrationError::NothingFree);
        } else if !constant.is_empty() {
            return Err(RecalibrationError::Constant(constant));
        } else if let Some(&(name, count)) = counts.iter().find(|count| count.1 < MIN_VALUES) {
            return Err(RecalibrationError::Coarse(name.clone(), count));
        }
        for (i, parameter) in parameters.iter().enumerate() {
            let far = stray_value(parameter.prior, &column(i));
            if let Some(label) = labels.iter().find(|label| Some(label.values[i]) == far) {
                return Err(RecalibrationError::Stray {
                    file: label.file.clone(),
                    name: parameter.name.clone(),
                    value: label.values[i],
                });
            }
        }
        let varied = std::array::from_fn(|i| {
            distinct(labels.iter().filter_map(|label| label.given.stated.numbers()[i])).len() > 1
        });
        let draws = if model.network.suits_gpu() && maps > LARGE_SET { MANY_DRAWS } else { FEW_DRAWS };
        Ok(Self { model: model.clone(), labels: labels.into(), choices, frozen, draws, varied })
    }

    /// Runs the trunk on the map of label `index`. Each map has weight draws of its own.
    pub async fn measure(
        &self,
        index: usize,
        reading: Reading,
        device: &Device,
    ) -> Result<Measured, RecalibrationError> {
        let (Reading { observation: mut map, checks, departures, .. }, model) = (reading, &self.model);
        let grid = model.header.domain.check_grid(&map.layout, &model.header.input);
        if !grid.passed {
            return Err(RecalibrationError::Unusable { file: self.labels[index].file.clone(), detail: grid.detail });
        }
        // A setting that varies may go unstated later, so the fit sees both cases.
        let stated = model.header.domain.tell(&map.stated);
        let (all, some) = (stated.numbers(), stated.in_lesson(index).numbers());
        map.stated = Stated::from_numbers(std::array::from_fn(|i| if self.varied[i] { some[i] } else { all[i] }));

        let mut runner = Runner::new(&model.network, &map, device);
        let rows = runner.outputs(self.choices.seed, index * self.draws..(index + 1) * self.draws).await?;
        let own = runner.on_cpu().is_none().then(|| Sampler::new(&model.network, &map, &Device::flex())).transpose()?;
        let sampler = runner.on_cpu().or(own.as_ref()).expect("one of them is on the CPU");
        let signature = model.signature(sampler);
        let statistics = model.statistics(sampler, signature.clone(), &map);
        let signature = values(model.features.forward(signature));
        Ok(Measured { rows, signature, statistics, layout: map.layout, stated, checks, departures })
    }
}
