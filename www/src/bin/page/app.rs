//! The page's layout, and what it does on a drop or a change of address.

use leptos::ev;
use leptos::prelude::*;

use crate::compare::{Comparison, ComparisonPanel};
use crate::drops::{Files, dropped};
use crate::examination::{Examination, Subject};
use crate::facts::FactsPanel;
use crate::map::MapView;
use crate::model_card::ModelCard;
use crate::recalibrate::Recalibrate;
use crate::results::Results;
use crate::session::{Session, Task, is_model};
use crate::settings::SettingsPanel;
use crate::sources::Sources;
use crate::tuition::{LabelledSet, Tuition};
use crate::validate::Validate;

/// A labelled set is one with a table or in a zip, or anything but a model while another task than inference is in view.
fn is_set(files: &Files, task: Task) -> bool {
    let any_ends = |endings: &[&str]| {
        files.iter().any(|file| endings.iter().any(|ending| file.0.to_lowercase().ends_with(ending)))
    };
    let models = files.iter().all(|file| is_model(&file.1));
    !models
        && (task != Task::Infer
            || files.len() > 1 && any_ends(&[".csv", ".tsv"])
            || files.len() == 1 && any_ends(&[".zip"]))
}

#[component]
pub fn App() -> impl IntoView {
    let (session, dragging, epoch) = (Session::new(), RwSignal::new(false), RwSignal::new(2));
    let (tuition, comparison, task) = (Tuition::new(session), Comparison::new(session), session.task);
    let examination = Examination::new(session);
    session.follow(true);
    window_event_listener(ev::hashchange, move |_| {
        session.follow(false);
        comparison.follow();
    });
    window_event_listener(ev::dragover, move |event| {
        event.prevent_default();
        dragging.set(true);
    });
    window_event_listener(ev::dragleave, move |_| dragging.set(false));
    window_event_listener(ev::drop, move |event| {
        event.prevent_default();
        dragging.set(false);
        let Some(files) = event.data_transfer().map(|transfer| dropped(&transfer)) else { return };
        leptos::task::spawn_local(async move {
            match files.await {
                Ok(files) if is_set(&files, task.get_untracked()) => match task.get_untracked() {
                    Task::Validate => examination.start(Subject::Files(files)),
                    _ => tuition.open(LabelledSet::Files(files)),
                },
                Ok(files) => session.take(files.into_iter().map(|file| file.1).collect()),
                Err(reason) => session.fail(reason),
            }
        });
    });
    let map = move || {
        let (map, source) = session.map.get().zip(session.source.get())?;
        Some(view! { <MapView map name=source.title() epoch /> })
    };
    let tab = move |id: &'static str, label: &'static str, own: Task| {
        let current = move || (task.get() == own).to_string();
        view! { <button id=id aria-pressed=current on:click=move |_| task.set(own)>{label}</button> }
    };
    view! {
        <header>
            <h1>"reion"<span>"flow"</span></h1>
            <p>"Calibrated cosmology from a 21-cm map, computed on your own device"</p>
            <nav aria-label="Tasks">
                {tab("tab-infer", "Infer", Task::Infer)}
                {tab("tab-recalibrate", "Recalibrate", Task::Recalibrate)}
                {tab("tab-validate", "Validate", Task::Validate)}
            </nav>
        </header>
        <main class:dragging=dragging hidden=move || task.get() != Task::Infer>
            <div class="side">
                <Sources session />
                <ModelCard session />
                {map}
                <FactsPanel session />
                <SettingsPanel session />
            </div>
            <div class="column">
                <ComparisonPanel comparison />
                <Results session comparison />
            </div>
        </main>
        <Show when=move || task.get() == Task::Recalibrate>
            <main class:dragging=dragging><Recalibrate tuition /></main>
        </Show>
        <Show when=move || task.get() == Task::Validate>
            <main class:dragging=dragging><Validate examination /></main>
        </Show>
        <footer>
            "Your maps never leave this device. The method is that of Hortúa, Malagò and Volpi (2020): a Bayesian network "
            "and a normalizing flow. The example maps were made with 21cmFAST 3.3.1."
        </footer>
    }
}
