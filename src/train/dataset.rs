use rayon::prelude::*;

use super::ranges::distinct;
use crate::formats::labels::{Label, count_boxes};
use crate::model::Header;
use crate::numerics::random::{Key, Purpose};
use crate::observation::{Layout, Observation, ReadError};
use crate::parameters::Parameter;

pub type DatasetError = ReadError;

#[derive(Debug, thiserror::Error)]
pub enum LabelRangeError {
    #[error(
        "{0} spans under half of its prior in this set; the model would learn that narrower range as if the \
         maps had shown it. Use labels from the whole prior"
    )]
    Narrow(String),
    #[error("{file}: {name} is {value}, outside the prior {} to {}", prior[0], prior[1])]
    Outside { file: String, name: String, value: f64, prior: [f64; 2] },
    #[error(
        "{0} takes only {1} values in this set, and a range needs 5. Add more, or list the other parameters in a recipe"
    )]
    Coarse(String, usize),
    #[error(
        "{file}: {name} is {value}, which is far from every other label; correct that row, or give a prior in a recipe"
    )]
    Stray { file: String, name: String, value: f64 },
}

type Reader = dyn Fn(&Label, &Layout) -> Result<Observation, ReadError> + Sync;

/// Labelled maps, read one at a time so that they need not fit in memory.
pub struct Dataset {
    pub labels: Vec<Label>,
    pub parameters: Vec<Parameter>,
    /// The layout of a map whose label doesn't give its own.
    pub layout: Layout,
    /// Whether the slices wrap around, so that training may shift them.
    pub periodic: bool,
    /// Reads the map that a label's `file` names, with what the label says of it.
    pub reader: Box<Reader>,
}

impl Dataset {
    pub fn map(&self, index: usize) -> Result<Observation, DatasetError> {
        (self.reader)(&self.labels[index], &self.layout)
    }

    /// A map to learn from, with some of its settings withheld.
    pub fn lesson(&self, index: usize) -> Result<Observation, DatasetError> {
        self.map(index).map(|map| Observation { stated: map.stated.in_lesson(index), ..map })
    }

    /// `measure` of at most `count` lessons, evenly spaced through the table.
    pub fn sample<T: Send>(
        &self,
        count: usize,
        measure: impl Fn(&Observation) -> T + Sync,
    ) -> Result<Vec<T>, DatasetError> {
        (0..self.labels.len())
            .into_par_iter()
            .step_by(self.labels.len().div_ceil(count))
            .map(|index| Ok(measure(&self.lesson(index)?)))
            .collect()
    }

    /// The indices of the maps that remain when this percentage of the boxes is held out, and of the others.
    pub(super) fn split(&self, percent: usize, seed: u64) -> [Vec<usize>; 2] {
        let ranks = Key::new(seed, Purpose::HoldingOut).permutation(count_boxes(&self.labels));
        let remains = |index: &usize| ranks[self.labels[*index].box_index] >= ranks.len() * percent / 100;
        let (fitted, held) = (0..self.labels.len()).partition(remains);
        [fitted, held]
    }

    /// Whether `model` can be scored on these labels. A prior that itself came from labels is only as wide as they
    /// suggested, so one outside it gives a note in place of an error.
    pub fn check_labels_suit(&self, model: &Header) -> Result<Option<String>, LabelRangeError> {
        match self.check_labels_inside_prior() {
            Err(outside) if model.has_new_prior() || model.card.data["simulation"].is_null() => {
                Ok(Some(format!("{outside}; such maps count as misses")))
            }
            checked => checked.map(|()| None),
        }
    }

    fn check_labels_inside_prior(&self) -> Result<(), LabelRangeError> {
        let mut values = self
            .labels
            .iter()
            .flat_map(|label| self.parameters.iter().zip(&label.values).map(move |pair| (label, pair)));
        values.find(|(_, (parameter, value))| !parameter.allows(**value)).map_or(
            Ok(()),
            |(label, (parameter, &value))| {
                Err(LabelRangeError::Outside {
                    file: label.file.clone(),
                    name: parameter.name.clone(),
                    value,
                    prior: parameter.prior,
                })
            },
        )
    }

    /// The parameters whose labels are clearly not spread evenly over the prior, by Kolmogorov's distance.
    pub fn uneven_parameters(&self) -> Vec<&Parameter> {
        let uneven = |&(i, parameter): &(usize, &Parameter)| {
            let values = distinct(self.labels.iter().map(|label| label.values[i]));
            let (count, share) = (values.len() as f64, |value| parameter.fraction_of(value));
            let gaps =
                values.iter().zip(0..).map(|(&value, rank)| (share(value) - (f64::from(rank) + 0.5) / count).abs());
            gaps.fold(0.0, f64::max) > (2.0 / count.sqrt()).max(0.05)
        };
        self.parameters.iter().enumerate().filter(uneven).map(|entry| entry.1).collect()
    }

    pub fn check_labels_fill_prior(&self) -> Result<(), LabelRangeError> {
        self.check_labels_inside_prior()?;
        let narrow = self.parameters.iter().enumerate().find(|&(i, parameter)| {
            let column = self.labels.iter().map(|label| label.values[i]);
            column.clone().fold(f64::MIN, f64::max) - column.fold(f64::MAX, f64::min) < parameter.width() / 2.0
        });
        narrow.map_or(Ok(()), |(_, parameter)| Err(LabelRangeError::Narrow(parameter.name.clone())))
    }
}
