//! What the headers say of the simulation behind the files.

use super::cube::Cube;
use super::{Cause, Check, Given, Stated};
use crate::formats::Source;
use crate::parameters::Parameter;

/// All that a header states and that one simulation's files share, as text.
fn identity(cube: &Cube) -> Vec<(&'static str, String)> {
    let facts = &cube.facts;
    let stated = Stated::NAMES.into_iter().zip(facts.stated.numbers());
    let stated = stated.filter_map(|(name, number)| Some((name, Stated::text(name, number?))));
    let sizes = facts.cell_mpc.or(facts.pixel_radians).map(|size| ("the cell size", size));
    let numbers = facts.truth.iter().copied().chain(sizes).map(|(name, number)| (name, (number as f32).to_string()));
    let whole = facts.identity.iter().map(|(name, number)| (*name, number.to_string()));
    stated.chain(numbers).chain(whole).chain([("the shape", format!("{:?}", cube.shape()))]).collect()
}

/// What a file of 21cmFAST's says of the run that made it.
pub struct Run {
    /// The same for every file of one run.
    pub identity: Vec<(&'static str, String)>,
    /// The true parameters, by name.
    pub truth: Vec<(&'static str, f64)>,
    pub seed: Option<f64>,
    pub stated: Stated,
    /// Whether the file is one box of several, and no lightcone.
    pub coeval: bool,
}

impl Run {
    /// There is none if another program wrote the file, or if it holds no brightness.
    pub fn of_file(name: &str, source: Source) -> Result<Option<Self>, Cause> {
        let cube = match Cube::open(name, source, &Given::default(), &[]) {
            Err(Cause::NoBrightness) => return Ok(None),
            cube => cube?,
        };
        let facts = &cube.facts;
        let physics = facts.departures.iter().map(|each| ("physics", each.to_string()));
        Ok(facts.simulated.then(|| Self {
            identity: identity(&cube).into_iter().chain(physics).collect(),
            truth: facts.truth.clone(),
            seed: facts.identity.iter().find(|fact| fact.0 == "random_seed").map(|fact| fact.1),
            stated: facts.stated,
            coeval: cube.redshifts().len() == 1,
        }))
    }
}

fn one_simulation(cubes: &[Cube]) -> Check {
    let (mut seen, mut difference) = (Vec::<(&str, String, &String)>::new(), None);
    for (cube, (what, value)) in cubes.iter().flat_map(|cube| identity(cube).into_iter().map(move |fact| (cube, fact)))
    {
        match seen.iter().find(|(seen, ..)| *seen == what) {
            None => seen.push((what, value, &cube.name)),
            Some((_, first, name)) if *first != value => {
                difference.get_or_insert(format!("{what} is {first} in {name} and {value} in {}", cube.name));
            }
            _ => {}
        }
    }
    let found = match &difference {
        Some(difference) => format!("The files are not from one simulation: {difference}"),
        None => "The files' headers don't differ".into(),
    };
    Check::new("one simulation", difference.is_none(), found, "Give the files of one run.")
}

/// The true parameters, if they are all known and mean what the model takes them to, and the headers' checks.
pub(super) fn examine(cubes: &[Cube], parameters: &[Parameter]) -> (Option<Vec<f64>>, Vec<Check>) {
    let mut checks: Vec<Check> = Vec::new();
    for check in cubes.iter().flat_map(|cube| &cube.facts.checks) {
        match checks.iter_mut().find(|seen| seen.name == check.name) {
            None => checks.push(check.clone()),
            Some(seen) if seen.passed => *seen = check.clone(),
            _ => {}
        }
    }
    checks.extend((cubes.len() > 1).then(|| one_simulation(cubes)));

    let stated = |parameter: &Parameter| {
        cubes.iter().flat_map(|cube| &cube.facts.truth).find(|truth| truth.0 == parameter.name).map(|truth| truth.1)
    };
    // A value on the prior's edge may have been stored in single precision.
    let snapped = |parameter: &Parameter| {
        stated(parameter)
            .map(|value| parameter.prior.into_iter().find(|&edge| edge as f32 == value as f32).unwrap_or(value))
    };
    let truth: Vec<Option<f64>> = parameters.iter().map(snapped).collect();
    let outside = parameters.iter().zip(&truth).filter_map(|(parameter, value)| {
        let ([low, high], value) = (parameter.prior, value.filter(|&value| !parameter.allows(value))?);
        Some(format!("{} is {}, where the prior is {low} to {high}", parameter.name, value as f32))
    });
    let outside: Vec<String> = outside.collect();
    if truth.iter().any(Option::is_some) {
        let found = match outside.is_empty() {
            true => "The file's true parameters are inside the prior".into(),
            false => format!("The model can't find the file's true parameters: {}", outside.join("; ")),
        };
        checks.push(Check::new("prior", outside.is_empty(), found, "Simulate inside the prior, or use another model."));
    }
    let meaningful = checks.iter().all(|check| check.passed);
    (truth.into_iter().collect::<Option<_>>().filter(|_| meaningful), checks)
}
