//! The view in which a user adapts a model to their own maps.

use std::rc::Rc;

use leptos::prelude::*;
use reionflow::flow::FlowKind;
use reionflow_www::messages::Outcome;

use crate::drops::SetInputs;
use crate::figure::{Figure, Plot};
use crate::model_card::{UNSTORED, model_buttons};
use crate::session::Task;
use crate::settings::ModelMenu;
use crate::share::{Offer, Offered};
use crate::tables::{labelled, plain};
use crate::tuition::{Finished, LabelledSet, Stage, Tuition};

fn choices(tuition: Tuition) -> impl IntoView {
    let Tuition { session, flow, frozen, name, .. } = tuition;
    let flows = FlowKind::ALL.into_iter().zip(["IAF", "MAF", "RealNVP"]).map(|(kind, label)| {
        view! { <option value=kind.name() prop:selected=move || flow.get() == kind>{label}</option> }
    });
    let pick = move |event| flow.set(FlowKind::named(&event_target_value(&event)).unwrap_or(FlowKind::Iaf));
    view! {
        <section class="card sources" aria-labelledby="set-title">
            <h2 id="set-title">"Choose your simulations"</h2>
            <div class="fields">
                <ModelMenu session />
                <label>"Flow" <select id="flow" on:change=pick>{flows.collect_view()}</select></label>
                <label>"Frozen parameters" <input id="frozen" placeholder="e.g. sigma8=0.81" bind:value=frozen /></label>
                <label>"Name of the result" <input id="model-name" maxlength=60 placeholder="automatic" bind:value=name /></label>
            </div>
            <SetInputs ids=["set-input", "set-folder"] take=move |files| tuition.open(LabelledSet::Files(files)) />
            <h3>"Or try it without data"</h3>
            <button id="example-set" class="example" on:click=move |_| tuition.open(LabelledSet::Example)>
                <strong>"A simulator that disagrees with ours"</strong>
                <span>"Small simulated maps whose ζ and Tvir labels are shifted, for the model general"</span>
            </button>
        </section>
    }
}

fn scores(Outcome { scores: [before, after], labels, .. }: &Outcome) -> AnyView {
    let headings = ["68.3% covers, before", "after", "95.5% covers, before", "after"].map(String::from).into();
    let line = |(label, (before, after)): (&String, (&[f64; 2], &[f64; 2]))| {
        (
            label.clone(),
            plain(&[before[0], after[0], before[1], after[1]].map(|share| format!("{:.0}%", 100.0 * share))),
        )
    };
    let lines = labels.iter().zip(before.coverage.iter().zip(&after.coverage)).map(line).collect();
    labelled("coverage", "How often the intervals hold the truth, on the held-out boxes", headings, lines)
}

fn finished(tuition: Tuition, finished: &Rc<Finished>) -> AnyView {
    let (Finished { outcome, model, .. }, session, made) = (&**finished, tuition.session, Offer::default());
    let model = model.clone().map(|(model, stored)| {
        let link = model.link.clone();
        let take_up = move |_| {
            session.use_model(&link);
            session.task.set(Task::Infer);
        };
        let place = if stored { "It is saved on this device." } else { UNSTORED };
        view! {
            <p id="new-prior">{format!("The new model, {}, has the prior {}. {place}", model.header.name, outcome.priors.join(", "))}</p>
            <div class="buttons">
                <button id="use-model" class="primary" on:click=take_up>"Use this model"</button>
                {model_buttons(model.clone(), made, ["download-recalibrated", "share-recalibrated"])}
            </div>
            <Offered id="recalibrated-link" offer=made />
        }
    });
    let left_out = outcome.left_out.first().map(|first| {
        view! { <p class="caption">{format!("Maps left out, for failing a check: {}. The first is {first}", outcome.left_out.len())}</p> }
    });
    let overlay = outcome.overlay.clone();
    view! {
        <div class="notice asking"><strong id="verdict">{outcome.summary.clone()}</strong>{model}{left_out}</div>
        {scores(outcome)}
        <h3>{format!("One held-out map, {}", outcome.sample)}</h3>
        <Figure session id="before-after" plot=move || Some(Plot::Overlay(overlay.clone()))
            label="The posterior of one held-out map before and after, with its true parameters." />
    }
    .into_any()
}

fn report(tuition: Tuition) -> AnyView {
    match tuition.stage.get() {
        Stage::Done(done) => finished(tuition, &done),
        Stage::Failed(reason, constant) => {
            let label = format!("Freeze {}, and go on", constant.join(" and "));
            let (hidden, typed) = (constant.is_empty(), tuition.frozen.get_untracked());
            let names = [typed].into_iter().filter(|typed| !typed.trim().is_empty()).chain(constant).collect::<Vec<_>>().join(", ");
            let freeze = move |_| {
                tuition.frozen.set(names.clone());
                tuition.start();
            };
            view! {
                <div class="notice" role="alert">
                    <strong>"No recalibration"</strong>
                    <p id="set-message">{reason}</p>
                    <button id="freeze" hidden=hidden on:click=freeze>{label}</button>
                </div>
            }
            .into_any()
        }
        Stage::Idle if tuition.set.read().is_none() => view! {
            <div class="welcome">
                <p class="lead">"Your simulator is not ours. Teach a model the difference, on this device."</p>
                <p>
                    "The network stays frozen while a new last layer and a normalizing flow learn from your labelled maps. Your labels "
                    "become its prior. It needs 20 maps from 10 boxes, and does well on some hundreds. The result fits in a link."
                </p>
            </div>
        }
        .into_any(),
        _ => ().into_any(),
    }
}

#[component]
pub fn Recalibrate(tuition: Tuition) -> impl IntoView {
    let name = Memo::new(move |_| match *tuition.stage.read() {
        Stage::Idle => "idle",
        Stage::Running(_) => "running",
        Stage::Done(_) => "done",
        Stage::Failed(..) => "error",
    });
    let status = move || match tuition.stage.get() {
        Stage::Idle if tuition.set.read().is_some() => "Cancelled.".into(),
        Stage::Running(doing) => format!("{doing}…"),
        Stage::Done(done) => done.status.clone(),
        _ => String::new(),
    };
    let running = move || name.get() == "running";
    let toggle = move |_| if running() { tuition.cancel() } else { tuition.start() };
    view! {
        <div class="side">{choices(tuition)}</div>
        <section id="recalibration" class="card" data-state=name aria-labelledby="recalibration-title">
            <div class="bar">
                <h2 id="recalibration-title">"Recalibration"</h2>
                <p id="set-status" class="status" role="status">{status}</p>
                <button id="recalibrate" hidden=move || tuition.set.read().is_none() on:click=toggle>
                    {move || if running() { "Cancel" } else { "Run again" }}
                </button>
            </div>
            <progress aria-label="Maps read" class:resting=move || !running() value=tuition.progress />
            {move || report(tuition)}
            <Show when=move || tuition.loss.read().is_some()>
                <h3>"Training"</h3>
                <Figure session=tuition.session id="loss" plot=move || tuition.loss.get().map(Plot::Loss)
                    label="The NLL of the fitted and the held-out maps after each round." />
            </Show>
        </section>
    }
}
