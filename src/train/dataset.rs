use rayon::prelude::*;

use crate::formats::labels::Label;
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

    pub fn check_labels_inside_prior(&self) -> Result<(), LabelRangeError> {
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

    pub fn check_labels_fill_prior(&self) -> Result<(), LabelRangeError> {
        self.check_labels_inside_prior()?;
        let narrow = self.parameters.iter().enumerate().find(|&(i, parameter)| {
            let column = self.labels.iter().map(|label| label.values[i]);
            column.clone().fold(f64::MIN, f64::max) - column.fold(f64::MAX, f64::min) < parameter.width() / 2.0
        });
        narrow.map_or(Ok(()), |(_, parameter)| Err(LabelRangeError::Narrow(parameter.name.clone())))
    }
}
