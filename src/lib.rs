pub mod cosmology;
pub mod formats;
pub mod numerics;
pub mod observation;
pub mod parameters;
pub mod simulate;
