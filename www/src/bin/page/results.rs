//! The posterior's panel, in each state of a run.

use leptos::prelude::*;
use reionflow::model::{Check, Release};
use reionflow_www::messages::Update;

use crate::compare::Comparison;
use crate::downloads::Downloads;
use crate::facts::questions;
use crate::figure::{Figure, Plot};
use crate::session::{Session, State};
use crate::share::ShareResult;
use crate::tables::{derived, tables};

fn check_list<'a>(checks: impl IntoIterator<Item = &'a Check>) -> AnyView {
    let items = checks.into_iter().map(|check| view! { <li class:failed=!check.passed>{check.detail.clone()}</li> });
    view! { <ul class="checks">{items.collect_view()}</ul> }.into_any()
}

/// What stands in place of the posterior, or above it.
fn notice(session: Session) -> AnyView {
    match session.state.get() {
        State::Error(reason) => view! {
            <div class="notice" role="alert"><strong>"No result"</strong><p id="message">{reason}</p></div>
            {questions(session)}
        }
        .into_any(),
        State::Asking(files) => view! {
            <div class="notice asking" role="alert">
                <strong>"The file doesn't say all that is needed"</strong>
                <p id="message">{files}</p>
            </div>
            {questions(session)}
        }
        .into_any(),
        State::Refused(checks) => view! {
            <div class="notice" role="alert">
                <strong>"The model can't judge this map"</strong>
                <p>"It is unlike the maps that the model learnt from, so an answer would look confident and be wrong."</p>
                <div id="message">{check_list(&checks)}</div>
                <button id="show-anyway" on:click=move |_| session.start(true)>"Show anyway"</button>
            </div>
        }
        .into_any(),
        State::Idle if session.source.read().is_none() => view! {
            <div class="welcome">
                <p class="lead">"Four numbers shaped the cosmic dawn. A map of its hydrogen can measure them."</p>
                <dl>
                    <dt>"σ₈"</dt><dd>"how clumpy matter is"</dd>
                    <dt>"Ωₘ"</dt><dd>"how much matter there is"</dd>
                    <dt>"ζ"</dt><dd>"how well galaxies ionise the gas around them"</dd>
                    <dt>"Tvir"</dt><dd>"how hot, and so how heavy, a halo must be to form stars"</dd>
                </dl>
                <p>"Choose a map or an example, and their joint posterior appears here."</p>
            </div>
        }
        .into_any(),
        _ => ().into_any(),
    }
}

fn status(session: Session) -> String {
    match session.state.get() {
        State::Idle if session.source.read().is_some() => "Cancelled.".into(),
        State::Running(stage) => format!("{stage}…"),
        State::Done { seconds } => {
            let draws = session.update.read().as_ref().map_or(0, |update| update.draws);
            format!("{draws} weight draws in {seconds:.1} s on {}.", session.device.get())
        }
        State::Unpacked(origin) => origin.into(),
        _ => String::new(),
    }
}

fn provenance(update: &Update) -> AnyView {
    let error = update.limit_error.map_or("unknown".into(), |error| format!("{error:.3}σ at most"));
    view! {
        <details class="provenance">
            <summary>"Checks and provenance"</summary>
            {check_list(&update.checks)}
            <p>{format!("Seed {}, {} weight draws, {} samples. The Monte Carlo error of a 68% or 95% limit is {error}.", update.seed, update.draws, update.samples)}</p>
            <p>{format!("Model {}, SHA-256 ", update.model)}<code>{update.sha256.clone()}</code></p>
            <p>{format!("Map {}, SHA-256 ", update.file)}<code>{update.map_sha256.clone()}</code></p>
        </details>
    }
    .into_any()
}

fn history(session: Session) -> Option<impl IntoView> {
    let numbers = derived(session.update.read().as_ref()?.history.as_ref()?);
    Some(view! {
        <h3>"Reionization history"</h3>
        <Figure session id="history" plot=move || Plot::history(&*session.update.get()?)
            label="The neutral fraction against redshift, with its 95% band." />
        {numbers}
    })
}

fn caveats(update: &Update) -> AnyView {
    let unsettled = (update.done && !update.converged)
        .then(|| "The limits have not settled to 0.03σ. More weight draws would help.".to_owned());
    let warning = update.warning.clone().map(|warning| {
        view! { <div class="notice" id="warning">{warning}{check_list(update.checks.iter().filter(|check| !check.passed))}</div> }
    });
    view! { {warning} {unsettled.map(|text| view! { <p class="notice">{text}</p> })} }.into_any()
}

fn assumptions(Update { assumed, file, model, sha256, .. }: &Update) -> AnyView {
    let text = (!assumed.is_empty()).then(|| format!("Assumed: {}.", assumed.join("; ")));
    // Anyone can give a model any name.
    let model = Release::with_hash(sha256)
        .map_or_else(|| format!("“{model}”, which is not a shipped one"), |release| release.name.into());
    view! {
        <p id="subject" class="caption">{format!("{file:.120}, with the model {model}.")}</p>
        <p id="assumed" class="caption">{text}</p>
    }
    .into_any()
}

#[component]
pub fn Results(session: Session, comparison: Comparison) -> impl IntoView {
    let name = Memo::new(move |_| match *session.state.read() {
        State::Idle => "idle",
        State::Running(_) => "running",
        State::Done { .. } | State::Unpacked(_) => "done",
        State::Refused(_) => "refused",
        State::Asking(_) | State::Error(_) => "error",
    });
    let running = move || name.get() == "running";
    let shown = move || matches!(name.get(), "running" | "done") && session.update.read().is_some();
    let of_update = move |part: fn(&Update) -> AnyView| move || session.update.read().as_deref().map(part);
    let progress =
        move || session.update.read().as_ref().map(|update| update.draws as f64 / update.expected_draws as f64);
    // One button for both, so that the keyboard's focus survives the change.
    let toggle = move |_| if running() { session.stop(State::Idle) } else { session.start(false) };
    view! {
        <section id="results" class="card" data-state=name aria-labelledby="results-title">
            <div class="bar">
                <h2 id="results-title">"Posterior"</h2>
                <p id="status" class="status" role="status">{move || status(session)}</p>
                <button id="run" hidden=move || session.source.read().is_none() on:click=toggle>
                    {move || if running() { "Cancel" } else { "Run again" }}
                </button>
            </div>
            <progress aria-label="Weight draws" class:resting=move || !running() value=progress />
            {move || notice(session)}
            <Show when=shown>
                {of_update(caveats)}
                {of_update(assumptions)}
                <Figure session id="corner" plot=move || Plot::corner(&*session.update.get()?)
                    label="Corner plot of the posterior, with 68% and 95% regions. The tables give its numbers." />
                {of_update(tables)}
                {move || history(session)}
                <ShareResult session comparison />
                <Downloads session />
                {of_update(provenance)}
            </Show>
        </section>
    }
}
