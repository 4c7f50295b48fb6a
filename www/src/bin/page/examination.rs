//! A validation in the page: its state, and the run that changes it.

use std::cell::RefCell;
use std::pin::pin;
use std::rc::Rc;

use futures::future::{self, AbortHandle, abortable};
use js_sys::{Array, Date};
use leptos::prelude::*;
use reionflow::diagnostics::Score;
use reionflow::link::ModelLink;
use reionflow::model::Release;
use reionflow::observation::Layout;
use reionflow::parameters::Parameter;
use reionflow_www::messages::{Examining, Maps, Request, Sheet, Syllabus};
use wasm_bindgen::JsValue;

use crate::drops::{Files, name_of, names_and_blobs};
use crate::fetch::own_blob;
use crate::models::Loaded;
use crate::pool::{Adapter, cpu_in_words};
use crate::session::{Session, Task};
use crate::settings::Settings;
use crate::worker::Worker;

pub const REAL_SET: &str = "validation/real-v3.zip";
/// Unless the address says otherwise.
const DRAWS: usize = 32;
/// A worker that simulates large boxes needs most of a gigabyte.
const HEAVY_WORKERS: usize = 2;

#[derive(Clone)]
pub enum Subject {
    /// Every shipped model, and the chosen one, on the site's real maps.
    Headline,
    /// The chosen model, as on the next.
    Files(Files),
    /// This many boxes.
    Fresh(usize),
}

#[derive(Clone, PartialEq)]
pub enum Stage {
    Idle,
    Running(String),
    Done(String),
    Failed(String),
}

#[derive(Clone)]
pub struct Entry {
    pub model: Rc<Loaded>,
    pub sheet: Rc<Sheet>,
}

#[derive(Clone, Copy)]
pub struct Examination {
    pub session: Session,
    pub subject: RwSignal<Option<Subject>, LocalStorage>,
    pub stage: RwSignal<Stage>,
    pub progress: RwSignal<Option<f64>>,
    pub entries: RwSignal<Vec<Entry>, LocalStorage>,
    /// The entry whose diagnostics are shown.
    pub shown: RwSignal<usize>,
    run: StoredValue<Option<AbortHandle>>,
}

/// The jobs that no worker has, last first, and each one's scores for each model.
struct Desk {
    waiting: RefCell<Vec<usize>>,
    done: RefCell<Vec<Option<Vec<Vec<Score>>>>>,
}

impl Desk {
    /// A job that fails is put back.
    async fn serve(&self, worker: &Worker) -> Result<(), String> {
        let take = || self.waiting.borrow_mut().pop();
        while let Some(job) = take() {
            let scores = worker.call(&Request::Examiner(Examining::Score(job)), &JsValue::NULL).await;
            self.done.borrow_mut()[job] = Some(scores.inspect_err(|_| self.waiting.borrow_mut().push(job))?);
        }
        Ok(())
    }

    fn scores(&self, model: usize) -> Vec<Score> {
        self.done.borrow().iter().flatten().flat_map(|job| job[model].iter().cloned()).collect()
    }
}

impl Examination {
    pub fn new(session: Session) -> Self {
        Self {
            session,
            subject: RwSignal::new_local(None),
            stage: RwSignal::new(Stage::Idle),
            progress: RwSignal::default(),
            entries: RwSignal::new_local(Vec::new()),
            shown: RwSignal::default(),
            run: StoredValue::default(),
        }
    }

    /// The run's workers end with it. What has been scored stays in view, without verdicts.
    pub fn cancel(self) {
        self.run.get_value().iter().for_each(AbortHandle::abort);
        self.progress.set(None);
        self.stage.set(Stage::Idle);
    }

    pub fn start(self, subject: Subject) {
        if matches!(&subject, Subject::Files(files) if files.is_empty()) {
            return;
        }
        self.cancel();
        self.session.task.set(Task::Validate);
        self.subject.set(Some(subject.clone()));
        self.entries.set(Vec::new());
        self.shown.set(0);
        self.stage.set(Stage::Running("Fetching the models and the maps".into()));
        let failed = move |reason: String| {
            self.entries.set(Vec::new());
            Stage::Failed(format!("{}.", reason.trim_end_matches('.')))
        };
        let (run, handle) =
            abortable(async move { self.stage.set(self.validate(subject).await.map_or_else(failed, Stage::Done)) });
        self.run.set_value(Some(handle));
        leptos::task::spawn_local(async move { run.await.unwrap_or_default() });
    }

    async fn models(self, subject: &Subject, chosen: ModelLink) -> Result<Vec<Rc<Loaded>>, String> {
        let (load, own) = (|link| self.session.models().load(link), self.session.models().load(chosen).await);
        if !matches!(subject, Subject::Headline) {
            return Ok(vec![own?]);
        }
        let shipped = Release::offered().map(|each| load(ModelLink::Known { sha256: each.sha256.into() }));
        let shipped = future::try_join_all(shipped).await?;
        let own = own.ok().filter(|own| suits_real_set(own) && shipped.iter().all(|each| each.sha256 != own.sha256));
        Ok(own.into_iter().chain(shipped).collect())
    }

    /// With the words for the `maps`, it gives verdicts too.
    async fn show(self, models: &[Rc<Loaded>], desk: &Desk, seed: u64, maps: Option<&str>) -> Result<(), String> {
        let (analyst, mut entries) = (self.session.pool().analyst().await?, Vec::new());
        for (index, model) in models.iter().enumerate() {
            let (name, parameters) = (&model.header.name, model.header.parameters.clone());
            let subject = maps.map(|maps| format!("The model {name} (SHA-256 {}) on {maps}.", model.sha256));
            let request = Examining::Summarise { scores: desk.scores(index), parameters, seed, subject };
            let sheet = Rc::new(analyst.call(&Request::Examiner(request), &JsValue::NULL).await?);
            entries.push(Entry { model: model.clone(), sheet });
        }
        self.entries.set(entries);
        Ok(())
    }

    /// Shows the scores so far for as long as it is polled, and takes a tenth of a worker's time for that.
    async fn follow(self, models: &[Rc<Loaded>], desk: &Desk, seed: u64) -> Result<(), String> {
        let mut pause_ms = 0.0;
        loop {
            gloo::timers::future::TimeoutFuture::new(500 + pause_ms as u32).await;
            let (started, [done, all]) =
                (Date::now(), [desk.done.borrow().iter().flatten().count(), desk.done.borrow().len()]);
            if done > 0 && self.progress.get_untracked() != Some(done as f64 / all as f64) {
                self.progress.set(Some(done as f64 / all as f64));
                self.show(models, desk, seed, None).await?;
            }
            pause_ms = (10.0 * (Date::now() - started)).min(5000.0);
        }
    }

    async fn validate(self, subject: Subject) -> Result<String, String> {
        let (settings, pool) = (Settings::from_address()?, self.session.pool());
        let (seed, draws) = (settings.seed, settings.draws.unwrap_or(DRAWS));
        let models = self.models(&subject, settings.model).await?;
        let (maps, blobs, name) = match &subject {
            Subject::Headline => {
                (Maps::Files(vec![REAL_SET.into()]), Array::of1(&*own_blob(REAL_SET).await?), REAL_SET.into())
            }
            Subject::Files(files) => {
                let (names, blobs) = names_and_blobs(files);
                (Maps::Files(names), blobs, name_of(files))
            }
            // No shipped model has learnt from so large a seed.
            &Subject::Fresh(boxes) => {
                let seed = Date::now() as u64;
                (Maps::Fresh { seed, boxes }, Array::new(), format!("boxes simulated from the seed {seed}"))
            }
        };
        let (started, files) = (Date::now(), models.iter().map(|model| model.files.clone()).collect());
        let open = Request::Examiner(Examining::Open { models: files, maps, seed, draws });
        let hire = async |program| {
            let worker = pool.hire(program).await?;
            let syllabus: Syllabus = worker.call(&open, &blobs).await?;
            Ok::<_, String>((worker, syllabus))
        };
        let (first, Syllabus { jobs, maps, heavy, note }) = hire("cpu-worker").await?;
        let threads = settings.threads.min(if heavy { HEAVY_WORKERS } else { jobs });
        let others = future::try_join_all((1..threads).map(|_| hire("cpu-worker"))).await?;
        let team: Vec<Worker> = others.into_iter().map(|hired| hired.0).chain([first]).collect();
        self.stage.set(Stage::Running(format!("Scoring {maps} maps, with {draws} weight draws each")));

        // A GPU takes jobs beside the CPU, or ahead of it if it was asked for. The CPU does whatever is left.
        let desk = Desk { waiting: RefCell::new((0..jobs).rev().collect()), done: RefCell::new(vec![None; jobs]) };
        let (adapter, insisted) = (Adapter::choose(settings.device).await?, settings.device == "gpu");
        let on_cpu = || future::try_join_all(team.iter().map(|worker| desk.serve(worker)));
        let on_gpu = async {
            let adapter = adapter.as_ref().map_err(Clone::clone)?;
            let served = async { desk.serve(&hire("gpu-worker").await?.0).await }.await;
            served.map(|()| adapter.in_words()).map_err(|reason| format!(" (WebGPU failed: {reason})"))
        };
        let work = async {
            let (gpu, cpu) = futures::join!(on_gpu, async { if insisted { Ok(Vec::new()) } else { on_cpu().await } });
            cpu?;
            on_cpu().await.map(|_| gpu)
        };
        let following = async { self.follow(&models, &desk, seed).await.map(|()| unreachable!("it only fails")) };
        let device = match future::select(pin!(work), pin!(following)).await.factor_first().0? {
            Ok(gpu) if insisted => gpu,
            Ok(gpu) => format!("{gpu} and {}", cpu_in_words(threads)),
            Err(reason) => cpu_in_words(threads) + &reason,
        };
        self.show(&models, &desk, seed, Some(&format!("{name}, with {draws} draws and the seed {seed}"))).await?;
        self.progress.set(None);
        let note = note.map(|note| format!(" {note}.")).unwrap_or_default();
        Ok(format!("{maps} maps, {draws} draws each, in {:.1} s on {device}.{note}", (Date::now() - started) / 1000.0))
    }
}

/// Whether a user's model has a place in the headline table.
fn suits_real_set(model: &Loaded) -> bool {
    let (header, papers) = (&model.header, Parameter::of_the_paper());
    let holds = |(own, each): (&Parameter, &Parameter)| {
        own.name == each.name && each.prior.iter().all(|&edge| own.allows(edge))
    };
    header.parameters.len() == papers.len()
        && header.parameters.iter().zip(&papers).all(holds)
        && header.domain.check_grid(&Layout::of_the_paper(), &header.input).passed
}
