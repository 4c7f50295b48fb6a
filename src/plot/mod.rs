//! Figures, for any plotters backend.

mod colours;
mod corner;
mod draw;
mod history;
mod pen;

pub use colours::brightness_colour;
pub use corner::Corner;
pub use history::HistoryPlot;
pub use pen::FIGURE_SIDE;
