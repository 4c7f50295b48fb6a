//! The tables of scores: 1, 3, 5, A1 and A2.

use anyhow::Result;
use reionflow::diagnostics::{Evaluation, Outcome, Published};
use reionflow::parameters::Parameter;

use crate::runs::{Runs, mean_and_error, over_boxes};
use crate::{headings, number, section, with_error};

const LEVELS: [&str; 3] = ["68.3%", "95.5%", "99.7%"];

/// Each run's name, its heading, and the paper's NLL, mean R² and mean coverages.
type Sweep = [(&'static str, &'static str, [f64; 5]); 4];

pub const SWEEPS: [Sweep; 2] = [
    [
        ("dropout-0.01-x1", "rate 0.01, 1 draw", [-0.18, 0.77, 65.3, 94.1, 99.3]),
        ("dropout-0.01-x10", "rate 0.01, 10 draws", [-0.74, 0.85, 68.1, 95.5, 99.7]),
        ("dropout-0.1-x1", "rate 0.1, 1 draw", [0.99, 0.70, 66.7, 92.8, 98.7]),
        ("dropout-0.1-x10", "rate 0.1, 10 draws", [0.28, 0.78, 65.0, 92.2, 98.7]),
    ],
    [
        ("flipout-1e-7-x1", "regulariser 10⁻⁷, 1 draw", [-2.30, 0.91, 75.5, 97.2, 99.5]),
        ("flipout-1e-7-x10", "regulariser 10⁻⁷, 10 draws", [-2.94, 0.94, 73.0, 96.8, 99.8]),
        ("flipout-1e-5-x1", "regulariser 10⁻⁵, 1 draw", [-1.81, 0.84, 76.2, 97.6, 99.8]),
        ("flipout-1e-5-x10", "regulariser 10⁻⁵, 10 draws", [-2.00, 0.84, 76.4, 97.5, 99.8]),
    ],
];

pub fn nll(outcomes: &[Outcome]) -> [f64; 2] {
    over_boxes(outcomes.iter().map(|map| map.nll))
}

fn beside(ours: [f64; 2], decimals: usize, published: f64, places: usize) -> String {
    format!("{} ({})", with_error(ours, decimals), number(published, places))
}

/// The seeds' maps are pooled, and a box is one measurement however many seeds have scored it.
fn method_rows(runs: &Runs, method: &str, published: Published) -> Result<Vec<Vec<String>>> {
    let repeats = runs.repeats(method)?;
    let Evaluation { figures, errors, .. } = Evaluation::new(&repeats.concat(), &Parameter::of_the_paper(), 0);
    let seeds = repeats.iter().map(|outcomes| number(nll(outcomes)[0], 2)).collect::<Vec<_>>().join(", ");
    let row = |first: String, score: String, cell: &dyn Fn(usize) -> String| {
        [first, score].into_iter().chain((0..4).map(cell)).collect()
    };
    let r2 = |i: usize| beside([figures.r2[i], errors.r2[i]], 3, published.r2[i], 2);
    let firsts = [
        format!("NLL {}", beside([figures.nll, errors.nll], 2, published.nll, 2)),
        format!("by seed {seeds}"),
        format!("mixture {}", with_error([figures.nll_mixture, errors.nll_mixture], 2)),
    ];
    let coverages = firsts.into_iter().enumerate().map(|(level, first)| {
        let ours = |i: usize| [&figures, &errors].map(|of| 100.0 * of.coverage[level][i]);
        row(first, format!("{} covers", LEVELS[level]), &|i| beside(ours(i), 1, published.coverage[level][i], 1))
    });
    Ok([row(format!("**{}**", published.method), "R²".into(), &r2)].into_iter().chain(coverages).collect())
}

/// Tables 1, 3 and 5.
pub fn methods(runs: &Runs) -> Result<[String; 3]> {
    let table = |title: &str, methods: &[&str], published: &[Published]| -> Result<String> {
        let rows = methods.iter().zip(published).map(|(method, &published)| method_rows(runs, method, published));
        Ok(section(title, &headings(&["", ""]), rows.collect::<Result<Vec<_>>>()?.concat()))
    };
    Ok([
        table("Table 1: Flipout and dropout", &["flipout", "dropout"], &[Published::FLIPOUT, Published::DROPOUT])?,
        table("Table 3: a flow with the network", &["iaf", "maf", "nvp"], &Published::WITH_THE_NETWORK)?,
        table("Table 5: a flow afterwards", &["iaf-after", "maf-after", "nvp-after"], &Published::AFTERWARDS)?,
    ])
}

fn sweep_row(outcomes: &[Outcome], heading: &str, published: [f64; 5]) -> Vec<String> {
    let variance = |i: usize| {
        let truths: Vec<f64> = outcomes.iter().map(|map| map.truth[i]).collect();
        mean_and_error(&truths)[1].powi(2) * (truths.len() - 1) as f64
    };
    let variances = [0, 1, 2, 3].map(variance);
    let mean = |of: &dyn Fn(&Outcome, usize) -> f64| {
        over_boxes(outcomes.iter().map(|map| (0..4).map(|i| of(map, i)).sum::<f64>() / 4.0))
    };
    let r2 = mean(&|map, i| 1.0 - (map.estimates[i].0 - map.truth[i]).powi(2) / variances[i]);
    let covers =
        |level: usize| beside(mean(&|map, i| 100.0 * f64::from(map.estimates[i].2[level])), 1, published[2 + level], 1);
    let scores = [heading.into(), beside(nll(outcomes), 2, published[0], 2), beside(r2, 3, published[1], 2)];
    scores.into_iter().chain((0..3).map(covers)).collect()
}

/// Tables A1 and A2.
pub fn sweeps(runs: &Runs) -> Result<String> {
    let headings = ["", "NLL", "mean R²", "68.3% covers", "95.5% covers", "99.7% covers"];
    let table = |(title, sweep): (&str, Sweep)| {
        let rows = sweep.map(|(name, heading, published)| Ok(sweep_row(&runs.outcomes(name)?, heading, published)));
        Ok(section(title, &headings, rows.into_iter().collect::<Result<Vec<_>>>()?))
    };
    ["Table A1: dropout", "Table A2: Flipout"].into_iter().zip(SWEEPS).map(table).collect()
}
