//! The reionization history against 21cmFAST's box means and its own optical depth.

use reionflow::cosmology::{MassVariance, PowerSpectrum};
use reionflow::history::{Reionization, Sources, fit, redshifts};
use reionflow::model::Domain;
use reionflow::numerics::special::{interpolate, normal_quantile};
use reionflow::observation::Stated;
use reionflow::parameters::Parameter;
use reionflow::posterior::{History, Samples, Scope};
use reionflow::simulate::Settings;
use serde::Deserialize;

use crate::{fixture, read_json};

#[derive(Deserialize)]
struct Run {
    parameters: [f64; 4],
    stated: Stated,
    cell_mpc: f64,
    z: Vec<f64>,
    x_hi: Vec<f64>,
    tau: f64,
}

/// The corners of the fit's range of parameters.
fn corners() -> impl Iterator<Item = [f64; 4]> {
    (0..16).map(|corner| std::array::from_fn(|i| fit::PARAMETERS[i][corner >> i & 1]))
}

/// The labels of the real stacks in `docs/validation.md`: boxes of 192 Mpc, with the paper's settings and redshifts.
#[test]
fn tracks_match_the_means_of_21cmfast_s_large_boxes() {
    let (boxes, settings): (Vec<([f64; 4], Vec<f64>)>, _) =
        (read_json(&fixture("21cmfast/box-means.json")), Settings::default());
    let reionization = Reionization::new(&settings).unwrap();
    assert_eq!(boxes.len(), 38);
    for (parameters, means) in boxes {
        let track = reionization.track(parameters).unwrap();
        for (&z, mean) in settings.redshifts.iter().zip(means) {
            assert!((interpolate(&redshifts(), &track.x_hi, z) - mean).abs() < 0.02, "{parameters:?} at {z}");
        }
    }
}

/// Most of these boxes have 64 cells a side. Their mean x_HI scatters from seed to seed by up to 0.04, so it may miss by twice that.
#[test]
fn tracks_match_21cmfast_to_the_end_of_reionization() {
    let files = ["v3", "v4"].map(|version| fixture(format!("21cmfast/histories-{version}.json")));
    let runs: Vec<Run> = files.iter().flat_map(|path| read_json::<Vec<Run>>(path)).collect();
    assert_eq!(runs.len(), 8);
    let misses = |Run { parameters, stated, cell_mpc, z, x_hi, tau }: Run| {
        let settings = Scope { redshifts: Vec::new(), cell_mpc, stated }.settings(&Domain::default());
        let track = Reionization::new(&settings).unwrap().track(parameters).unwrap();
        let misses = z.iter().zip(&x_hi).map(|(&z, x_hi)| (interpolate(&redshifts(), &track.x_hi, z) - x_hi).abs());
        let misses = [misses.fold(0.0, f64::max), track.tau - tau, interpolate(&z, &x_hi, track.midpoint) - 0.5];
        println!("{parameters:?}: τ is {tau}; x_HI, τ and x_HI at the midpoint miss by {misses:.5?}");
        misses.map(f64::abs)
    };
    for [x_hi, tau, at_midpoint] in runs.into_iter().map(misses).collect::<Vec<_>>() {
        assert!(tau < 0.002 && x_hi < 0.08 && at_midpoint < 0.08);
    }
}

#[test]
fn the_interpolated_collapsed_fraction_is_the_simulator_s() {
    let settings = Settings { h: 0.7, omega_b_h2: 0.0227, n_s: 0.96, ..Settings::default() };
    let sources = Sources::new(&settings);
    for parameters @ [_, _, zeta, log10_tvir] in corners().chain([[0.75, 0.28, 40.0, 5.0]]) {
        let cosmology = sources.cosmology(parameters);
        let variance = MassVariance::new(&cosmology, &PowerSpectrum::new(&cosmology));
        for z in (0..=35).map(f64::from) {
            let exact = zeta * variance.collapsed_fraction(cosmology.virial_mass(10f64.powf(log10_tvir), z), z);
            let found = sources.epochs(parameters)(z).photons;
            assert!((found - exact).abs() < 2e-3 * exact + 1e-5, "{parameters:?} at {z}: {found} is not {exact}");
        }
    }
}

#[test]
fn every_track_starts_neutral_and_falls_through_its_midpoint() {
    for (version, cell_mpc) in ["3", "4"].into_iter().flat_map(|version| [1.0, 1.5, 2.5].map(|cell| (version, cell))) {
        let mut scope = Scope { cell_mpc, ..Scope::default() };
        scope.stated.set("version", version).unwrap();
        let reionization = Reionization::new(&scope.settings(&Domain::default())).unwrap();
        for parameters in corners() {
            let x_hi = reionization.track(parameters).unwrap().x_hi;
            let falls = x_hi.windows(2).all(|pair| pair[0] < pair[1] || !(0.01..0.99).contains(&pair[0]));
            assert!(x_hi[0] < 0.5 && x_hi[x_hi.len() - 1] > 0.999 && falls, "{scope:?}, {parameters:?}: {x_hi:.3?}");
        }
    }
}

fn with_zeta(quantile: f64) -> [f64; 4] {
    [0.7, 0.3, 40.0 + 5.0 * normal_quantile(quantile), 5.0]
}

/// Only ζ is uncertain.
fn samples() -> Samples {
    let values = (0..4000).flat_map(|i| with_zeta((f64::from(i) + 0.5) / 4000.0)).collect();
    Samples { parameters: Parameter::of_the_paper(), bound: Default::default(), per_draw: 500, values }
}

#[test]
fn the_band_lies_between_the_tracks_of_the_quantiles() {
    let settings = Settings { redshifts: vec![7.0, 8.0, 9.5], ..Settings::default() };
    let reionization = Reionization::new(&settings).unwrap();
    let track = |quantile: f64| reionization.track(with_zeta(quantile)).unwrap();
    let History { band, midpoint, tau, .. } = History::new(&samples(), &[], settings).unwrap();
    for (found, quantile) in [(&band.x_hi_low, 0.975), (&band.x_hi, 0.5), (&band.x_hi_high, 0.025)] {
        let expected = track(quantile).x_hi;
        assert!(
            band.z.iter().zip(found).all(|(&z, x_hi)| (interpolate(&redshifts(), &expected, z) - x_hi).abs() < 3e-3)
        );
    }
    assert!(band.z[0] < 6.0 && band.x_hi_high[0] == 0.0 && band.x_hi_low[band.z.len() - 1] > 0.99);
    assert!(band.z.iter().zip(&band.beyond_data).all(|(z, beyond)| *beyond != (7.0..=9.5).contains(z)));
    let [low, middle, high] = [0.1587, 0.5, 0.8413].map(track);
    assert!((midpoint.mean - middle.midpoint).abs() < 0.1 * midpoint.std);
    assert!((2.0 * tau.std / (high.tau - low.tau) - 1.0).abs() < 0.05);
}

#[test]
fn there_is_no_history_outside_the_fit() {
    let (mut renamed, mut wider) = (samples(), samples());
    renamed.parameters[2].name = "f_star".into();
    wider.values[2] = 150.0;
    assert!([renamed, wider].iter().all(|samples| History::new(samples, &[], Settings::default()).is_none()));
    for settings in [Settings { cell_mpc: 4.0, ..Settings::default() }, Settings { h: 0.8, ..Settings::default() }] {
        assert!(History::new(&samples(), &[], settings).is_none());
    }
}
