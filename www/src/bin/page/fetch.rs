//! Files of the site, and files that a link names.

use gloo::net::http::{Request, Response};
use js_sys::Array;
use leptos::prelude::document;
use reionflow::link::LinkError;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;
use web_sys::{Blob, ReadableStreamDefaultReader, ReadableStreamReadResult, RequestCredentials};

/// The name of the folder with this release's code. The build derives it from the site's contents.
fn release() -> String {
    let tag = document().query_selector("meta[name=release]").ok().flatten();
    tag.and_then(|tag| tag.get_attribute("content")).unwrap_or_default()
}

pub fn code(name: &str) -> String {
    format!("{}/{name}", release())
}

/// Models and examples keep their addresses, so the query keeps stale copies out of the caches.
pub fn data(path: &str) -> String {
    format!("{path}?{}", release())
}

pub async fn own(address: &str) -> Result<Vec<u8>, String> {
    let name = address.split('?').next().unwrap_or(address);
    let failed = |reason: String| format!("Couldn't load {name} ({reason}). Check the connection, or reload the page.");
    let response = Request::get(address).send().await.map_err(|error| failed(error.to_string()))?;
    if !response.ok() {
        return Err(failed(format!("HTTP {}", response.status())));
    }
    response.binary().await.map_err(|error| failed(error.to_string()))
}

pub async fn own_blob(path: &str) -> Result<Blob, String> {
    Ok(gloo::file::Blob::new(own(&data(path)).await?.as_slice()).into())
}

pub enum Failure {
    TooLarge,
    Other(String),
}

/// Nothing if it is longer than `most_bytes`, whatever its headers say.
async fn body(response: &Response, most_bytes: u64) -> Result<Option<Blob>, JsValue> {
    let (Some(stream), parts) = (response.body(), Array::new()) else { return Blob::new().map(Some) };
    let reader: ReadableStreamDefaultReader = stream.get_reader().unchecked_into();
    let (claimed, mut size) =
        (response.headers().get("content-length").and_then(|text| text.parse().ok()).unwrap_or(0), 0);
    while size.max(claimed) <= most_bytes {
        let piece: ReadableStreamReadResult = JsFuture::from(reader.read()).await?.unchecked_into();
        if piece.get_done() == Some(true) {
            return Blob::new_with_blob_sequence(&parts).map(Some);
        }
        let part = Blob::new_with_u8_array_sequence(&Array::of1(&piece.get_value()))?;
        size += part.size() as u64;
        parts.push(&part);
    }
    let _ = reader.cancel();
    Ok(None)
}

/// `address` must have passed `check_address`. The host gets no cookies.
pub async fn hosted(address: &str, most_bytes: u64) -> Result<Blob, Failure> {
    let blocked = "the request was blocked. The host must allow cross-origin reads (CORS), and be reachable from here. \
                   You can also download the file, and drop it on this page";
    let request = Request::get(address).credentials(RequestCredentials::Omit);
    let response = request.send().await.map_err(|_| Failure::Other(blocked.into()))?;
    if !response.ok() {
        return Err(Failure::Other(LinkError::of_status(response.status()).to_string()));
    }
    body(&response, most_bytes)
        .await
        .map_err(|_| Failure::Other("the download broke off".into()))?
        .ok_or(Failure::TooLarge)
}

pub async fn bytes(blob: Blob) -> Result<Vec<u8>, String> {
    gloo::file::futures::read_as_bytes(&blob.into()).await.map_err(|error| error.to_string())
}
