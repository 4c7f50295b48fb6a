//! Figures, for any plotters backend.

mod charts;
mod colours;
mod corner;
mod draw;
mod history;
mod loss;
mod overlay;
mod pen;
mod recovery;

pub use charts::{Chart, Charts};
pub use colours::brightness_colour;
pub(crate) use corner::Column;
pub use corner::Corner;
pub use history::HistoryPlot;
pub use loss::LossPlot;
pub use overlay::Overlay;
pub use pen::FIGURE_SIDE;
pub use recovery::Recovery;
