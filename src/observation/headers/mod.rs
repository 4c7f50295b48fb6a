//! Which array of a file is the map, and what the file says of it.

mod allowed;
mod cmfast;
mod plain;
mod raw;
mod wcs;

use std::ops::Range;

use super::{Cause, Check, Departure, Need, Stated, Unit};
use crate::formats::{Array, Contents, Format};

/// Smaller arrays are tables of labels and the like.
const MIN_SIDE: usize = 8;
/// What maps are called, in lower case and without underscores.
const NAMES: [&str; 9] =
    ["brightnesstemp", "brightnesstemperature", "brightness", "deltat", "deltatb", "dt", "dtb", "tb", "image"];

/// What a file says of its map.
#[derive(Default)]
pub(super) struct Facts {
    /// Whether 21cmFAST wrote the header, so that the content need not bear it out.
    pub simulated: bool,
    /// The line of sight's axis.
    pub sight: Option<usize>,
    /// One for the whole array, or one for each plane. Empty if they are mentioned in a form that is of no use.
    pub redshifts: Option<Vec<f64>>,
    /// Whether the redshifts are a stack's by default, and could as well descend.
    pub order_unknown: bool,
    /// The planes that are part of the map, if not all.
    pub finished: Option<Range<usize>>,
    pub cell_mpc: Option<f64>,
    pub pixel_radians: Option<f64>,
    pub unit: Option<Unit>,
    pub stated: Stated,
    /// What the file suggests, and the user may overrule.
    pub likely_gradient: Option<bool>,
    pub truth: Vec<(&'static str, f64)>,
    /// Whatever else tells one simulation from another.
    pub identity: Vec<(&'static str, f64)>,
    pub checks: Vec<Check>,
    pub departures: Vec<Departure>,
    pub assumed: Vec<String>,
}

fn last_part(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn choose(contents: &Contents, wanted: Option<&str>) -> Result<String, Cause> {
    let is_map = |array: &Array| {
        array.is_real() && !array.shape.contains(&0) && array.shape.iter().filter(|&&side| side >= MIN_SIDE).count() > 1
    };
    let maps: Vec<&String> = contents.arrays.iter().filter(|entry| is_map(entry.1)).map(|entry| entry.0).collect();
    let listed = || maps.iter().take(20).map(|path| path.as_str()).collect::<Vec<_>>().join(", ");
    let is_named = |path: &&String| match wanted {
        Some(wanted) if maps.iter().any(|path| *path == wanted) => *path == wanted,
        Some(wanted) => last_part(path).eq_ignore_ascii_case(wanted),
        None => maps.len() == 1 || NAMES.contains(&last_part(path).to_lowercase().replace('_', "").as_str()),
    };
    let named: Vec<&String> = maps.iter().copied().filter(is_named).collect();
    Err(match (named.as_slice(), wanted, contents.arrays.values().next()) {
        ([path], ..) => return Ok((*path).clone()),
        (_, _, Some(array)) if maps.is_empty() && contents.arrays.len() == 1 && array.is_real() => Cause::Unusable(
            format!("the array's shape is {:?}, but a map has two sides of at least {MIN_SIDE} cells", array.shape),
        ),
        _ if maps.is_empty() => Cause::Unusable("the file holds no map: no array of floats with two long axes".into()),
        (_, Some(wanted), _) => Cause::Unusable(format!("no one map is called {wanted}; the file holds {}", listed())),
        _ => {
            let need = Need::new("dataset", format!("which array is the brightness: {}", listed()));
            Cause::Missing(vec![Need { choices: maps.into_iter().cloned().collect(), ..need }])
        }
    })
}

/// `name` is the file's, and `dataset` the user's choice of array.
pub(super) fn describe(mut contents: Contents, name: &str, dataset: Option<&str>) -> Result<(Array, Facts), Cause> {
    let header = cmfast::Header::find(&contents);
    let path = match (&header, dataset) {
        (Some(header), None) => header.brightness()?.into(),
        _ => choose(&contents, dataset)?,
    };
    let shape = &contents.arrays[&path].shape;
    if shape.iter().any(|side| !(1..=100_000).contains(side)) {
        return Err(Cause::Unusable(format!("the array's shape is {shape:?}; a side must be 1 to 100,000 cells")));
    }
    let facts = match (header, contents.format) {
        (Some(header), _) => header.facts(&path)?,
        (_, Format::Raw) => raw::facts(name, shape)?,
        (_, Format::Fits) => wcs::facts(&contents, &path, plain::facts(&contents, &path)?)?,
        _ => plain::facts(&contents, &path)?,
    };
    Ok((contents.arrays.remove(&path).expect("the path is one of the file's"), facts))
}
