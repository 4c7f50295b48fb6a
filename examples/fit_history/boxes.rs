//! The simulations that the fit learns from.

use std::fs;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result};
use reionflow::cosmology::Version;
use reionflow::history::fit::{PARAMETERS, SETTINGS};
use reionflow::history::{Epoch, Sources};
use reionflow::numerics::random::{Key, Purpose};
use reionflow::simulate::{Settings, Simulator};

const SEED: u64 = 3003;
const CELLS: usize = 96;

/// A group of boxes, which is run for each version.
struct Plan {
    numbers: Range<u64>,
    parameters: [[f64; 2]; 4],
    cell_mpc: [f64; 2],
    sources: usize,
    refinements: usize,
    /// A box has a redshift between each two of these values of Q.
    photons: &'static [f64],
}

/// These give the history's shape.
const THOROUGH: Plan = Plan {
    numbers: 0..35,
    parameters: PARAMETERS,
    cell_mpc: SETTINGS[3],
    sources: 5,
    refinements: 2,
    photons: &[0.0, 0.2, 0.45, 0.7, 0.95, 1.25, 1.7, 3.0],
};
/// These average out cosmic variance.
const CHEAP: Plan = Plan { numbers: 35..250, sources: 2, refinements: 1, photons: &[0.4, 1.6], ..THOROUGH };
/// The rare corner in which a source outweighs a cell.
const LATE: Plan = Plan {
    numbers: 1000..1008,
    parameters: [[0.6, 0.7], [0.2, 0.28], [10.0, 60.0], [5.4, 5.6]],
    cell_mpc: [1.0, 2.0],
    sources: 3,
    refinements: 1,
    ..THOROUGH
};

/// An epoch, and the simulator's mean x_HI.
type Point = (Epoch, f64);

pub struct Simulated {
    pub version: Version,
    pub points: Vec<Point>,
}

impl Simulated {
    pub fn side_mpc(&self) -> f64 {
        CELLS as f64 * self.points[0].0.cell_mpc
    }
}

/// Uniform over a little more than the range, and held inside it, so that its edges are fitted as well as its middle.
fn draw(key: Key, index: u32, [low, high]: [f64; 2]) -> f64 {
    low + (high - low) * (1.2 * key.uniform(index) - 0.1).clamp(0.0, 1.0)
}

/// One box with its own settings and cosmology, and several sources that reionize it at about the same time.
fn simulate(version: Version, plan: &Plan, key: Key) -> Result<Vec<Point>> {
    let mut settings = Settings {
        h: draw(key, 0, SETTINGS[0]),
        omega_b_h2: draw(key, 1, SETTINGS[1]),
        n_s: draw(key, 2, SETTINGS[2]),
        cell_mpc: draw(key, 3, plan.cell_mpc.map(f64::ln)).exp(),
        refinement: 2 + key.below(4, plan.refinements),
        cells: CELLS,
        version,
        ..Settings::default()
    };
    let (sigma8, omega_m, sources) =
        (draw(key, 5, plan.parameters[0]), draw(key, 6, plan.parameters[1]), Sources::new(&settings));
    let epochs = |[zeta, log10_tvir]: [f64; 2]| sources.epochs([sigma8, omega_m, zeta, log10_tvir]);
    let mut candidates = (1..)
        .map(|number| key.child(number))
        .map(|key| [draw(key, 0, plan.parameters[2].map(f64::ln)).exp(), draw(key, 1, plan.parameters[3])]);
    let first = candidates.next().context("the candidates are endless")?;
    let first_epochs = epochs(first);
    let redshift = |photons: f64| (0..3500).map(|i| f64::from(i) / 100.0).find(|&z| first_epochs(z).photons < photons);
    let targets = plan.photons.windows(2).zip(7..).map(|(ends, i)| ends[0] + (ends[1] - ends[0]) * key.uniform(i));
    settings.redshifts = targets.filter_map(redshift).collect();
    settings.redshifts.reverse();
    settings.redshifts.dedup();
    let middle = redshift(0.7).context("the sources never shine")?;
    let others = candidates.filter(|&pair| (0.5..1.0).contains(&epochs(pair)(middle).photons));
    let pairs: Vec<[f64; 2]> = [first].into_iter().chain(others).take(plan.sources).collect();

    let mut simulator = Simulator::new(settings.clone())?;
    let cosmology = simulator.draw(sigma8, omega_m, key.child(0));
    let rows = settings.redshifts.iter().zip(simulator.mean_neutral_fractions(&cosmology, &pairs));
    Ok(rows.flat_map(|(&z, row)| pairs.iter().map(move |&pair| epochs(pair)(z)).zip(row)).collect())
}

/// The points of one box, which are kept in `folder`.
fn points(folder: &Path, version: Version, plan: &Plan, number: u64) -> Result<Vec<Point>> {
    let path = folder.join(format!("{version:?}-{number}.json"));
    if let Some(points) = fs::read(&path).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
        return Ok(points);
    }
    let points = simulate(version, plan, Key::new(SEED, Purpose::Boxes).child(version as u64).child(number))?;
    fs::write(path, serde_json::to_vec(&points)?)?;
    Ok(points)
}

pub fn all(folder: &Path) -> Result<Vec<Simulated>> {
    let mut boxes = Vec::new();
    for plan in [LATE, THOROUGH, CHEAP] {
        for number in plan.numbers.clone() {
            for version in [Version::V3, Version::V4] {
                boxes.push(Simulated { version, points: points(folder, version, &plan, number)? });
            }
        }
    }
    Ok(boxes)
}
