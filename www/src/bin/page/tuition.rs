//! A recalibration in the page: its state, and the run that changes it.
//!
//! With a real GPU and `auto`, nothing is forecast. Both devices take maps as they come free, and both train
//! until one has finished.

use std::cell::{Cell, RefCell};
use std::pin::pin;
use std::rc::Rc;

use futures::future::{self, AbortHandle, Either, abortable};
use futures::{FutureExt, TryFutureExt};
use js_sys::{Array, Date};
use leptos::prelude::*;
use reionflow::flow::FlowKind;
use reionflow::link::{Fragment, ModelLink};
use reionflow::plot::LossPlot;
use reionflow::train::recalibration::{Choices, Measured, Round, parse_frozen};
use reionflow_www::messages::{Outcome, Prospect, Request, Tutoring};
use wasm_bindgen::JsValue;

use crate::drops::{Files, name_of, names_and_blobs};
use crate::models::Loaded;
use crate::pool::{Adapter, cpu_in_words};
use crate::session::{Session, Task};
use crate::settings::Settings;
use crate::sources::own_example;
use crate::worker::Worker;

const EXAMPLE: &str = "shifted-labels.zip";

#[derive(Clone)]
pub enum LabelledSet {
    Files(Files),
    Example,
}

#[derive(Clone)]
pub enum Stage {
    Idle,
    Running(String),
    Done(Rc<Finished>),
    /// With any parameters that freezing would get past it.
    Failed(String, Vec<String>),
}

pub struct Finished {
    pub outcome: Outcome,
    /// The new model, and whether a reload will find it.
    pub model: Option<(Rc<Loaded>, bool)>,
    pub status: String,
}

#[derive(Clone, Copy)]
pub struct Tuition {
    pub session: Session,
    pub stage: RwSignal<Stage, LocalStorage>,
    pub set: RwSignal<Option<LabelledSet>, LocalStorage>,
    pub flow: RwSignal<FlowKind>,
    pub frozen: RwSignal<String>,
    pub name: RwSignal<String>,
    /// The share of the maps that the trunk has seen.
    pub progress: RwSignal<Option<f64>>,
    pub loss: RwSignal<Option<LossPlot>>,
    run: StoredValue<Option<AbortHandle>>,
}

impl LabelledSet {
    pub fn name(&self) -> String {
        match self {
            Self::Files(files) => name_of(files),
            Self::Example => EXAMPLE.into(),
        }
    }
}

/// The maps that the trunk has seen, and those still to be handed out.
struct Queue {
    done: RefCell<Vec<Option<Measured>>>,
    next: Cell<usize>,
    /// Those that the GPU has taken and not returned.
    lent: RefCell<Vec<usize>>,
}

async fn ask<T: serde::de::DeserializeOwned>(worker: &Worker, request: Tutoring) -> Result<T, String> {
    worker.call(&Request::Tutor(request), &JsValue::NULL).await
}

impl Tuition {
    pub fn new(session: Session) -> Self {
        Self {
            session,
            stage: RwSignal::new_local(Stage::Idle),
            set: RwSignal::new_local(None),
            flow: RwSignal::new(FlowKind::Iaf),
            frozen: RwSignal::default(),
            name: RwSignal::default(),
            progress: RwSignal::default(),
            loss: RwSignal::default(),
            run: StoredValue::default(),
        }
    }

    pub fn open(self, set: LabelledSet) {
        if !matches!(&set, LabelledSet::Files(files) if files.is_empty()) {
            self.session.task.set(Task::Recalibrate);
            self.set.set(Some(set));
            self.start();
        }
    }

    /// The run's workers end with it.
    pub fn cancel(self) {
        self.run.get_value().iter().for_each(AbortHandle::abort);
        self.loss.set(None);
        self.progress.set(None);
        self.stage.set(Stage::Idle);
    }

    pub fn start(self) {
        let Some(set) = self.set.get_untracked() else { return };
        self.cancel();
        self.stage.set(Stage::Running("Reading the labels".into()));
        let failed = |reason: String| Stage::Failed(format!("{}.", reason.trim_end_matches('.')), Vec::new());
        let (run, handle) =
            abortable(async move { self.stage.set(self.recalibrate(set).await.unwrap_or_else(failed)) });
        self.run.set_value(Some(handle));
        leptos::task::spawn_local(async move { run.await.unwrap_or_default() });
    }

    /// Keeps a worker busy, with two maps asked for at a time. The CPU ends by taking back what the GPU still has.
    async fn measure(self, worker: &Worker, queue: &Queue, on_gpu: bool) -> Result<(), String> {
        let count = queue.done.borrow().len();
        let take = || {
            let fresh = Some(queue.next.replace(queue.next.get() + 1)).filter(|&index| index < count);
            queue.lent.borrow_mut().extend(fresh.filter(|_| on_gpu));
            fresh.or_else(|| if on_gpu { None } else { queue.lent.borrow_mut().pop() })
        };
        let lane = async || {
            while let Some(index) = take() {
                let measured = ask(worker, Tutoring::Measure(index)).await?;
                queue.done.borrow_mut()[index] = Some(measured);
                queue.lent.borrow_mut().retain(|&lent| lent != index);
                self.progress.set(Some(queue.next.get().min(count) as f64 / count as f64));
            }
            Ok(())
        };
        futures::try_join!(lane(), lane()).map(drop)
    }

    async fn train(self, worker: &Worker, maps: Vec<Measured>, finish: Tutoring) -> Result<Outcome, String> {
        let original = Some(ask(worker, Tutoring::Start(maps)).await?);
        let mut plot = LossPlot { unit: "round", length: 12, original, points: Vec::new() };
        while let Some(Round { fitted, held_out }) = ask(worker, Tutoring::Round).await? {
            plot.points.push((plot.points.len() + 1, [fitted, held_out]));
            if self.loss.read_untracked().as_ref().is_none_or(|shown| shown.points.len() < plot.points.len()) {
                self.loss.set(Some(plot.clone()));
            }
        }
        self.stage.set(Stage::Running("Scoring the held-out boxes".into()));
        ask(worker, finish).await
    }

    async fn recalibrate(self, set: LabelledSet) -> Result<Stage, String> {
        let (settings, pool, models, started) =
            (Settings::from_address()?, self.session.pool(), self.session.models(), Date::now());
        let (link, frozen, (names, blobs)) = match &set {
            LabelledSet::Files(files) => {
                (settings.model, parse_frozen(&self.frozen.get_untracked())?, names_and_blobs(files))
            }
            LabelledSet::Example => {
                let general = ModelLink::read(&Fragment::default()).expect("there is a default");
                (general, Vec::new(), (vec![EXAMPLE.into()], Array::of1(&*own_example(EXAMPLE).await?)))
            }
        };
        let (base, choices) = (
            models.clone().load(link).await?,
            Choices { flow: self.flow.get_untracked(), seed: settings.seed, frozen },
        );
        let hire = async |program| {
            let worker = pool.hire(program).await?;
            let open = Tutoring::Open { model: base.files.clone(), names: names.clone(), choices: choices.clone() };
            let prospect: Prospect = worker.call(&Request::Tutor(open), &blobs).await?;
            Ok::<_, String>((Rc::new(worker), prospect))
        };
        let (team, mut prospects): (Vec<_>, Vec<_>) =
            future::try_join_all((0..settings.threads).map(|_| hire("cpu-worker"))).await?.into_iter().unzip();
        let (count, boxes, costly) = match prospects.swap_remove(0) {
            Prospect::Ready { maps, boxes, costly } => (maps, boxes, costly),
            Prospect::Constant { names, reason } => return Ok(Stage::Failed(reason + ".", names)),
        };

        // The GPU's part ends in an error if there is none, and the CPU then does all that is left.
        let (adapter, insisted) = (Adapter::choose(settings.device).await?, settings.device == "gpu");
        let gpu = async { Ok::<_, String>((adapter.as_ref().map_err(Clone::clone)?, hire("gpu-worker").await?.0)) }
            .boxed_local()
            .shared();
        self.stage.set(Stage::Running(format!("Running the trunk on {count} maps of {boxes} boxes")));
        let queue = Queue { done: RefCell::new(vec![None; count]), next: Cell::new(0), lent: RefCell::default() };
        let on_gpu = async { if costly { self.measure(&gpu.clone().await?.1, &queue, true).await } else { Ok(()) } };
        let on_cpu = future::try_join_all(team.iter().map(|worker| self.measure(worker, &queue, false)));
        if insisted {
            on_gpu.then(|_| on_cpu).await?;
        } else if let Either::Left((Err(reason), _)) =
            future::select(on_cpu, pin!(on_gpu.then(|_| future::pending::<()>()))).await
        {
            return Err(reason);
        }

        self.progress.set(None);
        self.stage.set(Stage::Running("Training the last layer and the flow".into()));
        let (maps, typed) = (queue.done.take().into_iter().flatten().collect::<Vec<_>>(), self.name.get_untracked());
        let name = if typed.trim().is_empty() {
            format!("{}-{}", base.header.name, set.name().trim_end_matches(".zip"))
        } else {
            typed.trim().into()
        };
        let command = choices.command(&set.name(), &base.header.name, false, &format!("{name}.safetensors"));
        let train = async |worker: &Worker| {
            self.train(worker, maps.clone(), Tutoring::Finish { name: name.clone(), command: command.clone() }).await
        };
        let on_gpu = async {
            let (adapter, worker) = gpu.clone().await?;
            Ok::<_, String>((train(&worker).await?, adapter.in_words()))
        };
        let on_cpu =
            |note: String| train(&team[0]).map_ok(move |outcome| (outcome, cpu_in_words(settings.threads) + &note));
        let (outcome, device) = if insisted {
            on_gpu.or_else(|reason| on_cpu(format!(" (WebGPU failed: {reason})"))).await?
        } else {
            let on_cpu = on_cpu(adapter.as_ref().err().cloned().unwrap_or_default());
            future::select(pin!(on_cpu), pin!(on_gpu.or_else(|_| future::pending()))).await.factor_first().0?
        };

        let mut model = None;
        if let Some(file) = outcome.file.clone() {
            let (link, stored) = models.keep(file).await.map_err(|error| error.to_string())?;
            model = Some((models.load(link).await?, stored));
        }
        let status = format!("{count} maps of {boxes} boxes in {:.1} s on {device}.", (Date::now() - started) / 1000.0);
        Ok(Stage::Done(Rc::new(Finished { outcome, model, status })))
    }
}
