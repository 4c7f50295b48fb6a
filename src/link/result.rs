//! A result in a link: its numbers in single precision, and its figures as sketches.
//!
//! These structs, in postcard's encoding, are the format `r1`. Any change to them is a new format.

use serde::{Deserialize, Serialize};

use super::packing::{pack, unpack};
use super::sketch::{Frame, Sketch};
use super::{LinkError, Portrait};
use crate::history::HELIUM;
use crate::model::Check;
use crate::numerics::special::interpolate;
use crate::parameters::Parameter;
use crate::plot::{Column, Corner};
use crate::posterior::{Band, Contours, Covariance, Estimate, History, ModelName, Region, Report};
use crate::simulate::Settings;

const KIND: &str = "r1";
/// With a site's address, a link stays under 4,000 characters.
const MOST_CHARACTERS: usize = 3800;
const MOST_BYTES: usize = 32 << 10;
/// The history has at most this many redshifts.
const EPOCHS: usize = 48;

#[derive(Serialize, Deserialize)]
struct Summary {
    /// The mean, σ and mode.
    moments: [f32; 3],
    /// For the first of `Estimate::MASSES`.
    intervals: Vec<[f32; 2]>,
}

#[derive(Serialize, Deserialize)]
struct Quantity {
    /// The name, the label and the LaTeX.
    names: [String; 3],
    prior: [f64; 2],
    summary: Summary,
    truth: Option<f64>,
    range: [f32; 2],
    density: Sketch,
    /// With each quantity up to this one: the total and the epistemic covariance.
    covariances: Vec<[f32; 2]>,
    /// With each earlier quantity: the 68% and the 95% regions, each a list of rings.
    contours: Vec<[Vec<Vec<Sketch>>; 2]>,
}

#[derive(Serialize, Deserialize)]
struct Reionization {
    /// In thousandths: the redshift, and then x_HI's lower limit, median and upper limit.
    epochs: Vec<[u16; 4]>,
    slices: Vec<u16>,
    midpoint: Summary,
    tau: Summary,
}

#[derive(Serialize, Deserialize)]
struct Shared {
    file: String,
    model: String,
    /// Of the model and of the map, in hexadecimal.
    hashes: [String; 2],
    seed: u64,
    draws: u32,
    samples: u32,
    on_gpu: bool,
    converged: bool,
    limit_error: Option<f32>,
    assumed: Vec<String>,
    /// Each failed check's name and detail.
    failures: Vec<[String; 2]>,
    quantities: Vec<Quantity>,
    history: Option<Reionization>,
}

impl Summary {
    fn new(Estimate { mean, std, mode, intervals }: &Estimate) -> Self {
        let intervals = intervals.values().map(|limits| limits.map(|limit| limit as f32)).collect();
        Self { moments: [mean, std, mode].map(|&value| value as f32), intervals }
    }

    fn estimate(&self, intervals: usize) -> Option<Estimate> {
        let [mean, std, mode] = self.moments.map(f64::from);
        let finite = self.moments.iter().chain(self.intervals.iter().flatten()).all(|value| value.is_finite());
        let named = Estimate::MASSES
            .iter()
            .zip(&self.intervals)
            .map(|(mass, limits)| (mass.to_string(), limits.map(f64::from)));
        (finite && std > 0.0 && self.intervals.len() == intervals).then(|| Estimate {
            mean,
            std,
            mode,
            intervals: named.collect(),
        })
    }
}

impl Reionization {
    fn new(History { band, midpoint, tau, settings }: &History) -> Self {
        let (count, fixed) = (band.z.len(), |value: f64| (1e3 * value).round() as u16);
        let kept = (0..count).filter(|i| i % count.div_ceil(EPOCHS - 1) == 0 || i + 1 == count);
        Self {
            epochs: kept.map(|i| [band.z[i], band.x_hi_low[i], band.x_hi[i], band.x_hi_high[i]].map(fixed)).collect(),
            slices: settings.redshifts.iter().map(|&z| fixed(z)).collect(),
            midpoint: Summary::new(midpoint),
            tau: Summary::new(tau),
        }
    }

    fn history(&self) -> Option<History> {
        let [z, x_hi_low, x_hi, x_hi_high] =
            [0, 1, 2, 3].map(|i| self.epochs.iter().map(|epoch| f64::from(epoch[i]) / 1e3).collect::<Vec<_>>());
        let redshifts: Vec<f64> = self.slices.iter().map(|&z| f64::from(z) / 1e3).collect();
        let data = redshifts.first()? - 1e-3..=redshifts.last()? + 1e-3;
        let ordered = z.len() > 1 && z.is_sorted_by(|a, b| a < b) && redshifts.is_sorted();
        let beyond_data = z.iter().map(|z| !data.contains(z)).collect();
        let (band, settings) = (
            Band { z, x_hi, x_hi_low, x_hi_high, beyond_data, helium: HELIUM },
            Settings { redshifts, ..Settings::default() },
        );
        ordered.then_some(History { band, midpoint: self.midpoint.estimate(2)?, tau: self.tau.estimate(2)?, settings })
    }
}

fn density_frame(range: [f64; 2]) -> Frame {
    [range, [0.0, 1.02]]
}

/// The coarser the `level`, the less it keeps of the figures and the texts.
fn abridge(Portrait { report, parameters, corner }: &Portrait, level: i32) -> Shared {
    let (tolerance, letters) = (0.3 * 1.6f64.powi(level), 400 >> (level / 3));
    let short = |text: &String| {
        if text.chars().count() > letters { text.chars().take(letters).chain(['…']).collect() } else { text.clone() }
    };
    let quantity = |(i, (Parameter { name, label, latex, prior }, column)): (usize, (&Parameter, &Column))| {
        let sketch = |j: usize, regions: &[Region]| {
            let ring = |ring: &Vec<[f64; 2]>| Sketch::new(ring, [corner.columns[j].range, column.range], tolerance);
            regions.iter().filter(|_| level < 8).map(|rings| rings.iter().map(ring).collect()).collect()
        };
        Quantity {
            names: [name, label, latex].map(String::clone),
            prior: *prior,
            summary: Summary::new(&report.parameters[i]),
            truth: column.truth,
            range: column.range.map(|edge| edge as f32),
            density: Sketch::new(&column.curve, density_frame(column.range), tolerance.min(6.0)),
            covariances: (0..=i)
                .map(|j| [&report.covariance.total, &report.covariance.epistemic].map(|part| part[i][j] as f32))
                .collect(),
            contours: corner.contours[i]
                .iter()
                .enumerate()
                .map(|(j, each)| [sketch(j, &each.inner), sketch(j, &each.outer)])
                .collect(),
        }
    };
    // The folders above a file are nobody else's business.
    let files = report.file.split(", ").map(|path| path.rsplit(['/', '\\']).next().unwrap_or(path));
    Shared {
        file: short(&files.collect::<Vec<_>>().join(", ")),
        model: short(&report.model.name),
        hashes: [report.model.sha256.clone(), report.map_sha256.clone()],
        seed: report.seed,
        draws: report.draws as u32,
        samples: report.samples as u32,
        on_gpu: report.device == "gpu",
        converged: report.converged,
        limit_error: report.limit_error.map(|error| error as f32),
        assumed: report.assumed.iter().map(short).collect(),
        failures: report
            .checks
            .iter()
            .filter(|check| !check.passed)
            .map(|check| [&check.name, &check.detail].map(short))
            .collect(),
        quantities: parameters.iter().zip(&corner.columns).enumerate().map(quantity).collect(),
        history: report.history.as_ref().map(Reionization::new),
    }
}

/// The most detailed that fits, if any does.
pub(super) fn write(portrait: &Portrait) -> Option<String> {
    let packed = |level| pack(KIND, &postcard::to_allocvec(&abridge(portrait, level)).expect("plain data serialise"));
    (0..=9).map(packed).find(|text| text.len() <= MOST_CHARACTERS)
}

impl Quantity {
    fn frame(&self) -> [f64; 2] {
        self.range.map(f64::from)
    }

    /// It is quantity number `i`.
    fn is_sound(&self, i: usize) -> bool {
        let ([low, high], numbers) = (self.frame(), self.covariances.iter().flatten().map(|&value| value.into()));
        let finite = numbers.chain(self.truth).chain(self.prior).chain([low, high]).all(f64::is_finite);
        finite
            && low < high
            && self.covariances.len() == i + 1
            && self.contours.len() == i
            && self.density.points([[0.0; 2]; 2]).len() > 1
    }

    fn column(&self, estimate: &Estimate) -> Column {
        let (mut curve, [inner, outer]) =
            (self.density.points(density_frame(self.frame())), [0, 1].map(|i| estimate.intervals[i]));
        curve.sort_by(|a, b| a[0].total_cmp(&b[0]));
        curve.dedup_by(|a, b| a[0] == b[0]);
        let (values, heights): (Vec<f64>, Vec<f64>) = curve.iter().map(|&[value, height]| (value, height)).unzip();
        curve.extend(
            inner
                .into_iter()
                .chain(outer)
                .filter(|_| values.len() > 1)
                .map(|limit| [limit, interpolate(&values, &heights, limit)]),
        );
        curve.sort_by(|a, b| a[0].total_cmp(&b[0]));
        let ([name, label, _], title) = (self.names.clone(), estimate.cells().swap_remove(0));
        Column { name, label, title, range: self.frame(), curve, inner, outer, truth: self.truth }
    }
}

impl Shared {
    fn portrait(self) -> Option<Portrait> {
        let (all, count) = (&self.quantities, self.quantities.len());
        let parameters: Vec<Parameter> = all
            .iter()
            .map(|each| {
                let [name, label, latex] = each.names.clone();
                Parameter { name, label, latex, prior: each.prior }
            })
            .collect();
        let estimates =
            all.iter().map(|each| Some((each.names[0].clone(), each.summary.estimate(Estimate::MASSES.len())?)));
        let estimates: crate::formats::Named<Estimate> = estimates.collect::<Option<_>>()?;
        let sound = all.iter().enumerate().all(|(i, each)| each.is_sound(i))
            && parameters.iter().all(Parameter::has_plain_names);
        (sound && (1..=16).contains(&count) && estimates.len() == count).then_some(())?;

        let matrix = |entry: fn([f32; 2]) -> f32| -> Vec<Vec<f64>> {
            (0..count)
                .map(|i| (0..count).map(|j| entry(all[i.max(j)].covariances[i.min(j)]).into()).collect())
                .collect()
        };
        let covariance = Covariance {
            total: matrix(|[total, _]| total),
            aleatoric: matrix(|[total, part]| total - part),
            epistemic: matrix(|[_, part]| part),
        };
        let contours = |down: &Quantity| {
            let pair = |(levels, across): (&[Vec<Vec<Sketch>>; 2], &Quantity)| {
                let region = |rings: &Vec<Sketch>| {
                    rings.iter().map(|ring| ring.points([across.frame(), down.frame()])).collect()
                };
                let [inner, outer] = levels.each_ref().map(|regions| regions.iter().map(region).collect());
                Contours { inner, outer }
            };
            down.contours.iter().zip(all).map(pair).collect()
        };
        let (columns, contours) = (
            all.iter().zip(estimates.values()).map(|(each, estimate)| each.column(estimate)).collect(),
            all.iter().map(contours).collect(),
        );
        let [model_sha256, map_sha256] = self.hashes;
        let report = Report {
            file: self.file,
            map_sha256,
            model: ModelName { name: self.model, sha256: model_sha256 },
            seed: self.seed,
            draws: self.draws as usize,
            samples: self.samples as usize,
            device: if self.on_gpu { "gpu" } else { "cpu" }.into(),
            converged: self.converged,
            limit_error: self.limit_error.map(f64::from),
            parameters: estimates,
            correlation: covariance.correlation(),
            covariance,
            history: self.history.map_or(Some(None), |history| history.history().map(Some))?,
            assumed: self.assumed,
            checks: self.failures.into_iter().map(|[name, detail]| Check { name, passed: false, detail }).collect(),
            link: None,
        };
        Some(Portrait {
            corner: Corner { columns, contours, warning: report.warning().map(Into::into) },
            parameters,
            report,
        })
    }
}

pub(super) fn read(value: &str) -> Result<Portrait, LinkError> {
    let shared: Option<Shared> = postcard::from_bytes(&unpack(KIND, value, MOST_BYTES)?).ok();
    shared.and_then(Shared::portrait).ok_or(LinkError::Damaged)
}
