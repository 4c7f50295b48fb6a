//! The download buttons.

use gloo::file::{Blob, ObjectUrl};
use leptos::prelude::*;
use reionflow::plot::FIGURE_SIDE;
use reionflow_www::messages::{Analysis, Download, Request, Update};
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{HtmlAnchorElement, HtmlCanvasElement};

use crate::figure::Plot;
use crate::session::{Session, State};

const FILES: [(Download, &str, &str); 5] = [
    (Download::Json, "download-json", "JSON"),
    (Download::Samples, "download-npy", "Samples (.npy)"),
    (Download::GetDist, "download-getdist", "GetDist chain"),
    (Download::Latex, "download-latex", "LaTeX table"),
    (Download::Svg, "download-svg", "Figure (SVG)"),
];
const HISTORY_FILES: [(Download, &str, &str); 2] = [
    (Download::HistoryCsv, "download-history-csv", "History (CSV)"),
    (Download::HistorySvg, "download-history-svg", "History (SVG)"),
];

fn element<T: JsCast>(tag: &str) -> T {
    document().create_element(tag).expect("the tag is valid").unchecked_into()
}

fn save(name: &str, address: &str) {
    let link: HtmlAnchorElement = element("a");
    link.set_href(address);
    link.set_download(name);
    link.click();
}

pub fn save_bytes(name: &str, bytes: &[u8]) {
    let address = ObjectUrl::from(Blob::new_with_options(bytes, Some("application/octet-stream")));
    save(name, &address);
    // The address must outlive a "Save as" dialogue.
    gloo::timers::callback::Timeout::new(60_000, move || drop(address)).forget();
}

pub fn save_png(name: &str, plot: Option<Plot>) -> Result<(), String> {
    let canvas: HtmlCanvasElement = element("canvas");
    let address = plot
        .and_then(|plot| plot.draw(canvas.clone(), FIGURE_SIDE.into(), 3.0))
        .and_then(|()| canvas.to_data_url().ok());
    address.map(|address| save(name, &address)).ok_or("The browser wouldn't draw the figure. Try the SVG.".into())
}

async fn export(session: Session, download: Download) -> Result<(), String> {
    let request = Request::Analyst(Analysis::Export(download));
    let (name, bytes): (String, Vec<u8>) = session.pool().analyst().await?.call(&request, &JsValue::NULL).await?;
    save_bytes(&name, &bytes);
    Ok(())
}

#[component]
pub fn Downloads(session: Session) -> impl IntoView {
    let unfinished = move || !matches!(*session.state.read(), State::Done { .. } | State::Unpacked(_));
    let no_history = move || session.update.read().as_ref().is_none_or(|update| update.history.is_none());
    let failure = RwSignal::new(None::<String>);
    let file = move |(download, id, label): (Download, &'static str, &'static str)| {
        let click = move |_| {
            leptos::task::spawn_local(async move { drop(failure.try_set(export(session, download).await.err())) })
        };
        let absent = move || {
            matches!((download, &*session.state.read()), (Download::Samples | Download::GetDist, State::Unpacked(_)))
        };
        view! { <button id=id disabled=unfinished hidden=absent on:click=click>{label}</button> }
    };
    let png = move |plot: fn(&Update) -> Option<Plot>, name: &'static str, id: &'static str, label: &'static str| {
        let click =
            move |_| failure.set(save_png(name, session.update.get_untracked().and_then(|update| plot(&update))).err());
        view! { <button id=id disabled=unfinished on:click=click>{label}</button> }
    };
    view! {
        <h3>"Download"</h3>
        <div class="buttons">{FILES.map(file)} {png(Plot::corner, "corner.png", "download-png", "Figure (PNG)")}</div>
        <div class="buttons" hidden=no_history>
            {HISTORY_FILES.map(file)} {png(Plot::history, "history.png", "download-history-png", "History (PNG)")}
        </div>
        <p class="failure" role="alert">{failure}</p>
    }
}
