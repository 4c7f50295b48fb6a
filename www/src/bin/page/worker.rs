//! The page's side of the conversation with a worker.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use futures::channel::oneshot;
use gloo::events::EventListener;
use js_sys::{Array, Uint8Array, WebAssembly};
use reionflow_www::messages::{Reply, Request, decode, encode};
use serde::de::DeserializeOwned;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{ErrorEvent, MessageEvent};

use crate::fetch::{code, own};

fn describe(error: JsValue) -> String {
    js_sys::Error::from(error).to_string().into()
}

/// A compiled worker.
pub struct Program {
    name: &'static str,
    module: JsValue,
}

impl Program {
    pub async fn load(name: &'static str) -> Result<Self, String> {
        let bytes = Uint8Array::from(own(&code(&format!("{name}_bg.wasm"))).await?.as_slice());
        Ok(Self { name, module: JsFuture::from(WebAssembly::compile(&bytes)).await.map_err(describe)? })
    }
}

#[derive(Default)]
struct Mailbox {
    waiting: VecDeque<oneshot::Sender<Reply>>,
    crash: Option<String>,
}

/// A running worker. Dropping it ends the thread.
pub struct Worker {
    thread: web_sys::Worker,
    mailbox: Rc<RefCell<Mailbox>>,
    _listeners: [EventListener; 2],
}

impl Worker {
    pub fn start(program: &Program) -> Result<Self, String> {
        let thread = web_sys::Worker::new(&code("worker.js")).map_err(describe)?;
        thread.post_message(&Array::of2(&format!("{}.js", program.name).into(), &program.module)).map_err(describe)?;
        let mailbox = Rc::<RefCell<Mailbox>>::default();
        let (replies, crashes) = (mailbox.clone(), mailbox.clone());
        let on_reply = EventListener::new(&thread, "message", move |event| {
            let data = event.unchecked_ref::<MessageEvent>().data();
            let reply = data.as_string().map_or_else(|| Ok(Uint8Array::new(&data).to_vec()), Err);
            // Nobody waits for the replies of a cancelled run.
            let _ = replies.borrow_mut().waiting.pop_front().map(|caller| caller.send(reply));
        });
        let on_crash = EventListener::new(&thread, "error", move |event| {
            let reason = event.dyn_ref::<ErrorEvent>().map_or("it didn't load".into(), ErrorEvent::message);
            *crashes.borrow_mut() = Mailbox { waiting: VecDeque::new(), crash: Some(reason) };
        });
        Ok(Self { thread, mailbox, _listeners: [on_reply, on_crash] })
    }

    pub fn crashed(&self) -> bool {
        self.mailbox.borrow().crash.is_some()
    }

    pub fn backlog(&self) -> usize {
        self.mailbox.borrow().waiting.len()
    }

    /// Sends the request at once, whether or not the reply is awaited.
    pub fn call<T: DeserializeOwned>(
        &self,
        request: &Request,
        attachment: &JsValue,
    ) -> impl Future<Output = Result<T, String>> + use<T> {
        let ((caller, reply), mailbox) = (oneshot::channel(), self.mailbox.clone());
        if !self.crashed()
            && self.thread.post_message(&Array::of2(&Uint8Array::from(encode(request).as_slice()), attachment)).is_ok()
        {
            mailbox.borrow_mut().waiting.push_back(caller);
        }
        async move {
            let stopped =
                |_| format!("A worker stopped: {}", mailbox.borrow().crash.as_deref().unwrap_or("it can't be reached"));
            decode(&reply.await.map_err(stopped)??)
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.thread.terminate();
    }
}
