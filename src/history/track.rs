use super::Sources;
use super::fit::{self, Fit};
use super::optical_depth::optical_depth;
use crate::simulate::Settings;

/// How far a value may lie outside the fit's range, as a share of itself. Files round them.
const SLACK: f64 = 0.005;
/// Reionization has ended once x_HI is below this.
const IONISED: f64 = 0.001;

/// The redshifts of every track: from 0 in steps of 0.1, and from 16 to 35 in steps of 0.5.
pub fn redshifts() -> Vec<f64> {
    (0..160).chain((160..=350).step_by(5)).map(|tenths| f64::from(tenths) / 10.0).collect()
}

fn covers(ranges: [[f64; 2]; 4], values: [f64; 4]) -> bool {
    ranges.iter().zip(values).all(|([low, high], value)| (low * (1.0 - SLACK)..=high * (1.0 + SLACK)).contains(&value))
}

/// The history for one set of parameters.
#[derive(Clone, Debug)]
pub struct Track {
    /// The mean over the volume, at each of `redshifts()`. It never rises with time.
    pub x_hi: Vec<f64>,
    /// The redshift at which x_HI falls through a half.
    pub midpoint: f64,
    pub tau: f64,
}

/// Makes tracks for one set of settings.
pub struct Reionization {
    sources: Sources,
    fit: Fit,
    redshifts: Vec<f64>,
}

impl Reionization {
    /// There is none for settings outside `fit::SETTINGS`.
    pub fn new(settings: &Settings) -> Option<Self> {
        let values = [settings.h, settings.omega_b_h2, settings.n_s, settings.cell_mpc];
        covers(fit::SETTINGS, values).then(|| Self {
            sources: Sources::new(settings),
            fit: Fit::shipped(settings.version),
            redshifts: redshifts(),
        })
    }

    /// There is none for parameters outside `fit::PARAMETERS`.
    pub fn track(&self, parameters: [f64; 4]) -> Option<Track> {
        if !covers(fit::PARAMETERS, parameters) {
            return None;
        }
        let (epochs, redshifts) = (self.sources.epochs(parameters), &self.redshifts);
        let (neutral_fraction, mut x_hi) = (self.fit.along(&epochs(0.0)), vec![0.0; redshifts.len()]);
        let mut least = 1.0;
        for (x_hi, &z) in x_hi.iter_mut().zip(redshifts).rev() {
            least = neutral_fraction(&epochs(z)).min(least);
            if least < IONISED {
                break;
            }
            *x_hi = least;
        }
        let after = x_hi.iter().rposition(|&x_hi| x_hi < 0.5).unwrap_or(0).min(x_hi.len() - 2);
        let share = (0.5 - x_hi[after]) / (x_hi[after + 1] - x_hi[after]);
        Some(Track {
            midpoint: redshifts[after] + share * (redshifts[after + 1] - redshifts[after]),
            tau: optical_depth(&self.sources.cosmology(parameters), redshifts, &x_hi),
            x_hi,
        })
    }
}
