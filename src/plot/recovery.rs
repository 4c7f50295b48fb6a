//! Estimates against their true values, a panel for each parameter.

use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::pen::{self, INK, INNER, LINE, Panel, Pen, ticks};
use crate::parameters::Parameter;

/// For each parameter: the truth, the mean and σ of each map.
pub struct Recovery(pub Vec<(Parameter, Vec<[f64; 3]>)>);

impl Recovery {
    pub fn to_svg(&self) -> String {
        let rows = self.0.len().div_ceil(2);
        pen::svg(rows as f64 / 2.0, |area, width, font_gain| {
            let pen = &Pen::new(area, width, font_gain);
            let (font, pitch) = (pen.font, width / 2.0);
            area.fill(&WHITE)?;
            for (index, (parameter, maps)) in self.0.iter().enumerate() {
                let (left, top) = ((index % 2) as f64 * pitch + 4.6 * font, (index / 2) as f64 * pitch + 1.6 * font);
                let (range, side) = ([-0.1, 1.1].map(|share| parameter.value_at(share)), pitch - 5.4 * font);
                let panel = &Panel { left, top, size: [side; 2], x: range, y: range };
                for &[truth, mean, std] in maps {
                    pen.line([mean - std, mean + std].map(|end| panel.at([truth, end])), INNER, 0.6)?;
                    pen.dot(panel.at([truth, mean]), LINE.mix(0.6))?;
                }
                pen.dashes(range.map(|end| panel.at([end; 2])))?;
                for (value, label) in ticks(range, 0.05, 6) {
                    pen.tick_across(panel.at([value, range[0]]), Some(&label))?;
                    pen.tick_down(panel.at([range[0], value]), Some(&label))?;
                }
                pen.frame(panel)?;
                let [across, down] = ["true", "predicted"].map(|word| format!("{word} {}", parameter.label));
                pen.text(&across, (left + side / 2.0, top + side + 2.4 * font), HPos::Center, 1.1, INK, true)?;
                pen.text(&down, (left - 3.6 * font, top + side / 2.0), HPos::Center, 1.1, INK, false)?;
            }
            Ok(())
        })
    }
}
