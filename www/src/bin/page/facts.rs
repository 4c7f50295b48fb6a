//! The forms for what a map's files don't say.

use leptos::prelude::*;
use reionflow::observation::Need;

use crate::address;
use crate::session::{MAP_HASH, Session};

/// Each fact's name for `Given::set`, its label, an example, and its choices if they are few.
const FIELDS: [(&str, &str, &str, &[&str]); 12] = [
    ("redshifts", "Redshifts", "7, 8, 10", &[]),
    ("cell-size", "Cell size, Mpc", "1.5", &[]),
    ("unit", "Unit", "", &["mK", "K"]),
    ("axis", "Line-of-sight axis", "2", &[]),
    ("dataset", "Array", "delta_T", &[]),
    ("version", "21cmFAST version", "", &["3", "4"]),
    ("gradient", "Velocity gradient", "", &["on", "off"]),
    ("h", "h", "0.6766", &[]),
    ("omega_b_h2", "Ωb h²", "0.0224", &[]),
    ("n_s", "Spectral index", "0.9665", &[]),
    ("refinement", "DIM / HII_DIM", "3", &[]),
    ("node_step", "Lightcone step", "0.02", &[]),
];

/// Of all that a user can say of a map.
pub fn names() -> impl Iterator<Item = &'static str> {
    FIELDS.into_iter().map(|field| field.0).chain(["slice"])
}

fn answer(session: Session, name: &'static str) -> String {
    session.answers.read().get(name).cloned().unwrap_or_default()
}

fn record(session: Session, name: &'static str, event: &web_sys::Event) {
    address::forget(&[name, MAP_HASH]);
    session.answers.write().insert(name, event_target_value(event));
}

/// A menu if there are choices, and otherwise a line of text.
fn control(session: Session, name: &'static str, example: &str, choices: Vec<String>, required: bool) -> AnyView {
    let keep = move |event| record(session, name, &event);
    if choices.is_empty() {
        let (hint, value) = (format!("e.g. {example}"), move || answer(session, name));
        return view! { <input name=name placeholder=hint required=required prop:value=value on:input=keep /> }
            .into_any();
    }
    let options = [String::new()].into_iter().chain(choices).map(|choice| {
        let (value, text) = (choice.clone(), if choice.is_empty() { "—".into() } else { choice.clone() });
        view! { <option value=value prop:selected=move || answer(session, name) == choice>{text}</option> }
    });
    view! { <select name=name required=required on:input=keep>{options.collect_view()}</select> }.into_any()
}

/// Asks for what the reader found missing, and nothing else.
pub fn questions(session: Session) -> Option<impl IntoView> {
    let field = |Need { name, what, choices }| {
        let (name, label, example, _) = FIELDS.into_iter().find(|field| field.0 == name)?;
        let control = control(session, name, example, choices, true);
        Some(view! { <label><strong>{label}</strong>{control}<span>{what}</span></label> })
    };
    let submit = move |event: web_sys::SubmitEvent| {
        event.prevent_default();
        session.start(false);
    };
    let fields: Vec<_> = session.needs.get().into_iter().filter_map(field).collect();
    (!fields.is_empty()).then(|| {
        view! {
            <form id="questions" class="fields" on:submit=submit>{fields}<button>"Continue"</button></form>
        }
    })
}

/// The choice of slice, and every fact that a user can add. A change runs the map again.
#[component]
pub fn FactsPanel(session: Session) -> impl IntoView {
    let fields = FIELDS.map(|(name, label, example, choices)| {
        let choices = choices.iter().map(|&choice| choice.into()).collect();
        view! { <label>{label}{control(session, name, example, choices, false)}</label> }
    });
    let bare = move || session.map.read().as_ref().is_some_and(|map| map.layout.is_bare());
    let slice = move || answer(session, "slice").parse().unwrap_or(0);
    view! {
        <section class="card facts" hidden=move || session.source.read().is_none() || bare()
            on:change=move |_| session.start(false)>
            <label class="slider" hidden=move || session.choices.get() < 2>
                <span>{move || format!("Slice {}", slice())}</span>
                <input id="slice" type="range" min=0 max=move || session.choices.get().max(1) - 1 prop:value=slice
                    on:input=move |event| record(session, "slice", &event) />
            </label>
            <details>
                <summary>"About this map"</summary>
                <p class="caption">"Only for what the file doesn't say. A known setting narrows the posterior."</p>
                <div class="fields">{fields}</div>
            </details>
        </section>
    }
}
