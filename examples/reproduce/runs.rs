//! The trained models, and how each does on the test maps.

use std::fs::{self, File};
use std::path::PathBuf;

use anyhow::{Context, Result};
use burn::tensor::Device;
use rayon::prelude::*;
use reionflow::diagnostics::Outcome;
use reionflow::formats::{Shelf, Source};
use reionflow::model::Model;
use reionflow::network::Runner;
use reionflow::observation::Observation;
use reionflow::posterior::Inference;
use reionflow::train::Suite;

pub const SEEDS: [usize; 3] = [1, 2, 3];
/// Two maps of each box, from a set with 16.
const STRIDE: usize = 8;
pub const MAPS_PER_BOX: usize = 2;
const DRAWS: usize = 8;

pub struct Runs {
    pub folder: PathBuf,
    pub test_set: PathBuf,
}

pub fn infer(model: &Model, map: &Observation, seed: u64, draws: usize) -> Result<Inference> {
    let (mut inference, mut runner) =
        (Inference::new(model, seed, Some(draws)), Runner::new(&model.network, map, &Device::flex()));
    inference.push(&pollster::block_on(runner.outputs(seed, 0..draws))?);
    Ok(inference)
}

/// The mean and its standard error.
pub fn mean_and_error(values: &[f64]) -> [f64; 2] {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    [mean, (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count * (count - 1.0))).sqrt()]
}

/// The same for a value of each test map, with each box as one measurement.
pub fn over_boxes(values: impl Iterator<Item = f64>) -> [f64; 2] {
    let values: Vec<f64> = values.collect();
    mean_and_error(&values.chunks(MAPS_PER_BOX).map(|maps| mean_and_error(maps)[0]).collect::<Vec<_>>())
}

impl Runs {
    pub fn model(&self, name: &str) -> Result<Model> {
        let read = |name: &str| fs::read(self.folder.join(format!("{name}.safetensors"))).context(name.to_owned());
        let bases = SEEDS.iter().filter_map(|seed| read(&format!("flipout-{seed}")).ok());
        Ok(Model::from_bytes(&read(name)?, bases)?)
    }

    /// Each map has weight draws of its own. The outcomes are kept beside the model.
    pub fn outcomes(&self, name: &str) -> Result<Vec<Outcome>> {
        let model = self.model(name)?;
        let kept = self.folder.join(format!("{name}.{:.12}.json", model.sha256));
        if let Some(outcomes) = fs::read(&kept).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
            return Ok(outcomes);
        }
        eprintln!("scoring {name}");
        let names = fs::read_dir(&self.test_set)?.flatten().map(|file| file.file_name().to_string_lossy().into_owned());
        let folder = self.test_set.clone();
        let shelf = Shelf::new(names.collect(), move |name| Source::new(File::open(folder.join(name))?));
        let set = Suite::open(shelf, &model.header, &[])?.into_dataset();
        let outcome =
            |i: usize| Ok(Outcome::new(&infer(&model, &set.map(i)?, i as u64, DRAWS)?, &set.labels[i], false));
        let outcomes: Vec<Outcome> =
            (0..set.labels.len()).into_par_iter().step_by(STRIDE).map(outcome).collect::<Result<_>>()?;
        fs::write(kept, serde_json::to_vec(&outcomes)?)?;
        Ok(outcomes)
    }

    /// Those of a method's run with each seed.
    pub fn repeats(&self, method: &str) -> Result<Vec<Vec<Outcome>>> {
        SEEDS.iter().map(|seed| self.outcomes(&format!("{method}-{seed}"))).collect()
    }
}
