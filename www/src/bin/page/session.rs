//! The page's state, and the run that changes it.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use futures::StreamExt;
use futures::future::{AbortHandle, abortable};
use leptos::prelude::*;
use reionflow::model::Check;
use reionflow::observation::{Given, Need, Observation};
use reionflow::posterior::MAX_DRAWS;
use reionflow_www::messages::{Analysis, ModelFiles, Opened, Request, Update};
use wasm_bindgen::JsValue;

use crate::pool::{Pool, Team, find_adapter};
use crate::settings::Settings;
use crate::sources::Source;
use crate::worker::Worker;

#[derive(Clone, PartialEq)]
pub enum State {
    Idle,
    /// With what it is doing.
    Running(&'static str),
    Done {
        seconds: f64,
    },
    /// The files, which need the answers to `Session::needs`.
    Asking(String),
    Refused(Vec<Check>),
    Error(String),
}

#[derive(Clone, Copy)]
pub struct Session {
    pub state: RwSignal<State>,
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
    run: StoredValue<Option<AbortHandle>>,
}

/// One run's draws, whichever team makes them.
struct Job {
    analyst: Rc<Worker>,
    model: ModelFiles,
    map: Arc<Observation>,
    settings: Settings,
    next_draw: Cell<usize>,
}

impl Session {
    /// Starts to load the model and the CPU's code.
    pub fn new() -> Self {
        let pool = Rc::new(Pool::default());
        let loading = pool.clone();
        leptos::task::spawn_local(async move {
            // A failure is reported by the run that meets it again.
            let Ok(settings) = Settings::from_address() else { return };
            let _ = futures::join!(loading.analyst(), loading.model(settings.model));
        });
        Self {
            state: RwSignal::new(State::Idle),
            source: RwSignal::new_local(None),
            answers: RwSignal::default(),
            needs: RwSignal::default(),
            choices: RwSignal::default(),
            map: RwSignal::default(),
            update: RwSignal::default(),
            device: RwSignal::default(),
            pool: StoredValue::new_local(pool),
            run: StoredValue::default(),
        }
    }

    pub fn pool(self) -> Rc<Pool> {
        self.pool.get_value()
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

    pub fn open(self, source: Source) {
        self.map.set(None);
        self.answers.write().clear();
        self.needs.write().clear();
        self.choices.set(0);
        self.source.set(Some(source));
        self.start(false);
    }

    fn given(self) -> Result<Given, String> {
        let mut given = Given::default();
        for (name, text) in self.answers.read_untracked().iter().filter(|answer| !answer.1.trim().is_empty()) {
            given.set(name, text).map_err(|error| format!("The field {error}."))?;
        }
        Ok(given)
    }

    /// Infers from the current map. With `force` it does so even if the map fails its checks.
    pub fn start(self, force: bool) {
        let Some(source) = self.source.get_untracked() else { return };
        self.stop(State::Running("Reading the map"));
        let (run, handle) =
            abortable(async move { self.state.set(self.infer(source, force).await.unwrap_or_else(State::Error)) });
        self.run.set_value(Some(handle));
        leptos::task::spawn_local(async move { run.await.unwrap_or_default() });
    }

    async fn infer(self, source: Source, force: bool) -> Result<State, String> {
        let (settings, pool) = (Settings::from_address()?, self.pool());
        let (analyst, model, blobs) = futures::try_join!(pool.analyst(), pool.model(settings.model), source.blobs())?;
        let started = js_sys::Date::now();
        let open = Analysis::Open {
            model: model.clone(),
            files: source.names(),
            given: self.given()?,
            truth: source.truth(),
            seed: settings.seed,
            draws: settings.draws,
        };
        let (map, mut checks, costly) = match analyst.call(&Request::Analyst(open), &blobs).await? {
            Opened::Map { map, checks, choices, costly } => {
                self.choices.set(choices);
                (map, checks, costly)
            }
            Opened::Missing { files, needs } => {
                self.needs.set(needs);
                return Ok(State::Asking(files));
            }
        };
        let job = Job { analyst, model, map: Arc::from(map), settings, next_draw: Cell::new(0) };
        self.map.set(Some(job.map.clone()));
        checks.retain(|check| !check.passed);
        if !checks.is_empty() && !force {
            return Ok(State::Refused(checks));
        }

        if !costly && job.settings.device != "gpu" {
            self.draw_in_place(&job).await?;
        } else if let Err(why_not) = self.draw_on_gpu(&job).await? {
            let threads = job.settings.threads;
            self.device.set(format!("the CPU, with {threads} worker{}{why_not}", if threads == 1 { "" } else { "s" }));
            self.draw(&job, pool.cpu_team(threads).await?, "cpu").await?;
        }
        Ok(State::Done { seconds: (js_sys::Date::now() - started) / 1000.0 })
    }

    async fn draw_in_place(self, job: &Job) -> Result<(), String> {
        self.device.set("the CPU".into());
        self.state.set(State::Running("Drawing weights"));
        while !self.show(job.analyst.call(&Request::Analyst(Analysis::Advance), &JsValue::NULL).await?) {}
        Ok(())
    }

    /// Returns whether the update is the last.
    fn show(self, update: Update) -> bool {
        let done = update.done;
        self.update.set(Some(Arc::new(update)));
        done
    }

    /// The inner error says why the CPU must make the draws, or the rest of them.
    async fn draw_on_gpu(self, job: &Job) -> Result<Result<(), String>, String> {
        let wanted = job.settings.device;
        if wanted == "cpu" {
            return Ok(Err(String::new()));
        }
        let adapter = match (find_adapter().await, wanted) {
            (None, "gpu") => {
                return Err("This browser offers no WebGPU adapter. In the settings, choose another device.".into());
            }
            (None, _) => return Ok(Err(" (this browser offers no WebGPU adapter)".into())),
            (Some(adapter), "auto") if adapter.software => {
                return Ok(Err(" (the WebGPU adapter is a software one)".into()));
            }
            (Some(adapter), _) => adapter,
        };
        self.state.set(State::Running("Starting the GPU"));
        self.device.set(format!(
            "WebGPU ({}{})",
            adapter.name,
            if adapter.software { ", a software adapter" } else { "" }
        ));
        let pool = self.pool();
        let attempt = async { self.draw(job, pool.gpu_team().await?, "gpu").await };
        Ok(attempt.await.map_err(|reason| {
            pool.drop_gpu();
            format!(" (WebGPU failed: {reason})")
        }))
    }

    async fn draw(self, job: &Job, team: Team, device: &str) -> Result<(), String> {
        team.prepare(&job.model, &job.map).await?;
        self.state.set(State::Running("Drawing weights"));
        let mut pieces = team.draw(job.settings.seed, &job.next_draw, job.settings.draws.unwrap_or(MAX_DRAWS));
        while let Some(outputs) = pieces.next().await {
            let push = Request::Analyst(Analysis::Push { outputs: outputs?, device: device.into() });
            let update: Option<Update> = job.analyst.call(&push, &JsValue::NULL).await?;
            if update.is_some_and(|update| self.show(update)) {
                break;
            }
        }
        Ok(())
    }
}
