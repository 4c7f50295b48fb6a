//! One inference, from the map's files to the last update.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use futures::StreamExt;
use leptos::prelude::*;
use reionflow::observation::Observation;
use reionflow::posterior::MAX_DRAWS;
use reionflow_www::messages::{Analysis, ModelFiles, Opened, Request, Update};
use wasm_bindgen::JsValue;

use crate::address;
use crate::pool::{Adapter, Team, cpu_in_words};
use crate::session::{MAP_HASH, Session, State};
use crate::settings::Settings;
use crate::sources::Source;
use crate::worker::Worker;

/// One run's draws, whichever team makes them.
struct Job {
    analyst: Rc<Worker>,
    model: ModelFiles,
    map: Arc<Observation>,
    settings: Settings,
    next_draw: Cell<usize>,
}

impl Session {
    pub async fn infer(self, source: Source, force: bool) -> Result<State, String> {
        let (settings, pool) = (Settings::from_address()?, self.pool());
        let (analyst, model, blobs) =
            futures::try_join!(pool.analyst(), self.models().load(settings.model.clone()), self.blobs(&source))?;
        let model = model.files.clone();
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
            Opened::Map { sha256, .. } if address::fragment().get(MAP_HASH).is_some_and(|wanted| wanted != sha256) => {
                return Err(
                    "This is not the map that the link was made with: its file has changed, or the link is cut short."
                        .into(),
                );
            }
            Opened::Map { map, checks, choices, costly, .. } => {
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
            self.device.set(cpu_in_words(threads) + &why_not);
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
        update.link.iter().for_each(|link| self.remember(link));
        self.update.set(Some(Arc::new(update)));
        done
    }

    /// The inner error says why the CPU must make the draws, or the rest of them.
    async fn draw_on_gpu(self, job: &Job) -> Result<Result<(), String>, String> {
        let adapter = match Adapter::choose(job.settings.device).await? {
            Ok(adapter) => adapter,
            Err(why_not) => return Ok(Err(why_not)),
        };
        self.state.set(State::Running("Starting the GPU"));
        self.device.set(adapter.in_words());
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
