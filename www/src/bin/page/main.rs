//! The page. It shows things and keeps the workers busy; the science is in the `reionflow` crate.

mod address;
mod app;
mod cache;
mod compare;
mod downloads;
mod drops;
mod examination;
mod facts;
mod fetch;
mod figure;
mod map;
mod model_card;
mod models;
mod pool;
mod recalibrate;
mod results;
mod run;
mod session;
mod settings;
mod share;
mod sources;
mod storage;
mod tables;
mod tuition;
mod validate;
mod worker;

fn main() {
    if let Some(placeholder) = gloo::utils::document().get_element_by_id("loading") {
        placeholder.remove();
    }
    leptos::mount::mount_to_body(app::App);
}
