//! Facts that users store beside an array under the usual names.

use super::{Facts, last_part};
use crate::formats::{Contents, Value};
use crate::observation::{Cause, Stated, Unit};

const REST_FREQUENCY_HZ: f64 = 1_420_405_751.768;

pub(super) fn redshift_at(frequency_hz: f64) -> f64 {
    REST_FREQUENCY_HZ / frequency_hz - 1.0
}

/// The attributes and arrays that can speak for one array, the nearest first, by their names in lower case.
struct Nearby<'a>(&'a Contents, Vec<(String, &'a str)>);

impl<'a> Nearby<'a> {
    fn new(contents: &'a Contents, path: &str) -> Self {
        let mut owners: Vec<String> = path.match_indices('/').map(|(at, _)| path[..=at].into()).collect();
        owners.push(format!("{path}/"));
        owners.reverse();
        owners.extend(["", "header/", "metadata/", "params/", "parameters/"].map(String::from));
        let owned_by = |owner: String| {
            let paths = contents.attributes.keys().chain(contents.arrays.keys());
            paths.filter(move |path| path[..path.len() - last_part(path).len()].eq_ignore_ascii_case(&owner))
        };
        let entries = owners.into_iter().flat_map(owned_by).map(|path| (last_part(path).to_lowercase(), path.as_str()));
        Self(contents, entries.collect())
    }

    fn path(&self, names: &[&str]) -> Option<&'a str> {
        self.1.iter().find(|entry| names.contains(&entry.0.as_str())).map(|entry| entry.1)
    }

    fn value(&self, names: &[&str]) -> Result<Option<Value>, Cause> {
        Ok(self.path(names).map(|path| self.0.value(path)).transpose()?.flatten())
    }

    fn number(&self, names: &[&str]) -> Result<Option<f64>, Cause> {
        Ok(self.value(names)?.and_then(|value| value.number()))
    }

    fn redshifts(&self) -> Result<Option<Vec<f64>>, Cause> {
        // Beside an `x`, a `z` is a coordinate.
        let z = self.path(&["z"]).filter(|_| self.path(&["x"]).is_none());
        if let Some(path) = self.path(&["redshifts", "redshift", "zs"]).or(z) {
            return Ok(Some(self.0.numbers(path)?));
        }
        let Some(path) = self.path(&["frequencies", "frequency", "freqs", "freq"]) else { return Ok(None) };
        // The line is seen at 1 to 1420 MHz, so the size tells Hz from MHz and GHz.
        let in_hz = |value: f64| value * [1e9, 1e6, 1.0][usize::from(value > 1.5) + usize::from(value > 1e6)];
        Ok(Some(self.0.numbers(path)?.into_iter().map(in_hz).map(redshift_at).collect()))
    }
}

pub(super) fn facts(contents: &Contents, path: &str) -> Result<Facts, Cause> {
    let (nearby, mut facts) = (Nearby::new(contents, path), Facts::default());
    let sides: Vec<usize> = contents.arrays[path].shape.iter().copied().filter(|&side| side > 1).collect();
    // One redshift beside a long array is only where a lightcone starts.
    let fits = |redshifts: &Vec<f64>| match redshifts.len() {
        1 => sides.len() == 2 || sides.iter().all(|&side| side == sides[0]),
        count => sides.contains(&count),
    };
    facts.redshifts = nearby.redshifts()?.map(|redshifts| Some(redshifts).filter(fits).unwrap_or_default());

    let sky_side = sides.iter().find(|&side| sides.iter().filter(|&other| other == side).count() > 1);
    let box_mpc = nearby.number(&["box_len", "box_mpc", "box_size", "boxsize"])?;
    let from_box = box_mpc.zip(sky_side).map(|(mpc, &cells)| mpc / cells as f64);
    facts.cell_mpc = nearby.number(&["cell_mpc", "cell_size_mpc", "cell_size"])?.or(from_box);
    if facts.cell_mpc.is_some() && nearby.path(&["cell_mpc", "cell_size_mpc", "box_mpc", "box_len"]).is_none() {
        facts.assumed.push("lengths in Mpc, not Mpc/h".into());
    }
    let unit = nearby.value(&["bunit", "unit", "units"])?.map(|value| value.to_string());
    if let Some(text) = unit.filter(|text| !text.trim().is_empty()) {
        let cure = "the models take a brightness temperature in mK or K, without a telescope's beam or noise";
        facts.unit = Some(Unit::parse(&text).ok_or_else(|| Cause::Unusable(format!("the unit is {text}; {cure}")))?);
    }
    facts.stated = Stated {
        h: nearby.number(&["h", "hlittle"])?,
        omega_b_h2: nearby.number(&["omega_b_h2"])?,
        n_s: nearby.number(&["n_s", "power_index"])?,
        ..Stated::default()
    };
    let truth = [["sigma8", "sigma_8"], ["omega_m", "omm"], ["zeta", "hii_eff_factor"], ["log10_tvir", "ion_tvir_min"]];
    for names in truth {
        facts.truth.extend(nearby.number(&names)?.map(|value| (names[0], value)));
    }
    Ok(facts)
}
