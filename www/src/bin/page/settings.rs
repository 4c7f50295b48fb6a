//! The settings, which live in the address's fragment.

use std::ops::RangeInclusive;

use leptos::prelude::*;
use reionflow::posterior::MAX_DRAWS;
use web_sys::UrlSearchParams;

use crate::pool::MODELS;

const DEVICES: [(&str, &str); 3] = [("auto", "Automatic"), ("cpu", "CPU"), ("gpu", "WebGPU")];
const MAX_THREADS: u64 = 16;

pub struct Settings {
    pub model: (&'static str, Option<&'static str>),
    pub device: &'static str,
    pub seed: u64,
    pub draws: Option<usize>,
    pub threads: usize,
}

fn fragment() -> UrlSearchParams {
    let hash = window().location().hash().unwrap_or_default();
    UrlSearchParams::new_with_str(hash.trim_start_matches('#')).expect("any string parses")
}

/// Keys can be appended to a link, so the last of a name counts.
fn value(key: &str) -> Option<String> {
    fragment().get_all(key).pop().as_string().filter(|text| !text.is_empty())
}

fn set(key: &str, value: &str) {
    let fragment = fragment();
    if value.is_empty() {
        fragment.delete(key)
    } else {
        fragment.set(key, value)
    }
    let _ = window().location().set_hash(&String::from(fragment.to_string()));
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

/// The entry of `choices` that the fragment names. The first is the default.
fn choice<T: Copy>(key: &str, choices: &[(&'static str, T)]) -> Result<(&'static str, T), String> {
    let Some(name) = value(key).filter(|name| name != "auto") else { return Ok(choices[0]) };
    let names: Vec<&str> = choices.iter().map(|choice| choice.0).collect();
    choices
        .iter()
        .copied()
        .find(|choice| choice.0 == name)
        .ok_or_else(|| format!("The setting {key} is “{name}”; it must be one of {}.", names.join(", ")))
}

impl Settings {
    pub fn from_address() -> Result<Self, String> {
        let cores = (window().navigator().hardware_concurrency() as u64).clamp(1, MAX_THREADS);
        Ok(Self {
            model: choice("model", &MODELS)?,
            device: choice("device", &DEVICES)?.0,
            seed: number("seed", 0..=u64::MAX)?.unwrap_or(0),
            draws: number("draws", 1..=MAX_DRAWS as u64)?.map(|draws| draws as usize),
            threads: number("threads", 1..=MAX_THREADS)?.unwrap_or(cores) as usize,
        })
    }
}

/// `address` fires whenever the fragment changes.
#[component]
pub fn SettingsPanel(address: Trigger) -> impl IntoView {
    let current = move |key: &str| {
        address.track();
        value(key)
    };
    let menu = move |key: &'static str, label: &'static str, choices: Vec<(&'static str, &'static str)>| {
        let options = choices.into_iter().enumerate().map(move |(index, (name, text))| {
            let selected =
                move || current(key).filter(|chosen| chosen != "auto").map_or(index == 0, |chosen| chosen == name);
            view! { <option value=name prop:selected=selected>{text}</option> }
        });
        view! { <label>{label} <select on:change=move |event| set(key, &event_target_value(&event))>{options.collect_view()}</select></label> }
    };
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
                {menu("model", "Model", MODELS.map(|(name, _)| (name, name)).into())}
                {menu("device", "Device", DEVICES.into())}
                {field("draws", "Weight draws", "until settled")}
                {field("seed", "Seed", "0")}
            </div>
        </details>
    }
}
