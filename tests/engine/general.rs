//! The network for any set of slices: its summaries, its training, and the shipped `general` model.

use std::sync::LazyLock;

use burn::tensor::{Device, Tensor, activation};
use reionflow::diagnostics::{Evaluation, Outcome, refusals};
use reionflow::flow::FlowKind;
use reionflow::formats::labels::Label;
use reionflow::kernels::swish;
use reionflow::model::Model;
use reionflow::network::{Architecture, Runner, SetShape, matrix, values};
use reionflow::numerics::random::{Key, Purpose};
use reionflow::observation::{Layout, Observation, Orientation, Stated};
use reionflow::parameters::Parameter;
use reionflow::posterior::Inference;
use reionflow::simulate::{Settings, VariedBox};
use reionflow::summary::Summary;
use reionflow::train::{Dataset, Recipe, TrainError, Trainer};

use crate::kernels::assert_close;
use crate::models::{example, shipped};

/// Maps of sixteen small boxes, from a seed that no model has seen.
static FRESH: LazyLock<Vec<(Label, Observation)>> = LazyLock::new(|| {
    let maps = (0..16).flat_map(|number| {
        let plan = VariedBox::draw(100, number as u64, 32, Some(64), false);
        plan.run().unwrap().into_iter().zip(plan.maps).map(move |(brightness_mk, map)| {
            let given = map.given;
            let layout = Layout { cells: map.side, cell_mpc: given.cell_mpc.unwrap(), redshifts: given.redshifts };
            let label = Label { values: map.parameters, box_index: number, ..Label::default() };
            (label, Observation { layout, brightness_mk, stated: given.stated, assumed: Vec::new() })
        })
    });
    maps.collect()
});

fn infer(model: &Model, map: &Observation) -> Inference {
    let (mut inference, mut runner) =
        (Inference::new(model, 0, Some(16)), Runner::new(&model.network, map, &Device::flex()));
    inference.push(&pollster::block_on(runner.outputs(0, 0..16)).unwrap());
    inference
}

fn failures(model: &Model, map: &Observation) -> Vec<String> {
    model.check(map).into_iter().filter(|check| !check.passed).map(|check| check.name).collect()
}

/// The example's first `cells` a side, at some of its redshifts.
fn part(cells: usize, slices: &[usize]) -> Observation {
    let whole = example();
    let pixels = (0..cells * cells).map(|pixel| pixel / cells * 128 + pixel % cells);
    Observation {
        brightness_mk: pixels
            .flat_map(|pixel| slices.iter().map(move |slice| pixel * 20 + slice))
            .map(|i| whole.brightness_mk[i])
            .collect(),
        layout: Layout {
            cells,
            cell_mpc: 1.5,
            redshifts: slices.iter().map(|&slice| whole.layout.redshifts[slice]).collect(),
        },
        stated: Settings::default().stated(),
        assumed: Vec::new(),
    }
}

#[test]
fn the_fused_swish_and_its_gradients_are_burn_s() {
    let key = Key::new(0, Purpose::Samples);
    let run = |activate: fn(Tensor<2>, Tensor<2>) -> Tensor<2>| {
        let [rows, bias, weights] =
            [7, 1, 7].map(|rows| matrix(key.child(rows as u64).normals(rows * 37), 37, &Device::flex()));
        let [rows, bias] = [rows * 8.0, bias].map(|tensor| tensor.autodiff().require_grad());
        let output = activate(rows.clone(), bias.clone());
        let gradients = (output.clone() * weights.autodiff()).sum().backward();
        [output, rows.grad(&gradients).unwrap(), bias.grad(&gradients).unwrap()].map(values)
    };
    for (ours, theirs) in run(swish).iter().zip(run(|rows, bias| activation::silu(rows + bias))) {
        assert_close(ours, &theirs, "swish");
    }
}

#[test]
fn a_summary_does_not_depend_on_how_the_slices_are_turned() {
    let map = part(77, &[3, 4, 11, 19]);
    for turn in 0..6 {
        let mut turned = map.clone();
        Orientation::random(Key::new(turn, Purpose::Samples), 77, false).apply(&map, 77, &mut turned.brightness_mk);
        assert_close(&Summary::new(&turned).rows, &Summary::new(&map).rows, "the summary");
    }
}

#[test]
fn any_bounded_map_has_a_finite_posterior_if_forced() {
    let (model, key) = (shipped("general"), Key::new(0, Purpose::Samples));
    let fillings: [&dyn Fn(u32) -> f32; 5] =
        [&|_| 0.0, &|_| -5000.0, &|_| 5000.0, &|i| 1000.0 * key.normal(i), &|i| f32::from(i == 0) * 20.0];
    for (cells, filling) in [1, 3, 64].into_iter().flat_map(|cells| fillings.map(|filling| (cells, filling))) {
        let map = Observation {
            brightness_mk: (0..2 * cells * cells).map(|i| filling(i as u32)).collect(),
            ..part(cells, &[18, 19])
        };
        assert!(!failures(&model, &map).is_empty());
        assert!(infer(&model, &map).samples().values.iter().all(|value| value.is_finite()));
    }
}

#[test]
fn general_covers_the_truth_of_fresh_maps_of_every_kind() {
    let model = shipped("general");
    let outcomes: Vec<Outcome> =
        FRESH.iter().map(|(label, map)| Outcome::new(&infer(&model, map), label, false)).collect();
    let figures = Evaluation::new(&outcomes, &model.header.parameters, 0).figures;
    assert!(figures.coverage["0.683"].values().all(|share| (0.5..0.87).contains(share)), "{figures:?}");
    assert!(figures.coverage["0.955"].values().all(|&share| share > 0.87), "{figures:?}");
    // The prior alone scores 3.36.
    assert!(figures.nll_mixture < 0.0, "{figures:?}");
}

#[test]
fn less_data_gives_a_wider_posterior() {
    let (model, all) = (shipped("general"), Vec::from_iter(0..20));
    let widths = |map: &Observation| infer(&model, map).marginals().iter().map(|each| each.std).product::<f64>();
    let whole = widths(&part(128, &all));
    assert!(whole < widths(&part(64, &all)));
    assert!(whole < widths(&Observation { stated: Stated::default(), ..part(128, &all) }));
    assert!(whole < widths(&part(128, &[3, 9, 16])));
    assert!(widths(&part(128, &[3, 9, 16])) < widths(&part(128, &[9])));
}

#[test]
fn general_takes_good_maps_and_refuses_spoilt_ones() {
    let (model, key) = (shipped("general"), Key::new(0, Purpose::Spoiling));
    let verdicts: Vec<_> = FRESH.iter().zip(0..).map(|((_, map), i)| refusals(&model, map, key.child(i))).collect();
    for kind in verdicts[0].keys() {
        let refused: Vec<bool> = verdicts.iter().filter_map(|map| map[kind]).collect();
        let share = refused.iter().filter(|&&refused| refused).count() as f64 / refused.len() as f64;
        match kind.as_str() {
            "good" => assert!(share < 0.04, "{share} of good maps"),
            "other patches" => assert!(share < 0.5, "{share} of {kind}"),
            _ => assert!(share >= 0.95, "{share} of {kind}"),
        }
    }
}

#[test]
fn a_grid_or_a_setting_outside_the_training_is_named() {
    let (general, paper, good) = (shipped("general"), shipped("paper"), part(128, &Vec::from_iter(0..20)));
    let with = |name: &str, text: &str| {
        let mut map = good.clone();
        map.stated.set(name, text).unwrap();
        map
    };
    assert!(failures(&general, &good).is_empty() && failures(&paper, &good).is_empty());
    for (name, text) in
        [("h", "0.73"), ("omega_b_h2", "0.02"), ("n_s", "1"), ("refinement", "2.5"), ("node_step", "0.2")]
    {
        let failed = general.check(&with(name, text)).into_iter().find(|check| !check.passed).unwrap();
        assert!(failed.detail.contains(&format!("trained for {name} =")), "{failed:?}");
    }
    for (name, text) in [("h", "0.6766"), ("version", "4"), ("gradient", "off")] {
        assert_eq!(failures(&paper, &with(name, text)), ["settings"]);
    }

    let moved = |cell_mpc: f64, z: f64| Observation {
        layout: Layout { cells: 64, cell_mpc, redshifts: vec![z] },
        ..part(64, &[9])
    };
    for map in [moved(0.5, 9.0), moved(3.0, 9.0), moved(1.5, 5.5), moved(1.5, 14.0), part(63, &[9])] {
        assert_eq!(failures(&general, &map), ["grid"]);
    }
    assert_eq!(failures(&paper, &part(128, &[9])), ["grid"]);
    assert!(
        pollster::block_on(Runner::new(&paper.network, &part(64, &[9]), &Device::flex()).outputs(0, 0..1)).is_err()
    );

    let mut reversed = good.clone();
    reversed.brightness_mk.chunks_mut(20).for_each(<[f32]>::reverse);
    assert!(failures(&general, &reversed).contains(&"familiar slices".into()));
}

/// One to three slices of 16 × 16 cells. Their mean is the first parameter's place in its prior, and their
/// scatter the second's.
fn toy(seed: u64, maps: usize) -> Dataset {
    let (key, parameters) = (Key::new(seed, Purpose::Boxes), Parameter::of_the_paper()[..2].to_vec());
    let fraction = move |map: usize, i: usize| key.child(i as u64).uniform(map as u32);
    let label = |map: usize| {
        let values = (0..2).map(|i| parameters[i].value_at(fraction(map, i))).collect();
        let mut label = Label { values, box_index: map, ..Label::default() };
        label.given.stated = Settings::default().stated();
        label
    };
    let reader = Box::new(move |label: &Label, _: &Layout| {
        let (map, [mean, scatter]) = (label.box_index, [0, 1].map(|i| fraction(label.box_index, i) as f32));
        let layout = Layout { cells: 16, cell_mpc: 1.5, redshifts: [7.0, 8.0, 9.0][..=map % 3].into() };
        let noise = key.child(2 + map as u64).normals(layout.shape().iter().product());
        let brightness_mk = noise.into_iter().map(|noise| 20.0 + 10.0 * mean + (1.0 + 3.0 * scatter) * noise).collect();
        Ok(Observation { layout, brightness_mk, stated: label.given.stated, assumed: Vec::new() })
    });
    Dataset {
        labels: (0..maps).map(label).collect(),
        parameters,
        layout: Layout::of_the_paper(),
        periodic: false,
        reader,
    }
}

fn trainer(dataset: &Dataset, steps: usize) -> Result<Trainer<'_>, TrainError> {
    let architecture = Architecture::Set(SetShape { slice_width: 16, map_width: 16, context: 2 });
    let recipe = Recipe::new(architecture, steps, 64, 1e-2);
    Trainer::new(dataset, recipe, &Device::flex(), || ())
}

#[test]
fn a_set_network_trains_resumes_and_recalibrates() {
    let dataset = toy(0, 6000);
    let mut first = trainer(&dataset, 600).unwrap();
    (0..300).for_each(|_| _ = first.step().unwrap());
    let mut second = trainer(&dataset, 600).unwrap();
    second.resume(&first.checkpoint()).unwrap();
    (0..300).for_each(|_| _ = second.step().unwrap());
    let file = second.model().unwrap().to_bytes();
    let base = Model::from_bytes(&file, [&file]).unwrap();
    assert_eq!((base.header.window().cells, base.header.window().slices), (16, 3));

    let recalibrated = crate::recalibration::recalibrate(&base, &toy(1, 600), FlowKind::Iaf, "").model.to_bytes();
    let (model, test) = (Model::from_bytes(&recalibrated, [&file]).unwrap(), toy(2, 150));
    let score = |index: usize| Outcome::new(&infer(&model, &test.map(index).unwrap()), &test.labels[index], false);
    let figures = Evaluation::new(&(0..150).map(score).collect::<Vec<_>>(), &test.parameters, 0).figures;
    assert!(figures.r2.values().all(|&r2| r2 > 0.95), "{figures:?}");
    assert!(figures.coverage["0.955"].values().all(|&share| share > 0.88), "{figures:?}");

    let mut unstated = toy(0, 50);
    unstated.labels[7].given.stated.n_s = None;
    assert!(matches!(trainer(&unstated, 1), Err(TrainError::Unstated { column: "n_s", .. })));
}
