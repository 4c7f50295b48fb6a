//! What a file holds, whatever its format.

use std::collections::BTreeMap;
use std::fmt;
use std::io::Read;

use super::npy::NpyError;
use super::{Array, FileError, Source, fits, hdf5, npy, npz, raw};

const MAX_OBJECTS: usize = 10_000;
/// An array longer than this is not read as a header's value.
const MAX_VALUE_LENGTH: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    NumPy,
    Hdf5,
    Fits,
    /// `.cbin`, or no header at all.
    Raw,
}

/// Flags are the numbers 0 and 1.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Numbers(Vec<f64>),
    Text(String),
}

impl Value {
    /// The one number that it holds, in either form.
    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Numbers(numbers) => (numbers.len() == 1).then(|| numbers[0]),
            Self::Text(text) => text.trim().parse().ok(),
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Numbers(numbers) if numbers.len() == 1 => write!(out, "{}", numbers[0] as f32),
            Self::Numbers(_) => write!(out, "a list"),
            Self::Text(text) => write!(out, "{:.60}", text.replace(char::is_control, " ")),
        }
    }
}

/// Arrays and attributes, by paths such as `group/array` and `group/array/attribute`.
pub struct Contents {
    pub format: Format,
    pub arrays: BTreeMap<String, Array>,
    pub attributes: BTreeMap<String, Value>,
}

impl Contents {
    /// Tells the format by the first bytes, and reads the headers only.
    pub fn open(source: Source) -> Result<Self, FileError> {
        let mut start = Vec::new();
        source.clone().take(520).read_to_end(&mut start)?;
        // MATLAB puts 512 bytes of its own before the signature.
        let is_hdf5 = |at: usize| start.get(at..at + 8) == Some(b"\x89HDF\r\n\x1a\n");
        match start.as_slice() {
            [] => Err(NpyError::Empty.into()),
            [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => npy::open(source),
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => npz::open(source),
            _ if is_hdf5(0) || is_hdf5(512) => hdf5::open(source),
            _ if start.starts_with(b"SIMPLE  =") => fits::open(source),
            _ => raw::open(source, &start),
        }
    }

    pub(super) fn new(format: Format) -> Self {
        Self { format, arrays: BTreeMap::new(), attributes: BTreeMap::new() }
    }

    /// A file that is one array.
    pub(super) fn of(format: Format, array: Array) -> Self {
        Self { arrays: [("array".into(), array)].into(), ..Self::new(format) }
    }

    pub(super) fn check_count(objects: usize) -> Result<(), FileError> {
        let excess = || FileError::Limit("the file holds over 10,000 arrays and groups; save the map by itself".into());
        if objects > MAX_OBJECTS { Err(excess()) } else { Ok(()) }
    }

    /// An attribute, or a short array with at most one axis.
    pub fn value(&self, path: &str) -> Result<Option<Value>, FileError> {
        let picks = match self.arrays.get(path).map(|array| array.shape.as_slice()) {
            Some([]) => vec![],
            Some(&[length]) if length <= MAX_VALUE_LENGTH => vec![(0, (0..length).collect())],
            _ => return Ok(self.attributes.get(path).cloned()),
        };
        Ok(Some(Value::Numbers(self.arrays[path].select(&picks)?)))
    }

    pub fn number(&self, path: &str) -> Option<f64> {
        self.attributes.get(path)?.number()
    }

    /// Empty if there are none.
    pub fn numbers(&self, path: &str) -> Result<Vec<f64>, FileError> {
        Ok(match self.value(path)? {
            Some(Value::Numbers(numbers)) => numbers,
            other => other.and_then(|text| text.number()).into_iter().collect(),
        })
    }
}
