//! Bytes ⇄ values.

mod array;
mod contents;
mod error;
mod fits;
mod hdf5;
pub mod labels;
mod named;
pub mod npy;
mod npz;
mod raw;
mod shelf;
mod source;
mod table;

pub use array::Array;
pub use contents::{Contents, Format, Value};
pub use error::FileError;
pub use named::Named;
pub use shelf::Shelf;
pub use source::Source;
