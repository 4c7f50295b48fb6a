//! Files, and what their user says of them, as one observation.

use super::cube::Cube;
use super::distance::Distances;
use super::planes::{self, Plane};
use super::sight::{Roughness, Verdict};
use super::stack::check_values;
use super::{
    Cause, Check, Departure, Given, Layout, Observation, ReadError, Stated, Unit, Window, evolution, provenance,
};
use crate::formats::Source;
use crate::parameters::Parameter;

pub const MAX_FILES: usize = 200;
/// How far an angular grid's cells may stray from one size.
const CELL_DRIFT: f64 = 0.03;

pub struct Reading {
    /// The files' names.
    pub name: String,
    pub observation: Observation,
    /// The parameters that made the map, if the files state them all and the model could find them.
    pub truth: Option<Vec<f64>>,
    /// The tests that need no model. A model has more of its own.
    pub checks: Vec<Check>,
    /// From the allow-list, if 21cmFAST wrote the header.
    pub departures: Option<Vec<Departure>>,
    /// How many values `Given::slice` can take.
    pub choices: usize,
}

impl From<Observation> for Reading {
    /// A map whose files had nothing to check.
    fn from(observation: Observation) -> Self {
        Self { name: String::new(), observation, truth: None, checks: Vec::new(), departures: None, choices: 1 }
    }
}

impl Reading {
    /// Reads from named files as much as fits a model's `window`. Its `parameters` are those of the truth.
    pub fn new(
        files: Vec<(String, Source)>,
        given: &Given,
        window: &Window,
        parameters: &[Parameter],
    ) -> Result<Self, ReadError> {
        let name = files.iter().map(|file| file.0.as_str()).collect::<Vec<_>>().join(", ");
        let of_all = |cause| ReadError { file: name.clone(), cause };
        let (count, redshifts) = (files.len(), given.redshifts.len());
        if !(1..=MAX_FILES).contains(&count) {
            let cause = Cause::Unusable(format!("an observation is 1 to {MAX_FILES} files"));
            return Err(ReadError { file: format!("{count} files"), cause });
        }
        if count > 1 && ![0, count].contains(&redshifts) {
            return Err(of_all(Cause::Unusable(format!(
                "{count} files need one redshift each, not {redshifts} in all"
            ))));
        }
        let open = |(i, (file, source)): (usize, (String, Source))| {
            let share = if count == 1 { &given.redshifts } else { given.redshifts.get(i..=i).unwrap_or_default() };
            let cube = Cube::open(&file, source, given, share).and_then(|cube| match cube.redshifts().len() {
                planes if count == 1 || planes == 1 || (planes == 0 && cube.could_be_coeval()) => Ok(cube),
                _ => Err(Cause::Whole),
            });
            cube.map_err(|cause| ReadError { file, cause })
        };
        let cubes = files.into_iter().enumerate().map(open).collect::<Result<Vec<Cube>, _>>()?;
        let mut reader = Reader { cubes, given, window, assumed: Vec::new(), checks: Vec::new() };
        let (observation, choices) = reader.read().map_err(|(cube, cause)| match cube {
            Some(cube) => ReadError { file: reader.cubes[cube].name.clone(), cause },
            None => of_all(cause),
        })?;
        let (truth, mut checks) = provenance::examine(&reader.cubes, parameters);
        checks.append(&mut reader.checks);
        let departures = reader.cubes.into_iter().find(|cube| cube.facts.simulated).map(|cube| cube.facts.departures);
        Ok(Self { name, observation, truth, checks, departures, choices })
    }
}

struct Reader<'a> {
    cubes: Vec<Cube>,
    given: &'a Given,
    window: &'a Window,
    assumed: Vec<String>,
    checks: Vec<Check>,
}

/// A cause, with the number of the file at fault if it is one file's.
type Fault = (Option<usize>, Cause);

impl Reader<'_> {
    fn read(&mut self) -> Result<(Observation, usize), Fault> {
        self.find_sight()?;
        self.ask().map_err(|cause| (None, cause))?;
        let cells = self.cubes.iter().map(Cube::cells).fold(self.window.cells, usize::min);
        let (mut planes, choices) = self.choose().map_err(|cause| (None, cause))?;
        let cell_mpc = self.cell_mpc(&mut planes);
        let values = self.cut(cells, &mut planes)?;
        let (stated, first) = (self.stated(), &self.cubes[0]);
        let layout = Layout { cells, cell_mpc, redshifts: planes.iter().map(|plane| plane.z).collect() };
        let brightness_mk = values.iter().map(|&value| value as f32).collect();
        let mut map = Observation { layout, brightness_mk, stated, assumed: first.facts.assumed.clone() };

        if first.facts.order_unknown {
            let backwards = planes.len() == first.depth() && evolution::runs_backwards(&map);
            if backwards {
                map.brightness_mk.chunks_exact_mut(planes.len()).for_each(<[f32]>::reverse);
            }
            let order = if backwards { "descending, since the brightness falls along the axis" } else { "ascending" };
            self.assumed.push(format!("redshifts from 6 to 12, {order}"));
        }
        if !self.cubes.iter().all(|cube| cube.facts.simulated) {
            self.checks.extend(map.checks());
            let boxes = self.cubes.len() > 1 && !self.cubes.iter().any(Cube::is_flat);
            self.checks.extend(boxes.then(|| evolution::check_patch(&map)));
        }
        if first.area() != format!("{cells} × {cells}") {
            self.assumed.push(format!("the first {cells} × {cells} of the {} cells", first.area()));
        }
        map.assumed.append(&mut self.assumed);
        Ok((map, choices))
    }

    /// Looks into bare cubes for their line of sight, or to see that the given one is right.
    fn find_sight(&mut self) -> Result<(), Fault> {
        let is_bare = |cube: &Cube| !cube.is_flat() && cube.could_be_coeval() && !cube.facts.simulated;
        let (mut roughness, mut verdict) = (Roughness::default(), Verdict::Unclear);
        for (i, cube) in self.cubes.iter().enumerate().filter(|entry| is_bare(entry.1)) {
            if verdict == Verdict::Unclear {
                cube.add_roughness(&mut roughness).map_err(|cause| (Some(i), cause))?;
                verdict = roughness.verdict();
            }
        }
        let (mut note, mut refusal) = (None, None);
        for cube in self.cubes.iter_mut().filter(|cube| is_bare(cube)) {
            let (long_axis, reason) = match verdict {
                Verdict::Along(axis) => (axis, "along which the gas is roughest"),
                Verdict::Isotropic if cube.redshifts().len() <= 1 => (2, "though the box looks alike along all three"),
                _ => continue,
            };
            let axis = cube.axis(long_axis);
            match cube.facts.sight {
                None => note = Some(format!("the line of sight on axis {axis}, {reason}")),
                Some(other) if other != axis && verdict != Verdict::Isotropic => {
                    let found =
                        format!("The line of sight is said to be axis {other}, but the gas is roughest along {axis}");
                    refusal = Some(Check::new("axis", false, found, "The wrong axis biases the answer."));
                }
                _ => {}
            }
            cube.facts.sight.get_or_insert(axis);
        }
        self.assumed.extend(note);
        self.checks.extend(refusal);
        Ok(())
    }

    /// Fails with all that is still unknown, each thing once.
    fn ask(&mut self) -> Result<(), Cause> {
        let mut needs: Vec<_> = self.cubes.iter().flat_map(Cube::needs).collect();
        needs.sort_by(|a, b| b.name.cmp(&a.name));
        needs.dedup_by(|a, b| a.name == b.name);
        if let Some(need) = needs.iter_mut().find(|need| need.name == "redshifts" && self.cubes.len() > 1) {
            need.what = "the redshifts: one for each file, in that order".into();
        }
        if needs.is_empty() { self.cubes[0].fill_in_redshifts() } else { Err(Cause::Missing(needs)) }
    }

    /// The planes to take, and how many such choices there are.
    fn choose(&mut self) -> Result<(Vec<Plane>, usize), Cause> {
        let (slice, window, coeval) = (self.given.slice, self.window, self.cubes[0].redshifts().len() == 1);
        let all: Vec<Plane> = self.cubes.iter().enumerate().flat_map(|(i, cube)| cube.planes(i, slice)).collect();
        if all.is_empty() {
            return Err(Cause::Unusable("the lightcone has no finished planes".into()));
        }
        let (total, inside) = (all.len(), planes::inside(all, window)?);
        let thinned = inside.len() > window.slices || (!coeval && total > window.slices);
        let places = if thinned { planes::spread(&inside, window) } else { (0..inside.len()).collect() };
        // In a lightcone, a choice moves every slice that many planes deeper.
        let choices = match coeval {
            true => self.cubes.iter().map(Cube::depth).min(),
            false => places.windows(2).map(|pair| pair[1] - pair[0]).min(),
        };
        let choices = choices.unwrap_or(inside.len());
        if slice >= choices {
            return Err(Cause::Unusable(format!("there is no slice {slice}; the last is {}", choices - 1)));
        }
        let shift = if coeval { 0 } else { slice };
        let chosen: Vec<Plane> = places.iter().filter_map(|place| inside.get(place + shift).copied()).collect();
        if coeval && choices > 1 {
            self.assumed.push(format!("plane {slice} of the {choices} along the line of sight"));
        }
        if chosen.len() < total {
            let (first, last, things) =
                (chosen[0].z, chosen[chosen.len() - 1].z, if coeval { "files" } else { "planes" });
            self.assumed.push(format!("{} of the {total} {things}, from z = {first:.2} to {last:.2}", chosen.len()));
        }
        Ok((chosen, choices))
    }

    /// An angular grid's cells grow with distance, so only the planes near the middle one are kept.
    fn cell_mpc(&mut self, planes: &mut Vec<Plane>) -> f64 {
        let (facts, middle) = (&self.cubes[0].facts, planes[planes.len() / 2].z);
        let Some(radians) = facts.pixel_radians else { return facts.cell_mpc.expect("it has been asked for") };
        let (table, count) = (Distances::planck(), planes.len());
        planes.retain(|plane| plane.z == middle || (table.mpc(plane.z) / table.mpc(middle) - 1.0).abs() <= CELL_DRIFT);
        if planes.len() < count {
            let (first, last) = (planes[0].z, planes[planes.len() - 1].z);
            self.assumed
                .push(format!("of those only z = {first:.2} to {last:.2}, where the pixels keep one size to 3%"));
        }
        facts.cell_mpc.unwrap_or_else(|| {
            let mpc = radians * table.mpc(middle);
            self.assumed.push(format!("cells of {mpc:.3} Mpc, a pixel at z = {middle:.2} in Planck 2018's cosmology"));
            mpc
        })
    }

    /// The slices in mK, as `[x][y][redshift]`. Planes that are all NaN are taken out of `planes`.
    fn cut(&mut self, cells: usize, planes: &mut Vec<Plane>) -> Result<Vec<f64>, Fault> {
        let mut slices: Vec<(Plane, Vec<f64>)> = Vec::new();
        for group in planes.chunk_by(|a, b| a.cube == b.cube) {
            let (cube, indices) = (group[0].cube, group.iter().map(|plane| plane.index).collect());
            let values = self.cubes[cube].cut(cells, indices).map_err(|cause| (Some(cube), cause))?;
            slices.extend(group.iter().copied().zip(values.chunks_exact(cells * cells).map(Vec::from)));
        }
        let is_blank = |slice: &(Plane, Vec<f64>)| slice.1.iter().all(|value| value.is_nan());
        if let blank @ 1.. = slices.iter().filter(|slice| is_blank(slice)).count()
            && blank < slices.len()
        {
            slices.retain(|slice| !is_blank(slice));
            self.assumed.push(format!("without the slices that are all NaN ({blank})"));
        }
        let unit_of = |plane: &Plane| self.cubes[plane.cube].facts.unit;
        let bare: Vec<f64> =
            slices.iter().filter(|slice| unit_of(&slice.0).is_none()).flat_map(|slice| slice.1.clone()).collect();
        let guess = Unit::guess(&bare);
        if !bare.is_empty() {
            let reason = if guess == Unit::Kelvin { "kelvin, since it is too faint for mK" } else { "mK" };
            self.assumed.insert(0, format!("brightness in {reason}"));
        }
        for (plane, values) in &mut slices {
            let in_mk = unit_of(plane).unwrap_or(guess).in_mk();
            values.iter_mut().for_each(|value| *value *= in_mk);
            let index = |cell: usize| self.cubes[plane.cube].index(plane.index, [cell / cells, cell % cells]);
            let singles: Vec<f32> = values.iter().map(|&value| value as f32).collect();
            check_values(&singles, index).map_err(|error| (Some(plane.cube), error.into()))?;
        }
        *planes = slices.iter().map(|slice| slice.0).collect();
        Ok((0..cells * cells).flat_map(|cell| slices.iter().map(move |slice| slice.1[cell])).collect())
    }

    fn stated(&mut self) -> Stated {
        let mut stated = self.cubes.iter().fold(Stated::default(), |all, cube| all.or(&cube.facts.stated));
        if let (None, Some(gradient)) = (stated.gradient, self.cubes[0].facts.likely_gradient) {
            stated.gradient = Some(gradient);
            self.assumed.push("the velocity-gradient factor on, since the lightcone holds los_velocity".into());
        }
        if self.cubes.iter().all(|cube| !cube.is_flat() && cube.redshifts().len() == 1) {
            stated.node_step.get_or_insert(0.0);
        }
        stated
    }
}
