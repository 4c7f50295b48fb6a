use serde::{Deserialize, Serialize};

use super::{Stated, StatedError, Unit};

/// What a user says of a map, beside its files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Given {
    /// In the order of the slices in the files, or a lightcone's first and last. Empty if not given.
    pub redshifts: Vec<f64>,
    pub cell_mpc: Option<f64>,
    pub unit: Option<Unit>,
    pub stated: Stated,
    /// Which of the choices of planes to take, from 0.
    pub slice: usize,
    /// The line of sight, among the array's axes as NumPy counts them.
    pub axis: Option<usize>,
    /// The array to read, in a file that holds several.
    pub dataset: Option<String>,
}

pub(super) fn is_redshift(z: &f64) -> bool {
    (0.0..=1000.0).contains(z)
}

/// Reads a list as it is typed or as Python prints it. Commas beside another separator could be decimal ones.
fn redshifts(text: &str) -> Option<Vec<f64>> {
    let text = text.trim().trim_start_matches(['[', '(']).trim_end_matches([']', ')']).trim_end().trim_end_matches(',');
    let items: Vec<&str> = if text.contains(',') {
        text.split(',').collect()
    } else {
        text.split(|letter: char| letter == ';' || letter.is_whitespace()).filter(|item| !item.is_empty()).collect()
    };
    let tight = items.iter().skip(1).filter(|item| !item.starts_with(char::is_whitespace)).count();
    let decimal_commas = !text.contains('.') && tight > 0 && tight < items.len() - 1;
    let numbers: Option<Vec<f64>> = items.iter().map(|item| item.trim().parse().ok().filter(is_redshift)).collect();
    numbers.filter(|numbers| !numbers.is_empty() && !decimal_commas)
}

impl Given {
    /// Sets `redshifts`, `cell-size`, `unit`, `slice`, `axis`, `dataset` or one of `Stated::NAMES` from text as a
    /// user types it.
    pub fn set(&mut self, name: &str, text: &str) -> Result<(), StatedError> {
        let wrong = |allowed| StatedError::Value { name: name.into(), text: text.into(), allowed };
        let index = || text.trim().parse().map_err(|_| wrong("a whole number, from 0"));
        match name {
            "redshifts" => {
                let allowed = "numbers from 0 to 1000 with decimal points, separated by commas";
                self.redshifts = redshifts(text).ok_or_else(|| wrong(allowed))?;
            }
            "cell-size" => {
                let size = text.trim().to_lowercase().trim_end_matches("mpc").trim_end().parse().ok();
                let size = size.filter(|size: &f64| size.is_finite() && *size > 0.0);
                self.cell_mpc = Some(size.ok_or_else(|| wrong("a size in Mpc (not Mpc/h), with a decimal point"))?);
            }
            "unit" => self.unit = Some(Unit::parse(text).ok_or_else(|| wrong("mK or K"))?),
            "slice" => self.slice = index()?,
            "axis" => self.axis = Some(index()?),
            "dataset" => self.dataset = Some(text.trim().trim_start_matches('/').into()),
            _ => self.stated.set(name, text)?,
        }
        Ok(())
    }
}
