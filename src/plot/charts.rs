//! Small charts side by side, of something that should be zero against something from 0 to 1.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;
use serde::{Deserialize, Serialize};

use super::pen::{self, Drawn, INK, INNER, LINE, OUTER, Panel, Pen, ticks};

const COLUMNS: usize = 4;
/// A row's height over the figure's width.
const ROW: f64 = 0.31;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chart {
    pub title: String,
    /// x, y and the band's half-width.
    pub band: Vec<[f64; 3]>,
    pub dots: Vec<[f64; 2]>,
}

/// They share their axes, whose `labels` are x's and y's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Charts {
    pub charts: Vec<Chart>,
    pub labels: [String; 2],
}

impl Charts {
    pub fn aspect(&self) -> f64 {
        ROW * self.charts.len().div_ceil(COLUMNS) as f64
    }

    /// Fills an `area` that is `width` points wide. `font_gain` undoes a backend's own scaling of text.
    pub fn draw<B: DrawingBackend>(&self, area: &DrawingArea<B, Shift>, width: f64, font_gain: f64) -> Drawn<B> {
        let pen = &Pen::new(area, width, font_gain);
        let heights = self.charts.iter().flat_map(|chart| {
            chart.band.iter().map(|[_, y, half]| y.abs() + half).chain(chart.dots.iter().map(|[_, y]| y.abs()))
        });
        let reach = 1.1 * heights.filter(|height| height.is_finite()).fold(0.02, f64::max);
        let (font, pitch) = (pen.font, (width - 5.0 * pen.font) / self.charts.len().clamp(2, COLUMNS) as f64);
        area.fill(&WHITE)?;
        for (index, Chart { title, band, dots }) in self.charts.iter().enumerate() {
            let (row, column) = (index / COLUMNS, index % COLUMNS);
            let (left, top) = (5.0 * font + column as f64 * pitch, 2.0 * font + row as f64 * ROW * width);
            let size = [pitch - 0.6 * font, ROW * width - 5.4 * font];
            let panel = &Panel { left, top, size, x: [0.0, 1.0], y: [-reach, reach] };
            let edge = |side: f64| band.iter().map(move |&[x, y, half]| panel.at([x, y + side * half]));
            if !band.is_empty() {
                pen.fill(edge(-1.0).chain(edge(1.0).rev()), OUTER)?;
                pen.line(edge(0.0), LINE, 1.5)?;
            }
            dots.iter().try_for_each(|&dot| pen.dot(panel.at(dot), INNER.mix(0.35)))?;
            pen.dashes([panel.at([0.0, 0.0]), panel.at([1.0, 0.0])])?;
            ticks(panel.x, 0.1, if size[0] < 10.0 * font { 2 } else { 4 })
                .iter()
                .try_for_each(|(x, label)| pen.tick_across(panel.at([*x, -reach]), Some(label)))?;
            for (y, label) in ticks(panel.y, 0.05, 5) {
                pen.tick_down(panel.at([0.0, y]), (column == 0).then_some(&label))?;
            }
            pen.frame(panel)?;
            pen.fitted(title, (left + size[0] / 2.0, top - 0.9 * font), size[0], 1.1, INK)?;
            pen.fitted(&self.labels[0], (left + size[0] / 2.0, top + size[1] + 2.3 * font), size[0], 1.0, INK)?;
            if column == 0 {
                pen.text(&self.labels[1], (font, top + size[1] / 2.0), HPos::Center, 1.0, INK, false)?;
            }
        }
        Ok(())
    }

    pub fn to_svg(&self) -> String {
        pen::svg(self.aspect(), |area, width, font_gain| self.draw(area, width, font_gain))
    }
}
