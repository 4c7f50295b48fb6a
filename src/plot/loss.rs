//! The NLL in the course of training.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::pen::{self, Drawn, INK, Panel, Pen, SERIES, ticks};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LossPlot {
    /// What the horizontal axis counts, and how many it shows at least.
    pub unit: &'static str,
    pub length: usize,
    /// The held-out NLL of the model that training starts from.
    pub original: Option<f64>,
    /// At each count, the NLL of the fitted maps and of the held-out ones.
    pub points: Vec<(usize, [f64; 2])>,
}

impl LossPlot {
    /// The figure's height over its width.
    pub const ASPECT: f64 = 0.42;

    /// Fills an `area` that is `width` points wide. `font_gain` undoes a backend's own scaling of text.
    pub fn draw<B: DrawingBackend>(&self, area: &DrawingArea<B, Shift>, width: f64, font_gain: f64) -> Drawn<B> {
        let pen = &Pen::new(area, width, font_gain);
        let values =
            || self.points.iter().flat_map(|point| point.1).chain(self.original).filter(|value| value.abs() < 1e30);
        // A bad start would flatten the rest, so the axis ends a few nats up.
        let low = values().reduce(f64::min).unwrap_or(0.0);
        let span = (values().fold(low, f64::max) - low).clamp(0.2, 6.0);
        let (font, x, y) = (
            pen.font,
            [0.0, self.points.last().map_or(0, |point| point.0).max(self.length) as f64],
            [low - 0.1 * span, low + 1.1 * span],
        );
        let panel = &Panel {
            left: 4.6 * font,
            top: 2.2 * font,
            size: [width - 5.6 * font, width * Self::ASPECT - 5.6 * font],
            x,
            y,
        };
        area.fill(&WHITE)?;
        let entry = |index: usize| (panel.left + 8.5 * font * index as f64, font);
        for (index, name) in ["fitted", "held out"].into_iter().enumerate() {
            let points = self.points.iter().map(|(count, losses)| [*count as f64, losses[index]]);
            if !self.points.is_empty() && points.clone().all(|point| point[1].is_nan()) {
                continue;
            }
            pen.line(points.filter(|point| point[1].is_finite()).map(|point| panel.at(point)), SERIES[1 - index], 1.8)?;
            pen.swatch(entry(index), SERIES[1 - index])?;
            pen.legend_label(name, entry(index))?;
        }
        if let Some(original) = self.original {
            let off_scale = original > y[1];
            if !off_scale {
                pen.dashes(x.map(|x| panel.at([x, original])))?;
            }
            pen.dashes([entry(2), (entry(2).0 + 2.0 * font, font)])?;
            pen.legend_label(&format!("original, {original:.2}{}", if off_scale { " ↑" } else { "" }), entry(2))?;
        }
        ticks(x, -0.001, 6)
            .iter()
            .try_for_each(|(value, label)| pen.tick_across(panel.at([*value, y[0]]), Some(label)))?;
        ticks(y, 0.02, 5).iter().try_for_each(|(value, label)| pen.tick_down(panel.at([x[0], *value]), Some(label)))?;
        pen.frame(panel)?;
        pen.text(
            self.unit,
            (panel.left + panel.size[0] / 2.0, panel.top + panel.size[1] + 2.4 * font),
            HPos::Center,
            1.1,
            INK,
            true,
        )?;
        pen.text("NLL", (font, panel.top + panel.size[1] / 2.0), HPos::Center, 1.1, INK, false)
    }

    pub fn to_svg(&self) -> String {
        pen::svg(Self::ASPECT, |area, width, font_gain| self.draw(area, width, font_gain))
    }
}
