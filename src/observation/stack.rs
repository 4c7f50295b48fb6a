use std::io::{Read, Seek};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Check, Stated, evolution, sight};
use crate::formats::npy::{Npy, NpyError};

/// Far above any 21-cm signal, and below the fill values (−9999, 10²⁰) that mark missing data.
const MAX_BRIGHTNESS_MK: f32 = 5000.0;

/// The geometry of the stacks that a model takes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    /// Cells along each side of a slice.
    pub cells: usize,
    pub cell_mpc: f64,
    pub redshifts: Vec<f64>,
}

impl Layout {
    pub fn of_the_paper() -> Self {
        Self { cells: 128, cell_mpc: 1.5, redshifts: (0..20).map(|i| 6.0 + 6.0 * f64::from(i) / 19.0).collect() }
    }

    /// For arrays of any quantity. Its cells have no size, and its "redshifts" number the slices from 1.
    pub fn bare(cells: usize, slices: usize) -> Self {
        Self { cells, cell_mpc: 0.0, redshifts: (1..=slices).map(|number| number as f64).collect() }
    }

    pub fn is_bare(&self) -> bool {
        self.cell_mpc == 0.0
    }

    pub fn shape(&self) -> [usize; 3] {
        [self.cells, self.cells, self.redshifts.len()]
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ObservationError {
    #[error(transparent)]
    Npy(#[from] NpyError),
    #[error(
        "the array's shape is {found:?}, but the model takes a stack of shape {expected:?}: \
         one slice of {0} × {0} cells at each of {1} redshifts", expected[0], expected[2]
    )]
    Shape { found: Vec<usize>, expected: [usize; 3] },
    #[error("the array's shape is {found:?}, but the model takes {expected:?}")]
    BareShape { found: Vec<usize>, expected: [usize; 3] },
    #[error("the value {value:e} at index {at:?} is NaN or beyond ±10¹⁵")]
    BareValue { value: f32, at: [usize; 3] },
    #[error("there are values that are NaN or infinite, the first at index {first:?}; ionised cells should be 0")]
    NotFinite { first: Vec<usize> },
    #[error("the value {value:e} at index {at:?} is no brightness in mK; is it a fill value, or another unit?")]
    TooLarge { value: f32, at: Vec<usize> },
}

/// `index` turns a place among the values into an index of the user's array.
pub(super) fn check_values(values_mk: &[f32], index: impl Fn(usize) -> Vec<usize>) -> Result<(), ObservationError> {
    if values_mk.iter().fold(true, |fine, value| fine & (value.abs() <= MAX_BRIGHTNESS_MK)) {
        return Ok(());
    }
    if let Some(first) = values_mk.iter().position(|value| !value.is_finite()) {
        return Err(ObservationError::NotFinite { first: index(first) });
    }
    let at = values_mk.iter().position(|value| value.abs() > MAX_BRIGHTNESS_MK).unwrap_or_default();
    Err(ObservationError::TooLarge { value: values_mk[at], at: index(at) })
}

/// Square slices across the line of sight, at ascending redshifts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    pub layout: Layout,
    /// `[x][y][redshift]`.
    pub brightness_mk: Vec<f32>,
    pub stated: Stated,
    /// What was assumed where the file is silent, and which part of it was taken.
    pub assumed: Vec<String>,
}

impl Observation {
    /// Reads a `.npy` array with the layout's shape, in any axis order and ignoring axes of length 1.
    pub fn from_npy(reader: impl Read + Seek, layout: &Layout) -> Result<Self, ObservationError> {
        let array = Npy::open(reader)?;
        let expected @ [cells, _, epochs] = layout.shape();
        let mut axes: Vec<usize> = (0..array.shape.len()).filter(|&axis| array.shape[axis] != 1).collect();
        if let Some(redshift_axis) = axes.iter().rposition(|&axis| array.shape[axis] == epochs) {
            axes[redshift_axis..].rotate_left(1);
        }
        if !axes.iter().map(|&axis| array.shape[axis]).eq(expected.into_iter().filter(|&side| side != 1)) {
            let found = array.shape;
            return Err(match layout.is_bare() {
                true => ObservationError::BareShape { found, expected },
                false => ObservationError::Shape { found, expected },
            });
        }
        let strides = [0, 1, 2].map(|i| axes.get(i).map_or(1, |&axis| array.strides[axis]));
        let index = |i: usize| [i / (cells * epochs), i / epochs % cells, i % epochs];
        let mut values = array.values()?;
        if strides != [cells * epochs, epochs, 1] {
            let offset = |i: usize| index(i).iter().zip(strides).map(|(i, stride)| i * stride).sum::<usize>();
            values = (0..values.len()).map(|i| values[offset(i)]).collect();
        }

        let assumed = if layout.is_bare() {
            if let Some(i) = values.iter().position(|value| !(-1e15..=1e15).contains(value)) {
                return Err(ObservationError::BareValue { value: values[i], at: index(i) });
            }
            vec!["the unit and the axes of the model's training maps".into()]
        } else {
            check_values(&values, |i| index(i).into())?;
            vec![
                "brightness in mK".into(),
                format!("cells of {} Mpc", layout.cell_mpc),
                format!("redshifts from {} to {}, ascending", layout.redshifts[0], layout.redshifts[epochs - 1]),
            ]
        };
        Ok(Self { layout: layout.clone(), brightness_mk: values, stated: Stated::default(), assumed })
    }

    /// The SHA-256 of the brightness, as little-endian float32 in its own order.
    pub fn sha256(&self) -> String {
        let bytes: Vec<u8> = self.brightness_mk.iter().flat_map(|value| value.to_le_bytes()).collect();
        format!("{:x}", Sha256::digest(bytes))
    }

    /// The cells `[x][y]` at one redshift.
    pub fn slice(&self, epoch: usize) -> impl Iterator<Item = f32> + Clone {
        self.brightness_mk[epoch..].iter().step_by(self.layout.redshifts.len()).copied()
    }

    pub(crate) fn mean(&self, epoch: usize) -> f64 {
        self.slice(epoch).map(f64::from).sum::<f64>() / self.layout.cells.pow(2) as f64
    }

    pub(crate) fn covariance(&self, a: usize, b: usize) -> f64 {
        let (mean_a, mean_b) = (self.mean(a), self.mean(b));
        let products = self.slice(a).zip(self.slice(b)).map(|(a, b)| (f64::from(a) - mean_a) * (f64::from(b) - mean_b));
        products.sum::<f64>() / self.layout.cells.pow(2) as f64
    }

    /// Of two slices. It is 0 if either is uniform.
    pub(crate) fn correlation(&self, a: usize, b: usize) -> f64 {
        self.covariance(a, b) / (self.covariance(a, a) * self.covariance(b, b)).sqrt().max(f64::MIN_POSITIVE)
    }

    /// Whether the content agrees with the line of sight and the order of the redshifts, whatever the model.
    pub fn checks(&self) -> Vec<Check> {
        if self.layout.is_bare() {
            return Vec::new();
        }
        let values: Vec<f64> = self.brightness_mk.iter().map(|&value| value.into()).collect();
        let order = (self.layout.redshifts.len() > 1).then(|| evolution::check_order(self));
        [sight::check(&values, self.layout.shape())].into_iter().chain(order).collect()
    }
}
