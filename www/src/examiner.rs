//! The jobs of a validation, on whichever device the worker has.

use std::error::Error;

use burn::tensor::Device;
use js_sys::Array;
use reionflow::diagnostics::{FreshSet, Score, Validation};
use reionflow::formats::labels::Label;
use reionflow::model::Model;
use reionflow::network::{Runner, values};
use reionflow::observation::Observation;
use reionflow::posterior::Inference;
use reionflow::train::{Dataset, Suite};

use crate::blob::shelf;
use crate::messages::{Examining, Maps, Reply, Sheet, Syllabus, encode};

enum Set {
    /// As each model reads it.
    Files(Vec<Dataset>),
    Fresh(Box<FreshSet>),
}

/// A map, after its index in the set.
type Placed = (usize, Label, Observation);

struct Exam {
    models: Vec<Model>,
    set: Set,
    seed: u64,
    draws: usize,
}

#[derive(Default)]
pub struct Examiner(Option<Exam>);

/// Whether one model's weight draws serve the other, as a base's do its recalibrations.
fn share_draws(a: &Model, b: &Model) -> bool {
    let root = |model: &Model| model.header.base.clone().unwrap_or(model.sha256.clone());
    let head = |model: &Model| [&model.network.head.weight, &model.network.head.bias].map(|part| values(part.val()));
    a.network.suits_gpu() && root(a) == root(b) && head(a) == head(b)
}

impl Exam {
    /// For each model, the job's maps.
    fn maps(&mut self, job: usize) -> Result<Vec<Vec<Placed>>, Box<dyn Error>> {
        Ok(match &mut self.set {
            Set::Files(sets) => {
                let read = |set: &Dataset| set.map(job).map(|map| vec![(job, set.labels[job].clone(), map)]);
                sets.iter().map(read).collect::<Result<_, _>>()?
            }
            Set::Fresh(set) => {
                let placed = set.simulate(job).into_iter().zip(job * FreshSet::MAPS_PER_BOX..);
                vec![placed.map(|((label, map), index)| (index, label, map)).collect()]
            }
        })
    }

    async fn score(&mut self, job: usize, device: &Device) -> Result<Vec<Vec<Score>>, Box<dyn Error>> {
        let (maps, mut scores, mut drawn) = (self.maps(job)?, Vec::new(), Vec::<(&Model, usize, Vec<f32>)>::new());
        for (model, maps) in self.models.iter().zip(maps) {
            let mut own = Vec::new();
            for (index, label, map) in maps {
                let map = Observation { stated: model.header.domain.tell(&map.stated), ..map };
                let rows = match drawn.iter().find(|entry| entry.1 == index && share_draws(entry.0, model)) {
                    Some(entry) => entry.2.clone(),
                    None => Runner::new(&model.network, &map, device).outputs(self.seed, 0..self.draws).await?,
                };
                let mut inference = Inference::new(model, self.seed, Some(self.draws));
                inference.push(&rows);
                own.push(Score::new(&inference, &map, &label, index));
                drawn.push((model, index, rows));
            }
            scores.push(own);
        }
        Ok(scores)
    }
}

fn open(models: &[Model], maps: Maps, blobs: &Array) -> Result<(Set, Syllabus), Box<dyn Error>> {
    Ok(match maps {
        Maps::Files(names) => {
            let (mut sets, mut note) = (Vec::new(), None);
            for Model { header, .. } in models {
                let set = Suite::open(shelf(names.clone(), blobs)?, header, &[])?.into_dataset();
                note = note.or(set.check_labels_suit(header)?);
                sets.push(set);
            }
            let jobs = sets[0].labels.len();
            (Set::Files(sets), Syllabus { jobs, maps: jobs, heavy: false, note })
        }
        Maps::Fresh { seed, boxes } => {
            let set = FreshSet::new(&models[0].header, seed)?;
            let (maps, heavy) = (boxes * FreshSet::MAPS_PER_BOX, set.settings.cells > 64);
            (Set::Fresh(set.into()), Syllabus { jobs: boxes, maps, heavy, note: None })
        }
    })
}

impl Examiner {
    pub async fn answer(&mut self, request: Examining, blobs: Array, device: &Device) -> Reply {
        self.work(request, blobs, device).await.map_err(|error| error.to_string())
    }

    async fn work(&mut self, request: Examining, blobs: Array, device: &Device) -> Result<Vec<u8>, Box<dyn Error>> {
        Ok(match request {
            Examining::Open { models, maps, seed, draws } => {
                let models = models.iter().map(|files| files.open()).collect::<Result<Vec<_>, _>>()?;
                let (set, syllabus) = open(&models, maps, &blobs)?;
                self.0 = Some(Exam { models, set, seed, draws });
                encode(&syllabus)
            }
            Examining::Score(job) => encode(&self.0.as_mut().ok_or("no set is open")?.score(job, device).await?),
            Examining::Summarise { scores, parameters, seed, subject } => {
                let validation = Validation::new(scores, &parameters, seed);
                let (evaluation, findings) =
                    (&validation.evaluation, subject.map(|text| (validation.sections(), validation.to_html(&text))));
                let (figures, errors) = (&evaluation.figures, &evaluation.errors);
                encode(&Sheet {
                    nll: [figures.nll, errors.nll],
                    r2: figures.r2.values().zip(errors.r2.values()).map(|(&r2, &error)| [r2, error]).collect(),
                    table: evaluation.table(),
                    lines: evaluation.lines(),
                    findings,
                })
            }
        })
    }
}
