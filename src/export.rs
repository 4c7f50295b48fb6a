//! A finished posterior as files. The page's downloads and `infer --out` are both these.

use std::fmt::Write;

use crate::formats::npy;
use crate::posterior::{Report, Samples};

/// One row a sample, one column a parameter.
pub fn samples_npy(samples: &Samples) -> Vec<u8> {
    npy::write(&[samples.rows(), samples.parameters.len()], &samples.values)
}

/// The names and contents of a GetDist chain with the root `chain`. Its −ln P column is a dummy.
pub fn getdist(samples: &Samples, report: &Report) -> [(&'static str, String); 3] {
    let mut rows = report.warning().map(|warning| format!("# {warning}\n")).unwrap_or_default();
    for row in samples.values.chunks(samples.parameters.len()) {
        rows.push_str("1 0");
        row.iter().for_each(|&value| write!(rows, " {}", value as f32).expect("writing to memory succeeds"));
        rows.push('\n');
    }
    let parameters = samples.parameters.iter();
    [
        ("chain.txt", rows),
        ("chain.paramnames", parameters.clone().map(|each| format!("{}\t{}\n", each.name, each.latex)).collect()),
        (
            "chain.ranges",
            parameters.map(|each| format!("{} {} {}\n", each.name, each.prior[0], each.prior[1])).collect(),
        ),
    ]
}

/// A `tabular` that needs no package.
pub fn latex_table(samples: &Samples, report: &Report) -> String {
    let rows = samples.parameters.iter().zip(report.parameters.values()).map(|(parameter, estimate)| {
        let limits = estimate
            .intervals
            .values()
            .map(|&[low, high]| format!(" & $[{}, {}]$", estimate.format(low), estimate.format(high)));
        format!(
            "${}$ & ${} \\pm {}${} \\\\\n",
            parameter.latex,
            estimate.format(estimate.mean),
            estimate.format(estimate.std),
            limits.collect::<String>()
        )
    });
    let warning =
        report.warning().map(|warning| format!("\\multicolumn{{5}}{{l}}{{{warning}}} \\\\\n")).unwrap_or_default();
    let heading = r"Parameter & Mean $\pm\,\sigma$ & 68\% & 95\% & 99.7\% \\";
    format!(
        "\\begin{{tabular}}{{lcccc}}\n\\hline\n{heading}\n\\hline\n{}\\hline\n{warning}\\end{{tabular}}\n",
        rows.collect::<String>()
    )
}
