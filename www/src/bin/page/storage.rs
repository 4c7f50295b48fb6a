//! What stays on the device between visits: the user's models, and a few short notes.

use idb::builder::{DatabaseBuilder, ObjectStoreBuilder};
use idb::{ObjectStore, Transaction, TransactionMode};
use js_sys::Uint8Array;
use leptos::prelude::window;
use wasm_bindgen::JsValue;

const STORE: &str = "models";

#[derive(Clone, PartialEq)]
pub struct Saved {
    pub sha256: String,
    pub name: String,
}

impl Saved {
    /// The name is in the key, so that a list needn't read the files.
    fn key(&self) -> JsValue {
        format!("{} {}", self.sha256, self.name).into()
    }
}

async fn open(mode: TransactionMode) -> Result<(Transaction, ObjectStore), idb::Error> {
    let database =
        DatabaseBuilder::new("reionflow").version(1).add_object_store(ObjectStoreBuilder::new(STORE)).build().await?;
    let transaction = database.transaction(&[STORE], mode)?;
    let store = transaction.object_store(STORE)?;
    Ok((transaction, store))
}

pub async fn list() -> Result<Vec<Saved>, idb::Error> {
    let keys = open(TransactionMode::ReadOnly).await?.1.get_all_keys(None, None)?.await?;
    let saved = |key: JsValue| {
        key.as_string()?.split_once(' ').map(|(sha256, name)| Saved { sha256: sha256.into(), name: name.into() })
    };
    Ok(keys.into_iter().filter_map(saved).collect())
}

pub async fn read(model: &Saved) -> Result<Option<Vec<u8>>, idb::Error> {
    Ok(open(TransactionMode::ReadOnly).await?.1.get(model.key())?.await?.map(|bytes| Uint8Array::new(&bytes).to_vec()))
}

/// Without `bytes` it removes the model. It returns whether the change is on the disk.
pub async fn write(model: &Saved, bytes: Option<&[u8]>) -> Result<bool, idb::Error> {
    let (transaction, store) = open(TransactionMode::ReadWrite).await?;
    match bytes {
        Some(bytes) => drop(store.put(&Uint8Array::from(bytes), Some(&model.key()))?),
        None => drop(store.delete(model.key())?),
    }
    Ok(transaction.await?.is_committed())
}

fn note_key(name: &str) -> String {
    format!("reionflow {name}")
}

pub fn recall(name: &str) -> Option<String> {
    window().local_storage().ok()??.get_item(&note_key(name)).ok()?
}

/// A browser that stores nothing loses only the note.
pub fn remember(name: &str, text: &str) {
    let _ = window().local_storage().ok().flatten().map(|notes| notes.set_item(&note_key(name), text));
}
