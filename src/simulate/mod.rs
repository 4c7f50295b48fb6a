//! Coeval 21-cm boxes with a constant ionising efficiency, as 21cmFAST makes them.
//!
//! Initial field → density → ionisation → brightness. Grids are indexed `[x][line of sight][y]`:
//! the line of sight is the halved axis of every spectrum, as in 21cmFAST, and y runs along SIMD lanes.

mod butterflies;
mod density;
mod dice;
mod fourier;
mod initial;
mod ionisation;
mod record;
mod settings;
mod simulator;
mod universe;
mod variety;

pub use record::{Boxes, RECORD, Record};
pub use settings::{BoxPlan, Settings, SettingsError, Slice};
pub use simulator::{Gradient, Plane, Simulator};
pub use universe::{Twin, Universe};
pub use variety::{VariedBox, VariedMap};
