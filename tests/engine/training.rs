//! Training, on a toy problem whose answer is known.

use std::sync::LazyLock;

use burn::tensor::Device;
use reionflow::diagnostics::{Evaluation, Outcome};
use reionflow::flow::{Bound, FlowKind};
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

fn recipe(steps: usize, dropout: Option<f64>) -> Recipe {
    let architecture = Architecture::Stack { channels: vec![16, 16], dropout };
    Recipe { cropped_steps: steps / 4, ..Recipe::new(architecture, steps, 32, 1e-2) }
}

fn trainer<'a>(dataset: &'a Dataset, steps: usize, device: &Device) -> Trainer<'a> {
    Trainer::new(dataset, recipe(steps, None), device, || ()).unwrap()
}

fn take_steps(trainer: &mut Trainer, steps: usize) {
    (0..steps).for_each(|_| _ = trainer.step().unwrap());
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

/// The file is read back, so this holds each way of training to the same standard as plain Flipout.
#[test]
fn dropout_flows_and_the_unbounded_output_near_it_too() {
    let dataset = toy(0, 8000);
    let recipes = [
        Recipe { flow: Some(FlowKind::Nvp), regulariser: 1e-5, ..recipe(600, Some(0.01)) },
        Recipe { flow: Some(FlowKind::Maf), bound: Bound::None, draws: 2, ..recipe(500, None) },
    ];
    for recipe in recipes {
        let mut trainer = Trainer::new(&dataset, recipe.clone(), &Device::flex(), || ()).unwrap();
        take_steps(&mut trainer, recipe.steps);
        let Evaluation { figures, .. } = evaluate(&open(&trainer.model().unwrap().to_bytes()), &toy(1, 300));
        assert!((-2.2..-1.3).contains(&figures.nll_mixture), "{recipe:?}: {figures:?}");
        assert!(figures.coverage[0].values().all(|share| (0.6..0.8).contains(share)), "{recipe:?}: {figures:?}");
    }
}

#[test]
fn a_run_that_learns_its_maps_by_heart_keeps_its_earlier_weights() {
    let (dataset, recipe) = (toy(0, 150), Recipe { flips: false, cropped_steps: 0, held_out: 30, ..recipe(600, None) });
    let mut trainer = Trainer::new(&dataset, recipe, &Device::flex(), || ()).unwrap();
    take_steps(&mut trainer, 600);
    let (kept, last) = (trainer.progress().kept().unwrap(), trainer.progress().looks.last().unwrap());
    assert!(last.fitted < kept.fitted && last.held_out > kept.held_out.map(|nll| nll + 2.0), "{kept:?} {last:?}");
    let nll = evaluate(&trainer.model().unwrap(), &toy(1, 300)).figures.nll;
    assert!(last.held_out > Some(nll + 2.0), "{nll} {last:?}");
}

#[test]
fn the_regulariser_widens_flipout_and_shrinks_dropout() {
    let dataset = toy(0, 4000);
    for dropout in [None, Some(0.1)] {
        let [free, held] = [0.0, 0.1].map(|regulariser| {
            let recipe = Recipe { regulariser, ..recipe(30, dropout) };
            let mut trainer = Trainer::new(&dataset, recipe, &Device::flex(), || ()).unwrap();
            take_steps(&mut trainer, 30);
            trainer.model().unwrap().network.squares().into_scalar::<f32>()
        });
        assert!(held < free, "{dropout:?}: {held} is not under {free}");
    }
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
    for dropout in [None, Some(0.1)] {
        let [gpu, cpu] = [crate::gpu(), Device::flex()].map(|device| {
            let mut trainer = Trainer::new(&dataset, recipe(4, dropout), &device, || ()).unwrap();
            take_steps(&mut trainer, 4);
            trainer.progress().looks[0].fitted
        });
        assert!((gpu - cpu).abs() < 1e-3, "{gpu} is not {cpu}");
    }
}
