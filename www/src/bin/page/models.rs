//! From the name of a model to its files: a shipped one, one on this device, one in the link, or one on another host.

use std::cell::RefCell;
use std::rc::Rc;

use leptos::prelude::*;
use reionflow::link::{Fragment, ModelLink, check_download};
use reionflow::model::{Header, MAX_MODEL_BYTES, ModelError, Release, sha256};
use reionflow_www::messages::ModelFiles;

use crate::cache::Cache;
use crate::fetch::{self, Failure};
use crate::storage::{self, Saved};

/// The bases that are followed. A longer chain is refused when the model is opened.
const MOST_BASES: usize = 3;

pub struct Loaded {
    pub files: ModelFiles,
    pub header: Header,
    pub sha256: String,
    /// How the address names it.
    pub link: ModelLink,
}

impl Loaded {
    /// How anyone else can get it, if they can.
    pub fn public_link(&self) -> Option<ModelLink> {
        match &self.link {
            ModelLink::Hosted { address, .. } => {
                Some(ModelLink::Hosted { address: address.clone(), sha256: Some(self.sha256.clone()) })
            }
            _ => ModelLink::of_file(&self.files.own),
        }
    }
}

pub struct Models {
    /// The user's.
    pub saved: RwSignal<Vec<Saved>>,
    /// Those that the browser wouldn't store.
    unsaved: RefCell<Vec<(String, Vec<u8>)>>,
    shipped: Cache<Vec<u8>>,
    loaded: Cache<Loaded>,
}

impl Models {
    pub fn new() -> Self {
        let saved = RwSignal::new(Vec::new());
        leptos::task::spawn_local(async move { saved.set(storage::list().await.unwrap_or_default()) });
        Self { saved, unsaved: RefCell::default(), shipped: Cache::default(), loaded: Cache::default() }
    }

    async fn by_hash(&self, hash: &str) -> Result<Option<Vec<u8>>, String> {
        if let Some(Release { name, sha256: hash, .. }) = Release::with_hash(hash) {
            let load = async move {
                let bytes = fetch::own(&fetch::data(&format!("models/{name}.safetensors"))).await?;
                let stale =
                    || format!("The site's model {name} is of another release than this page. Reload the page.");
                (sha256(&bytes) == hash).then_some(bytes).ok_or_else(stale)
            };
            return Ok(Some(self.shipped.get(name, load).await?.to_vec()));
        }
        let unsaved = self.unsaved.borrow().iter().find(|entry| entry.0 == hash).map(|entry| entry.1.clone());
        match storage::list().await.unwrap_or_default().iter().find(|saved| saved.sha256 == hash) {
            Some(saved) => storage::read(saved).await.map_err(|error| error.to_string()),
            None => Ok(unsaved),
        }
    }

    async fn own_file(&self, link: &ModelLink) -> Result<Vec<u8>, String> {
        match link {
            ModelLink::Known { sha256 } => self.by_hash(sha256).await?.ok_or_else(|| {
                format!("The model with the SHA-256 {sha256} is not on this device. Drop its file on this page, or choose another in the settings.")
            }),
            ModelLink::Inline(bytes) => Ok(bytes.clone()),
            ModelLink::Hosted { address, sha256 } => {
                let saved = storage::list().await.unwrap_or_default().into_iter().find(|saved| Some(&saved.sha256) == sha256.as_ref());
                if let Some(saved) = saved && let Ok(Some(bytes)) = storage::read(&saved).await {
                    return Ok(bytes);
                }
                let fetched = async {
                    let blob = fetch::hosted(address, MAX_MODEL_BYTES).await.map_err(|failure| match failure {
                        Failure::TooLarge => ModelError::TooLarge.to_string(),
                        Failure::Other(reason) => reason,
                    })?;
                    let bytes = fetch::bytes(blob).await?;
                    check_download(&bytes, sha256.as_deref()).map(|()| bytes).map_err(|error| error.to_string())
                };
                fetched.await.map_err(|reason| format!("The model at {address} can't be used: {reason}."))
            }
        }
    }

    async fn assemble(&self, own: Vec<u8>, link: ModelLink) -> Result<Loaded, String> {
        let read = |bytes: &[u8]| Header::of_file(bytes).map_err(|error| format!("The model can't be used: {error}."));
        let (header, mut bases) = (read(&own)?, Vec::new());
        let mut wanted = header.base.clone();
        while let Some(hash) = wanted.filter(|_| bases.len() < MOST_BASES) {
            let missing = || {
                format!(
                    "The model builds on another, with the SHA-256 {hash:.64}. Drop that one's file on this page first."
                )
            };
            let base = self.by_hash(&hash).await?.ok_or_else(missing)?;
            wanted = read(&base)?.base;
            bases.push(base);
        }
        Ok(Loaded { sha256: sha256(&own), files: ModelFiles { own, bases }, header, link })
    }

    pub async fn load(self: Rc<Self>, link: ModelLink) -> Result<Rc<Loaded>, String> {
        let (name, models) = (link.write(Fragment::default()).to_string(), self.clone());
        self.loaded.get(&name, async move { models.assemble(models.own_file(&link).await?, link).await }).await
    }

    /// Keeps a file on the device. It returns how the address should name it, and whether a reload will find it.
    pub async fn keep(&self, bytes: Vec<u8>) -> Result<(ModelLink, bool), ModelError> {
        let saved = Saved { name: Header::of_file(&bytes)?.name, sha256: sha256(&bytes) };
        let link = ModelLink::of_file(&bytes).unwrap_or(ModelLink::Known { sha256: saved.sha256.clone() });
        if Release::with_hash(&saved.sha256).is_some() {
            return Ok((link, true));
        }
        let stored = storage::write(&saved, Some(&bytes)).await.unwrap_or(false);
        self.unsaved.borrow_mut().extend((!stored).then(|| (saved.sha256.clone(), bytes)));
        if !self.saved.read_untracked().contains(&saved) {
            self.saved.write().push(saved);
        }
        Ok((link, stored))
    }

    pub async fn remove(&self, saved: &Saved) {
        let _ = storage::write(saved, None).await;
        self.saved.write().retain(|each| each != saved);
    }
}
