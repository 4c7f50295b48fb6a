//! Share links. All that they carry is in the address's fragment, which no server sees. `docs/links.md` specifies them.

mod error;
mod fragment;
mod model;
mod packing;
mod portrait;
mod result;
mod sketch;

pub use error::LinkError;
pub use fragment::{Fragment, check_address};
pub use model::{ModelLink, check_download};
pub use portrait::Portrait;
