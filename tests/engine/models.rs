//! The shipped models: against PyTorch, as files, and as judges of what they are given.

use std::collections::BTreeMap;

use burn::tensor::Device;
use reionflow::model::{Model, ModelError, RELEASES, sha256};
use reionflow::network::Runner;
use reionflow::observation::{Layout, Observation, Stated};
use reionflow::posterior::Inference;
use reionflow::simulate::{BoxPlan, Settings, Simulator};

use crate::kernels::assert_close;
use crate::{fixture, read_json};

pub fn file(name: &str) -> Vec<u8> {
    std::fs::read(format!("models/{name}.safetensors")).unwrap()
}

pub fn shipped(name: &str) -> Model {
    Model::from_bytes(&file(name), [file("paper-flipout")]).unwrap()
}

pub fn example() -> Observation {
    Observation::from_npy(std::fs::File::open("www/examples/paper-table-6.npy").unwrap(), &Layout::of_the_paper())
        .unwrap()
}

fn outputs(model: &Model, seed: u64, draws: usize) -> Vec<f32> {
    pollster::block_on(Runner::new(&model.network, &example(), &Device::flex()).outputs(seed, 0..draws)).unwrap()
}

#[test]
fn pytorch_gets_the_same_outputs_from_the_files() {
    #[derive(serde::Deserialize)]
    struct Results {
        outputs: Vec<f32>,
        log_densities: Vec<f64>,
    }
    #[derive(serde::Deserialize)]
    struct Oracle {
        truth: Vec<f64>,
        seed: u64,
        stated: BTreeMap<String, f64>,
        models: BTreeMap<String, Results>,
    }
    let oracle: Oracle = read_json(&fixture("pytorch.json"));
    assert_eq!(oracle.models.len(), std::fs::read_dir("models").unwrap().count());
    let stated = Stated::from_numbers(Stated::NAMES.map(|name| oracle.stated.get(name).copied()));
    for (name, theirs) in oracle.models {
        let model = shipped(&name);
        let mut runner = Runner::new(&model.network, &Observation { stated, ..example() }, &Device::flex());
        let ours = pollster::block_on(runner.outputs(oracle.seed, 0..3)).unwrap();
        assert_close(&ours, &theirs.outputs, &name);
        let mut inference = Inference::new(&model, oracle.seed, Some(3));
        inference.push(&ours);
        for (ours, theirs) in inference.log_densities(&oracle.truth).into_iter().zip(theirs.log_densities) {
            assert!((ours - theirs).abs() < 5e-3, "{name}: {ours} is not {theirs}");
        }
    }
}

/// If the samples follow the density q, the mean of 1/q over those in a box is the box's volume.
#[test]
fn the_samples_follow_the_stated_density() {
    let model = shipped("paper");
    let mut inference = Inference::new(&model, 0, Some(1));
    inference.push(&outputs(&model, 0, 1));
    let (samples, marginals) = (inference.samples(), inference.marginals());
    let correlation = samples.covariance().correlation();
    // A region that follows the posterior's shape: each coordinate less its regression on the earlier ones.
    let mut factor = vec![vec![0.0; 4]; 4];
    for (i, j) in (0..4).flat_map(|i| (0..=i).map(move |j| (i, j))) {
        let rest = correlation[i][j] - (0..j).map(|k| factor[i][k] * factor[j][k]).sum::<f64>();
        factor[i][j] = if i == j { rest.sqrt() } else { rest / factor[j][j] };
    }
    let inside = |row: &&[f64]| {
        let mut whitened: Vec<f64> = Vec::new();
        for (i, (value, marginal)) in row.iter().zip(marginals).enumerate() {
            let explained: f64 = whitened.iter().zip(&factor[i]).map(|(z, weight)| z * weight).sum();
            whitened.push(((value - marginal.mean) / marginal.std - explained) / factor[i][i]);
        }
        whitened.iter().all(|z| z.abs() < 0.7)
    };
    let volume: f64 =
        (0..4).map(|i| 1.4 * factor[i][i] * marginals[i].std * 2.0 / samples.parameters[i].width()).product();
    let estimate =
        samples.values.chunks(4).filter(inside).map(|row| (-inference.log_densities(row)[0]).exp()).sum::<f64>()
            / samples.rows() as f64;
    assert!((estimate / volume - 1.0).abs() < 0.12, "{estimate} is not {volume}");
}

#[test]
fn the_posterior_does_not_depend_on_how_the_draws_arrive() {
    let model = shipped("paper");
    let outputs = outputs(&model, 4, 100);
    let [whole, pieces] = [100, 7].map(|draws| {
        let mut inference = Inference::new(&model, 4, Some(100));
        outputs.chunks(model.header.row_width() * draws).for_each(|piece| _ = inference.push(piece));
        assert!(inference.done());
        inference.samples().values.clone()
    });
    assert_eq!(whole, pieces);
}

#[test]
fn a_model_is_written_as_it_was_read() {
    assert!(shipped("general").to_bytes() == file("general"));
}

#[test]
fn the_catalogue_has_the_hash_of_every_shipped_file() {
    assert_eq!(RELEASES.len(), std::fs::read_dir("models").unwrap().count());
    RELEASES.iter().for_each(|release| assert_eq!(sha256(&file(release.name)), release.sha256, "{}", release.name));
}

#[test]
fn a_model_of_format_1_opens_whole_and_gains_its_settings() {
    for name in ["paper", "paper-flipout"] {
        assert!(file(name).windows(10).any(|window| window == br#"format\":1"#), "{name} is no longer of format 1");
        let migrated = shipped(name);
        assert_eq!(migrated.header.domain.settings["h"], [0.68; 2]);
        assert_eq!(migrated.header.domain.settings["gradient"], [1.0; 2]);
        let rewritten = Model::from_bytes(&migrated.to_bytes(), [file("paper-flipout")]).unwrap();
        assert_eq!(rewritten.header, migrated.header);
        assert_eq!(outputs(&rewritten, 0, 1), outputs(&migrated, 0, 1));
    }
}

#[test]
fn damaged_models_are_refused_with_their_cause() {
    let open = |bytes: &[u8]| Model::from_bytes(bytes, [file("paper")]).unwrap_err();
    let edited = |from: &str, to: &str| {
        let mut bytes = file("paper-flipout");
        let at = bytes.windows(from.len()).position(|window| window == from.as_bytes()).unwrap();
        bytes[at..][..to.len()].copy_from_slice(to.as_bytes());
        open(&bytes)
    };
    assert!(matches!(open(&file("paper")), ModelError::Base(_)));
    assert!(matches!(open(&file("paper-flipout")[..200_000]), ModelError::Container(_)));
    assert!(matches!(open(b"<!doctype html><title>Not found</title>"), ModelError::WebPage));
    assert!(matches!(edited(r#"format\":1"#, r#"format\":9"#), ModelError::Newer(9)));
    assert!(matches!(edited(r#"cells\":128"#, r#"cells\":999"#), ModelError::Header(_)));
    assert!(matches!(edited("layers.3.scale", "layers.3.scalf"), ModelError::Tensor(name) if name == "layers.3.scale"));
}

#[test]
fn maps_of_another_kind_fail_the_check_that_names_the_mistake() {
    let (model, good) = (shipped("paper"), example());
    let failures = |brightness_mk: Vec<f32>| -> Vec<String> {
        let checks = model.check(&Observation { brightness_mk, ..good.clone() });
        checks.into_iter().filter(|check| !check.passed).map(|check| check.name).collect()
    };
    let at = |pixel: usize, epoch: usize| good.brightness_mk[pixel % (128 * 128) * 20 + epoch];
    let remade =
        |value: &dyn Fn(usize, usize) -> f32| failures((0..128 * 128 * 20).map(|i| value(i / 20, i % 20)).collect());
    assert!(remade(&at).is_empty());
    assert_eq!(remade(&|pixel, epoch| at(pixel, epoch) / 1000.0)[0], "amplitude");
    assert_eq!(remade(&|_, _| 0.0)[0], "amplitude");
    assert_eq!(remade(&|pixel, epoch| at(pixel + 5000 * epoch, epoch))[0], "same patch");
    assert!(remade(&|pixel, epoch| at(pixel, 19 - epoch)).contains(&"redshift order".into()));
    assert_eq!(remade(&|pixel, epoch| at(pixel * 4099, epoch)), ["familiar structure"]);

    let mut simulator = Simulator::new(Settings { gradient: false, ..Settings::default() }).unwrap();
    for stack in simulator.run(&BoxPlan { sigma8: 0.74, ..BoxPlan::draw(100, 0, 8, 128) }) {
        assert!(failures(stack).contains(&"contrast".into()));
    }
}
