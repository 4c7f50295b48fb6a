//! What the current model is, and where it came from.

use std::rc::Rc;

use leptos::prelude::*;
use leptos::task::spawn_local;
use reionflow::link::{Fragment, ModelLink};
use reionflow::model::{Card, Release};

use crate::downloads::save_bytes;
use crate::drops::chosen;
use crate::models::Loaded;
use crate::session::Session;
use crate::share::{Offer, Offered, model_fragment, offer};
use crate::storage::Saved;

pub const UNSTORED: &str = "This browser wouldn't store the model, so download it before you leave the page.";

fn origin(model: &Loaded, saved: bool) -> String {
    let base = model.header.base.as_ref().map(|hash| match Release::with_hash(hash) {
        Some(release) => format!(" It builds on the shipped model {}.", release.name),
        None => format!(" It builds on the model {hash:.12}….",),
    });
    let own = match &model.link {
        _ if Release::with_hash(&model.sha256).is_some() => return "It is shipped with reionflow.".into(),
        ModelLink::Hosted { address, sha256: Some(_) } => {
            format!("It came from {address}, and has the hash that the link names.")
        }
        ModelLink::Hosted { address, .. } => {
            format!("It came from {address}. The link names no hash, so the file may change.")
        }
        _ if saved => "It is saved on this device.".into(),
        ModelLink::Inline(_) => "It came inside the link.".into(),
        ModelLink::Known { .. } => "It is not saved on this device.".into(),
    };
    own + &base.unwrap_or_default()
}

/// Its author wrote these, and nothing here can verify them.
fn claims(Card { command, data, scores, .. }: &Card) -> Vec<(&'static str, String)> {
    let maps = data["maps"]
        .as_u64()
        .zip(data["boxes"].as_u64())
        .map(|(maps, boxes)| ("Data", format!("{maps} maps of {boxes} boxes")));
    let nll = |when: &str| scores["held_out_nll_mixture"][when].as_f64();
    let gain = nll("before")
        .zip(nll("after"))
        .map(|(before, after)| ("Held-out NLL", format!("{after:.2}, from {before:.2}")));
    maps.into_iter().chain(gain).chain([("Made by", format!("{command:.400}"))]).collect()
}

/// The buttons that take a model away.
pub fn model_buttons(model: Rc<Loaded>, made: Offer, ids: [&'static str; 2]) -> impl IntoView {
    let (model, [download, share]) = (StoredValue::new_local(model), ids);
    let save =
        move |_| model.with_value(|model| save_bytes(&format!("{}.safetensors", model.header.name), &model.files.own));
    let link = move |_| offer(made, model.with_value(|model| model_fragment(model, Fragment::default())));
    view! { <button id=download on:click=save>"Download"</button> <button id=share on:click=link>"Copy a link"</button> }
}

fn card(session: Session, model: Rc<Loaded>) -> impl IntoView {
    let (shipped, made) = (Release::with_hash(&model.sha256).is_some(), Offer::default());
    let entry = StoredValue::new(Saved { sha256: model.sha256.clone(), name: model.header.name.clone() });
    let (held, saved) =
        (StoredValue::new_local(model.clone()), move || session.models().saved.read().contains(&entry.read_value()));
    // A result from a link may be of another model than the address's.
    let unrelated =
        move || session.update.read().as_ref().is_some_and(|update| update.sha256 != entry.read_value().sha256);
    let toggle = move |_| {
        let (models, was_saved, entry, bytes) =
            (session.models(), saved(), entry.get_value(), held.read_value().files.own.clone());
        spawn_local(async move {
            if was_saved {
                models.remove(&entry).await;
            } else if !models.keep(bytes).await.is_ok_and(|(_, stored)| stored) {
                made.try_set(Some(Err(UNSTORED.into())));
            }
        });
    };
    let lines = [("Prior", model.header.priors_in_words().join("\n"))]
        .into_iter()
        .chain(claims(&model.header.card))
        .chain([("SHA-256", model.sha256.clone())]);
    let lines = lines.map(|(term, text)| view! { <dt>{term}</dt><dd>{text}</dd> }).collect_view();
    view! {
        <details id="model-card" class="card model" open=!shipped hidden=unrelated>
            <summary>{format!("Model: {}", model.header.name)}</summary>
            <p id="model-origin" class="caption">{move || origin(&held.read_value(), saved())}</p>
            <dl>{lines}</dl>
            <div class="buttons">
                {model_buttons(model, made, ["download-model", "share-model"])}
                <button id="save-model" hidden=shipped on:click=toggle>{move || if saved() { "Remove from this device" } else { "Save on this device" }}</button>
                <label class="button">"Open a file"
                    <input id="model-input" type="file" accept=".safetensors" multiple
                        on:change=move |event| session.take(chosen(&event).into_iter().map(|file| file.1).collect()) />
                </label>
            </div>
            <Offered id="model-link" offer=made />
        </details>
    }
}

#[component]
pub fn ModelCard(session: Session) -> impl IntoView {
    let identity = Memo::new(move |_| {
        session.model.get().and_then(Result::ok).map(|model| (model.sha256.clone(), model.link.clone()))
    });
    move || {
        identity.with(|_| ());
        session.model.get_untracked().and_then(Result::ok).map(|model| card(session, model))
    }
}
