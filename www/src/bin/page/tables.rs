//! The posterior's numbers.

use leptos::prelude::*;
use reionflow::posterior::Report;
use reionflow_www::messages::{History, Row, Update};

/// Each line is a label and its cells.
pub fn labelled(
    id: &'static str,
    title: &'static str,
    headings: Vec<String>,
    lines: Vec<(String, AnyView)>,
) -> AnyView {
    let headings = headings.into_iter().map(|heading| view! { <th scope="col">{heading}</th> }).collect_view();
    let lines =
        lines.into_iter().map(|(label, cells)| view! { <tr><th scope="row">{label}</th>{cells}</tr> }).collect_view();
    view! {
        <h3>{title}</h3>
        <div class="scroll" role="group" aria-label=title>
            <table id=id><thead><tr><td></td>{headings}</tr></thead><tbody>{lines}</tbody></table>
        </div>
    }
    .into_any()
}

/// A table with a line for each parameter.
fn table(
    id: &'static str,
    title: &'static str,
    headings: Vec<String>,
    rows: &[Row],
    cells: impl Fn(&Row) -> AnyView,
) -> AnyView {
    labelled(id, title, headings, rows.iter().map(|row| (row.label.clone(), cells(row))).collect())
}

pub fn plain<'a>(cells: impl IntoIterator<Item = &'a String>) -> AnyView {
    cells.into_iter().map(|cell| view! { <td>{cell.clone()}</td> }).collect_view().into_any()
}

pub fn derived(History { rows, note, .. }: &History) -> AnyView {
    let headings = Report::COLUMNS.into_iter().take(rows[0].1.len()).map(String::from).collect();
    let lines = rows.iter().map(|(label, cells)| (label.clone(), plain(cells))).collect();
    let table = labelled("derived", "Midpoint and optical depth", headings, lines);
    view! { {table} <p class="caption">{note.clone()}</p> }.into_any()
}

pub fn tables(Update { rows, .. }: &Update) -> AnyView {
    let headings =
        Report::COLUMNS.into_iter().chain(rows[0].truth.as_ref().map(|_| "truth")).map(String::from).collect();
    let intervals = table("intervals", "Shortest credible intervals", headings, rows, |row| {
        plain(row.cells.iter().chain(&row.truth))
    });
    let correlation = table(
        "correlation",
        "Correlation",
        rows.iter().map(|row| row.label.clone()).collect(),
        rows,
        |row| {
            let cell = |value: &f64| {
                let tint = format!(
                    "rgb({} / {:.2})",
                    if *value < 0.0 { "226 124 48" } else { "58 124 189" },
                    0.5 * value.abs()
                );
                view! { <td style:background=tint>{format!("{value:.2}").replace("-0.00", "0.00").replace('-', "−")}</td> }
            };
            row.correlations.iter().map(cell).collect_view().into_any()
        },
    );
    let headings = ["aleatoric σ", "epistemic σ", "epistemic variance"].map(String::from).into();
    let parts = table("parts", "Where the uncertainty comes from", headings, rows, |row| {
        let share = format!("{:.1}%", 100.0 * row.epistemic_share);
        view! { {plain(&row.parts)} <td class="share" style=("--share", share.clone())>{share.clone()}</td> }.into_any()
    });
    view! {
        {intervals}
        <div class="pair">
            <div>{correlation}</div>
            <div>
                {parts}
                <p class="caption">"Aleatoric is what one map can't tell. Epistemic is the network's doubt about its own weights."</p>
            </div>
        </div>
    }
    .into_any()
}
