//! The reionization history that a posterior implies.

use serde::Serialize;

use super::{Estimate, Marginal, Samples};
use crate::flow::Bound;
use crate::history::{HELIUM, Reionization, Track, redshifts};
use crate::model::Domain;
use crate::numerics::special::quantile;
use crate::observation::{Observation, Stated};
use crate::parameters::Parameter;
use crate::simulate::Settings;

/// How many of the samples are followed. The band's limits then have a Monte Carlo error under 0.1σ.
const TRACKS: usize = 1000;
/// The history is shown from where its whole band is above this.
const NEUTRAL: f64 = 0.99;

/// What a history needs to know of the map.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Scope {
    pub redshifts: Vec<f64>,
    pub cell_mpc: f64,
    pub stated: Stated,
}

impl Scope {
    pub fn of(map: &Observation) -> Self {
        Self { redshifts: map.layout.redshifts.clone(), cell_mpc: map.layout.cell_mpc, stated: map.stated }
    }

    /// The map's settings. One that it doesn't state is the middle of the model's range, or else the paper's.
    pub fn settings(&self, domain: &Domain) -> Settings {
        let middles = Stated::NAMES.map(|name| domain.settings.get(name).map(|[low, high]| (low + high) / 2.0));
        let stated = self.stated.or(&Stated::from_numbers(middles));
        Settings { cell_mpc: self.cell_mpc, redshifts: self.redshifts.clone(), ..Settings::default().with(&stated) }
    }
}

/// The mean neutral fraction against redshift: its median and central 95% band.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Band {
    pub z: Vec<f64>,
    pub x_hi: Vec<f64>,
    pub x_hi_low: Vec<f64>,
    pub x_hi_high: Vec<f64>,
    /// Whether each redshift lies outside the range of the map's, where the model alone speaks.
    pub beyond_data: Vec<bool>,
    pub helium: &'static str,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct History {
    #[serde(rename = "history")]
    pub band: Band,
    /// The redshift at which x_HI is a half.
    pub midpoint: Estimate,
    pub tau: Estimate,
    /// What it was made with, and the map's redshifts.
    #[serde(skip)]
    pub settings: Settings,
}

impl History {
    /// There is none for other parameters than the paper's, or for samples or settings that the fit doesn't cover.
    /// The `assumed` parameters are those that the samples lack.
    pub fn new(samples: &Samples, assumed: &[Parameter], settings: Settings) -> Option<Self> {
        let (papers, free) = (Parameter::of_the_paper(), samples.parameters.len());
        let place =
            |wanted: &Parameter| samples.parameters.iter().chain(assumed).position(|each| each.name == wanted.name);
        let places: Vec<usize> =
            papers.iter().map(place).collect::<Option<_>>().filter(|_| free + assumed.len() == papers.len())?;
        let (reionization, count) = (Reionization::new(&settings)?, TRACKS.min(samples.rows()));
        let row = |i: usize| {
            let row = &samples.values[(i as f64 / count as f64 * samples.rows() as f64) as usize * free..][..free];
            std::array::from_fn(|j| row.get(places[j]).copied().unwrap_or_else(|| assumed[places[j] - free].prior[0]))
        };
        let tracks: Vec<Track> = (0..count).map(|i| reionization.track(row(i))).collect::<Option<_>>()?;
        Some(Self {
            band: Band::new(&tracks, span(&settings.redshifts)),
            midpoint: estimate(tracks.iter().map(|track| track.midpoint).collect()),
            tau: estimate(tracks.iter().map(|track| track.tau).collect()),
            settings,
        })
    }

    /// The midpoint and τ, as rows for a table of parameters.
    pub fn derived(&self) -> [(Parameter, &Estimate); 2] {
        [
            (quantity("midpoint", "midpoint z", r"z_\mathrm{mid}"), &self.midpoint),
            (quantity("tau", "τ", r"\tau"), &self.tau),
        ]
    }

    /// The lowest and highest of the map's redshifts.
    pub fn data_range(&self) -> [f64; 2] {
        span(&self.settings.redshifts)
    }

    /// What the midpoint and τ rest on, as a sentence.
    pub fn note(&self) -> String {
        let data = match self.data_range().map(|z| (z * 100.0).round() / 100.0) {
            [low, high] if low == high => low.to_string(),
            [low, high] => format!("{low} to {high}"),
        };
        format!("The history follows the model beyond the data (z = {data}); {HELIUM}.")
    }
}

impl Band {
    /// It runs from the end of reionization to its start, and takes in the data's range.
    fn new(tracks: &[Track], [first, last]: [f64; 2]) -> Self {
        let z = redshifts();
        let quantiles = |epoch: usize| {
            let mut values: Vec<f64> = tracks.iter().map(|track| track.x_hi[epoch]).collect();
            values.sort_unstable_by(f64::total_cmp);
            [0.025, 0.5, 0.975].map(|share| (quantile(&values, share) * 1e5).round() / 1e5)
        };
        let limits: Vec<[f64; 3]> = (0..z.len()).map(quantiles).collect();
        let end = (0..z.len()).rfind(|&i| limits[i][2] == 0.0 && z[i] <= first).unwrap_or(0);
        let start = (end..z.len()).find(|&i| limits[i][0] > NEUTRAL && z[i] >= last).unwrap_or(z.len() - 1);
        let [x_hi_low, x_hi, x_hi_high] = [0, 1, 2].map(|i| limits[end..=start].iter().map(|each| each[i]).collect());
        let z = z[end..=start].to_vec();
        // Files round their redshifts.
        let beyond_data = z.iter().map(|z| !(first - 1e-3..=last + 1e-3).contains(z)).collect();
        Self { z, x_hi, x_hi_low, x_hi_high, beyond_data, helium: HELIUM }
    }
}

fn span(values: &[f64]) -> [f64; 2] {
    [f64::min, f64::max].map(|extreme| values.iter().copied().fold(f64::NAN, extreme))
}

fn quantity(name: &str, label: &str, latex: &str) -> Parameter {
    Parameter { name: name.into(), label: label.into(), latex: latex.into(), prior: [0.0, 100.0] }
}

/// The tracks are too few for a 99.7% interval.
fn estimate(values: Vec<f64>) -> Estimate {
    let samples =
        Samples { parameters: vec![quantity("", "", "")], bound: Bound::Probit, per_draw: values.len(), values };
    Estimate::new(&Marginal::new(&samples, 0), &Estimate::MASSES[..2])
}
