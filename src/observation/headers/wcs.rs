//! The axes of a FITS image (standard 4.0, section 8).

use super::Facts;
use super::plain::redshift_at;
use crate::formats::Contents;
use crate::observation::{Cause, Check};

/// One axis, with its linear scale in the header's unit.
struct Axis {
    /// As NumPy counts it.
    index: usize,
    length: usize,
    kind: String,
    unit: String,
    first: f64,
    step: f64,
}

impl Axis {
    /// `number` counts from 1, the fastest axis first.
    fn new(contents: &Contents, path: &str, number: usize) -> Self {
        let shape = &contents.arrays[path].shape;
        let value = |key: String| contents.number(&format!("{path}/{key}"));
        let own = |key: &str| value(format!("{key}{number}"));
        let text = |key: &str| {
            let value = contents.attributes.get(&format!("{path}/{key}{number}"));
            value.map(|value| value.to_string().trim().to_lowercase()).unwrap_or_default()
        };
        // The length of a row of the matrix, with its diagonal's sign.
        let row = |matrix: &str| {
            let squares =
                (1..=shape.len()).filter_map(|other| value(format!("{matrix}{number}_{other}"))).map(|x| x * x);
            value(format!("{matrix}{number}_{number}")).map(|diagonal| squares.sum::<f64>().sqrt().copysign(diagonal))
        };
        let step = row("CD").unwrap_or(own("CDELT").unwrap_or(1.0) * row("PC").unwrap_or(1.0));
        let (index, first) =
            (shape.len() - number, own("CRVAL").unwrap_or(0.0) + (1.0 - own("CRPIX").unwrap_or(0.0)) * step);
        Self { index, length: shape[index], kind: text("CTYPE"), unit: text("CUNIT"), first, step }
    }

    fn is(&self, kinds: &[&str]) -> bool {
        kinds.iter().any(|kind| self.kind.starts_with(kind))
    }

    fn step_in(&self, units: &[(&str, f64)]) -> Option<f64> {
        units.iter().find(|unit| unit.0 == self.unit).map(|unit| unit.1 * self.step.abs())
    }

    fn step_mpc(&self) -> Option<f64> {
        self.step_in(&[("mpc", 1.0), ("cmpc", 1.0), ("kpc", 1e-3)])
    }

    fn step_radians(&self) -> Option<f64> {
        let celestial = self.is(&["ra--", "dec-", "glon", "glat"]) || ["ra", "dec"].contains(&self.kind.as_str());
        let degrees = self.step_in(&[("deg", 1.0), ("arcmin", 1.0 / 60.0), ("arcsec", 1.0 / 3600.0)]);
        let by_default = (celestial && self.unit.is_empty()).then_some(self.step.abs());
        degrees.or(by_default).map(f64::to_radians).or(self.step_in(&[("rad", 1.0)]))
    }

    /// Nothing, unless the axis is linear in frequency or redshift.
    fn redshifts(&self) -> Option<Vec<f64>> {
        let values = (0..self.length).map(|i| self.first + i as f64 * self.step);
        let hz = [("", 1.0), ("hz", 1.0), ("khz", 1e3), ("mhz", 1e6), ("ghz", 1e9)];
        match self.kind.as_str() {
            "freq" | "frequency" | "freq-obs" | "freq-lsr" => {
                let (_, in_hz) = hz.into_iter().find(|unit| unit.0 == self.unit)?;
                Some(values.map(|value| redshift_at(value * in_hz)).collect())
            }
            "redshift" | "zopt" => Some(values.collect()),
            _ => None,
        }
    }
}

/// Adds the axes to what the other keywords say.
pub(super) fn facts(contents: &Contents, path: &str, mut facts: Facts) -> Result<Facts, Cause> {
    let axes = (1..=contents.arrays[path].shape.len()).map(|number| Axis::new(contents, path, number));
    let (spectral, mut sky): (Vec<Axis>, Vec<Axis>) =
        axes.partition(|axis| axis.is(&["freq", "redshift", "zopt", "wave", "vrad", "vopt", "velo"]));
    sky.retain(|axis| axis.length > 1);
    if let Some(axis) = spectral.first() {
        // A coeval box has three axes of space, and its one frequency on a fourth.
        facts.sight = (sky.len() < 3).then_some(axis.index);
        facts.redshifts = Some(axis.redshifts().or(facts.redshifts).unwrap_or_default());
    }
    let square = |step: fn(&Axis) -> Option<f64>| match sky.iter().filter_map(step).collect::<Vec<f64>>()[..] {
        [a, b] if (a / b - 1.0).abs() > 0.01 => Err(Cause::Unusable("the pixels are not square; resample them".into())),
        [a, b, c] => {
            Ok([[a, b], [a, c], [b, c]].into_iter().find(|[a, b]| (a / b - 1.0).abs() <= 0.01).map(|pair| pair[0]))
        }
        [a, _] => Ok(Some(a)),
        _ => Ok(None),
    };
    facts.cell_mpc = square(Axis::step_mpc)?.or(facts.cell_mpc);
    facts.pixel_radians = square(Axis::step_radians)?;
    if contents.number(&format!("{path}/BMAJ")).is_some_and(|degrees| degrees > 0.0) {
        let cure = "The model learnt from maps with no beam and no noise.";
        facts.checks.push(Check::new("telescope", false, "The header gives a beam (BMAJ)".into(), cure));
    }
    Ok(facts)
}
