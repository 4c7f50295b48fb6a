//! Intervals against closed forms, and contours against GetDist's.

use std::collections::BTreeMap;

use reionflow::numerics::random::{Key, Purpose};
use reionflow::numerics::special::{normal_cdf, normal_quantile};
use reionflow::parameters::Parameter;
use reionflow::posterior::{Contours, Marginal, Samples};

use crate::{fixture, read_json};

const DRAWS: usize = 128;
const PER_DRAW: usize = 512;
const OPEN: [f64; 2] = [-1e3, 1e3];

/// `make(draw, normals)` for each sample.
fn samples<const D: usize>(seed: u64, priors: [[f64; 2]; D], make: impl Fn(usize, [f64; D]) -> [f64; D]) -> Samples {
    let normals = Key::new(seed, Purpose::Samples).normals(D * DRAWS * PER_DRAW);
    let values =
        normals.as_chunks::<D>().0.iter().enumerate().flat_map(|(row, z)| make(row / PER_DRAW, z.map(f64::from)));
    let parameters = priors.map(|prior| Parameter { prior, ..Parameter::of_the_paper().remove(0) }).into();
    Samples { parameters, bound: Default::default(), per_draw: PER_DRAW, values: values.collect() }
}

/// Checks the distribution of `rising(z)` for a normal z, whose exact quantiles are those of z.
fn check_limits(name: &str, prior: [f64; 2], rising: impl Fn(f64) -> f64) {
    let quantile = |p: f64| rising(normal_quantile(p.clamp(1e-15, 1.0 - 1e-15)));
    for seed in 0..4 {
        let marginal = Marginal::new(&samples(seed, [prior], |_, [z]| [rising(z)]), 0);
        for mass in [0.68, 0.95] {
            let candidates = (0..=4000)
                .map(|step| [0.0, mass].map(|above| quantile((1.0 - mass) * f64::from(step) / 4000.0 + above)));
            let exact = candidates.min_by(|a, b| (a[1] - a[0]).total_cmp(&(b[1] - b[0]))).unwrap();
            let found = marginal.interval(mass);
            let miss = (found[0] - exact[0]).abs().max((found[1] - exact[1]).abs()) / marginal.std;
            println!("{name} {mass}: {miss:.3}σ");
            assert!(miss < 0.05, "{name}: {found:?} is not {exact:?}");
        }
    }
}

#[test]
fn limits_match_closed_forms() {
    let cut_below = |edge: f64| move |z: f64| -normal_quantile(normal_cdf(-z) * normal_cdf(-edge));
    check_limits("Gaussian", OPEN, |z| 3.0 + 0.01 * z);
    check_limits("log-normal", OPEN, |z| (0.5 * z).exp());
    check_limits("peak at the edge", [0.0, 1e3], cut_below(0.0));
    check_limits("peak near the edge", [-1.3, 1e3], cut_below(-1.3));
    check_limits("exponential, at the upper edge", [-1e3, 0.0], |z| normal_cdf(z).ln());
}

/// Draws whose means scatter by 0.6 about the origin, each of width 0.8.
fn mixture(seed: u64) -> Samples {
    let key = Key::new(seed, Purpose::WeightDraws);
    samples(seed, [OPEN], |draw, [z]| [0.6 * f64::from(key.normal(draw as u32)) + 0.8 * z])
}

#[test]
fn the_covariance_splits_into_its_two_parts() {
    let covariance = mixture(0).covariance();
    assert!((covariance.aleatoric[0][0] - 0.64).abs() < 0.015);
    assert!((covariance.epistemic[0][0] - 0.36).abs() < 3.0 * 0.36 * (2.0 / DRAWS as f64).sqrt());
}

#[test]
fn the_stated_monte_carlo_error_is_the_scatter_between_runs() {
    let runs: Vec<Marginal> = (0..48).map(|seed| Marginal::new(&mixture(seed), 0)).collect();
    let scatter = (runs.iter().map(|run| (run.interval(0.95)[1] - 1.96).powi(2)).sum::<f64>() / 48.0).sqrt();
    let stated = runs.iter().map(|run| run.limit_error(&[0.95]).unwrap()).sum::<f64>() / 48.0;
    assert!((0.85..1.4).contains(&(stated / scatter)), "{stated} against {scatter}");
}

type Ring = Vec<[f64; 2]>;

/// By the even-odd rule.
fn contains(rings: &[Ring], [x, y]: [f64; 2]) -> bool {
    let edges = rings.iter().flat_map(|ring| ring.windows(2)).filter(|edge| (edge[0][1] > y) != (edge[1][1] > y));
    edges
        .filter(|edge| x < edge[0][0] + (edge[1][0] - edge[0][0]) * (y - edge[0][1]) / (edge[1][1] - edge[0][1]))
        .count()
        % 2
        == 1
}

#[test]
fn contours_share_their_area_with_getdist() {
    let theirs: BTreeMap<String, [Vec<Ring>; 2]> = read_json(&fixture("getdist.json"));
    let cases = [
        ("correlated", samples(0, [OPEN; 2], |_, [a, b]| [a, 0.95 * a + 0.3 * b])),
        ("curved", samples(0, [OPEN; 2], |_, [a, b]| [a, 0.25 * a * a + 0.7 * b])),
        ("edge", samples(0, [[0.0, 1e3], OPEN], |_, [a, b]| [a.abs(), 0.5 * a.abs() + b])),
    ];
    for (name, samples) in cases {
        let Contours { inner, outer } = Contours::new(&samples, &[0, 1].map(|i| Marginal::new(&samples, i)), [0, 1]);
        for (ours, theirs) in [inner.concat(), outer.concat()].iter().zip(&theirs[name]) {
            let grid = (0..200 * 200).map(|i| [i % 200, i / 200].map(|step| (f64::from(step) - 99.5) * 0.04));
            let inside: Vec<[bool; 2]> = grid.map(|point| [contains(ours, point), contains(theirs, point)]).collect();
            let shared = inside.iter().filter(|[a, b]| a & b).count() as f64
                / inside.iter().filter(|[a, b]| a | b).count() as f64;
            println!("{name}: {shared:.3} of the union is shared");
            assert!(shared >= 0.95, "{name}");
        }
    }
}
