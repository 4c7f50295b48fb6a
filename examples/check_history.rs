//! Compares the history with 21cmFAST's box means, the columns `x_hi_0`, `x_hi_1`, … of a dataset's labels.
//!
//! ```sh
//! cargo run --release --example check_history DATASET                 # at the true parameters
//! reionflow infer --each DATASET/*.npy > results.jsonl
//! cargo run --release --example check_history DATASET results.jsonl   # and the posteriors
//! ```

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use reionflow::history::{Reionization, redshifts};
use reionflow::model::Domain;
use reionflow::numerics::special::interpolate;
use reionflow::observation::{Layout, Stated};
use reionflow::posterior::Scope;
use reionflow::simulate::Settings;
use serde_json::{Value, from_value};

type Row = HashMap<String, String>;

/// One map's labels. Settings without a column are the paper's.
struct Truth {
    parameters: [f64; 4],
    settings: Settings,
    x_hi: Vec<f64>,
}

impl Truth {
    fn new(row: &Row) -> Result<Self> {
        let number = |name: &str| -> Result<f64> { Ok(row.get(name).with_context(|| format!("no {name}"))?.parse()?) };
        let Layout { cell_mpc, redshifts, .. } = Layout::of_the_paper();
        let listed = row.get("redshifts").map(|text| text.split(' ').map(str::parse).collect());
        let mut scope = Scope {
            redshifts: listed.unwrap_or(Ok(redshifts))?,
            cell_mpc: number("cell_size").unwrap_or(cell_mpc),
            stated: Stated::default(),
        };
        for name in Stated::NAMES {
            row.get(name).map_or(Ok(()), |text| scope.stated.set(name, text))?;
        }
        Ok(Self {
            parameters: [number("sigma8")?, number("omega_m")?, number("zeta")?, number("log10_tvir")?],
            x_hi: (0..scope.redshifts.len()).map(|i| number(&format!("x_hi_{i}"))).collect::<Result<_>>()?,
            settings: scope.settings(&Domain::default()),
        })
    }

    /// A curve less the truth, at each of the map's redshifts.
    fn misses(&self, z: &[f64], x_hi: &[f64]) -> Vec<f64> {
        self.settings.redshifts.iter().zip(&self.x_hi).map(|(&at, truth)| interpolate(z, x_hi, at) - truth).collect()
    }
}

/// Prints the mean and the largest of the curves' worst misses, and their mean with its sign.
fn summarise(what: &str, curves: &[Vec<f64>]) {
    let worst = |misses: &[f64]| misses.iter().copied().max_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap_or(f64::NAN);
    let (misses, count) = (curves.iter().map(|misses| worst(misses)).collect::<Vec<_>>(), curves.len());
    let [mean, bias] = [f64::abs, |miss| miss].map(|size| misses.iter().copied().map(size).sum::<f64>() / count as f64);
    let (largest, within) = (worst(&misses).abs(), misses.iter().filter(|miss| miss.abs() < 0.02).count());
    println!("{count} {what}: the worst miss over redshift averages {mean:.4} ({bias:+.4} with its sign)");
    println!("It is at most {largest:.4}, and under 0.02 for {within}");
}

fn check_true_parameters(truths: &HashMap<String, Truth>) -> Result<()> {
    let distinct: HashMap<_, _> = truths.values().map(|truth| (truth.parameters.map(f64::to_bits), truth)).collect();
    let misses = |truth: &Truth| {
        let track = Reionization::new(&truth.settings)?.track(truth.parameters)?;
        Some(truth.misses(&redshifts(), &track.x_hi))
    };
    let curves: Option<Vec<_>> = distinct.into_values().map(misses).collect();
    summarise("histories at the true parameters", &curves.context("a map lies outside the fit")?);
    Ok(())
}

fn check_posteriors(truths: &HashMap<String, Truth>, results: &str) -> Result<()> {
    let (mut medians, mut covered) = (Vec::new(), Vec::new());
    for line in results.lines() {
        let result: Value = serde_json::from_str(line)?;
        let file = Path::new(result["file"].as_str().context("a line has no file")?);
        let truth = file.file_name().and_then(|name| truths.get(name.to_str()?));
        let (truth, history) =
            (truth.with_context(|| format!("{} has no labels", file.display()))?, &result["history"]);
        if history.is_null() {
            println!("{} has no history: {}", file.display(), result["error"]);
            continue;
        }
        let column = |name: &str| from_value::<Vec<f64>>(history[name].clone());
        let misses = |name: &str| anyhow::Ok(truth.misses(&column("z")?, &column(name)?));
        let (low, high) = (misses("x_hi_low")?, misses("x_hi_high")?);
        let partly_ionised = (0..low.len()).filter(|&i| (0.05..0.95).contains(&truth.x_hi[i]));
        covered.extend(partly_ionised.map(|i| low[i] <= 0.0 && 0.0 <= high[i]));
        medians.push(misses("x_hi")?);
    }
    ensure!(!medians.is_empty(), "no result has a history");
    summarise("posterior medians", &medians);
    let share = covered.iter().filter(|&&inside| inside).count() as f64 / covered.len() as f64;
    println!("The band holds {share:.3} of the {} box means between 0.05 and 0.95", covered.len());
    Ok(())
}

fn main() -> Result<()> {
    let mut paths = std::env::args_os().skip(1).map(PathBuf::from);
    let labels = paths.next().context("usage: check_history DATASET [RESULTS.jsonl]")?.join("labels.csv");
    let mut truths = HashMap::new();
    for row in csv::Reader::from_path(labels)?.deserialize() {
        let row: Row = row?;
        truths.insert(row.get("file").context("no file")?.clone(), Truth::new(&row)?);
    }
    check_true_parameters(&truths)?;
    paths.try_for_each(|results| check_posteriors(&truths, &std::fs::read_to_string(results)?))
}
