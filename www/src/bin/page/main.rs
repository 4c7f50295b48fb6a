//! The page. It shows things and keeps the workers busy; the science is in the `reionflow` crate.

mod app;
mod downloads;
mod facts;
mod figure;
mod map;
mod pool;
mod results;
mod session;
mod settings;
mod sources;
mod tables;
mod worker;

fn main() {
    if let Some(placeholder) = gloo::utils::document().get_element_by_id("loading") {
        placeholder.remove();
    }
    leptos::mount::mount_to_body(app::App);
}
