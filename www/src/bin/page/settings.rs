//! The settings, which live in the address's fragment.

use std::ops::RangeInclusive;

use leptos::prelude::*;
use reionflow::link::ModelLink;
use reionflow::model::Release;
use reionflow::posterior::MAX_DRAWS;

use crate::address::{fragment, go};
use crate::session::{MAP_HASH, Session};

const DEVICES: [(&str, &str); 3] = [("auto", "Automatic"), ("cpu", "CPU"), ("gpu", "WebGPU")];
const MAX_THREADS: u64 = 16;

pub struct Settings {
    pub model: ModelLink,
    pub device: &'static str,
    pub seed: u64,
    pub draws: Option<usize>,
    pub threads: usize,
}

fn value(key: &str) -> Option<String> {
    fragment().get(key).map(Into::into)
}

fn set(key: &str, value: &str) {
    // The map's hash is of what one model sees of it.
    let replaced: &[&str] = if key == "model" { &["model", "sha256", MAP_HASH] } else { &[key] };
    go(&fragment().without(replaced).without(&["result", "name"]).and(key, value));
}

fn number(key: &str, range: RangeInclusive<u64>) -> Result<Option<u64>, String> {
    let parse = |text: String| {
        let wrong = || {
            format!(
                "The setting {key} is “{text}”; it must be a whole number from {} to {}.",
                range.start(),
                range.end()
            )
        };
        text.trim().parse().ok().filter(|number| range.contains(number)).ok_or_else(wrong)
    };
    value(key).map(parse).transpose()
}

fn device() -> Result<&'static str, String> {
    let name = value("device").unwrap_or("auto".into());
    let found = DEVICES.into_iter().find(|device| device.0 == name).map(|device| device.0);
    found.ok_or_else(|| format!("The setting device is “{name}”; it must be one of auto, cpu, gpu."))
}

impl Settings {
    pub fn from_address() -> Result<Self, String> {
        let cores = (window().navigator().hardware_concurrency() as u64).clamp(1, MAX_THREADS);
        Ok(Self {
            model: ModelLink::read(&fragment()).map_err(|error| format!("The model can't be opened: {error}."))?,
            device: device()?,
            seed: number("seed", 0..=u64::MAX)?.unwrap_or(0),
            draws: number("draws", 1..=MAX_DRAWS as u64)?.map(|draws| draws as usize),
            threads: number("threads", 1..=MAX_THREADS)?.unwrap_or(cores) as usize,
        })
    }
}

/// The shipped models, the user's, and the one of the link if it is neither.
fn model_options(session: Session) -> impl IntoView {
    let current =
        session.model.get().and_then(Result::ok).map(|model| (model.sha256.clone(), model.header.name.clone()));
    let shipped = Release::offered().map(|each| (each.name.to_owned(), each.sha256.to_owned(), each.name.to_owned()));
    let saved = session.models().saved.get().into_iter().map(|each| {
        (format!("sha256:{}", each.sha256), each.sha256.clone(), format!("{} (yours, {:.6})", each.name, each.sha256))
    });
    let options: Vec<_> = shipped.chain(saved).collect();
    let chosen = options.iter().position(|option| current.as_ref().is_some_and(|model| model.0 == option.1));
    let other = chosen.is_none().then(|| {
        let text = current.map_or("—".into(), |model| format!("{} (from the link)", model.1));
        view! { <option disabled prop:selected=true>{text}</option> }
    });
    let options = options.into_iter().enumerate().map(
        |(index, (value, _, text))| view! { <option value=value prop:selected=chosen == Some(index)>{text}</option> },
    );
    view! { {options.collect_view()} {other} }
}

#[component]
pub fn ModelMenu(session: Session) -> impl IntoView {
    view! {
        <label>"Model"
            <select on:change=move |event| set("model", &event_target_value(&event))>{move || model_options(session)}</select>
        </label>
    }
}

#[component]
pub fn SettingsPanel(session: Session) -> impl IntoView {
    let current = move |key: &str| {
        session.address.track();
        value(key)
    };
    let devices = DEVICES.map(|(name, text)| {
        view! { <option value=name prop:selected=move || current("device").as_deref().unwrap_or("auto") == name>{text}</option> }
    });
    let field = move |key: &'static str, label: &'static str, hint: &'static str| {
        view! {
            <label>
                {label}
                <input inputmode="numeric" placeholder=hint prop:value=move || current(key).unwrap_or_default()
                    on:change=move |event| set(key, event_target_value(&event).trim()) />
            </label>
        }
    };
    view! {
        <details class="card settings">
            <summary>"Settings"</summary>
            <div class="fields">
                <ModelMenu session />
                <label>"Device" <select on:change=move |event| set("device", &event_target_value(&event))>{devices}</select></label>
                {field("draws", "Weight draws", "until settled")}
                {field("seed", "Seed", "0")}
            </div>
        </details>
    }
}
