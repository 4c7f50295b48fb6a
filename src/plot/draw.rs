//! Lays a corner plot out and draws it.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::corner::{Column, Corner};
use super::pen::{self, Drawn, INK, INNER, LINE, OUTER, Panel, Pen, Point, TRUTH, ticks};
use crate::posterior::Region;

/// One parameter's side of the panels.
pub(super) struct Axis<'a> {
    pub label: &'a str,
    pub range: [f64; 2],
    pub truths: Vec<f64>,
}

/// Draws the panels' axes, and the truths over whatever `fill` puts in the panel of a row and a column.
pub(super) fn draw_grid<B: DrawingBackend>(
    pen: &Pen<B>,
    side: f64,
    axes: &[Axis],
    fill: impl Fn(&Panel, usize, usize) -> Drawn<B>,
) -> Drawn<B> {
    let (font, count) = (pen.font, axes.len());
    let (left, top, gap) = (5.4 * font, 2.0 * font, 0.4 * font);
    // One panel alone leaves room for the legend.
    let pitch = (side - left - 0.4 * font) / (count as f64).max(1.6);
    let most_ticks = if pitch > 14.0 * font {
        4
    } else if pitch > 10.0 * font {
        3
    } else {
        2
    };
    for (row, down) in axes.iter().enumerate() {
        for (column, across) in axes.iter().enumerate().take(row + 1) {
            let y = if row == column { [0.0, 1.08] } else { down.range };
            let panel = &Panel {
                left: left + column as f64 * pitch,
                top: top + row as f64 * pitch,
                size: [pitch - gap; 2],
                x: across.range,
                y,
            };
            let ([x0, x1], [y0, y1], middle) = (panel.x, panel.y, panel.size[0] / 2.0);
            fill(panel, row, column)?;
            if column < row {
                down.truths.iter().try_for_each(|&y| pen.dashes([panel.at([x0, y]), panel.at([x1, y])]))?;
                for (value, label) in ticks(panel.y, 0.1, 4) {
                    pen.tick_down(panel.at([x0, value]), (column == 0).then_some(&label))?;
                }
                if column == 0 {
                    pen.text(down.label, (font, panel.top + middle), HPos::Center, 1.15, INK, false)?;
                }
            }
            across.truths.iter().try_for_each(|&x| pen.dashes([panel.at([x, y0]), panel.at([x, y1])]))?;
            for (value, label) in ticks(panel.x, 0.1, most_ticks) {
                pen.tick_across(panel.at([value, y0]), (row + 1 == count).then_some(&label))?;
            }
            if row + 1 == count {
                pen.text(
                    across.label,
                    (panel.left + middle, panel.top + panel.size[1] + 2.6 * font),
                    HPos::Center,
                    1.15,
                    INK,
                    true,
                )?;
            }
            pen.frame(panel)?;
        }
    }
    Ok(())
}

fn draw_marginal<B: DrawingBackend>(pen: &Pen<B>, panel: &Panel, column: &Column) -> Drawn<B> {
    for ([low, high], colour) in [(column.outer, OUTER), (column.inner, INNER)] {
        let under = column.curve.iter().copied().filter(|[x, _]| (low..=high).contains(x));
        pen.fill([[low, 0.0]].into_iter().chain(under).chain([[high, 0.0]]).map(|point| panel.at(point)), colour)?;
    }
    pen.line(column.curve.iter().map(|&point| panel.at(point)), LINE, 1.5)?;
    pen.fitted(&column.title, (panel.left + panel.size[0] / 2.0, panel.top - 0.8 * pen.font), panel.size[0], 1.0, INK)
}

/// `place` turns a point of the regions into one of the figure.
pub(super) fn draw_regions<B: DrawingBackend>(
    pen: &Pen<B>,
    place: impl Fn([f64; 2]) -> Point,
    regions: &[Region],
    fill: RGBAColor,
    line: RGBColor,
) -> Drawn<B> {
    for rings in regions {
        // Holes wind the other way, so one path that returns to its start after each leaves them empty.
        pen.fill(rings.iter().flat_map(|ring| ring.iter().chain(rings[0].first())).map(|&point| place(point)), fill)?;
        rings.iter().try_for_each(|ring| pen.line(ring.iter().map(|&point| place(point)), line, 0.8))?;
    }
    Ok(())
}

impl Corner {
    /// Fills a square `area` that is `side` points wide. `font_gain` undoes a backend's own scaling of text.
    pub fn draw<B: DrawingBackend>(&self, area: &DrawingArea<B, Shift>, side: f64, font_gain: f64) -> Drawn<B> {
        let pen = &Pen::new(area, side, font_gain);
        let axes = self.columns.iter().map(|column| Axis {
            label: &column.label,
            range: column.range,
            truths: column.truth.into_iter().collect(),
        });
        area.fill(&WHITE)?;
        draw_grid(pen, side, &axes.collect::<Vec<_>>(), |panel, row, column| match self.contours[row].get(column) {
            Some(contours) => {
                [(&contours.outer, OUTER), (&contours.inner, INNER)].into_iter().try_for_each(|(regions, colour)| {
                    draw_regions(pen, |point| panel.at(point), regions, colour.into(), LINE)
                })
            }
            None => draw_marginal(pen, panel, &self.columns[row]),
        })?;
        self.draw_legend(pen, (side - 0.8 * pen.font, 2.0 * pen.font))
    }

    fn draw_legend<B: DrawingBackend>(&self, pen: &Pen<B>, (right, top): Point) -> Drawn<B> {
        let (font, left) = (pen.font, right - 6.0 * pen.font);
        let row = |index: usize| top + (1.5 + 1.6 * index as f64) * font;
        for (index, (colour, label)) in [(INNER, "68%"), (OUTER, "95%")].into_iter().enumerate() {
            pen.swatch((left, row(index)), colour)?;
            pen.legend_label(label, (left, row(index)))?;
        }
        if self.columns.iter().any(|column| column.truth.is_some()) {
            pen.dashes([(left, row(2)), (left + 2.0 * font, row(2))])?;
            pen.legend_label("truth", (left, row(2)))?;
        }
        self.warning
            .iter()
            .try_for_each(|warning| pen.text(warning, (right, top - 0.8 * font), HPos::Right, 0.95, TRUTH, true))
    }

    pub fn to_svg(&self) -> String {
        pen::svg(1.0, |area, side, font_gain| self.draw(area, side, font_gain))
    }
}
