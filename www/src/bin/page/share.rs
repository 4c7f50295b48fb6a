//! The buttons that make links.

use leptos::prelude::*;
use reionflow::link::Fragment;
use web_sys::HtmlInputElement;

use crate::address;
use crate::compare::Comparison;
use crate::models::Loaded;
use crate::session::{MAP_HASH, Session};
use crate::sources::Source;

/// The link that was made last, or why none could be.
pub type Offer = RwSignal<Option<Result<String, String>>>;

pub fn model_fragment(model: &Loaded, fragment: Fragment) -> Result<Fragment, String> {
    let unfit = "This model can't travel in a link: it is too large, or builds on one that is not shipped. Put its file on a \
                 host that allows cross-origin reads, open this page with #model=ADDRESS, and copy the link there.";
    Ok(model.public_link().ok_or(unfit)?.write(fragment))
}

/// Offers the link with this fragment, and puts it on the clipboard where the browser has one.
pub fn offer(offer: Offer, fragment: Result<impl std::fmt::Display, String>) {
    let link = fragment.map(address::link);
    if let (Ok(link), true) = (&link, window().is_secure_context()) {
        let copied = wasm_bindgen_futures::JsFuture::from(window().navigator().clipboard().write_text(link));
        leptos::task::spawn_local(async { drop(copied.await) });
    }
    offer.set(Some(link));
}

#[component]
pub fn Offered(id: &'static str, offer: Offer) -> impl IntoView {
    let select = |event: web_sys::FocusEvent| event_target::<HtmlInputElement>(&event).select();
    move || match offer.get()? {
        Ok(link) => Some(
            view! {
                <label class="link">
                    {format!("The link, of {} characters", link.len())}
                    <input id=id readonly prop:value=link on:focus=select />
                </label>
            }
            .into_any(),
        ),
        Err(reason) => Some(view! { <p class="failure" role="alert">{reason}</p> }.into_any()),
    }
}

/// The map's hash, the model by its hash, all else that decides the numbers, and the map. A link with the first
/// and without the last is known to be cut.
fn rerun(session: Session) -> Result<Fragment, String> {
    let (source, update, model) =
        (session.source.get_untracked(), session.update.get_untracked(), session.model.get_untracked());
    let ((map, update), model) =
        source.and_then(|source| source.fragment()).zip(update).zip(model).ok_or("There is no run to repeat.")?;
    let start = model_fragment(&*model?, Fragment::default().and(MAP_HASH, &update.map_sha256))?;
    let told = session.answers.get_untracked().iter().fold(start, |all, (name, text)| all.and(name, text));
    let settings =
        told.and("seed", &update.seed.to_string()).and("draws", address::fragment().get("draws").unwrap_or_default());
    Ok(Source::KEYS.into_iter().fold(settings, |all, key| map.all(key).fold(all, |all, value| all.and(key, value))))
}

#[component]
pub fn ShareResult(session: Session, comparison: Comparison) -> impl IntoView {
    let (made, link) =
        (Offer::default(), move || session.update.read().as_ref().and_then(|update| update.link.clone()));
    let (unfinished, private) = (
        move || link().is_none(),
        move || session.source.read().as_ref().is_none_or(|source| source.fragment().is_none()),
    );
    let compare = move |_| {
        made.set(session.update.get_untracked().and_then(|update| comparison.add(update).err()).map(Err));
    };
    view! {
        <h3>"Share and compare"</h3>
        <div class="buttons">
            <button id="share-result" disabled=unfinished on:click=move |_| offer(made, link().ok_or(String::new()))>
                "Copy a link to the result"
            </button>
            <button id="share-run" disabled=unfinished hidden=private on:click=move |_| offer(made, rerun(session))>
                "Copy a link that runs it again"
            </button>
            <button id="compare-add" disabled=unfinished on:click=compare>"Add to the comparison"</button>
        </div>
        <Offered id="result-link" offer=made />
    }
}
