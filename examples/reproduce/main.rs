//! The paper's tables and figures, from the runs of `scripts/reproduce`: reproduce RUNS TEST_SET OUT.

mod claims;
mod examples;
mod runs;
mod tables;

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use reionflow::parameters::Parameter;
use reionflow::plot::Recovery;

use crate::runs::Runs;

/// A Markdown table under a heading.
fn section(title: &str, headings: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let rows: String = rows.into_iter().map(line).collect();
    format!("\n## {title}\n\n| {} |\n|{}\n{rows}", headings.join(" | "), "---|".repeat(headings.len()))
}

fn number(value: f64, decimals: usize) -> String {
    format!("{value:.decimals$}").replace('-', "−")
}

fn with_error([value, error]: [f64; 2], decimals: usize) -> String {
    format!("{} ± {error:.decimals$}", number(value, decimals))
}

/// `first`, and then the parameters' labels.
fn headings<'a>(first: &[&'a str]) -> Vec<&'a str> {
    first.iter().copied().chain(["σ₈", "Ωm", "ζ", "log₁₀ Tvir"]).collect()
}

fn recovery(runs: &Runs, name: &str) -> Result<String> {
    let outcomes = runs.outcomes(name)?;
    let panel = |(i, parameter): (usize, _)| {
        let maps = outcomes.iter().step_by(2).map(|map| [map.truth[i], map.estimates[i].0, map.estimates[i].1]);
        (parameter, maps.collect())
    };
    Ok(Recovery(Parameter::of_the_paper().into_iter().enumerate().map(panel).collect()).to_svg())
}

fn main() -> Result<()> {
    let paths: Vec<PathBuf> = std::env::args_os().skip(1).map(Into::into).collect();
    let [runs, test_set, out] = <[_; 3]>::try_from(paths).ok().context("usage: reproduce RUNS TEST_SET OUT")?;
    let runs = &Runs { folder: runs, test_set };
    fs::create_dir_all(&out)?;

    let ([table_1, table_3, table_5], sweeps) = (tables::methods(runs)?, tables::sweeps(runs)?);
    let mut examples = examples::Examples::new(runs);
    let ([table_2, table_4, table_6], correlations) = (examples.intervals()?, examples.correlations()?);
    let mut figures = examples.overlays()?;
    for (flow, label) in [("iaf", "IAF"), ("maf", "MAF")] {
        let title = format!("Figure 5: {label} afterwards, predicted against true, with ±σ");
        figures.push((title, format!("figure-5-{flow}.svg"), recovery(runs, &format!("{flow}-after-1"))?));
    }

    let top = "# The paper's tables and figures\n\n`scripts/reproduce` writes this page. \
               [Reproducing the paper](../paper.md) has the budgets and the definitions.\n\
               Each published value follows ours, in brackets.\n";
    let parts = [claims::table(runs)?, table_1, table_2, table_3, table_4, table_5, table_6, sweeps, correlations];
    let mut page = top.to_owned() + &parts.concat();
    for (title, file, svg) in figures {
        page += &format!("\n## {title}\n\n![{title}]({file})\n");
        fs::write(out.join(file), svg)?;
    }
    Ok(fs::write(out.join("tables.md"), page)?)
}
