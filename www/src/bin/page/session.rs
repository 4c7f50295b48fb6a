//! The page's state, and what starts a run.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use futures::future::{AbortHandle, abortable};
use js_sys::Array;
use leptos::prelude::*;
use leptos::task::spawn_local;
use reionflow::link::{Fragment, LinkError, ModelLink};
use reionflow::model::{Check, MAX_MODEL_BYTES, ModelError, sha256};
use reionflow::observation::{Given, Need, Observation};
use reionflow_www::messages::{Analysis, Request, Update};
use wasm_bindgen::JsValue;
use web_sys::File;

use crate::cache::Cache;
use crate::models::{Loaded, Models};
use crate::pool::Pool;
use crate::settings::Settings;
use crate::sources::Source;
use crate::{address, facts, fetch, storage};

/// The key of the hash that a link's map must have.
pub const MAP_HASH: &str = "map_sha256";

#[derive(Clone, PartialEq)]
pub enum State {
    Idle,
    /// With what it is doing.
    Running(&'static str),
    Done {
        seconds: f64,
    },
    /// A result that was unpacked and not computed, with where it came from.
    Unpacked(&'static str),
    /// The files, which need the answers to `Session::needs`.
    Asking(String),
    Refused(Vec<Check>),
    Error(String),
}

/// The view that is shown.
#[derive(Clone, Copy, PartialEq)]
pub enum Task {
    Infer,
    Recalibrate,
    Validate,
}

#[derive(Clone, Copy)]
pub struct Session {
    pub state: RwSignal<State>,
    /// It fires whenever the fragment changes.
    pub address: Trigger,
    /// Which of the two views is shown.
    pub task: RwSignal<Task>,
    /// The address's model, once it has loaded.
    pub model: RwSignal<Option<Result<Rc<Loaded>, String>>, LocalStorage>,
    pub source: RwSignal<Option<Source>, LocalStorage>,
    /// What the user has said of the source, by the names of `Given::set`.
    pub answers: RwSignal<BTreeMap<&'static str, String>>,
    /// What the reader last asked for.
    pub needs: RwSignal<Vec<Need>>,
    /// How many slices there are to choose from.
    pub choices: RwSignal<usize>,
    pub map: RwSignal<Option<Arc<Observation>>>,
    pub update: RwSignal<Option<Arc<Update>>>,
    /// Where the draws are made, and why.
    pub device: RwSignal<String>,
    pool: StoredValue<Rc<Pool>, LocalStorage>,
    models: StoredValue<Rc<Models>, LocalStorage>,
    /// The source's, so that a hosted map is fetched once.
    blobs: StoredValue<Cache<Array>, LocalStorage>,
    run: StoredValue<Option<AbortHandle>>,
}

pub fn is_model(file: &File) -> bool {
    file.name().to_lowercase().ends_with(".safetensors")
}

/// What a fragment says of the map: the source and the answers.
fn map_keys() -> Vec<&'static str> {
    Source::KEYS.into_iter().chain([MAP_HASH]).chain(facts::names()).collect()
}

/// Tells apart the addresses that a result was made at.
fn address_hash() -> String {
    sha256(address::fragment().to_string().as_bytes())
}

impl Session {
    /// Starts to load the CPU's code.
    pub fn new() -> Self {
        let pool = Rc::new(Pool::default());
        let loading = pool.clone();
        // A failure is reported by the run that meets it again.
        spawn_local(async move { drop(loading.analyst().await) });
        Self {
            state: RwSignal::new(State::Idle),
            address: Trigger::new(),
            task: RwSignal::new(Task::Infer),
            model: RwSignal::new_local(None),
            source: RwSignal::new_local(None),
            answers: RwSignal::default(),
            needs: RwSignal::default(),
            choices: RwSignal::default(),
            map: RwSignal::default(),
            update: RwSignal::default(),
            device: RwSignal::default(),
            pool: StoredValue::new_local(pool),
            models: StoredValue::new_local(Rc::new(Models::new())),
            blobs: StoredValue::new_local(Cache::default()),
            run: StoredValue::default(),
        }
    }

    pub fn pool(self) -> Rc<Pool> {
        self.pool.get_value()
    }

    pub fn models(self) -> Rc<Models> {
        self.models.get_value()
    }

    pub async fn blobs(self, source: &Source) -> Result<Rc<Array>, String> {
        self.blobs.with_value(|blobs| blobs.get("", source.clone().blobs())).await
    }

    /// Ends the run, if there is one, and takes its posterior off the page.
    pub fn stop(self, state: State) {
        if let Some(run) = self.run.get_value() {
            run.abort();
        }
        // A GPU that is slow or stuck must not hold up the next run.
        if matches!(*self.state.read_untracked(), State::Running(_)) {
            self.pool().drop_gpu();
        }
        self.update.set(None);
        self.state.set(state);
    }

    pub fn fail(self, reason: String) {
        self.task.set(Task::Infer);
        self.stop(State::Error(reason));
    }

    fn begin(self, stage: &'static str, run: impl Future<Output = Result<State, String>> + 'static) {
        self.stop(State::Running(stage));
        let (run, handle) = abortable(async move { self.state.set(run.await.unwrap_or_else(State::Error)) });
        self.run.set_value(Some(handle));
        spawn_local(async move { run.await.unwrap_or_default() });
    }

    fn set_source(self, source: Option<Source>) {
        self.map.set(None);
        self.answers.write().clear();
        self.needs.write().clear();
        self.choices.set(0);
        self.blobs.set_value(Cache::default());
        self.source.set(source);
    }

    /// The user's choice of map, which replaces any that the address names.
    pub fn open(self, source: Source) {
        address::forget(&[map_keys(), vec!["result", "name"]].concat());
        self.task.set(Task::Infer);
        self.set_source(Some(source));
        self.start(false);
    }

    /// Files that are models, or else a map. Of a model and its base, the model is used.
    pub fn take(self, files: Vec<File>) {
        if !files.iter().all(is_model) {
            return self.open(Source::Files(files));
        }
        spawn_local(async move {
            let mut links = Vec::new();
            for file in files {
                let kept = async {
                    (file.size() as u64 <= MAX_MODEL_BYTES).then_some(()).ok_or(ModelError::TooLarge.to_string())?;
                    self.models()
                        .keep(fetch::bytes(file.clone().into()).await?)
                        .await
                        .map_err(|error| error.to_string())
                };
                match kept.await {
                    Ok((link, _)) => links.push((file.size() as u64, link)),
                    Err(reason) => return self.fail(format!("{}: {reason}.", file.name())),
                }
            }
            links.into_iter().min_by_key(|entry| entry.0).into_iter().for_each(|(_, link)| self.use_model(&link));
        });
    }

    pub fn use_model(self, link: &ModelLink) {
        let next = link.write(address::fragment().without(&["result", "name", MAP_HASH]));
        if next == address::fragment() { self.follow(false) } else { address::go(&next) }
    }

    pub fn given(self) -> Result<Given, String> {
        let mut given = Given::default();
        for (name, text) in self.answers.read_untracked().iter().filter(|answer| !answer.1.trim().is_empty()) {
            given.set(name, text).map_err(|error| format!("The field {error}."))?;
        }
        Ok(given)
    }

    /// Infers from the current map. With `force` it does so even if the map fails its checks.
    pub fn start(self, force: bool) {
        if let Some(source) = self.source.get_untracked() {
            self.load_model();
            self.begin("Reading the map", self.infer(source, force));
        }
    }

    /// Shows the address's model. If it can't be had and nothing else is on view, that is the page's error.
    fn load_model(self) {
        let named = || Settings::from_address().map(|settings| settings.model);
        spawn_local(async move {
            let (link, models) = (named(), self.models());
            let model = async { models.load(link.clone()?).await }.await;
            if link != named() {
                return;
            }
            if let (Err(reason), State::Idle) = (&model, self.state.get_untracked()) {
                self.state.set(State::Error(reason.clone()));
            }
            self.model.set(Some(model));
        });
    }

    pub async fn unpack(self, result: String, keep: bool) -> Result<Update, String> {
        self.pool().analyst().await?.call(&Request::Analyst(Analysis::Unpack { result, keep }), &JsValue::NULL).await
    }

    fn show_link(self, result: &str, origin: &'static str) {
        let result = result.to_owned();
        self.task.set(Task::Infer);
        self.set_source(None);
        self.begin("Opening the result", async move {
            self.update.set(Some(Arc::new(self.unpack(result, true).await?)));
            Ok(State::Unpacked(origin))
        });
    }

    /// Keeps a finished result's fragment for a reload.
    pub fn remember(self, link: &str) {
        storage::remember("result", &Fragment::parse(link).and("at", &address_hash()).to_string());
    }

    /// Does what the address says. On `arriving` at one that names nothing, it shows the last result made there.
    pub fn follow(self, arriving: bool) {
        let (fragment, last) = (address::fragment(), Fragment::parse(&storage::recall("result").unwrap_or_default()));
        let last = last.get("result").filter(|_| arriving && last.get("at") == Some(&address_hash()));
        self.address.notify();
        match (fragment.all("result").next_back(), Source::read(&fragment), last) {
            (Some(result), ..) => self.show_link(result, "From a link. It was computed on the sender's device."),
            (_, Err(reason), _) => self.fail(reason),
            (_, Ok(None), _) if fragment.all(MAP_HASH).count() > 0 => {
                self.fail(format!("The map can't be found: {}.", LinkError::Cut))
            }
            (_, Ok(Some(source)), _) => {
                if self.source.get_untracked().as_ref() != Some(&source) {
                    self.task.set(Task::Infer);
                    self.set_source(Some(source));
                }
                self.answers
                    .write()
                    .extend(facts::names().filter_map(|name| Some((name, fragment.get(name)?.to_owned()))));
                self.start(false);
            }
            (.., Some(result)) => self.show_link(result, "Your last result. For its samples, choose the map again."),
            _ if self.source.read_untracked().is_some() => self.start(false),
            _ => self.stop(State::Idle),
        }
        self.load_model();
    }
}
