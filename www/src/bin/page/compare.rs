//! Up to four results on one corner plot. They are kept as their links, so a reload finds them again.

use std::sync::Arc;

use leptos::prelude::*;
use leptos::task::spawn_local;
use reionflow::link::Fragment;
use reionflow::plot::Overlay;
use reionflow_www::messages::{Analysis, Request, Update};
use wasm_bindgen::JsValue;

use crate::downloads::{save_bytes, save_png};
use crate::figure::{Figure, Plot};
use crate::session::Session;
use crate::share::{Offer, Offered, offer};
use crate::{address, storage};

/// Each result has its name in the legend.
#[derive(Clone, Copy)]
pub struct Comparison {
    session: Session,
    entries: RwSignal<Vec<(String, Arc<Update>)>>,
    /// Its link, or what went wrong.
    note: Offer,
}

impl Comparison {
    pub fn new(session: Session) -> Self {
        let comparison = Self { session, entries: RwSignal::default(), note: Offer::default() };
        if !comparison.follow() {
            comparison.load(&Fragment::parse(&storage::recall("comparison").unwrap_or_default()), false);
        }
        comparison
    }

    /// Shows the address's comparison, if it has one. The user's own stays stored while the address does.
    pub fn follow(self) -> bool {
        let (fragment, several) = (address::fragment(), address::fragment().all("result").count() > 1);
        if several {
            self.entries.write().clear();
            self.load(&fragment, false);
        }
        several
    }

    fn load(self, fragment: &Fragment, keep: bool) {
        let mut names = fragment.all("name").map(String::from).collect::<Vec<_>>().into_iter();
        let results: Vec<String> = fragment.all("result").take(Overlay::MOST + 1).map(Into::into).collect();
        spawn_local(async move {
            for result in results {
                let update = self.session.unpack(result, false).await;
                if let Err(reason) = update.and_then(|update| self.insert(names.next(), Arc::new(update))) {
                    self.note.set(Some(Err(reason)));
                }
            }
            if keep {
                self.store();
            }
        });
    }

    fn insert(self, name: Option<String>, update: Arc<Update>) -> Result<(), String> {
        let mut entries = self.entries.write();
        if entries.iter().any(|entry| entry.1.link == update.link) {
            return Err("This result is in the comparison already.".into());
        } else if entries.len() == Overlay::MOST {
            return Err("The comparison holds four results. Remove one first.".into());
        }
        entries.push((name.unwrap_or_else(|| format!("{}, {}", update.model, update.file)), update));
        Ok(())
    }

    pub fn add(self, update: Arc<Update>) -> Result<(), String> {
        self.insert(None, update)?;
        self.store();
        request_animation_frame(|| {
            document().get_element_by_id("comparison").iter().for_each(|panel| panel.scroll_into_view())
        });
        Ok(())
    }

    fn fragment(self) -> Fragment {
        self.entries.read_untracked().iter().fold(Fragment::default(), |all, (name, update)| {
            let own = Fragment::parse(update.link.as_deref().unwrap_or_default());
            all.and("name", &format!("{name:.80}")).and("result", own.get("result").unwrap_or_default())
        })
    }

    fn store(self) {
        if address::fragment().all("result").count() < 2 {
            storage::remember("comparison", &self.fragment().to_string());
        }
    }

    fn overlay(self) -> Overlay {
        Overlay(self.entries.read().iter().map(|(name, update)| (name.clone(), update.corner.clone())).collect())
    }

    async fn save_svg(self) -> Result<(), String> {
        let request = Request::Analyst(Analysis::Draw(untrack(|| self.overlay())));
        let svg: String = self.session.pool().analyst().await?.call(&request, &JsValue::NULL).await?;
        save_bytes("comparison.svg", svg.as_bytes());
        Ok(())
    }
}

#[component]
pub fn ComparisonPanel(comparison: Comparison) -> impl IntoView {
    let Comparison { session, entries, note } = comparison;
    let row = move |(index, (name, _)): (usize, (String, Arc<Update>))| {
        let rename = move |event| {
            let name = event_target_value(&event);
            entries.write()[index].0 = if name.trim().is_empty() { (index + 1).to_string() } else { name };
            comparison.store();
        };
        let remove = move |_| {
            entries.write().remove(index);
            note.set(None);
            comparison.store();
        };
        view! { <li><input aria-label="Name in the legend" prop:value=name on:change=rename /><button on:click=remove>"Remove"</button></li> }
    };
    let pasted = move |event| {
        let input: web_sys::HtmlInputElement = event_target(&event);
        let fragment = Fragment::parse(&input.value());
        let other = "That link holds no result. Open it, and add its result to the comparison from there.";
        note.set(fragment.get("result").is_none().then(|| Err(other.into())));
        comparison.load(&fragment, true);
        input.set_value("");
    };
    let png = move |_| {
        note.set(save_png("comparison.png", Some(Plot::Overlay(untrack(|| comparison.overlay())))).err().map(Err))
    };
    let svg = move |_| spawn_local(async move { note.set(comparison.save_svg().await.err().map(Err)) });
    view! {
        <Show when=move || !entries.read().is_empty()>
            <section id="comparison" class="card" aria-labelledby="comparison-title">
                <h2 id="comparison-title">"Comparison"</h2>
                <Figure session id="overlay" plot=move || Some(Plot::Overlay(comparison.overlay()))
                    label="The compared posteriors on one corner plot, with 68% and 95% regions." />
                <ol class="entries">{move || entries.get().into_iter().enumerate().map(row).collect_view()}</ol>
                <label class="link">"Run another map or model and add it, or paste a result's link" <input id="compare-link" on:change=pasted /></label>
                <div class="buttons">
                    <button id="share-comparison" on:click=move |_| offer(note, Ok(comparison.fragment()))>"Copy a link to the comparison"</button>
                    <button id="download-comparison-svg" on:click=svg>"Figure (SVG)"</button>
                    <button id="download-comparison-png" on:click=png>"Figure (PNG)"</button>
                </div>
                <Offered id="comparison-link" offer=note />
            </section>
        </Show>
    }
}
