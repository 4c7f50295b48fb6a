//! The page's address. Its fragment holds the settings, and whatever a link carries.

use leptos::prelude::*;
use reionflow::link::Fragment;
use wasm_bindgen::JsValue;

pub fn fragment() -> Fragment {
    Fragment::parse(&window().location().hash().unwrap_or_default())
}

/// Changes it as a click on a link would, so the page follows.
pub fn go(fragment: &Fragment) {
    let _ = window().location().set_hash(&fragment.to_string());
}

/// Takes keys out of it, without the page following.
pub fn forget(keys: &[&str]) {
    let rest = fragment().without(keys);
    if rest != fragment() {
        let _ = window()
            .history()
            .map(|history| history.replace_state_with_url(&JsValue::NULL, "", Some(&rest.to_string())));
    }
}

/// The whole link to this page with a fragment.
pub fn link(fragment: impl std::fmt::Display) -> String {
    let location = window().location();
    format!("{}{}{fragment}", location.origin().unwrap_or_default(), location.pathname().unwrap_or_default())
}
