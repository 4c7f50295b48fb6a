//! Figures, for any plotters backend.

mod colours;
mod corner;
mod draw;

pub use colours::brightness_colour;
pub use corner::Corner;
pub use draw::FIGURE_SIDE;
