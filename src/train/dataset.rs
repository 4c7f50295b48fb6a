use rayon::prelude::*;

use crate::formats::labels::Label;
use crate::numerics::random::{Key, Purpose};
use crate::observation::{Layout, Observation, ObservationError, Stated};
use crate::parameters::Parameter;

#[derive(Debug, thiserror::Error)]
#[error("{file}: {cause}")]
pub struct DatasetError {
    pub file: String,
    pub cause: ObservationError,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "{0} spans under half of its prior in this set; the model would learn that narrower range as if the \
     maps had shown it. Use labels from the whole prior"
)]
pub struct NarrowLabels(String);

type Reader = dyn Fn(&Label, &Layout) -> Result<Observation, ObservationError> + Sync;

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
        let label = &self.labels[index];
        (self.reader)(label, &self.layout).map_err(|cause| DatasetError { file: label.file.clone(), cause })
    }

    /// A map to learn from. Some of its settings are withheld, so that the model learns to marginalise over them.
    pub fn lesson(&self, index: usize) -> Result<Observation, DatasetError> {
        let (mut map, key) = (self.map(index)?, Key::new(0, Purpose::Withholding).child(index as u64));
        // A 21cmFAST file states all, and a bare array none. A user who is asked knows the commonest four.
        let told = |i: usize| match key.below(0, 100) {
            0..45 => true,
            45..70 => false,
            70..82 => ["h", "omega_b_h2", "version", "gradient"].contains(&Stated::NAMES[i]),
            _ => key.bits(1 + i as u32) & 1 == 1,
        };
        map.stated = Stated::from_numbers(std::array::from_fn(|i| map.stated.numbers()[i].filter(|_| told(i))));
        Ok(map)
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

    pub fn check_labels_fill_prior(&self) -> Result<(), NarrowLabels> {
        let narrow = self.parameters.iter().enumerate().find(|&(i, parameter)| {
            let column = self.labels.iter().map(|label| label.values[i]);
            column.clone().fold(f64::MIN, f64::max) - column.fold(f64::MAX, f64::min) < parameter.width() / 2.0
        });
        narrow.map_or(Ok(()), |(_, parameter)| Err(NarrowLabels(parameter.name.clone())))
    }

    pub fn boxes(&self) -> usize {
        self.labels.iter().map(|label| label.box_index + 1).max().unwrap_or(0)
    }
}
