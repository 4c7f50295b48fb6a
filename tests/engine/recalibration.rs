//! Recalibration, on the toy problem of `training.rs`.

use burn::tensor::Device;
use pollster::block_on;
use reionflow::flow::FlowKind;
use reionflow::formats::labels::Label;
use reionflow::model::Model;
use reionflow::network::matrix;
use reionflow::observation::{Layout, Observation};
use reionflow::train::Dataset;
use reionflow::train::recalibration::{Choices, Plan, Recalibration, Verdict, parse_frozen};

use crate::training::{TRAINED, evaluate, open, toy};

fn plan(model: &Model, labels: &[Label], flow: FlowKind, frozen: &str) -> Result<Plan, String> {
    Plan::new(model, labels, Choices { flow, seed: 0, frozen: parse_frozen(frozen)? })
        .map_err(|error| error.to_string())
}

fn start(model: &Model, set: &Dataset, flow: FlowKind, frozen: &str, device: &Device) -> Recalibration {
    let plan = plan(model, &set.labels, flow, frozen).unwrap();
    let maps =
        (0..set.labels.len()).map(|i| block_on(plan.measure(i, set.map(i).unwrap().into(), device)).unwrap()).collect();
    block_on(Recalibration::new(plan, maps, device)).unwrap()
}

pub fn recalibrate(model: &Model, set: &Dataset, flow: FlowKind, frozen: &str) -> Verdict {
    let mut run = start(model, set, flow, frozen, &Device::flex());
    while block_on(run.round()).unwrap().is_some() {}
    block_on(run.finish()).unwrap()
}

/// The toy's maps whose parameters `choose` keeps, with the labels that it gives them.
fn relabelled(seed: u64, maps: usize, choose: impl Fn(&[f64]) -> Option<Vec<f64>>) -> Dataset {
    let set = toy(seed, (60 * maps).max(10_000));
    let labels = set.labels.iter().filter_map(|label| Some((label, choose(&label.values)?))).take(maps).enumerate();
    Dataset {
        labels: labels.map(|(box_index, (label, values))| Label { values, box_index, ..label.clone() }).collect(),
        ..set
    }
}

/// The trained model, with this added to its head's bias.
fn spoilt(fault: [f32; 5]) -> Vec<u8> {
    let mut model = open(&TRAINED);
    model.network.head.bias = model.network.head.bias.map(|bias| bias + matrix(fault.into(), 5, &Device::flex()));
    model.to_bytes()
}

#[test]
fn five_hundred_maps_calibrate_an_overconfident_model_with_any_flow() {
    let faults = [[0.1, 0.0, -0.7, 0.0, -0.7], [0.0, 0.0, -1.5, 0.0, -2.5], [0.0, -0.5, -1.0, 0.1, -1.0]];
    for (flow, file) in FlowKind::ALL.into_iter().zip(faults.map(spoilt)) {
        let (model, test) = (open(&file), toy(1, 300));
        assert!(evaluate(&model, &test).figures.coverage["0.683"].values().all(|&share| share < 0.5));
        let verdict = recalibrate(&model, &toy(2, 500), flow, "");
        let after = evaluate(&Model::from_bytes(&verdict.model.to_bytes(), [&file]).unwrap(), &test);
        assert!(
            verdict.helped && after.calibrated == Some(true) && after.figures.nll_mixture < -1.5,
            "{flow:?} {after:?}"
        );
    }
}

#[test]
fn a_shift_in_the_labels_is_learnt_from_a_hundred_maps_of_twelve_boxes() {
    let shift = |values: &[f64]| Some(vec![values[0] + 0.05, 1.5 * values[1]]);
    let mut set = relabelled(2, 100, shift);
    set.labels.iter_mut().for_each(|label| label.box_index %= 12);
    let model = open(&recalibrate(&open(&TRAINED), &set, FlowKind::Iaf, "").model.to_bytes());
    let edges = model.header.parameters.iter().flat_map(|each| each.prior);
    assert!(edges.zip([0.65, 0.85, 0.3, 0.6]).all(|(found, edge)| (found - edge).abs() < 0.015), "{:?}", model.header);
    let after = evaluate(&model, &relabelled(1, 300, shift)).figures;
    assert!(after.mean_z.values().all(|z| z.abs() < 0.3) && after.r2.values().all(|&r2| r2 > 0.95), "{after:?}");
    assert!(after.coverage["0.683"].values().all(|share| (0.58..0.8).contains(share)), "{after:?}");
    assert!(!model.header.follows_simulator());
}

#[test]
fn a_model_that_needs_no_help_is_kept() {
    let good = open(&recalibrate(&open(&TRAINED), &toy(2, 3000), FlowKind::Iaf, "").model.to_bytes());
    let verdict = recalibrate(&good, &toy(3, 200), FlowKind::Maf, "");
    assert!(!verdict.helped && verdict.summary().contains("the original is kept"), "{}", verdict.summary());
    assert_eq!(verdict.model.to_bytes(), good.to_bytes());
}

#[test]
fn a_frozen_parameter_is_assumed_and_a_narrow_range_becomes_the_prior() {
    let inside = |values: &[f64]| (values[0] - 0.75).abs() < 0.003 && (0.25..0.33).contains(&values[1]);
    let set = Dataset {
        labels: relabelled(2, 2000, |values| inside(values).then(|| vec![0.75, values[1]])).labels,
        ..toy(2, 1)
    };
    let base = open(&TRAINED);
    assert!(plan(&base, &set.labels, FlowKind::Iaf, "").err().unwrap().contains("sigma8 never varies"));
    assert!(plan(&base, &set.labels, FlowKind::Iaf, "omega_m").err().unwrap().contains("because it varies"));
    assert!(plan(&base, &set.labels, FlowKind::Iaf, "sigma8=0.7").err().unwrap().contains("the labels have another"));

    let model = open(&recalibrate(&base, &set, FlowKind::Nvp, "SIGMA_8").model.to_bytes());
    let ([free], [assumed]) = (&model.header.parameters[..], &model.header.assumed[..]) else { panic!() };
    assert!(assumed.prior == [0.75; 2] && (free.prior[0] - 0.25).abs() < 1e-3 && (free.prior[1] - 0.33).abs() < 1e-3);
    let after = evaluate(&model, &relabelled(1, 600, |values| inside(values).then(|| vec![values[1]])));
    assert!(after.calibrated == Some(true) && after.figures.mean_std[0] < 0.011, "{after:?}");

    let refused = |choose: fn(&[f64]) -> bool| {
        let set = relabelled(4, 40, |values| choose(values).then(|| values.into()));
        let fails = |i: &usize| {
            model.check(&set.map(*i).unwrap()).iter().any(|check| !check.passed && check.name == "recalibrated prior")
        };
        (0..40).filter(fails).count()
    };
    assert_eq!(refused(|values| (values[0] - 0.75).abs() < 0.01 && (0.25..0.33).contains(&values[1])), 0);
    assert!(refused(|values| values[0] < 0.65) >= 38);
    assert!(refused(|values| (values[0] - 0.75).abs() < 0.01 && values[1] > 0.38) >= 36);

    // Labels that the narrow prior rules out replace it, even if so few maps can't show a gain.
    let wide = relabelled(5, 24, |values| ((values[0] - 0.75).abs() < 0.01).then(|| vec![values[1]]));
    let verdict = recalibrate(&model, &wide, FlowKind::Iaf, "sigma8");
    assert!(verdict.helped && verdict.model.header.parameters[0].width() > 0.15, "{}", verdict.summary());
}

#[test]
fn maps_of_another_kind_are_accepted_afterwards_in_place_of_the_old() {
    let brighter = |seed: u64, maps: usize| {
        let Dataset { reader, .. } = toy(seed, maps);
        let reader = Box::new(move |label: &Label, layout: &Layout| {
            let map = reader(label, layout)?;
            Ok(Observation { brightness_mk: map.brightness_mk.iter().map(|mk| 0.5 * mk + 2.0).collect(), ..map })
        });
        Dataset { reader, ..toy(seed, maps) }
    };
    let refused = |model: &Model, set: &Dataset| {
        (0..300).filter(|&i| model.check(&set.map(i).unwrap()).iter().any(|check| !check.passed)).count()
    };
    let (base, test) = (open(&TRAINED), brighter(1, 300));
    let model = open(&recalibrate(&base, &brighter(2, 1000), FlowKind::Iaf, "").model.to_bytes());
    assert!(refused(&base, &test) > 290 && refused(&model, &test) < 6 && refused(&model, &toy(1, 300)) > 290);
    let after = evaluate(&model, &test);
    assert!(after.calibrated == Some(true) && after.figures.nll_mixture < 1.0, "{after:?}");
}

#[test]
fn a_saved_model_is_the_one_that_was_scored_and_can_be_recalibrated_again() {
    let shifted = |by: f64| relabelled(2, 100, move |values| Some(vec![values[0] + by, values[1]]));
    let first = recalibrate(&open(&TRAINED), &shifted(0.1), FlowKind::Maf, "").model;
    let (file, test) = (first.to_bytes(), relabelled(1, 300, |values| Some(vec![values[0] + 0.2, values[1]])));
    assert_eq!(evaluate(&first, &test).figures.nll, evaluate(&open(&file), &test).figures.nll);
    assert!(open(&file).to_bytes() == file);
    let second = open(&recalibrate(&open(&file), &shifted(0.2), FlowKind::Iaf, "").model.to_bytes());
    assert!(second.refits.len() == 2 && evaluate(&second, &test).figures.r2[0] > 0.95);
}

#[test]
fn a_set_that_is_too_small_or_has_a_slip_is_told_so() {
    let (model, mut labels) = (open(&TRAINED), toy(2, 400).labels);
    labels.iter_mut().for_each(|label| label.box_index %= 9);
    assert!(
        plan(&model, &labels, FlowKind::Iaf, "")
            .err()
            .unwrap()
            .contains("20 maps from 10 boxes, and this set has 400 usable from 9")
    );
    let grid = relabelled(2, 100, |values| Some(vec![values[0], (10.0 * values[1]).round() / 10.0]));
    assert!(plan(&model, &grid.labels, FlowKind::Iaf, "").err().unwrap().contains("omega_m takes only 3 values"));
    for slip in [-999.0, 31.0] {
        let mut labels = toy(2, 100).labels;
        labels[7].values[1] = slip;
        assert!(plan(&model, &labels, FlowKind::Iaf, "").err().unwrap().starts_with(&format!("7: omega_m is {slip}")));
    }
}

#[cfg(feature = "gpu")]
#[test]
fn the_gpu_recalibrates_as_the_cpu_does() {
    let (model, set) = (open(&spoilt([0.1, 0.0, -0.7, 0.0, -0.7])), toy(2, 24));
    let [gpu, cpu] = [crate::gpu(), Device::flex()].map(|device| {
        let mut run = start(&model, &set, FlowKind::Nvp, "", &device);
        let round = block_on(run.round()).unwrap().unwrap();
        [round.fitted, round.held_out, block_on(run.finish()).unwrap().after.nll]
    });
    assert!(gpu.iter().zip(cpu).all(|(gpu, cpu)| (gpu - cpu).abs() < 0.02), "{gpu:?} is not {cpu:?}");
}
