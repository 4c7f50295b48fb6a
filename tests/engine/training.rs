//! Training, on a toy problem whose answer is known.

use std::sync::LazyLock;

use burn::tensor::Device;
use reionflow::diagnostics::{Evaluation, Outcome};
use reionflow::formats::labels::Label;
use reionflow::model::Model;
use reionflow::network::{Architecture, Runner};
use reionflow::numerics::random::{Key, Purpose};
use reionflow::observation::{Layout, Observation};
use reionflow::parameters::Parameter;
use reionflow::posterior::Inference;
use reionflow::train::{Dataset, Recipe, TrainError, Trainer};

/// Two channels of 8 × 8 cells: each is one parameter's place in its prior, plus noise of 0.4 a cell.
/// Away from the edges the exact posterior has σ = 0.05 of the prior's width, so its NLL is near −2.
pub fn toy(seed: u64, maps: usize) -> Dataset {
    let (key, parameters) = (Key::new(seed, Purpose::Boxes), Parameter::of_the_paper()[..2].to_vec());
    let fraction = move |map: usize, i: usize| key.child(i as u64).uniform(map as u32);
    let label = |map: usize| Label {
        file: map.to_string(),
        values: (0..2).map(|i| parameters[i].value_at(fraction(map, i))).collect(),
        box_index: map,
        ..Label::default()
    };
    let reader = Box::new(move |label: &Label, layout: &Layout| {
        let map: usize = label.file.parse().unwrap();
        let cells = key
            .child(2 + map as u64)
            .normals(128)
            .into_iter()
            .enumerate()
            .map(|(i, noise)| fraction(map, i % 2) as f32 + 0.4 * noise);
        Ok(Observation {
            layout: layout.clone(),
            brightness_mk: cells.collect(),
            stated: Default::default(),
            assumed: Vec::new(),
        })
    });
    let layout = Layout { cells: 8, cell_mpc: 1.5, redshifts: vec![6.0, 7.0] };
    Dataset { labels: (0..maps).map(label).collect(), parameters, layout, periodic: true, reader }
}

fn trainer<'a>(dataset: &'a Dataset, steps: usize, device: &Device) -> Trainer<'a> {
    let recipe = Recipe {
        architecture: Architecture::Stack { channels: vec![16, 16] },
        steps,
        cropped_steps: steps / 4,
        batch: 32,
        learning_rate: 1e-2,
        seed: 0,
    };
    Trainer::new(dataset, recipe, device, || ()).unwrap()
}

fn take_steps(trainer: &mut Trainer, steps: usize) {
    (0..steps).for_each(|_| trainer.step().unwrap());
}

pub static TRAINED: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let dataset = toy(0, 8000);
    let mut trainer = trainer(&dataset, 1500, &Device::flex());
    take_steps(&mut trainer, 1500);
    trainer.model().unwrap().to_bytes()
});

pub fn open(bytes: &[u8]) -> Model {
    Model::from_bytes(bytes, [&*TRAINED]).unwrap()
}

/// On the first 300 maps.
pub fn evaluate(model: &Model, dataset: &Dataset) -> Evaluation {
    let score = |index: usize| {
        let (mut inference, mut runner) = (
            Inference::new(model, 0, Some(32)),
            Runner::new(&model.network, &dataset.map(index).unwrap(), &Device::flex()),
        );
        inference.push(&pollster::block_on(runner.outputs(0, 0..32)).unwrap());
        Outcome::new(&inference, &dataset.labels[index], false)
    };
    Evaluation::new(&(0..300).map(score).collect::<Vec<_>>(), &model.header.parameters, 0)
}

#[test]
fn training_nears_the_exact_posterior() {
    let figures = evaluate(&open(&TRAINED), &toy(1, 300)).figures;
    assert!((-2.2..-1.5).contains(&figures.nll_mixture), "{figures:?}");
    assert!(figures.r2.values().all(|&r2| r2 > 0.95), "{figures:?}");
}

#[test]
fn a_resumed_run_ends_as_an_unbroken_one_does() {
    let (dataset, cpu) = (toy(0, 100), Device::flex());
    let [mut unbroken, mut resumed] = [(); 2].map(|()| trainer(&dataset, 20, &cpu));
    take_steps(&mut unbroken, 9);
    let checkpoint = unbroken.checkpoint();
    resumed.resume(&checkpoint).unwrap();
    take_steps(&mut unbroken, 11);
    take_steps(&mut resumed, 11);
    assert!(unbroken.model().unwrap().to_bytes() == resumed.model().unwrap().to_bytes());
    assert!(matches!(trainer(&dataset, 21, &cpu).resume(&checkpoint), Err(TrainError::OtherRun)));
    assert!(matches!(resumed.resume(&checkpoint[..999]), Err(TrainError::Checkpoint(_))));
}

#[cfg(feature = "gpu")]
#[test]
fn training_on_the_gpu_follows_the_cpu() {
    let dataset = toy(0, 100);
    let [gpu, cpu] = [crate::gpu(), Device::flex()].map(|device| {
        let mut trainer = trainer(&dataset, 4, &device);
        take_steps(&mut trainer, 4);
        trainer.recent_nll()
    });
    assert!((gpu - cpu).abs() < 1e-3, "{gpu} is not {cpu}");
}
