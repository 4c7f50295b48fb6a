//! Makes `src/history/fit.json` from the simulator.

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result};
use reionflow::cosmology::Version;
use reionflow::history::{Epoch, Sources};
use reionflow::numerics::random::{Key, Purpose};
use reionflow::simulate::{Settings, Simulator};

const SEED: u64 = 3003;
const CELLS: usize = 96;

/// How a box is used.
struct Plan {
    sources: usize,
    refinements: usize,
    /// It has a redshift between each two of these values of Q.
    photons: &'static [f64],
}

/// A few boxes give the history's shape. Many cheap ones average out cosmic variance, which moves a whole history.
const THOROUGH: Plan = Plan { sources: 5, refinements: 2, photons: &[0.0, 0.2, 0.45, 0.7, 0.95, 1.25, 1.7, 3.0] };
const CHEAP: Plan = Plan { sources: 2, refinements: 1, photons: &[0.4, 1.6] };
const THOROUGH_BOXES: u64 = 35;
const BOXES: u64 = 300;

/// An epoch, and the simulator's mean x_HI.
type Point = (Epoch, f64);

/// Uniform over a little more than the range, and held inside it, so that its edges are fitted as well as its middle.
fn draw(key: Key, index: u32, [low, high]: [f64; 2]) -> f64 {
    low + (high - low) * (1.2 * key.uniform(index) - 0.1).clamp(0.0, 1.0)
}

/// One box with its own settings and cosmology, and several sources that reionize it at about the same time.
fn simulate(version: Version, plan: &Plan, key: Key) -> Result<Vec<Point>> {
    let mut settings = Settings {
        h: draw(key, 0, [0.67, 0.70]),
        omega_b_h2: draw(key, 1, [0.0219, 0.0227]),
        n_s: draw(key, 2, [0.96, 0.97]),
        cell_mpc: draw(key, 3, [1.0, 2.5f64].map(f64::ln)).exp().max(1.0),
        refinement: 2 + key.below(4, plan.refinements),
        cells: CELLS,
        version,
        ..Settings::default()
    };
    let (sigma8, omega_m, sources) = (draw(key, 5, [0.6, 0.9]), draw(key, 6, [0.2, 0.4]), Sources::new(&settings));
    let epochs = |[zeta, log10_tvir]: [f64; 2]| sources.epochs([sigma8, omega_m, zeta, log10_tvir]);
    let mut candidates = (1..)
        .map(|number| key.child(number))
        .map(|key| [draw(key, 0, [10.0, 100f64].map(f64::ln)).exp(), draw(key, 1, [4.4, 5.6])]);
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
fn points(folder: &Path, version: Version, number: u64) -> Result<Vec<Point>> {
    let path = folder.join(format!("{version:?}-{number}.json"));
    if let Some(points) = File::open(&path).ok().and_then(|file| serde_json::from_reader(file).ok()) {
        return Ok(points);
    }
    let plan = if number < THOROUGH_BOXES { &THOROUGH } else { &CHEAP };
    let points = simulate(version, plan, Key::new(SEED, Purpose::Boxes).child(version as u64).child(number))?;
    fs::write(path, serde_json::to_vec(&points)?)?;
    Ok(points)
}

fn main() -> Result<()> {
    let folder = std::env::args().nth(1).context("usage: fit_history FOLDER")?;
    fs::create_dir_all(&folder)?;
    for number in 0..BOXES {
        for version in [Version::V3, Version::V4] {
            points(folder.as_ref(), version, number)?;
        }
    }
    Ok(())
}
