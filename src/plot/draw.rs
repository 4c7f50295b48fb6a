//! Lays a corner plot out and draws it.

use plotters::coord::Shift;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::corner::{Column, Corner};
use crate::posterior::Region;

/// The side of a saved figure, in points.
pub const FIGURE_SIDE: u32 = 720;

const INK: RGBColor = RGBColor(28, 35, 48);
const LINE: RGBColor = RGBColor(18, 72, 128);
const INNER: RGBColor = RGBColor(58, 124, 189);
const OUTER: RGBColor = RGBColor(184, 213, 238);
const TRUTH: RGBColor = RGBColor(204, 76, 2);

type Point = (f64, f64);
type Drawn<B> = Result<(), DrawingAreaErrorKind<<B as DrawingBackend>::ErrorType>>;

/// Draws in points. Plotters' coordinates are whole pixels, so a point should be several of them.
struct Pen<'a, B: DrawingBackend> {
    area: &'a DrawingArea<B, Shift>,
    scale: f64,
    font: f64,
    font_gain: f64,
}

impl<B: DrawingBackend> Pen<'_, B> {
    fn pixel(&self, (x, y): Point) -> (i32, i32) {
        ((x * self.scale).round() as i32, (y * self.scale).round() as i32)
    }

    fn line(&self, points: impl IntoIterator<Item = Point>, colour: RGBColor, width: f64) -> Drawn<B> {
        let style = colour.stroke_width((width * self.scale).round().max(1.0) as u32);
        self.area.draw(&PathElement::new(points.into_iter().map(|point| self.pixel(point)).collect::<Vec<_>>(), style))
    }

    fn dashes(&self, from: Point, to: Point) -> Drawn<B> {
        let steps = 2 * ((to.0 - from.0).hypot(to.1 - from.1) / 8.0) as usize + 1;
        let at = |step: usize| {
            (
                from.0 + (to.0 - from.0) * step as f64 / steps as f64,
                from.1 + (to.1 - from.1) * step as f64 / steps as f64,
            )
        };
        (0..steps).step_by(2).try_for_each(|step| self.line([at(step), at(step + 1)], TRUTH, 1.2))
    }

    fn fill(&self, points: impl IntoIterator<Item = Point>, colour: RGBColor) -> Drawn<B> {
        self.area.draw(&Polygon::new(points.into_iter().map(|point| self.pixel(point)).collect::<Vec<_>>(), colour))
    }

    /// `size` is relative to the figure's font. Text that isn't `level` reads upward.
    fn text(&self, text: &str, at: Point, anchor: HPos, size: f64, colour: RGBColor, level: bool) -> Drawn<B> {
        let font = ("sans-serif", size * self.font * self.font_gain * self.scale).into_font();
        let font = if level { font } else { font.transform(FontTransform::Rotate270) };
        self.area.draw(&Text::new(
            text.to_owned(),
            self.pixel(at),
            font.color(&colour).pos(Pos::new(anchor, VPos::Center)),
        ))
    }
}

/// One square of the plot, and the data ranges that it spans.
struct Panel {
    left: f64,
    top: f64,
    side: f64,
    x: [f64; 2],
    y: [f64; 2],
}

impl Panel {
    fn at(&self, [x, y]: [f64; 2]) -> Point {
        let share = |value: f64, [low, high]: [f64; 2]| ((value - low) / (high - low)).clamp(0.0, 1.0);
        (self.left + share(x, self.x) * self.side, self.top + (1.0 - share(y, self.y)) * self.side)
    }
}

/// Round values that keep clear of the panel's corners, with their labels.
fn ticks([low, high]: [f64; 2], most: usize) -> Vec<(f64, String)> {
    let inset = 0.1 * (high - low);
    let round = |count: usize| RangedCoordf64::from(low + inset..high - inset).key_points(count);
    // One tick gives no scale, so finer ones are taken until there are two, and then thinned.
    let values = (most..16).map(round).find(|values| values.len() > 1).unwrap_or_default();
    let values: Vec<f64> = values.iter().copied().step_by(values.len().div_ceil(most).max(1)).collect();
    let decimals = (0..12)
        .find(|&places| values.iter().all(|value| (value * 10f64.powi(places) + 1e-6).rem_euclid(1.0) < 2e-6))
        .unwrap_or(12);
    values.into_iter().map(|value| (value, format!("{value:.*}", decimals as usize))).collect()
}

fn draw_marginal<B: DrawingBackend>(pen: &Pen<B>, panel: &Panel, column: &Column) -> Drawn<B> {
    for ([low, high], colour) in [(column.outer, OUTER), (column.inner, INNER)] {
        let under = column.curve.iter().copied().filter(|[x, _]| (low..=high).contains(x));
        pen.fill([[low, 0.0]].into_iter().chain(under).chain([[high, 0.0]]).map(|point| panel.at(point)), colour)?;
    }
    pen.line(column.curve.iter().map(|&point| panel.at(point)), LINE, 1.5)?;
    let size = (panel.side / (0.62 * pen.font * column.title.chars().count() as f64)).min(1.0);
    pen.text(&column.title, (panel.left + panel.side / 2.0, panel.top - 0.8 * pen.font), HPos::Center, size, INK, true)
}

fn draw_regions<B: DrawingBackend>(pen: &Pen<B>, panel: &Panel, regions: &[Region], colour: RGBColor) -> Drawn<B> {
    for rings in regions {
        // Holes wind the other way, so one path that returns to its start after each leaves them empty.
        pen.fill(
            rings.iter().flat_map(|ring| ring.iter().chain(rings[0].first())).map(|&point| panel.at(point)),
            colour,
        )?;
        rings.iter().try_for_each(|ring| pen.line(ring.iter().map(|&point| panel.at(point)), LINE, 0.8))?;
    }
    Ok(())
}

impl Corner {
    /// Fills a square `area` that is `side` points wide. `font_gain` undoes a backend's own scaling of text.
    pub fn draw<B: DrawingBackend>(&self, area: &DrawingArea<B, Shift>, side: f64, font_gain: f64) -> Drawn<B> {
        let font = (side / 54.0).clamp(9.0, 14.0);
        let pen = &Pen { area, scale: f64::from(area.dim_in_pixel().0) / side, font, font_gain };
        let (left, top, gap, count) = (5.4 * font, 2.0 * font, 0.4 * font, self.columns.len());
        let pitch = (side - left - 0.4 * font) / count as f64;
        let most_ticks = if pitch > 10.0 * font { 4 } else { 2 };
        area.fill(&WHITE)?;
        for (row, down) in self.columns.iter().enumerate() {
            for (column, across) in self.columns.iter().enumerate().take(row + 1) {
                let y = if row == column { [0.0, 1.08] } else { down.range };
                let panel = &Panel {
                    left: left + column as f64 * pitch,
                    top: top + row as f64 * pitch,
                    side: pitch - gap,
                    x: across.range,
                    y,
                };
                let ([x0, x1], [y0, y1]) = (panel.x, panel.y);
                if let Some(contours) = self.contours[row].get(column) {
                    draw_regions(pen, panel, &contours.outer, OUTER)?;
                    draw_regions(pen, panel, &contours.inner, INNER)?;
                    down.truth.map_or(Ok(()), |y| pen.dashes(panel.at([x0, y]), panel.at([x1, y])))?;
                    for (value, label) in ticks(panel.y, 4) {
                        let (x, y) = panel.at([x0, value]);
                        pen.line([(x, y), (x + 0.3 * font, y)], INK, 0.8)?;
                        if column == 0 {
                            pen.text(&label, (x - 0.3 * font, y), HPos::Right, 0.85, INK, true)?;
                        }
                    }
                    if column == 0 {
                        pen.text(
                            &down.label,
                            (1.0 * font, panel.top + panel.side / 2.0),
                            HPos::Center,
                            1.15,
                            INK,
                            false,
                        )?;
                    }
                } else {
                    draw_marginal(pen, panel, across)?;
                }
                across.truth.map_or(Ok(()), |x| pen.dashes(panel.at([x, y0]), panel.at([x, y1])))?;
                for (value, label) in ticks(panel.x, most_ticks) {
                    let (x, y) = panel.at([value, y0]);
                    pen.line([(x, y), (x, y - 0.3 * font)], INK, 0.8)?;
                    if row + 1 == count {
                        pen.text(&label, (x, y + 0.9 * font), HPos::Center, 0.85, INK, true)?;
                    }
                }
                if row + 1 == count {
                    pen.text(
                        &across.label,
                        (panel.left + panel.side / 2.0, panel.top + panel.side + 2.6 * font),
                        HPos::Center,
                        1.15,
                        INK,
                        true,
                    )?;
                }
                pen.line(
                    [[x0, y0], [x1, y0], [x1, y1], [x0, y1], [x0, y0], [x1, y0]].map(|corner| panel.at(corner)),
                    INK,
                    0.8,
                )?;
            }
        }
        self.draw_legend(pen, (side - 0.8 * font, top))
    }

    fn draw_legend<B: DrawingBackend>(&self, pen: &Pen<B>, (right, top): Point) -> Drawn<B> {
        let (font, left) = (pen.font, right - 6.0 * pen.font);
        let row = |index: usize| top + (1.5 + 1.6 * index as f64) * font;
        for (index, (colour, label)) in [(INNER, "68%"), (OUTER, "95%")].into_iter().enumerate() {
            pen.fill(
                [(0.0, -0.5), (2.0, -0.5), (2.0, 0.5), (0.0, 0.5)]
                    .map(|(x, y)| (left + x * font, row(index) + y * font)),
                colour,
            )?;
            pen.text(label, (left + 2.6 * font, row(index)), HPos::Left, 1.0, INK, true)?;
        }
        if self.columns.iter().any(|column| column.truth.is_some()) {
            pen.dashes((left, row(2)), (left + 2.0 * font, row(2)))?;
            pen.text("truth", (left + 2.6 * font, row(2)), HPos::Left, 1.0, INK, true)?;
        }
        self.warning
            .iter()
            .try_for_each(|warning| pen.text(warning, (right, top - 0.8 * font), HPos::Right, 0.95, TRUTH, true))
    }

    pub fn to_svg(&self) -> String {
        const PIXELS: u32 = 8 * FIGURE_SIDE;
        let mut svg = String::new();
        // This backend divides font sizes by 1.24.
        self.draw(&SVGBackend::with_string(&mut svg, (PIXELS, PIXELS)).into_drawing_area(), FIGURE_SIDE.into(), 1.24)
            .expect("drawing to memory succeeds");
        svg.replacen(
            &format!(r#"width="{PIXELS}" height="{PIXELS}""#),
            &format!(r#"width="{FIGURE_SIDE}" height="{FIGURE_SIDE}""#),
            1,
        )
    }
}
