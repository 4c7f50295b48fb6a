//! The neutral fraction against redshift.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;
use serde::{Deserialize, Serialize};

use super::pen::{self, Drawn, INK, INNER, LINE, OUTER, Panel, Pen, Point, TRUTH, ticks};
use crate::history::{HELIUM, Reionization, redshifts};
use crate::numerics::special::interpolate;
use crate::posterior::Report;

const BEYOND_FILL: RGBColor = RGBColor(222, 225, 230);
const BEYOND_LINE: RGBColor = RGBColor(110, 118, 130);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Curve {
    z: Vec<f64>,
    x_hi: Vec<f64>,
}

/// All that the figure shows, as plain data that a worker can send.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HistoryPlot {
    low: Curve,
    median: Curve,
    high: Curve,
    truth: Option<Curve>,
    /// The map's redshifts, and their range.
    slices: Vec<f64>,
    data: [f64; 2],
    title: String,
    warning: Option<String>,
}

impl Curve {
    fn at(&self, z: f64) -> [f64; 2] {
        [z, interpolate(&self.z, &self.x_hi, z)]
    }

    /// The part between two redshifts, with points at those themselves.
    fn part(&self, [from, to]: [f64; 2]) -> Vec<[f64; 2]> {
        let inside = self.z.iter().copied().filter(|&z| from < z && z < to);
        [from].into_iter().chain(inside).chain([to]).map(|z| self.at(z)).collect()
    }
}

impl HistoryPlot {
    /// The figure's height over its width.
    pub const ASPECT: f64 = 0.625;

    /// There is none if the report has no history. `truth` has a value for each parameter, where they are known.
    pub fn new(report: &Report, truth: Option<&[f64]>) -> Option<Self> {
        let history = report.history.as_ref()?;
        let band = &history.band;
        let [low, median, high] =
            [&band.x_hi_low, &band.x_hi, &band.x_hi_high].map(|x_hi| Curve { z: band.z.clone(), x_hi: x_hi.clone() });
        let truth = truth.and_then(|truth| Reionization::new(&history.settings)?.track(truth.try_into().ok()?));
        let title = history.derived().map(|(each, estimate)| format!("{} = {}", each.label, estimate.cells()[0]));
        Some(Self {
            low,
            median,
            high,
            truth: truth.map(|track| Curve { z: redshifts(), x_hi: track.x_hi }),
            slices: history.settings.redshifts.clone(),
            data: history.data_range(),
            title: title.join(",   "),
            warning: report.warning().map(Into::into),
        })
    }

    /// Fills an `area` that is `width` points wide. `font_gain` undoes a backend's own scaling of text.
    pub fn draw<B: DrawingBackend>(&self, area: &DrawingArea<B, Shift>, width: f64, font_gain: f64) -> Drawn<B> {
        let pen = &Pen::new(area, width, font_gain);
        let (font, height) = (pen.font, width * Self::ASPECT);
        let x @ [first, last] = [self.median.z[0], self.median.z[self.median.z.len() - 1]];
        let (left, top) = (4.6 * font, if self.warning.is_some() { 3.6 } else { 2.2 } * font);
        let size = [width - left - 1.2 * font, height - top - 5.2 * font];
        let panel = &Panel { left, top, size, x, y: [0.0, 1.02] };
        let placed = |curve: &Curve, range| curve.part(range).into_iter().map(|point| panel.at(point));
        area.fill(&WHITE)?;

        let data = self.data.map(|z| z.clamp(first, last));
        for (range, colour) in [(x, BEYOND_FILL), (data, OUTER)] {
            pen.fill(placed(&self.low, range).chain(placed(&self.high, range).rev()), colour)?;
        }
        pen.line(placed(&self.median, x), BEYOND_LINE, 1.0)?;
        pen.line(placed(&self.median, data), LINE, 1.8)?;
        for &z in self.slices.iter().filter(|z| (first..=last).contains(z)) {
            pen.dot(panel.at(self.median.at(z)), INNER)?;
        }
        self.truth.iter().try_for_each(|truth| pen.dashes(placed(truth, x)))?;

        for (value, label) in ticks(x, 0.01, (size[0] / (4.0 * font)) as usize) {
            pen.tick_across(panel.at([value, 0.0]), Some(&label))?;
        }
        for (value, label) in ticks([0.0, 1.0], -0.01, 6) {
            pen.tick_down(panel.at([first, value]), Some(&label))?;
        }
        pen.frame(panel)?;
        let (centre, right, bottom) = (left + size[0] / 2.0, left + size[0], top + size[1]);
        pen.text("redshift z", (centre, bottom + 2.4 * font), HPos::Center, 1.15, INK, true)?;
        pen.text("neutral fraction", (font, top + size[1] / 2.0), HPos::Center, 1.15, INK, false)?;
        pen.fitted(&self.title, (centre, top - 0.9 * font), size[0], 1.0, INK)?;
        pen.fitted(&format!("For τ, {HELIUM}."), (width / 2.0, height - font), width, 0.8, BEYOND_LINE)?;
        self.warning.iter().try_for_each(|warning| pen.fitted(warning, (centre, font), size[0], 0.95, TRUTH))?;
        self.draw_legend(pen, (right - 12.4 * font, bottom))
    }

    fn draw_legend<B: DrawingBackend>(&self, pen: &Pen<B>, (left, bottom): Point) -> Drawn<B> {
        let (font, rows) = (pen.font, 3 + usize::from(self.truth.is_some()));
        let row = |index: usize| (left, bottom - 1.4 * (rows - index) as f64 * font);
        let across = |index: usize| [row(index), (left + 2.0 * font, row(index).1)];
        for (index, (fill, line, width)) in
            [(OUTER, LINE, 1.8), (BEYOND_FILL, BEYOND_LINE, 1.0)].into_iter().enumerate()
        {
            pen.swatch(row(index), fill)?;
            pen.line(across(index), line, width)?;
        }
        pen.dot((left + font, row(2).1), INNER)?;
        self.truth.iter().try_for_each(|_| pen.dashes(across(3)))?;
        let labels = ["median and 95%", "beyond the data", "map's redshifts", "truth"];
        (0..rows).try_for_each(|index| pen.legend_label(labels[index], row(index)))
    }

    pub fn to_svg(&self) -> String {
        pen::svg(Self::ASPECT, |area, width, font_gain| self.draw(area, width, font_gain))
    }
}
