use std::path::Path;

use reionflow::cosmology::{MassVariance, PowerSpectrum, Version};
use reionflow::simulate::{BoxPlan, Gradient, Plane, Settings, Simulator, Slice, Twin};

use crate::{fixture, read_array, read_json};

#[derive(serde::Deserialize)]
struct Run {
    sigma8: f64,
    omega_m: f64,
    cell_mpc: f64,
    redshifts: Vec<f64>,
    sources: Vec<[f64; 2]>,
    version: Version,
}

/// The rms difference from 21cmFAST's brightness, for the worst of the run's source models.
fn residual_mk(folder: &Path) -> f64 {
    let run: Run = read_json(&folder.join("run.json"));
    let (fine, density) = read_array(&folder.join("linear_density.npy"));
    let (shape, brightness) = read_array(&folder.join("brightness.npy"));
    let (cells, version) = (shape[1], run.version);
    let (cell_mpc, redshifts, gradient) = (run.cell_mpc, run.redshifts, version == Version::V3);
    let settings =
        Settings { cells, refinement: fine[0] / cells, cell_mpc, redshifts, version, gradient, ..Settings::default() };
    let mut simulator = Simulator::new(settings).unwrap();
    let residuals =
        run.sources.iter().zip(brightness.chunks(brightness.len() / shape[0])).map(|(&[zeta, log10_tvir], theirs)| {
            let slices: Vec<Slice> = (0..cells).map(|depth| Slice { depth, zeta, log10_tvir }).collect();
            let ours = simulator.run_from_density(run.sigma8, run.omega_m, &density, &slices).concat();
            assert!(theirs.contains(&0.0), "the run must have ionised cells");
            (ours.iter().zip(theirs).map(|(a, b)| f64::from(a - b).powi(2)).sum::<f64>() / theirs.len() as f64).sqrt()
        });
    let worst = residuals.max_by(f64::total_cmp).unwrap();
    println!("{}: {worst:.4} mK rms", folder.display());
    worst
}

#[test]
fn brightness_matches_21cmfast_from_its_own_initial_density() {
    for run in ["paper", "coarse", "v4", "v4-even"] {
        assert!(residual_mk(&fixture(format!("21cmfast/{run}"))) < 0.1);
    }
}

#[test]
#[ignore = "needs a full-size run of tests/oracles/simulator.py, in the folder that REAL_RUN names"]
fn a_full_size_box_matches_21cmfast() {
    assert!(residual_mk(Path::new(&std::env::var("REAL_RUN").unwrap())) < 0.1);
}

fn assert_near(ours: f64, theirs: f64, tolerance: f64) {
    assert!((ours / theirs - 1.0).abs() < tolerance, "{ours} is not {theirs}");
}

#[test]
fn power_variance_and_growth_match_21cmfast() {
    let table = [
        ([0.7, 0.3], [7603.11, 61.3618, 4.95227, 3.27470, 1.88268, 0.183346, 0.0987958, 0.00420681]),
        ([0.6, 0.2], [5386.12, 31.9605, 3.35691, 2.27623, 1.36175, 0.202672, 0.109273, 0.00462178]),
        ([0.8, 0.4], [9925.94, 103.892, 6.78891, 4.41014, 2.46438, 0.171629, 0.0924555, 0.00395040]),
    ];
    for ([sigma8, omega_m], theirs) in table {
        let cosmology = Settings::default().cosmology(sigma8, omega_m);
        let power = PowerSpectrum::new(&cosmology);
        let variance = MassVariance::new(&cosmology, &power);
        let ours =
            [0.1, 1.0].map(|k| power.at(k)).into_iter().chain([1e8, 1e10, 1e12].map(|mass| variance.sigma(mass)));
        for (ours, theirs) in ours.chain([6.0, 12.0, 300.0].map(|z| cosmology.growth(z))).zip(theirs) {
            assert_near(ours, theirs, 1e-5);
        }
    }
}

#[test]
fn halo_masses_and_collapsed_fractions_match_21cmfast() {
    let table = [
        [0.7, 0.3, 6.0, 5.0, 5.19113e9, 1.53059e-2],
        [0.7, 0.3, 9.0, 5.0, 3.04317e9, 1.41362e-3],
        [0.7, 0.3, 12.0, 5.0, 2.05333e9, 8.24527e-5],
        [0.6, 0.2, 6.0, 5.6, 5.04235e10, 1.42549e-4],
        [0.6, 0.2, 12.0, 4.6, 6.31250e8, 3.48936e-6],
        [0.8, 0.4, 6.0, 4.6, 1.13014e9, 8.09631e-2],
        [0.8, 0.4, 12.0, 5.6, 1.41300e10, 1.47115e-4],
    ];
    for [sigma8, omega_m, z, log10_tvir, mass, collapsed] in table {
        let cosmology = Settings::default().cosmology(sigma8, omega_m);
        let min_mass = cosmology.virial_mass(10f64.powf(log10_tvir), z);
        assert_near(min_mass, mass, 1e-5);
        assert_near(
            MassVariance::new(&cosmology, &PowerSpectrum::new(&cosmology)).collapsed_fraction(min_mass, z),
            collapsed,
            2e-4,
        );
    }
}

#[test]
fn a_box_is_the_same_whatever_the_threads_and_the_boxes_before_it() {
    let last_box = |threads: usize, numbers: &[u64]| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let mut simulator = Simulator::new(Settings { cells: 24, ..Settings::default() }).unwrap();
            numbers.iter().map(|&number| simulator.run(&BoxPlan::draw(5, number, 3, 24))).last().unwrap()
        })
    };
    assert_eq!(last_box(1, &[1]), last_box(3, &[0, 1]));
    assert_ne!(last_box(1, &[1]), last_box(1, &[0]));
}

/// Both boxes start from the same white noise, so they can be compared cell by cell.
#[test]
fn a_twin_matches_a_simulation_of_its_own() {
    let settings = Settings { cells: 32, refinement: 2, redshifts: vec![7.5, 10.0], ..Settings::default() };
    let plan = BoxPlan { sigma8: 0.75, omega_m: 0.25, ..BoxPlan::draw(0, 0, 0, 32) };
    let mut simulator = Simulator::new(settings.clone()).unwrap();
    let cosmology = simulator.draw(plan.sigma8, plan.omega_m, plan.noise);
    let other = Settings { h: 0.695, omega_b_h2: 0.0225, n_s: 0.961, ..settings.clone() };
    let twin =
        Twin::original(cosmology, settings.cell_mpc, settings.redshifts).in_cosmology(other.cosmology(0.8, 0.275));
    assert!(twin.cell_mpc < 1.3 && twin.redshifts[0] > 8.0);

    let (universe, slices) =
        (&twin.universe(), Vec::from_iter((0..32).map(|depth| Slice { depth, zeta: 40.0, log10_tvir: 4.7 })));
    let own = Settings { cell_mpc: twin.cell_mpc, redshifts: twin.redshifts.clone(), ..other };
    let stacks = Simulator::new(own)
        .unwrap()
        .run(&BoxPlan { sigma8: 0.8, omega_m: 0.275, slices: slices.clone(), ..plan })
        .concat();
    for (epoch, &z) in twin.redshifts.iter().enumerate() {
        let planes: Vec<Plane> =
            slices.iter().map(|&slice| Plane { epoch, slice, gradient: Gradient::Spectral, universe, z }).collect();
        let moments = |cells: &[f32]| {
            let mean =
                |of: &dyn Fn(f64) -> f64| cells.iter().map(|&cell| of(cell.into())).sum::<f64>() / cells.len() as f64;
            [mean(&|cell| cell), mean(&|cell| cell * cell).sqrt(), mean(&|cell| f64::from(cell > 0.0))]
        };
        let (ours, exact) = (
            simulator.brightness(&cosmology, &planes).concat(),
            Vec::from_iter(stacks[epoch..].iter().step_by(2).copied()),
        );
        let misses: Vec<f32> = ours.iter().zip(&exact).map(|(a, b)| (a - b).abs()).collect();
        println!(
            "twin at z = {z:.2}: {:?} against {:?}, {:.3} mK apart",
            moments(&ours),
            moments(&exact),
            moments(&misses)[0]
        );
        assert!(moments(&misses)[0] < 0.2 && (0.1..0.99).contains(&moments(&exact)[2]));
        assert!(moments(&ours).iter().zip(moments(&exact)).all(|(ours, exact)| (ours / exact - 1.0).abs() < 0.01));
    }
    for radius in [0.1, 1.0, 15.0] {
        assert!((twin.power.quick_sigma(radius) / twin.power.sigma(radius) - 1.0).abs() < 2e-4);
    }
}
