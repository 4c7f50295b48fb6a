//! The diagnostics, against `sbi` and `tarp` and on planted faults.

use reionflow::diagnostics::{Diagnosis, Standing};
use reionflow::formats::labels::Label;
use reionflow::numerics::random::{Key, Purpose};
use reionflow::numerics::special::normal_cdf;
use reionflow::parameters::Parameter;
use reionflow::posterior::{Marginal, Samples};

use crate::{fixture, read_json};

const STD: f64 = 0.02;

fn parameters() -> Vec<Parameter> {
    Parameter::of_the_paper().into_iter().skip(2).collect()
}

/// Three hundred maps. In shares of the prior, `sample` turns an estimate with an error of `STD`, and a normal, into a sample.
fn standings(seed: u64, count: usize, maps_per_box: usize, sample: impl Fn(f64, f64) -> f64) -> Vec<Standing> {
    let (key, parameters) = (Key::new(seed, Purpose::Samples), parameters());
    let standing = |map: usize| {
        let normal = |part: u64, map: usize, i: usize| f64::from(key.child(part).normal((2 * map + i) as u32));
        let [truth, reference] = [0, 2].map(|part| [0, 1].map(|i| normal_cdf(normal(part, map, i))));
        let noise = key.child(3).child(map as u64).normals(2 * count).into_iter().enumerate();
        let value = |(n, z): (usize, f32)| {
            parameters[n % 2].value_at(sample(truth[n % 2] + STD * normal(1, map / maps_per_box, n % 2), z.into()))
        };
        // The toy ignores the prior's edges, so the marginals must too.
        let wide = parameters
            .iter()
            .map(|each| Parameter { prior: [each.value_at(-1.0), each.value_at(2.0)], ..each.clone() });
        let samples = Samples {
            parameters: wide.collect(),
            bound: Default::default(),
            per_draw: count,
            values: noise.map(value).collect(),
        };
        let marginals = [0, 1].map(|i| Marginal::new(&samples, i));
        let label = Label {
            values: (0..2).map(|i| parameters[i].value_at(truth[i])).collect(),
            box_index: map / maps_per_box,
            ..Label::default()
        };
        Standing::new(&Samples { parameters: parameters.clone(), ..samples }, &marginals, &label, &reference)
    };
    (0..300).map(standing).collect()
}

fn diagnose(maps_per_box: usize, sample: impl Fn(f64, f64) -> f64) -> Diagnosis {
    Diagnosis::new(&standings(1, 2000, maps_per_box, sample), &parameters())
}

fn failed(diagnosis: &Diagnosis) -> Vec<&'static str> {
    diagnosis.verdicts().into_iter().filter(|verdict| verdict.1 == Some(false)).map(|verdict| verdict.0).collect()
}

#[test]
fn ranks_and_tarp_are_those_of_sbi_and_tarp() {
    #[derive(serde::Deserialize)]
    struct Oracle {
        tarp: [Vec<f64>; 2],
        ranks: Vec<f64>,
    }
    let (oracle, maps): (Oracle, _) =
        (read_json(&fixture("diagnostics.json")), standings(0, 199, 1, |estimate, z| estimate + 0.5 * STD * z));
    assert_eq!(
        maps.iter().flat_map(|map| &map.ranks).map(|rank| (199.0 * rank).round()).collect::<Vec<_>>(),
        oracle.ranks
    );
    let ours = Diagnosis::new(&maps, &parameters()).tarp.figures.found;
    for theirs in oracle.tarp {
        assert!(
            ours.len() == theirs.len() && ours.iter().zip(&theirs).all(|(a, b)| (a - b).abs() < 1e-6),
            "{ours:?} {theirs:?}"
        );
    }
}

#[test]
fn an_honest_posterior_passes_even_if_a_boxs_maps_err_alike() {
    for maps_per_box in [1, 10] {
        let honest = diagnose(maps_per_box, |estimate, z| estimate + STD * z);
        assert!(honest.verdicts().iter().all(|verdict| verdict.1 == Some(true)), "{:?}", honest.verdicts());
        assert!((honest.contraction.figures[0][0] - (1.0 - 12.0 * STD * STD)).abs() < 1e-4);
    }
    assert!(diagnose(20, |estimate, z| estimate + 0.1 * STD * z).verdicts().iter().all(|verdict| verdict.1.is_none()));
}

#[test]
fn narrow_biased_and_empty_posteriors_are_caught_and_named() {
    let narrow = diagnose(1, |estimate, z| estimate + 0.5 * STD * z);
    assert_eq!(failed(&narrow), ["Coverage", "Ranks", "TARP", "z-scores"]);
    assert_eq!(narrow.ranks.verdict, "zeta is too narrow; log10_tvir is too narrow");

    let biased = diagnose(1, |estimate, z| estimate + STD * (z + 1.0));
    assert_eq!(failed(&biased), ["Coverage", "Ranks", "TARP", "z-scores"]);
    assert!(
        biased.ranks.verdict.starts_with("zeta is estimated too high")
            && biased.z_scores.verdict.starts_with("zeta is biased by +")
    );

    let prior = diagnose(1, |_, z| normal_cdf(z));
    assert_eq!(failed(&prior), ["Contraction"]);
    assert!(prior.contraction.verdict.starts_with("zeta is no narrower than its prior"));
}
