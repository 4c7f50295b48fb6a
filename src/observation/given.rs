use serde::{Deserialize, Serialize};

use super::Stated;

/// What a user says of a map, beside its files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Given {
    /// In the order of the slices in the files. Empty if not given.
    pub redshifts: Vec<f64>,
    pub cell_mpc: Option<f64>,
    pub stated: Stated,
}
