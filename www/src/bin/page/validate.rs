//! The view in which a referee checks the models on labelled maps.

use leptos::prelude::*;
use reionflow::diagnostics::{Published, Section};
use reionflow::model::Release;

use crate::downloads::save_bytes;
use crate::drops::SetInputs;
use crate::examination::{Entry, Examination, Stage, Subject};
use crate::figure::{Figure, Plot};
use crate::settings::ModelMenu;
use crate::tables::{labelled, plain};

const BOXES: [usize; 4] = [20, 50, 100, 300];

fn choices(examination: Examination) -> impl IntoView {
    let (session, boxes) = (examination.session, RwSignal::new(BOXES[0]));
    let counts = BOXES.map(|count| view! { <option value=count>{format!("{count} boxes")}</option> });
    view! {
        <section class="card sources" aria-labelledby="claim-title">
            <h2 id="claim-title">"Check our claims"</h2>
            <button id="validate-real" class="primary wide" on:click=move |_| examination.start(Subject::Headline)>
                "Recompute the headline table"
            </button>
            <p class="caption">"Every shipped model, on 76 real 21cmFAST maps that none was trained on. It fetches 21 MB."</p>
            <h3>"Or score one model on other maps"</h3>
            <div class="fields">
                <ModelMenu session />
                <label>"A fresh set has"
                    <select id="fresh-boxes" on:change=move |event| boxes.set(event_target_value(&event).parse().unwrap_or(BOXES[0]))>{counts}</select>
                </label>
            </div>
            <button id="validate-fresh" class="wide" on:click=move |_| examination.start(Subject::Fresh(boxes.get_untracked()))>
                "Simulate a fresh set"
            </button>
            <SetInputs ids=["validate-input", "validate-folder"] take=move |files| examination.start(Subject::Files(files)) />
        </section>
    }
}

fn signed(text: String) -> String {
    text.replace('-', "−")
}

/// One box gives no error.
fn with_error([value, error]: [f64; 2], decimals: usize) -> String {
    match (value.is_nan(), error.is_nan()) {
        (true, _) => "—".into(),
        (_, true) => signed(format!("{value:.decimals$}")),
        _ => signed(format!("{value:.decimals$} ± {error:.decimals$}")),
    }
}

fn headline_row(Entry { model, sheet }: &Entry) -> (String, AnyView) {
    let published = Published::for_release(Release::with_hash(&model.sha256).map_or("", |release| release.name));
    let ours = [with_error(sheet.nll, 2)].into_iter().chain(sheet.r2.iter().map(|&r2| with_error(r2, 3)));
    let theirs = [published.nll].into_iter().chain(published.r2).map(|value| signed(format!("{value:.2}")));
    let cells = ours.zip(theirs).map(|(ours, theirs)| view! { <td>{ours}<small>{theirs}</small></td> }).collect_view();
    let verdict = match (sheet.nll[0] - published.nll) / sheet.nll[1] {
        _ if sheet.findings.is_none() => "",
        errors if errors < -3.0 => "lower",
        errors if errors > 3.0 => "higher",
        _ => "can't tell",
    };
    (model.header.name.clone(), view! { {cells} <td>{verdict}<small>{published.method}</small></td> }.into_any())
}

fn headline(entries: &[Entry]) -> AnyView {
    let r2 = entries[0].model.header.parameters.iter().map(|each| format!("R² {}", each.label));
    let headings = ["NLL".into()].into_iter().chain(r2).chain(["NLL against the paper's".into()]).collect();
    view! {
        {labelled("headline", "Ours, above the published figures", headings, entries.iter().map(headline_row).collect())}
        <p class="caption">
            "A lower NLL is better. Errors come from resampling whole boxes, and a difference under three errors gets no verdict. "
            "The paper's figures are on its own maps, with fewer of them to train on and no bound at the prior's edges."
        </p>
    }
    .into_any()
}

fn section(examination: Examination, Section { title, passed, verdict, charts, note }: Section) -> impl IntoView {
    let figure = charts.map(|charts| {
        view! { <Figure session=examination.session label="The diagnostic, for each parameter." plot=move || Some(Plot::Charts(charts.clone())) /> }
    });
    view! {
        <p class="finding" class:failure=passed == Some(false)><strong>{title}": "</strong>{verdict}"."</p>
        {figure}
        <p class="caption">{note}</p>
    }
}

fn details(examination: Examination) -> Option<AnyView> {
    let Entry { model, sheet } = examination.entries.read().get(examination.shown.get())?.clone();
    let labels = model.header.parameters.iter().map(|each| each.label.clone());
    let lines = labels.zip(&sheet.table[1..]).map(|(label, row)| (label, plain(&row[1..]))).collect();
    let ([counts, nll, verdict], name) = (sheet.lines.clone(), model.header.name.clone());
    let findings = sheet.findings.clone().map(|(sections, report)| {
        let save = move |_| save_bytes(&format!("{name}-validation.html"), report.as_bytes());
        view! {
            <div class="notice asking">
                <strong id="calibration">{format!("Verdict: {verdict}.")}</strong>
                <button id="download-report" on:click=save>"Download the report"</button>
            </div>
            {sections.into_iter().map(|each| section(examination, each)).collect_view()}
        }
    });
    let table = labelled("scores", "Scores, with their standard errors", sheet.table[0][1..].into(), lines);
    Some(
        view! { {table} <p id="totals" class="caption spaced">{format!("{counts}. {nll}.")}</p> {findings} }.into_any(),
    )
}

fn notice(examination: Examination) -> AnyView {
    match examination.stage.get() {
        Stage::Failed(reason) => view! {
            <div class="notice" role="alert"><strong>"No validation"</strong><p id="validation-message">{reason}</p></div>
        }
        .into_any(),
        Stage::Idle if examination.subject.read().is_none() => view! {
            <div class="welcome">
                <p class="lead">"Don't take our word for it."</p>
                <p>
                    "Each model is run here on maps whose true parameters are known. You get its accuracy with error bars, and five "
                    "tests of whether its intervals can be trusted."
                </p>
            </div>
        }
        .into_any(),
        _ => ().into_any(),
    }
}

#[component]
pub fn Validate(examination: Examination) -> impl IntoView {
    let Examination { stage, entries, subject, shown, progress, .. } = examination;
    let state = Memo::new(move |_| match *stage.read() {
        Stage::Idle => "idle",
        Stage::Running(_) => "running",
        Stage::Done(_) => "done",
        Stage::Failed(_) => "error",
    });
    let status = move || match stage.get() {
        Stage::Idle if subject.read().is_some() => "Cancelled. An unfinished run gets no verdicts.".into(),
        Stage::Running(doing) => format!("{doing}…"),
        Stage::Done(status) => status,
        _ => String::new(),
    };
    let running = move || state.get() == "running";
    let toggle = move |_| match subject.get_untracked() {
        Some(subject) if !running() => examination.start(subject),
        _ => examination.cancel(),
    };
    let names =
        Memo::new(move |_| entries.read().iter().map(|entry| entry.model.header.name.clone()).collect::<Vec<_>>());
    let options = move || {
        let option = |(i, name): (usize, String)| view! { <option value=i prop:selected=move || shown.get() == i>{name}</option> };
        names.get().into_iter().enumerate().map(option).collect_view()
    };
    view! {
        <div class="side">{choices(examination)}</div>
        <section id="validation" class="card" data-state=state aria-labelledby="validation-title">
            <div class="bar">
                <h2 id="validation-title">"Validation"</h2>
                <p id="validation-status" class="status" role="status">{status}</p>
                <button id="validate" hidden=move || subject.read().is_none() on:click=toggle>
                    {move || if running() { "Cancel" } else { "Run again" }}
                </button>
            </div>
            <progress aria-label="Maps scored" class:resting=move || !running() value=progress />
            {move || notice(examination)}
            {move || (entries.read().len() > 1).then(|| headline(&entries.read()))}
            <label class="chooser" hidden=move || names.read().is_empty()>"In detail"
                <select id="detail-model" on:change=move |event| shown.set(event_target_value(&event).parse().unwrap_or(0))>{options}</select>
            </label>
            {move || details(examination)}
        </section>
    }
}
