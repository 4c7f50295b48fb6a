//! What every figure is drawn with.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::numerics::special::interpolate;

/// The width of a saved figure, in points.
pub const FIGURE_SIDE: u32 = 720;

pub const INK: RGBColor = RGBColor(28, 35, 48);
pub const LINE: RGBColor = RGBColor(18, 72, 128);
pub const INNER: RGBColor = RGBColor(58, 124, 189);
pub const OUTER: RGBColor = RGBColor(184, 213, 238);
/// Okabe and Ito's, which any colour vision tells apart.
pub const SERIES: [RGBColor; 4] =
    [RGBColor(0, 114, 178), RGBColor(230, 159, 0), RGBColor(0, 158, 115), RGBColor(204, 121, 167)];
pub const TRUTH: RGBColor = RGBColor(204, 76, 2);

pub type Point = (f64, f64);
pub type Drawn<B> = Result<(), DrawingAreaErrorKind<<B as DrawingBackend>::ErrorType>>;

/// Draws in points. Plotters' coordinates are whole pixels, so a point should be several of them.
pub struct Pen<'a, B: DrawingBackend> {
    area: &'a DrawingArea<B, Shift>,
    scale: f64,
    pub font: f64,
    font_gain: f64,
}

impl<'a, B: DrawingBackend> Pen<'a, B> {
    /// `area` is `width` points wide.
    pub fn new(area: &'a DrawingArea<B, Shift>, width: f64, font_gain: f64) -> Self {
        Self { area, scale: f64::from(area.dim_in_pixel().0) / width, font: (width / 54.0).clamp(9.0, 14.0), font_gain }
    }

    fn pixel(&self, (x, y): Point) -> (i32, i32) {
        ((x * self.scale).round() as i32, (y * self.scale).round() as i32)
    }

    pub fn line(&self, points: impl IntoIterator<Item = Point>, colour: RGBColor, width: f64) -> Drawn<B> {
        let style = colour.stroke_width((width * self.scale).round().max(1.0) as u32);
        self.area.draw(&PathElement::new(points.into_iter().map(|point| self.pixel(point)).collect::<Vec<_>>(), style))
    }

    /// The path of the truth. It starts and ends with a dash.
    pub fn dashes(&self, points: impl IntoIterator<Item = Point>) -> Drawn<B> {
        let (xs, ys): (Vec<f64>, Vec<f64>) = points.into_iter().unzip();
        let mut distances = vec![0.0];
        (1..xs.len()).for_each(|i| distances.push(distances[i - 1] + (xs[i] - xs[i - 1]).hypot(ys[i] - ys[i - 1])));
        let length = distances[xs.len() - 1];
        let steps = 2 * (length / 8.0) as usize + 1;
        let at = |step: usize| {
            [&xs, &ys].map(|axis| interpolate(&distances, axis, length * step as f64 / steps as f64)).into()
        };
        (0..steps).step_by(2).try_for_each(|step| self.line([at(step), at(step + 1)], TRUTH, 1.2))
    }

    pub fn dot(&self, at: Point, colour: impl Color) -> Drawn<B> {
        self.area.draw(&Circle::new(self.pixel(at), 0.2 * self.font * self.scale, colour.filled()))
    }

    pub fn fill(&self, points: impl IntoIterator<Item = Point>, colour: impl Color) -> Drawn<B> {
        self.area.draw(&Polygon::new(points.into_iter().map(|point| self.pixel(point)).collect::<Vec<_>>(), colour))
    }

    /// `size` is relative to the figure's font. Text that isn't `level` reads upward.
    pub fn text(&self, text: &str, at: Point, anchor: HPos, size: f64, colour: RGBColor, level: bool) -> Drawn<B> {
        let font = ("sans-serif", size * self.font * self.font_gain * self.scale).into_font();
        let font = if level { font } else { font.transform(FontTransform::Rotate270) };
        self.area.draw(&Text::new(
            text.to_owned(),
            self.pixel(at),
            font.color(&colour).pos(Pos::new(anchor, VPos::Center)),
        ))
    }

    /// Centred text that shrinks to fit `width`.
    pub fn fitted(&self, text: &str, at: Point, width: f64, size: f64, colour: RGBColor) -> Drawn<B> {
        let size = size.min(width / (0.62 * self.font * text.chars().count() as f64));
        self.text(text, at, HPos::Center, size, colour, true)
    }

    /// A tick on a panel's lower edge.
    pub fn tick_across(&self, (x, y): Point, label: Option<&str>) -> Drawn<B> {
        self.line([(x, y), (x, y - 0.3 * self.font)], INK, 0.8)?;
        label.map_or(Ok(()), |label| self.text(label, (x, y + 0.9 * self.font), HPos::Center, 0.85, INK, true))
    }

    /// A tick on a panel's left edge.
    pub fn tick_down(&self, (x, y): Point, label: Option<&str>) -> Drawn<B> {
        self.line([(x, y), (x + 0.3 * self.font, y)], INK, 0.8)?;
        label.map_or(Ok(()), |label| self.text(label, (x - 0.3 * self.font, y), HPos::Right, 0.85, INK, true))
    }

    pub fn frame(&self, panel: &Panel) -> Drawn<B> {
        let ([x0, x1], [y0, y1]) = (panel.x, panel.y);
        self.line([[x0, y0], [x1, y0], [x1, y1], [x0, y1], [x0, y0], [x1, y0]].map(|corner| panel.at(corner)), INK, 0.8)
    }

    /// A patch of colour in the row of a legend that starts at this point.
    pub fn swatch(&self, (left, middle): Point, colour: RGBColor) -> Drawn<B> {
        let corners = [(0.0, -0.5), (2.0, -0.5), (2.0, 0.5), (0.0, 0.5)];
        self.fill(corners.map(|(x, y)| (left + x * self.font, middle + y * self.font)), colour)
    }

    pub fn legend_label(&self, label: &str, (left, middle): Point) -> Drawn<B> {
        self.text(label, (left + 2.6 * self.font, middle), HPos::Left, 1.0, INK, true)
    }
}

/// One rectangle of a figure, and the data ranges that it spans.
pub struct Panel {
    pub left: f64,
    pub top: f64,
    pub size: [f64; 2],
    pub x: [f64; 2],
    pub y: [f64; 2],
}

impl Panel {
    pub fn at(&self, [x, y]: [f64; 2]) -> Point {
        let share = |value: f64, [low, high]: [f64; 2]| ((value - low) / (high - low)).clamp(0.0, 1.0);
        (self.left + share(x, self.x) * self.size[0], self.top + (1.0 - share(y, self.y)) * self.size[1])
    }
}

/// Round values that keep a share `clearance` of the range away from its ends, with their labels.
pub fn ticks([low, high]: [f64; 2], clearance: f64, most: usize) -> Vec<(f64, String)> {
    let inset = clearance * (high - low);
    let decade = 10f64.powf((high - low).log10().floor());
    let multiples = |step: f64| -> Vec<f64> {
        let first = ((low + inset) / step).ceil();
        (0..60).map(|i| (first + f64::from(i)) * step).take_while(|&value| value <= high - inset).collect()
    };
    // The finest steps that are not too many. One tick gives no scale, so finer ones are then taken and thinned.
    let choices = [0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0].map(|step| multiples(step * decade));
    let fitting = choices.iter().position(|values| values.len() <= most).unwrap_or(choices.len() - 1);
    let values = choices[..=fitting].iter().rfind(|values| values.len() > 1).cloned().unwrap_or_default();
    let values: Vec<f64> = values.iter().copied().step_by(values.len().div_ceil(most).max(1)).collect();
    let decimals = (0..12)
        .find(|&places| values.iter().all(|value| (value * 10f64.powi(places) + 1e-6).rem_euclid(1.0) < 2e-6))
        .unwrap_or(12);
    values
        .into_iter()
        .map(|value| (value, format!("{:.*}", decimals as usize, if value.abs() < 1e-13 { 0.0 } else { value })))
        .collect()
}

/// A figure `FIGURE_SIDE` wide and `aspect` times as high. `draw` is given the area, its width and the font's gain.
pub fn svg(
    aspect: f64,
    draw: impl Fn(&DrawingArea<SVGBackend, Shift>, f64, f64) -> Drawn<SVGBackend<'static>>,
) -> String {
    const PIXELS: u32 = 8;
    let (mut svg, width, height) = (String::new(), FIGURE_SIDE, (aspect * f64::from(FIGURE_SIDE)) as u32);
    // This backend divides font sizes by 1.24.
    draw(&SVGBackend::with_string(&mut svg, (PIXELS * width, PIXELS * height)).into_drawing_area(), width.into(), 1.24)
        .expect("drawing to memory succeeds");
    let [drawn, shown] = [PIXELS, 1].map(|scale| format!(r#"width="{}" height="{}""#, scale * width, scale * height));
    svg.replacen(&drawn, &shown, 1)
}

#[cfg(test)]
mod tests {
    #[test]
    fn ticks_are_round_and_span_the_range() {
        let labels = |range, most| super::ticks(range, 0.1, most).into_iter().map(|tick| tick.1).collect::<Vec<_>>();
        assert_eq!(labels([4.77, 5.08], 4), ["4.85", "4.90", "4.95", "5.00"]);
        assert_eq!(labels([-0.3, 0.3], 4), ["-0.2", "0.0", "0.2"]);
        assert_eq!(labels([51.0, 81.0], 2), ["60", "70"]);
    }
}
