use std::fmt::Display;
use std::io;

use super::npy::NpyError;

#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error(transparent)]
    Npy(#[from] NpyError),
    #[error("this is not a NumPy, HDF5 or FITS file, nor a .cbin or raw box of the right length")]
    Unknown,
    #[error("the file is compressed with {0}; unpack it first")]
    Packed(&'static str),
    #[error("the {format} file is truncated or damaged, or uses a feature that can't be read ({detail})")]
    Damaged { format: &'static str, detail: String },
    #[error("the file is truncated: it has {found} of {needed} bytes; copy or download it again")]
    Truncated { found: u64, needed: u128 },
    #[error("{0}")]
    Limit(String),
    #[error("the file can't be read: {0}")]
    Io(#[from] io::Error),
}

impl FileError {
    pub(super) fn damaged(format: &'static str, detail: impl Display) -> Self {
        Self::Damaged { format, detail: detail.to_string() }
    }
}

impl From<hdf5_pure::Error> for FileError {
    fn from(error: hdf5_pure::Error) -> Self {
        Self::damaged("HDF5", error)
    }
}

impl From<zip::result::ZipError> for FileError {
    fn from(error: zip::result::ZipError) -> Self {
        Self::damaged(".npz", error)
    }
}
