//! A result as the page shows it.

use reionflow::link::Portrait;
use reionflow::plot::HistoryPlot;
use reionflow_www::messages::{History, Row, Update};

/// The truth's history depends on settings that a link doesn't carry.
pub fn history_plot(portrait: &Portrait, linked: bool) -> Option<HistoryPlot> {
    HistoryPlot::new(&portrait.report, portrait.truth().filter(|_| !linked).as_deref())
}

/// As if it were the last of its run.
pub fn update(portrait: &Portrait, linked: bool) -> Update {
    let (Portrait { report, parameters, corner }, truth) = (portrait.clone(), portrait.truth());
    let row = |i: usize| {
        let (estimate, covariance) = (&report.parameters[i], &report.covariance);
        let finely = |value: f64| format!("{value:.*}", estimate.decimals() + 1);
        Row {
            label: parameters[i].label.clone(),
            cells: estimate.cells(),
            truth: truth.as_ref().map(|values| finely(values[i])),
            correlations: report.correlation[i].clone(),
            parts: [&covariance.aleatoric, &covariance.epistemic].map(|part| finely(part[i][i].sqrt())),
            epistemic_share: covariance.epistemic[i][i] / covariance.total[i][i],
        }
    };
    let history = history_plot(portrait, linked).zip(report.history.as_ref()).map(|(plot, history)| {
        let rows = history.derived().map(|(quantity, estimate)| (quantity.label, estimate.cells()));
        History { plot, rows: rows.into(), note: history.note() }
    });
    Update {
        history,
        corner,
        rows: (0..parameters.len()).map(row).collect(),
        expected_draws: report.draws,
        done: true,
        warning: report.warning().map(Into::into),
        model: report.model.name,
        sha256: report.model.sha256,
        file: report.file,
        map_sha256: report.map_sha256,
        seed: report.seed,
        link: report.link,
        draws: report.draws,
        samples: report.samples,
        limit_error: report.limit_error,
        converged: report.converged,
        assumed: report.assumed,
        checks: report.checks,
    }
}
