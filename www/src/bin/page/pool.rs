//! The workers, each started when it is first needed and then kept.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use futures::{Stream, StreamExt, future, stream};
use js_sys::{Function, Promise, Reflect};
use reionflow::observation::Observation;
use reionflow_www::messages::{Drawing, ModelFiles, Request};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

use crate::cache::Cache;
use crate::worker::{Program, Worker};

#[derive(Default)]
pub struct Pool {
    programs: Cache<Program>,
    /// The analyst, and then the drawers.
    cpu: RefCell<Vec<Rc<Worker>>>,
    gpu: RefCell<Vec<Rc<Worker>>>,
}

impl Pool {
    /// One that the pool doesn't keep.
    pub async fn hire(&self, name: &'static str) -> Result<Worker, String> {
        Worker::start(&*self.programs.get(name, Program::load(name)).await?)
    }

    /// The first `count` of `running`, started anew where they are missing or have crashed.
    async fn workers(
        &self,
        name: &'static str,
        running: &RefCell<Vec<Rc<Worker>>>,
        count: usize,
    ) -> Result<Vec<Rc<Worker>>, String> {
        let program = self.programs.get(name, Program::load(name)).await?;
        let mut running = running.borrow_mut();
        running.retain(|worker| !worker.crashed());
        while running.len() < count {
            running.push(Rc::new(Worker::start(&program)?));
        }
        Ok(running[..count].to_vec())
    }

    pub async fn analyst(&self) -> Result<Rc<Worker>, String> {
        Ok(self.workers("cpu-worker", &self.cpu, 1).await?.remove(0))
    }

    pub async fn cpu_team(&self, threads: usize) -> Result<Team, String> {
        Ok(Team(self.workers("cpu-worker", &self.cpu, 1 + threads).await?.split_off(1)))
    }

    pub async fn gpu_team(&self) -> Result<Team, String> {
        Ok(Team(self.workers("gpu-worker", &self.gpu, 1).await?))
    }

    /// Ends the GPU's worker, so that the next run starts with a new device.
    pub fn drop_gpu(&self) {
        self.gpu.take();
    }
}

/// The workers that share one run's draws.
pub struct Team(Vec<Rc<Worker>>);

impl Team {
    pub async fn prepare(&self, model: &ModelFiles, observation: &Observation) -> Result<(), String> {
        let request = Request::Drawer(Drawing::Prepare { model: model.clone(), observation: observation.clone() });
        future::try_join_all(self.0.iter().map(|worker| worker.call::<()>(&request, &JsValue::NULL))).await.map(drop)
    }

    /// The outputs of the draws from `next` up to `end`, in order, a piece at a time. `next` follows
    /// what has been yielded. Each worker has pieces queued, so that none waits for the analyst.
    pub fn draw<'a>(
        &'a self,
        seed: u64,
        next: &'a Cell<usize>,
        end: usize,
    ) -> impl Stream<Item = Result<Vec<f32>, String>> + 'a {
        let (piece, mut first) = (Rc::new(Cell::new(1)), next.get());
        let requests = std::iter::from_fn(move || {
            let (draws, piece) = (first..end.min(first + piece.get()), piece.clone());
            let worker = self.0.iter().min_by_key(|worker| worker.backlog()).filter(|_| !draws.is_empty())?;
            first = draws.end;
            let reply = worker.call(&Request::Drawer(Drawing::Draw { seed, draws: draws.clone() }), &JsValue::NULL);
            Some(async move {
                let (outputs, appetite): (Vec<f32>, usize) = reply.await?;
                piece.set(appetite);
                Ok((outputs, draws.end))
            })
        });
        stream::iter(requests).buffered(3 * self.0.len()).map(|reply: Result<_, String>| {
            let (outputs, end) = reply?;
            next.set(end);
            Ok(outputs)
        })
    }
}

pub struct Adapter {
    software: bool,
    name: String,
}

impl Adapter {
    /// The adapter to use for the setting `device`. The inner error says why the CPU is used instead.
    pub async fn choose(device: &str) -> Result<Result<Self, String>, String> {
        if device == "cpu" {
            return Ok(Err(String::new()));
        }
        Ok(match (find_adapter().await, device) {
            (None, "gpu") => {
                return Err("This browser offers no WebGPU adapter. In the settings, choose another device.".into());
            }
            (None, _) => Err(" (this browser offers no WebGPU adapter)".into()),
            (Some(adapter), "auto") if adapter.software => Err(" (the WebGPU adapter is a software one)".into()),
            (Some(adapter), _) => Ok(adapter),
        })
    }

    pub fn in_words(&self) -> String {
        format!("WebGPU ({}{})", self.name, if self.software { ", a software adapter" } else { "" })
    }
}

pub fn cpu_in_words(threads: usize) -> String {
    format!("the CPU, with {threads} worker{}", if threads == 1 { "" } else { "s" })
}

/// The browser's WebGPU adapter, asked for without the GPU code.
async fn find_adapter() -> Option<Adapter> {
    let get = |object: &JsValue, key: &str| Reflect::get(object, &key.into()).unwrap_or_default();
    let gpu = get(&gloo::utils::window().navigator(), "gpu");
    let request = get(&gpu, "requestAdapter").dyn_into::<Function>().ok()?.call0(&gpu).ok()?;
    let adapter = JsFuture::from(Promise::from(request)).await.ok().filter(JsValue::is_object)?;
    let info = get(&adapter, "info");
    let name = ["vendor", "architecture"].map(|key| get(&info, key).as_string().unwrap_or_default()).join(" ");
    // The flag moved from the adapter to its info in 2025.
    let software = [&adapter, &info].into_iter().any(|owner| get(owner, "isFallbackAdapter").is_truthy());
    Some(Adapter { software, name: name.trim().into() })
}
