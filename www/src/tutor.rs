//! The jobs of a recalibration, on whichever device the worker has.

use std::error::Error;

use burn::tensor::Device;
use js_sys::Array;
use reionflow::formats::labels::count_boxes;
use reionflow::plot::Overlay;
use reionflow::train::Suite;
use reionflow::train::recalibration::{Plan, Recalibration, RecalibrationError, Verdict};

use crate::blob::shelf;
use crate::messages::{Outcome, Prospect, Reply, Tutoring, encode};

#[derive(Default)]
pub struct Tutor {
    set: Option<(Suite, Plan)>,
    run: Option<Recalibration>,
}

fn outcome(verdict: Verdict) -> Outcome {
    let (summary, Verdict { model, before, after, labels, sample: (sample, corners), left_out, .. }) =
        (verdict.summary(), &verdict);
    Outcome {
        summary,
        file: verdict.helped.then(|| model.to_bytes()),
        priors: model.header.priors_in_words(),
        scores: [before.clone(), after.clone()],
        labels: labels.clone(),
        sample: sample.clone(),
        overlay: Overlay(["before", "after"].map(String::from).into_iter().zip(corners.clone()).collect()),
        left_out: left_out.clone(),
    }
}

impl Tutor {
    pub async fn answer(&mut self, request: Tutoring, blobs: Array, device: &Device) -> Reply {
        self.work(request, blobs, device).await.map_err(|error| error.to_string())
    }

    async fn work(&mut self, request: Tutoring, blobs: Array, device: &Device) -> Result<Vec<u8>, Box<dyn Error>> {
        let (set, idle) = (self.set.as_ref().ok_or("no set is open"), "training has not started");
        Ok(match request {
            Tutoring::Open { model, names, choices } => {
                let model = model.open()?;
                let suite = Suite::open(shelf(names, &blobs)?, &model.header, &choices.fixed())?;
                let plan = match Plan::new(&model, &suite.labels, choices) {
                    Err(ref error @ RecalibrationError::Constant(ref names)) => {
                        return Ok(encode(&Prospect::Constant { names: names.clone(), reason: error.to_string() }));
                    }
                    plan => plan?,
                };
                let (maps, boxes, costly) = (suite.labels.len(), count_boxes(&suite.labels), model.network.suits_gpu());
                self.set = Some((suite, plan));
                encode(&Prospect::Ready { maps, boxes, costly })
            }
            Tutoring::Measure(index) => {
                let (suite, plan) = set?;
                encode(&plan.measure(index, suite.reading(&suite.labels[index])?, device).await?)
            }
            Tutoring::Start(maps) => {
                encode(&self.run.insert(Recalibration::new(set?.1.clone(), maps, device).await?).initial_nll())
            }
            Tutoring::Round => encode(&self.run.as_mut().ok_or(idle)?.round().await?),
            Tutoring::Finish { name, command } => {
                let mut verdict = self.run.take().ok_or(idle)?.finish().await?;
                verdict.sign(&name, command, set?.0.description());
                encode(&outcome(verdict))
            }
        })
    }
}
