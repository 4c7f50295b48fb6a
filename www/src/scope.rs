//! A worker's side of the conversation.

use futures::StreamExt;
use js_sys::{Array, Uint8Array};
use wasm_bindgen::prelude::*;
use web_sys::{DedicatedWorkerGlobalScope, MessageEvent};

use crate::messages::{Reply, Request, decode};

/// Answers requests one at a time. A message is `[bytes, attachment]`.
pub fn serve(mut answer: impl AsyncFnMut(Request, JsValue) -> Reply + 'static) {
    std::panic::set_hook(Box::new(|panic| wasm_bindgen::throw_str(&panic.to_string())));
    let scope: DedicatedWorkerGlobalScope = js_sys::global().unchecked_into();
    let (sender, mut queue) = futures::channel::mpsc::unbounded();
    let listener =
        Closure::<dyn Fn(MessageEvent)>::new(move |event: MessageEvent| drop(sender.unbounded_send(event.data())));
    scope.set_onmessage(Some(listener.into_js_value().unchecked_ref()));
    wasm_bindgen_futures::spawn_local(async move {
        while let Some(message) = queue.next().await {
            let message: Array = message.unchecked_into();
            let reply = match decode(&Uint8Array::new(&message.get(0)).to_vec()) {
                Ok(request) => answer(request, message.get(1)).await,
                Err(reason) => Err(reason),
            };
            let message = reply.map_or_else(JsValue::from, |bytes| Uint8Array::from(bytes.as_slice()).into());
            scope.post_message(&message).expect("bytes and strings can be sent");
        }
    });
}
