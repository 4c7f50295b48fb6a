use rayon::prelude::*;

use crate::formats::labels::Label;
use crate::observation::{Layout, Observation, ObservationError};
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

type Reader = dyn Fn(&str, &Layout) -> Result<Observation, ObservationError> + Sync;

/// Labelled maps, read one at a time so that they need not fit in memory.
pub struct Dataset {
    pub labels: Vec<Label>,
    pub parameters: Vec<Parameter>,
    pub layout: Layout,
    /// Whether the slices wrap around, so that training may shift them.
    pub periodic: bool,
    /// Reads the map that a label's `file` names.
    pub reader: Box<Reader>,
}

impl Dataset {
    pub fn map(&self, index: usize) -> Result<Observation, DatasetError> {
        let file = &self.labels[index].file;
        (self.reader)(file, &self.layout).map_err(|cause| DatasetError { file: file.clone(), cause })
    }

    /// `measure` of at most `count` maps, evenly spaced through the table.
    pub fn sample<T: Send>(
        &self,
        count: usize,
        measure: impl Fn(&Observation) -> T + Sync,
    ) -> Result<Vec<T>, DatasetError> {
        (0..self.labels.len())
            .into_par_iter()
            .step_by(self.labels.len().div_ceil(count))
            .map(|index| Ok(measure(&self.map(index)?)))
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
