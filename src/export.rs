//! A finished posterior as files. The page's downloads and `infer --out` are both these.

use std::fmt::Write;

use crate::formats::npy;
use crate::parameters::Parameter;
use crate::posterior::{Band, Estimate, History, Report, Samples};

/// One row a sample, one column a parameter.
pub fn samples_npy(samples: &Samples) -> Vec<u8> {
    npy::write(&[samples.rows(), samples.parameters.len()], &samples.values)
}

fn warning_comment(report: &Report) -> String {
    report.warning().map(|warning| format!("# {warning}\n")).unwrap_or_default()
}

/// The names and contents of a GetDist chain with the root `chain`. Its −ln P column is a dummy.
pub fn getdist(samples: &Samples, report: &Report) -> [(&'static str, String); 3] {
    let mut rows = warning_comment(report);
    for row in samples.values.chunks(samples.parameters.len()) {
        rows.push_str("1 0");
        row.iter().for_each(|&value| write!(rows, " {}", value as f32).expect("writing to memory succeeds"));
        rows.push('\n');
    }
    let (parameters, word) =
        (samples.parameters.iter(), |each: &Parameter| each.name.replace(char::is_whitespace, "_"));
    [
        ("chain.txt", rows),
        (
            "chain.paramnames",
            parameters.clone().map(|each| format!("{}\t{}\n", word(each), each.safe_latex())).collect(),
        ),
        (
            "chain.ranges",
            parameters
                .filter(|_| samples.bound.is_probit())
                .map(|each| format!("{} {} {}\n", word(each), each.prior[0], each.prior[1]))
                .collect(),
        ),
    ]
}

/// One row a redshift, if the report has a history.
pub fn history_csv(report: &Report) -> Option<String> {
    let Band { z, x_hi, x_hi_low, x_hi_high, beyond_data, .. } = &report.history.as_ref()?.band;
    let row =
        |i: usize| format!("{},{},{},{},{}\n", z[i], x_hi[i], x_hi_low[i], x_hi_high[i], u8::from(beyond_data[i]));
    let rows: String = (0..z.len()).map(row).collect();
    Some(format!("{}z,x_hi,x_hi_low,x_hi_high,beyond_data\n{rows}", warning_comment(report)))
}

fn latex_row(parameter: &Parameter, estimate: &Estimate) -> String {
    let limits = estimate
        .intervals
        .values()
        .map(|&[low, high]| format!(" & $[{}, {}]$", estimate.format(low), estimate.format(high)));
    let limits: String = limits.chain(std::iter::repeat(" &".into())).take(Estimate::MASSES.len()).collect();
    format!(
        "${}$ & ${} \\pm {}${limits} \\\\\n",
        parameter.safe_latex(),
        estimate.format(estimate.mean),
        estimate.format(estimate.std)
    )
}

/// A `tabular` that needs no package.
pub fn latex_table(parameters: &[Parameter], report: &Report) -> String {
    let mut table = String::from("\\begin{tabular}{lcccc}\n\\hline\n");
    table += "Parameter & Mean $\\pm\\,\\sigma$ & 68\\% & 95\\% & 99.7\\% \\\\\n\\hline\n";
    table.extend(parameters.iter().zip(report.parameters.values()).map(|(each, estimate)| latex_row(each, estimate)));
    if let Some(history) = &report.history {
        table += "\\hline\n";
        table.extend(history.derived().map(|(each, estimate)| latex_row(&each, estimate)));
    }
    table += "\\hline\n";
    let note = report.history.as_ref().map(History::note);
    let notes = note.as_deref().into_iter().chain(report.warning());
    table.extend(notes.map(|note| format!("\\multicolumn{{5}}{{p{{0.9\\linewidth}}}}{{{note}}} \\\\\n")));
    table + "\\end{tabular}\n"
}
