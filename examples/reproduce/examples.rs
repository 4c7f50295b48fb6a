//! The posteriors of the paper's two examples: Tables 2, 4 and 6, the corner plots and the correlations.

use std::collections::HashMap;
use std::io::Cursor;

use anyhow::Result;
use reionflow::observation::{Layout, Observation};
use reionflow::plot::{Corner, Overlay};
use reionflow::posterior::Inference;

use crate::runs::{Runs, infer};
use crate::{headings, number, section};

const DRAWS: usize = 256;
const DECIMALS: [usize; 4] = [3, 3, 0, 3];

/// Real 21cmFAST maps, with the parameters of the paper's Tables 2 and 6.
const MAPS: [(&[u8], [f64; 4]); 2] = [
    (include_bytes!("../../www/examples/paper-table-2.npy"), [0.652, 0.372, 88.847, 5.096]),
    (include_bytes!("../../www/examples/paper-table-6.npy"), [0.664, 0.285, 60.75, 4.629]),
];

/// A run, its label, and the paper's centre and the distances to its upper and lower limit.
type Row = (&'static str, &'static str, [[f64; 3]; 4]);

#[rustfmt::skip]
const TABLE_2: [Row; 2] = [
    ("flipout-1", "Flipout", [[0.672, 0.037, 0.036], [0.380, 0.020, 0.020], [84.0, 20.0, 20.0], [5.193, 0.080, 0.079]]),
    ("dropout-1", "Dropout", [[0.686, 0.048, 0.048], [0.379, 0.033, 0.033], [65.0, 30.0, 30.0], [5.250, 0.170, 0.170]]),
];
#[rustfmt::skip]
const TABLE_4: [Row; 2] = [
    ("iaf-1", "IAF", [[0.670, 0.037, 0.033], [0.375, 0.021, 0.021], [82.0, 20.0, 10.0], [5.142, 0.072, 0.070]]),
    ("maf-1", "MAF", [[0.667, 0.031, 0.029], [0.382, 0.015, 0.016], [84.0, 10.0, 10.0], [5.179, 0.066, 0.068]]),
];
#[rustfmt::skip]
const TABLE_6: [Row; 7] = [
    ("iaf-1", "IAF", [[0.667, 0.025, 0.026], [0.288, 0.014, 0.013], [58.0, 10.0, 10.0], [4.624, 0.054, 0.053]]),
    ("maf-1", "MAF", [[0.656, 0.025, 0.024], [0.295, 0.012, 0.011], [60.0, 10.0, 10.0], [4.638, 0.046, 0.047]]),
    ("nvp-1", "NVP", [[0.656, 0.032, 0.030], [0.302, 0.013, 0.013], [55.0, 10.0, 10.0], [4.655, 0.058, 0.065]]),
    ("flipout-1", "No flow", [[0.662, 0.031, 0.029], [0.294, 0.015, 0.015], [57.0, 12.0, 12.0], [4.644, 0.069, 0.068]]),
    ("iaf-after-1", "IAF afterwards", [[0.659, 0.026, 0.024], [0.293, 0.012, 0.013], [58.0, 10.0, 10.0], [4.629, 0.053, 0.052]]),
    ("maf-after-1", "MAF afterwards", [[0.660, 0.025, 0.024], [0.292, 0.013, 0.014], [58.0, 10.0, 10.0], [4.629, 0.049, 0.051]]),
    ("nvp-after-1", "NVP afterwards", [[0.663, 0.026, 0.024], [0.291, 0.013, 0.013], [57.0, 10.0, 10.0], [4.634, 0.045, 0.045]]),
];
/// The paper's Appendix B: the entries above the diagonal, row by row.
const CORRELATIONS: [(&str, &str, [f64; 6]); 2] = [
    ("iaf-after-1", "IAF", [-0.483, -0.600, 0.284, -0.191, 0.360, -0.103]),
    ("maf-after-1", "MAF", [-0.493, -0.588, 0.222, -0.191, 0.365, -0.090]),
];

pub struct Examples<'a> {
    runs: &'a Runs,
    inferences: HashMap<(usize, &'static str), Inference>,
}

impl<'a> Examples<'a> {
    pub fn new(runs: &'a Runs) -> Self {
        Self { runs, inferences: HashMap::new() }
    }

    fn inference(&mut self, example: usize, run: &'static str) -> Result<&Inference> {
        if !self.inferences.contains_key(&(example, run)) {
            let map = Observation::from_npy(Cursor::new(MAPS[example].0), &Layout::of_the_paper())?;
            self.inferences.insert((example, run), infer(&self.runs.model(run)?, &map, 0, DRAWS)?);
        }
        Ok(&self.inferences[&(example, run)])
    }

    fn table(&mut self, number: usize, example: usize, rows: &[Row]) -> Result<String> {
        let mut lines = Vec::new();
        for &(run, label, published) in rows {
            let cells = self.inference(example, run)?.marginals().iter().enumerate().map(|(i, marginal)| {
                let ([low, high], mean, places) = (marginal.interval(0.95), marginal.mean, DECIMALS[i]);
                let [ours, theirs] = [[mean, high - mean, mean - low], published[i]]
                    .map(|[centre, up, down]| format!("{centre:.places$} +{up:.places$} −{down:.places$}"));
                format!("{ours} ({theirs})")
            });
            lines.push([label.into()].into_iter().chain(cells).collect());
        }
        lines.push(["Truth".into()].into_iter().chain(MAPS[example].1.map(|value| value.to_string())).collect());
        Ok(section(&format!("Table {number}: 95% limits on one map"), &headings(&[""]), lines))
    }

    pub fn intervals(&mut self) -> Result<[String; 3]> {
        Ok([self.table(2, 0, &TABLE_2)?, self.table(4, 0, &TABLE_4)?, self.table(6, 1, &TABLE_6)?])
    }

    pub fn correlations(&mut self) -> Result<String> {
        let mut tables = String::new();
        for (run, label, published) in CORRELATIONS {
            let ours = self.inference(1, run)?.samples().covariance().correlation();
            let cell = |i: usize, j: usize| match [i.min(j), i.max(j)] {
                [low, high] if low == high => "1".into(),
                [low, high] => {
                    format!("{} ({})", number(ours[i][j], 2), number(published[[0, 2, 3][low] + high - 1], 2))
                }
            };
            let row = |(i, name): (usize, &str)| [name.into()].into_iter().chain((0..4).map(|j| cell(i, j))).collect();
            let title = format!("Appendix B: the correlations of {label} afterwards, on the map of Table 6");
            tables += &section(&title, &headings(&[""]), headings(&[]).into_iter().enumerate().map(row));
        }
        Ok(tables)
    }

    /// Each with its title and its file's name.
    pub fn overlays(&mut self) -> Result<Vec<(String, String, String)>> {
        let names = |rows: &[Row]| rows.iter().map(|row| (row.0, row.1)).collect::<Vec<_>>();
        let sweeps = vec![
            ("dropout-0.01-x10", "Dropout, 0.01"),
            ("dropout-0.1-x10", "Dropout, 0.1"),
            ("flipout-1e-7-x10", "Flipout, 10⁻⁷"),
            ("flipout-1e-5-x10", "Flipout, 10⁻⁵"),
        ];
        let figures = [
            ("2", "Flipout and dropout", 0, names(&TABLE_2)),
            ("3", "a flow with the network", 0, names(&TABLE_4)),
            ("4", "a flow afterwards", 1, names(&TABLE_6[3..])),
            ("A1", "the sweeps, with 10 draws a step", 0, sweeps),
        ];
        let draw = |(number, title, example, layers): (&str, &str, usize, Vec<(_, &str)>)| {
            let layer = |(run, label): (_, &str)| {
                Ok((label.into(), Corner::new(self.inference(example, run)?, Some(&MAPS[example].1), None)))
            };
            let svg = Overlay(layers.into_iter().map(layer).collect::<Result<_>>()?).to_svg();
            Ok((format!("Figure {number}: {title}"), format!("figure-{}.svg", number.to_lowercase()), svg))
        };
        figures.into_iter().map(draw).collect()
    }
}
