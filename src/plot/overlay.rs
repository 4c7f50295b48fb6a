//! Several posteriors on one corner plot.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;
use serde::{Deserialize, Serialize};

use super::corner::{Column, Corner};
use super::draw::{Axis, draw_grid, draw_regions};
use super::pen::{self, Drawn, INK, Panel, Pen, SERIES, TRUTH};

/// Each posterior with its name in the legend. Parameters are matched by name, and one that lacks a parameter is
/// absent from its panels.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Overlay(pub Vec<(String, Corner)>);

impl Corner {
    fn place(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name == name)
    }

    fn draw_layer<B: DrawingBackend>(
        &self,
        pen: &Pen<B>,
        panel: &Panel,
        [down, across]: [&str; 2],
        colour: RGBColor,
    ) -> Drawn<B> {
        let Some((row, column)) = self.place(down).zip(self.place(across)) else { return Ok(()) };
        if row == column {
            return pen.line(self.columns[row].curve.iter().map(|&point| panel.at(point)), colour, 1.8);
        }
        let contours = &self.contours[row.max(column)][row.min(column)];
        let place = |[x, y]: [f64; 2]| panel.at(if row > column { [x, y] } else { [y, x] });
        draw_regions(pen, place, &contours.outer, colour.mix(0.18), colour)?;
        draw_regions(pen, place, &contours.inner, colour.mix(0.4), colour)
    }
}

impl Overlay {
    pub const MOST: usize = SERIES.len();

    /// Fills a square `area` that is `side` points wide. `font_gain` undoes a backend's own scaling of text.
    pub fn draw<B: DrawingBackend>(&self, area: &DrawingArea<B, Shift>, side: f64, font_gain: f64) -> Drawn<B> {
        let (pen, mut groups) = (&Pen::new(area, side, font_gain), indexmap::IndexMap::<&str, Vec<&Column>>::new());
        self.0
            .iter()
            .flat_map(|layer| &layer.1.columns)
            .for_each(|column| groups.entry(&column.name).or_default().push(column));
        let axes = groups.values().map(|columns| {
            let range = columns
                .iter()
                .fold(columns[0].range, |[low, high], each| [low.min(each.range[0]), high.max(each.range[1])]);
            Axis { label: &columns[0].label, range, truths: columns.iter().filter_map(|column| column.truth).collect() }
        });
        let (axes, names): (Vec<Axis>, Vec<&str>) = (axes.collect(), groups.keys().copied().collect());
        area.fill(&WHITE)?;
        draw_grid(pen, side, &axes, |panel, row, column| {
            self.0
                .iter()
                .zip(SERIES)
                .try_for_each(|(layer, colour)| layer.1.draw_layer(pen, panel, [names[row], names[column]], colour))
        })?;

        let (font, left) = (pen.font, if axes.len() > 1 { 0.58 } else { 0.66 } * side);
        let (row, room) =
            (|index: usize| (left, (2.6 + 1.5 * index as f64) * font), (side - left - 3.0 * font) / (0.5 * font));
        for (index, ((name, corner), colour)) in self.0.iter().zip(SERIES).enumerate() {
            let name = if corner.warning.is_some() { format!("Not valid: {name}") } else { name.clone() };
            let cut: String = name.chars().take(room as usize).collect();
            let (ink, text) =
                (if corner.warning.is_some() { TRUTH } else { INK }, if cut == name { name } else { cut + "…" });
            pen.swatch(row(index), colour)?;
            pen.text(&text, (left + 2.6 * font, row(index).1), HPos::Left, 0.9, ink, true)?;
        }
        if axes.iter().any(|axis| !axis.truths.is_empty()) {
            let at = row(self.0.len());
            pen.dashes([at, (left + 2.0 * font, at.1)])?;
            pen.text("truth", (left + 2.6 * font, at.1), HPos::Left, 0.9, INK, true)?;
        }
        Ok(())
    }

    pub fn to_svg(&self) -> String {
        pen::svg(1.0, |area, side, font_gain| self.draw(area, side, font_gain))
    }
}
