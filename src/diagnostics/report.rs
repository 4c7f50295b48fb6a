//! A validation with its figures: for the page, and as one HTML file with no script.

use serde::{Deserialize, Serialize};

use super::{Curve, Validation};
use crate::formats::Named;
use crate::parameters::Parameter;
use crate::plot::{Chart, Charts};

/// A scatter plot shows at most this many maps.
const DOTS: usize = 500;
const STYLE: &str = "body{font:15px/1.45 system-ui,sans-serif;color:#1c2330;max-width:46rem;margin:2rem auto;padding:0 1rem}\
    h2{font-size:1.1rem;margin:2rem 0 .3rem}p{margin:.4rem 0;overflow-wrap:anywhere}svg{max-width:100%;height:auto}\
    table{border-collapse:collapse;width:100%;font-size:.85rem}td{padding:.3rem;text-align:right;border-bottom:1px solid #d9dee6}\
    td:first-child{text-align:left}.failed{color:#a83c00}.note{color:#566173;font-size:.85rem}";

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// The curve less its nominal, which shows a miss of a few per cent, with two errors on either side.
fn chart(title: &str, Curve { nominal, found, error }: &Curve) -> Chart {
    let band = (0..nominal.len()).map(|i| [nominal[i], found[i] - nominal[i], 2.0 * error[i]]).collect();
    Chart { title: title.into(), band, dots: Vec::new() }
}

/// One diagnostic, ready to show.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Section {
    pub title: String,
    pub passed: Option<bool>,
    pub verdict: String,
    pub charts: Option<Charts>,
    pub note: String,
}

impl Validation {
    pub fn sections(&self) -> Vec<Section> {
        let Self { diagnosis, standings: maps, parameters, .. } = self;
        let figure = |charts: Vec<Chart>, labels: [&str; 2]| Some(Charts { charts, labels: labels.map(Into::into) });
        let curves = |curves: &Named<Curve>| {
            curves.values().zip(parameters).map(|(curve, each)| chart(&each.label, curve)).collect()
        };
        let scatter = |(i, each): (usize, &Parameter)| {
            let dots =
                maps.iter().step_by(maps.len().div_ceil(DOTS)).map(|map| [map.contraction[i].max(0.0), map.z[i]]);
            Chart { title: each.label.clone(), band: Vec::new(), dots: dots.collect() }
        };
        let contractions = diagnosis
            .contraction
            .figures
            .values()
            .zip(parameters)
            .map(|([mean, _], each)| format!("{} {mean:.3}", each.label));
        let contractions = format!(
            "1 less the posterior's variance over the prior's, on average: {}.",
            contractions.collect::<Vec<_>>().join(", ")
        );
        let parts = [
            (
                figure(curves(&diagnosis.coverage.figures), ["credible level", "coverage − level"]),
                "Below zero, the shortest intervals hold the truth too seldom. Bands are two standard errors, counting boxes.",
            ),
            (
                figure(curves(&diagnosis.ranks.figures), ["rank", "share below − rank"]),
                "Simulation-based calibration (Talts et al. 2018). An arch is a bias, and a wave a wrong width.",
            ),
            (
                figure(vec![chart("all parameters", &diagnosis.tarp.figures)], ["credible level", "coverage − level"]),
                "Tests of accuracy with random points (Lemos et al. 2023), which are drawn from the prior.",
            ),
            (None, &contractions),
            (
                figure(parameters.iter().enumerate().map(scatter).collect(), ["contraction", "z"]),
                "Each dot is a map, and z is (mean − truth)/σ. A good model's lie to the right, mostly within ±2.",
            ),
        ];
        let section = |((title, passed, verdict), (charts, note)): ((&str, _, &str), (_, &str))| Section {
            title: title.into(),
            passed,
            verdict: verdict.into(),
            charts,
            note: note.into(),
        };
        diagnosis.verdicts().into_iter().zip(parts).map(section).collect()
    }

    /// `subject` says what was scored on what.
    pub fn to_html(&self, subject: &str) -> String {
        let sections = self.sections().into_iter().map(|Section { title, passed, verdict, charts, note }| {
            let class = if passed == Some(false) { " class=\"failed\"" } else { "" };
            let figure = charts.as_ref().map(Charts::to_svg).unwrap_or_default();
            format!(
                "<h2{class}>{title}: {}</h2>\n{figure}\n<p class=\"note\">{}</p>\n",
                escape(&verdict),
                escape(&note)
            )
        });
        let evaluation = &self.evaluation;
        let row = |cells: &Vec<String>| {
            format!("<tr>{}</tr>\n", cells.iter().map(|cell| format!("<td>{}</td>", escape(cell))).collect::<String>())
        };
        let ([counts, nll, verdict], rows) =
            (evaluation.lines(), evaluation.table().iter().map(row).collect::<String>());
        format!(
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<meta name=\"viewport\" content=\"width=device-width\">\n\
         <title>reionflow: validation</title>\n<style>{STYLE}</style>\n<h1>Validation</h1>\n<p>{}</p>\n<p>{counts}.</p>\n\
         <table>\n{rows}</table>\n<p>{nll}; {verdict}.</p>\n{}</html>\n",
            escape(subject),
            sections.collect::<String>()
        )
    }
}
