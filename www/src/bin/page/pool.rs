//! The workers and the models, each loaded when it is first needed and then kept.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use futures::{FutureExt, Stream, StreamExt, future, stream};
use js_sys::{Function, Promise, Reflect};
use reionflow::observation::Observation;
use reionflow_www::messages::{Drawing, ModelFiles, Request};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

use crate::worker::{Program, Worker, fetch};

/// Each shipped model, and the one that it recalibrates.
pub const MODELS: [(&str, Option<&str>); 3] =
    [("general", None), ("paper", Some("paper-flipout")), ("paper-flipout", None)];

type Shared<T> = future::Shared<future::LocalBoxFuture<'static, Result<Rc<T>, String>>>;

/// Loads that every caller shares, even while they are under way. One that failed is tried again.
struct Cache<T>(RefCell<HashMap<&'static str, Shared<T>>>);

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<T: 'static> Cache<T> {
    fn get(&self, name: &'static str, load: impl Future<Output = Result<T, String>> + 'static) -> Shared<T> {
        let mut loads = self.0.borrow_mut();
        loads.retain(|_, load| !matches!(load.peek(), Some(Err(_))));
        let start = || {
            let load = async { load.await.map(Rc::new) }.boxed_local().shared();
            // It runs to its end even if its callers give up, so that its failure is seen here.
            leptos::task::spawn_local(load.clone().map(drop));
            load
        };
        loads.entry(name).or_insert_with(start).clone()
    }
}

#[derive(Default)]
pub struct Pool {
    programs: Cache<Program>,
    models: Cache<Vec<u8>>,
    /// The analyst, and then the drawers.
    cpu: RefCell<Vec<Rc<Worker>>>,
    gpu: RefCell<Vec<Rc<Worker>>>,
}

impl Pool {
    pub async fn model(&self, (name, base): (&'static str, Option<&'static str>)) -> Result<ModelFiles, String> {
        let file = |name: &'static str| {
            self.models.get(name, async move { fetch(&format!("models/{name}.safetensors")).await })
        };
        let (own, bases) = futures::try_join!(file(name), future::try_join_all(base.map(file)))?;
        Ok(ModelFiles { own: own.to_vec(), bases: bases.iter().map(|base| base.to_vec()).collect() })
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
    pub software: bool,
    pub name: String,
}

/// The browser's WebGPU adapter, asked for without the GPU code.
pub async fn find_adapter() -> Option<Adapter> {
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
