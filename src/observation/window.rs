use serde::{Deserialize, Serialize};

/// The most of a file that a model can use. A reader takes no more.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Window {
    /// Cells along each side of a slice.
    pub cells: usize,
    pub slices: usize,
    /// The lowest and the highest.
    pub redshifts: [f64; 2],
}
