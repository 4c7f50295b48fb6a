//! The simulator's mean x_HI as exp(−Q e^P), where P is a polynomial in the quantities of an epoch.
//!
//! `examples/fit_history.rs` makes the coefficients.

use std::f64::consts::E;

use super::Epoch;
use crate::cosmology::Version;

/// The ranges that the fit covers: σ₈, Ωm, ζ and log₁₀ Tvir,
pub const PARAMETERS: [[f64; 2]; 4] = [[0.6, 0.9], [0.2, 0.4], [10.0, 100.0], [4.4, 5.6]];
/// and h, Ωb h², n_s and the cell size in Mpc.
pub const SETTINGS: [[f64; 2]; 4] = [[0.67, 0.70], [0.0219, 0.0227], [0.96, 0.97], [1.0, 2.5]];

/// A power of each variable uses this much of `DEGREE`: first those that change along a track, then the others.
const COSTS: [usize; 6] = [10, 12, 20, 25, 25, 35];
const DEGREE: usize = 60;

/// The variables that change along a track, each bounded by ±1 so that the polynomial can't run away.
pub fn changing(epoch: &Epoch) -> [f64; 2] {
    [epoch.photons, (epoch.cell_masses / E.powi(2)).sqrt()].map(|ratio| (ratio - 1.0) / (ratio + 1.0))
}

fn constant(epoch: &Epoch, version: Version) -> [f64; 4] {
    let version = if version == Version::V3 { -1.0 } else { 1.0 };
    [(epoch.zeta / 31.6).ln() / 1.15, (epoch.omega_m - 0.3) / 0.1, (epoch.cell_mpc / 1.58).ln() / 0.46, version]
}

/// The powers of the variables in each term of P.
fn terms() -> Vec<Vec<usize>> {
    COSTS.iter().fold(vec![Vec::new()], |terms, cost| {
        let extend = |term: Vec<usize>| {
            let used: usize = term.iter().zip(COSTS).map(|(power, cost)| power * cost).sum();
            (0..=(DEGREE - used) / cost).map(move |power| [term.as_slice(), &[power]].concat())
        };
        terms.into_iter().flat_map(extend).collect()
    })
}

fn monomial(variables: &[f64], powers: &[usize]) -> f64 {
    variables.iter().zip(powers).map(|(variable, &power)| variable.powi(power as i32)).product()
}

/// What each coefficient multiplies.
pub fn basis(epoch: &Epoch, version: Version) -> Vec<f64> {
    let variables = [changing(epoch).as_slice(), &constant(epoch, version)].concat();
    terms().iter().map(|powers| monomial(&variables, powers)).collect()
}

pub fn neutral_fraction(epoch: &Epoch, polynomial: f64) -> f64 {
    (-epoch.photons * polynomial.exp()).exp()
}

pub(super) struct Fit {
    version: Version,
    terms: Vec<(Vec<usize>, f64)>,
}

impl Fit {
    pub fn shipped(version: Version) -> Self {
        let coefficients: Vec<f64> = serde_json::from_str(include_str!("fit.json")).expect("the file lists numbers");
        Self { version, terms: terms().into_iter().zip(coefficients).collect() }
    }

    /// x_HI at any epoch of the track that this one is on.
    pub fn along(&self, epoch: &Epoch) -> impl Fn(&Epoch) -> f64 + use<> {
        let (constant, mut table) =
            (constant(epoch, self.version), [[0.0; DEGREE / COSTS[1] + 1]; DEGREE / COSTS[0] + 1]);
        for (powers, coefficient) in &self.terms {
            table[powers[0]][powers[1]] += coefficient * monomial(&constant, &powers[2..]);
        }
        move |epoch| {
            let [photons, masses] = changing(epoch);
            let rows = table.iter().map(|row| row.iter().rfold(0.0, |sum, coefficient| sum * masses + coefficient));
            neutral_fraction(epoch, rows.rfold(0.0, |sum, row| sum * photons + row))
        }
    }
}
