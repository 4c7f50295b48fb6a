//! The page's layout, and what it does on a drop or a change of address.

use leptos::ev;
use leptos::prelude::*;

use crate::facts::FactsPanel;
use crate::map::MapView;
use crate::results::Results;
use crate::session::Session;
use crate::settings::SettingsPanel;
use crate::sources::{Source, Sources};

#[component]
pub fn App() -> impl IntoView {
    let (session, address, dragging, epoch) = (Session::new(), Trigger::new(), RwSignal::new(false), RwSignal::new(2));
    window_event_listener(ev::hashchange, move |_| {
        address.notify();
        session.start(false);
    });
    window_event_listener(ev::dragover, move |event| {
        event.prevent_default();
        dragging.set(true);
    });
    window_event_listener(ev::dragleave, move |_| dragging.set(false));
    window_event_listener(ev::drop, move |event| {
        event.prevent_default();
        dragging.set(false);
        if let Some(source) = Source::from_files(event.data_transfer().and_then(|transfer| transfer.files())) {
            session.open(source);
        }
    });
    let map = move || {
        let (map, source) = session.map.get().zip(session.source.get())?;
        Some(view! { <MapView map name=source.title() epoch /> })
    };
    view! {
        <header>
            <h1>"reion"<span>"flow"</span></h1>
            <p>"Calibrated cosmology from a 21-cm map, computed on your own device"</p>
        </header>
        <main class:dragging=dragging>
            <div class="side">
                <Sources session />
                {map}
                <FactsPanel session />
                <SettingsPanel address />
            </div>
            <Results session />
        </main>
        <footer>
            "Your map never leaves this device. The method is that of Hortúa, Malagò and Volpi (2020): a Bayesian network "
            "and a normalizing flow. The examples were made with 21cmFAST 3.3.1."
        </footer>
    }
}
