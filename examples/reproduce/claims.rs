//! The paper's conclusions, each as a difference of two NLLs on the same maps.

use anyhow::Result;
use reionflow::diagnostics::{Outcome, Published};

use crate::runs::{Runs, mean_and_error, over_boxes};
use crate::tables::{SWEEPS, nll};
use crate::{number, section, with_error};

/// The first runs' NLL less the second's, with its error over boxes, and the same for each pair of runs.
fn difference(firsts: &[Vec<Outcome>], seconds: &[Vec<Outcome>]) -> ([f64; 2], Vec<f64>) {
    let pairs = || firsts.iter().zip(seconds);
    let of_map = |i: usize| pairs().map(|(a, b)| a[i].nll - b[i].nll).sum::<f64>() / firsts.len() as f64;
    (over_boxes((0..firsts[0].len()).map(of_map)), pairs().map(|(a, b)| nll(a)[0] - nll(b)[0]).collect())
}

fn row(claim: String, [change, over_boxes]: [f64; 2], over_seeds: Option<f64>, published: Option<f64>) -> Vec<String> {
    let error = over_boxes.hypot(over_seeds.unwrap_or(0.0));
    let verdict = match change / error {
        _ if over_seeds.is_none() => "no verdict from one seed",
        errors if errors < -3.0 => "holds",
        errors if errors > 3.0 => "the reverse holds",
        _ => "not resolved",
    };
    let published = published.map(|change| format!(" ({})", number(change, 2))).unwrap_or_default();
    vec![claim, with_error([change, error], 2) + &published, verdict.into()]
}

pub fn table(runs: &Runs) -> Result<String> {
    let compare = |claim: String, [first, second]: [&str; 2], published| -> Result<_> {
        let (change, by_seed) = difference(&runs.repeats(first)?, &runs.repeats(second)?);
        Ok(row(claim, change, Some(mean_and_error(&by_seed)[1]), published))
    };
    let (plain, dropout) = (Published::FLIPOUT.nll, Published::DROPOUT.nll);
    let mut rows = vec![compare("Flipout beats dropout".into(), ["flipout", "dropout"], Some(plain - dropout))?];
    for (with, after) in Published::WITH_THE_NETWORK.into_iter().zip(Published::AFTERWARDS) {
        let (label, flow) = (with.method, with.method.to_lowercase());
        let later = format!("{flow}-after");
        rows.extend([
            compare(format!("{label} with the network beats Flipout"), [&flow, "flipout"], Some(with.nll - plain))?,
            compare(format!("{label} afterwards beats Flipout"), [&later, "flipout"], Some(after.nll - plain))?,
            compare(
                format!("{label} afterwards beats {label} with the network"),
                [&later, &flow],
                Some(after.nll - with.nll),
            )?,
            compare(format!("{label} afterwards beats a new last layer alone"), [&later, "flipout-after"], None)?,
        ]);
    }

    for (method, sweep) in ["Dropout", "Flipout"].into_iter().zip(SWEEPS) {
        for (first, second) in [(1, 0), (3, 2), (0, 2), (1, 3)].map(|(a, b)| (sweep[a], sweep[b])) {
            let (change, _) = difference(&[runs.outcomes(first.0)?], &[runs.outcomes(second.0)?]);
            let claim = format!("{method}: {} beats {}", first.1, second.1);
            rows.push(row(claim, change, None, Some(first.2[0] - second.2[0])));
        }
    }
    Ok(section("The paper's conclusions", &["Claim", "Change in NLL", "For us"], rows))
}
