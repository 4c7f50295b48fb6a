//! One file's map, and how what the user gives completes what the file says.

use super::distance::Distances;
use super::given::is_redshift;
use super::headers::{self, Facts};
use super::planes::Plane;
use super::sight::Roughness;
use super::{Cause, Given, Layout, Need, Stated};
use crate::formats::{Array, Contents, Source};

/// The side of the corner that shows a cube's line of sight.
const PROBE_CELLS: usize = 64;

pub(super) struct Cube {
    pub name: String,
    pub facts: Facts,
    array: Array,
    /// The axes longer than one cell.
    axes: Vec<usize>,
}

/// Whether two numbers are the same but for a user's rounding.
pub(super) fn agree(a: f64, b: f64) -> bool {
    (a - b).abs() <= 0.005 * a.abs()
}

/// Fills in `fact` with what was `given`, unless the two differ.
fn merge<T: Copy>(
    what: &str,
    fact: &mut Option<T>,
    given: Option<T>,
    same: impl Fn(T, T) -> bool,
    text: impl Fn(T) -> String,
) -> Result<(), Cause> {
    match fact.zip(given) {
        Some((file, given)) if !same(file, given) => {
            return Err(Cause::Contradiction { what: what.into(), file: text(file), given: text(given) });
        }
        _ => *fact = fact.or(given),
    }
    Ok(())
}

fn summary(redshifts: &[f64]) -> String {
    match redshifts {
        [first, _, _, .., last] => format!("{first:.3}, …, {last:.3} ({} values)", redshifts.len()),
        _ => redshifts.iter().map(|z| format!("{z:.3}")).collect::<Vec<_>>().join(", "),
    }
}

impl Cube {
    /// `redshifts` are this file's share of the given ones.
    pub fn open(name: &str, source: Source, given: &Given, redshifts: &[f64]) -> Result<Self, Cause> {
        let (array, facts) = headers::describe(Contents::open(source)?, name, given.dataset.as_deref())?;
        let axes = (0..array.shape.len()).filter(|&axis| array.shape[axis] > 1).collect();
        let mut cube = Self { name: name.into(), facts, array, axes };
        if !(2..=3).contains(&cube.axes.len()) {
            let cure = "a map has two or three axes, so save one map a file";
            return Err(Cause::Unusable(format!("the array's shape is {:?}; {cure}", cube.shape())));
        }
        cube.merge(given)?;
        cube.merge_redshifts(redshifts)?;
        cube.find_sight_by_shape()?;
        Ok(cube)
    }

    pub fn shape(&self) -> &[usize] {
        &self.array.shape
    }

    fn sides(&self) -> Vec<usize> {
        self.axes.iter().map(|&axis| self.shape()[axis]).collect()
    }

    pub fn redshifts(&self) -> &[f64] {
        self.facts.redshifts.as_deref().unwrap_or_default()
    }

    pub fn is_flat(&self) -> bool {
        self.axes.len() == 2
    }

    /// Whether it is a slice or a cube, which is all that a bare array at one redshift can be.
    pub fn could_be_coeval(&self) -> bool {
        self.is_flat() || self.sides().iter().all(|&side| side == self.sides()[0])
    }

    /// The number of planes.
    pub fn depth(&self) -> usize {
        self.facts.sight.map_or(1, |axis| self.shape()[axis])
    }

    fn sky(&self) -> Vec<usize> {
        self.axes.iter().copied().filter(|&axis| Some(axis) != self.facts.sight).collect()
    }

    /// The side of the largest square slice.
    pub fn cells(&self) -> usize {
        self.sky().iter().map(|&axis| self.shape()[axis]).min().unwrap_or(0)
    }

    pub fn area(&self) -> String {
        self.sky().iter().map(|&axis| self.shape()[axis].to_string()).collect::<Vec<_>>().join(" × ")
    }

    fn merge(&mut self, given: &Given) -> Result<(), Cause> {
        if given.axis.is_some_and(|axis| axis >= self.shape().len()) {
            return Err(Cause::Unusable(format!("the array's shape is {:?}; its axes count from 0", self.shape())));
        }
        let facts = &mut self.facts;
        merge("the line of sight", &mut facts.sight, given.axis, |a, b| a == b, |axis| format!("axis {axis}"))?;
        merge("the cell size", &mut facts.cell_mpc, given.cell_mpc, agree, |mpc| format!("{} Mpc", mpc as f32))?;
        merge("the unit", &mut facts.unit, given.unit, |a, b| a == b, |unit| unit.to_string())?;
        let mut numbers = facts.stated.numbers();
        for ((name, fact), given) in Stated::NAMES.into_iter().zip(&mut numbers).zip(given.stated.numbers()) {
            merge(name, fact, given, agree, |number| Stated::text(name, number))?;
        }
        facts.stated = Stated::from_numbers(numbers);
        let sizes = facts.cell_mpc.into_iter().chain(facts.pixel_radians);
        let sizes_are_real = sizes.into_iter().all(|size| size.is_finite() && size > 0.0);
        if !sizes_are_real || !numbers.iter().flatten().all(|number| number.is_finite()) {
            return Err(Cause::Unusable("the header's cell size is not above 0, or a setting is no number".into()));
        }
        Ok(())
    }

    fn merge_redshifts(&mut self, given: &[f64]) -> Result<(), Cause> {
        let (own, sides) = (self.redshifts(), self.sides());
        if let Some(z) = own.iter().find(|z| !is_redshift(z)) {
            return Err(Cause::Unusable(format!("the header gives the redshift {z}; is its unit of frequency wrong?")));
        }
        let same = |own: &[f64]| own.len() == given.len() && own.iter().zip(given).all(|(&a, &b)| agree(a, b));
        match (own, given) {
            ([], []) => {}
            ([], [_]) if self.could_be_coeval() => self.facts.redshifts = Some(given.into()),
            ([], [_, _, ..]) if self.is_flat() && sides.contains(&given.len()) => {
                return Err(Cause::SkyByFrequency(self.shape().into()));
            }
            ([], _) if !self.is_flat() && (given.len() == 2 || sides.contains(&given.len())) => {
                self.facts.redshifts = Some(given.into());
            }
            ([], _) => {
                let (count, wanted) = (given.len(), self.redshifts_wanted());
                return Err(Cause::Unusable(format!("the number of redshifts is {count}; give {wanted}")));
            }
            (_, []) => {}
            ([first, .., last], _) if same(&[*first, *last]) => {}
            _ if same(own) => {}
            _ => {
                let what = "the redshift".into();
                return Err(Cause::Contradiction { what, file: summary(own), given: summary(given) });
            }
        }
        let (mut stack, mut sides) = (Layout::of_the_paper().shape(), sides);
        stack.sort_unstable();
        sides.sort_unstable();
        if sides == stack {
            self.assume_stack();
        }
        Ok(())
    }

    fn assume_stack(&mut self) {
        let (Layout { cell_mpc, redshifts, .. }, facts) = (Layout::of_the_paper(), &mut self.facts);
        if facts.cell_mpc.or(facts.pixel_radians).is_none() {
            facts.cell_mpc = Some(cell_mpc);
            facts.assumed.push(format!("cells of {cell_mpc} Mpc"));
        }
        facts.order_unknown = facts.redshifts.is_none();
        facts.redshifts.get_or_insert(redshifts);
    }

    fn redshifts_wanted(&self) -> String {
        let each = "one for each plane along the line of sight, or the first and last of a lightcone";
        match (self.is_flat(), self.could_be_coeval()) {
            (true, _) => "one for this slice".into(),
            (_, true) => format!("one for a coeval box; otherwise {each}"),
            _ => format!("{each} (the array's shape is {:?})", self.shape()),
        }
    }

    /// The line of sight is the one axis that has a plane for each redshift, or else the one that differs.
    fn find_sight_by_shape(&mut self) -> Result<(), Cause> {
        let (sides, count) = (self.sides(), self.redshifts().len());
        let only = |test: &dyn Fn(usize) -> bool| {
            let found: Vec<usize> = self.axes.iter().copied().filter(|&axis| test(self.shape()[axis])).collect();
            (found.len() == 1).then(|| found[0])
        };
        let odd = only(&|side| sides.iter().filter(|&&other| other == side).count() == 1);
        let found = self.facts.sight.or(only(&|side| side == count)).or(odd.filter(|_| count <= 2));
        self.facts.sight = found;
        let oblong = found.is_none() && sides[0] != sides[1];
        if self.is_flat() && (oblong || count > 1 || self.depth() > 1) {
            return Err(Cause::SkyByFrequency(self.shape().into()));
        }
        if !self.is_flat() && found.is_some() && (self.depth() == 1 || (count > 2 && count != self.depth())) {
            let (shape, depth) = (self.shape(), self.depth());
            let planes = format!("the line of sight of the shape {shape:?} has {depth} planes");
            return Err(Cause::Unusable(format!("{planes}, for {count} redshifts; is another axis meant?")));
        }
        Ok(())
    }

    pub fn add_roughness(&self, roughness: &mut Roughness) -> Result<(), Cause> {
        let side = self.sides()[0].min(PROBE_CELLS);
        let picks: Vec<_> = self.axes.iter().map(|&axis| (axis, (0..side).collect())).collect();
        roughness.add(&self.array.select(&picks)?, [side; 3]);
        Ok(())
    }

    /// The array's own number for one of its long axes.
    pub fn axis(&self, long_axis: usize) -> usize {
        self.axes[long_axis]
    }

    /// What is still unknown.
    pub fn needs(&self) -> Vec<Need> {
        let (facts, mut needs) = (&self.facts, Vec::new());
        if self.redshifts().is_empty() {
            needs.push(Need::new("redshifts", format!("the redshifts: {}", self.redshifts_wanted())));
        }
        if facts.cell_mpc.or(facts.pixel_radians).is_none() {
            needs.push(Need::new("cell-size", "the size of a cell, in comoving Mpc"));
        }
        if facts.sight.is_none() && !self.is_flat() {
            let what = format!("which axis of the shape {:?} is the line of sight, counting from 0", self.shape());
            needs.push(Need { choices: self.axes.iter().map(usize::to_string).collect(), ..Need::new("axis", what) });
        }
        needs
    }

    /// Turns a lightcone's first and last redshifts into those of its planes, if its depth bears them out.
    pub fn fill_in_redshifts(&mut self) -> Result<(), Cause> {
        let (&[first, last], depth @ 3..) = (self.redshifts(), self.depth()) else { return Ok(()) };
        let table = Distances::planck();
        let (start, step) = (table.mpc(first), (table.mpc(last) - table.mpc(first)) / (depth - 1) as f64);
        // Over the prior, Ωm and h move distances by up to a quarter.
        if !self.facts.cell_mpc.is_some_and(|cell| (0.75..1.33).contains(&(step.abs() / cell))) {
            let planes = format!("from z = {first} to {last}, {depth} planes would be {:.2} Mpc apart", step.abs());
            let cure = "give the redshift of every plane";
            return Err(Cause::Unusable(format!("{planes}, where a lightcone's are one cell apart; {cure}")));
        }
        self.facts.redshifts = Some((0..depth).map(|plane| table.redshift(start + step * plane as f64)).collect());
        self.facts.assumed.push("planes evenly spaced in comoving distance".into());
        Ok(())
    }

    /// A coeval box offers only its plane `slice`. `cube` is this file's number.
    pub fn planes(&self, cube: usize, slice: usize) -> Vec<Plane> {
        match *self.redshifts() {
            [z] => vec![Plane { cube, index: slice, z }],
            ref redshifts => {
                let indices = self.facts.finished.clone().unwrap_or(0..self.depth());
                indices.map(|index| Plane { cube, index, z: redshifts[index] }).collect()
            }
        }
    }

    /// The first `cells` × `cells` of these planes, as `[plane][x][y]`.
    pub fn cut(&self, cells: usize, planes: Vec<usize>) -> Result<Vec<f64>, Cause> {
        let sky = self.sky().into_iter().map(|axis| (axis, (0..cells).collect()));
        Ok(self
            .array
            .select(&self.facts.sight.map(|axis| (axis, planes)).into_iter().chain(sky).collect::<Vec<_>>())?)
    }

    /// The array's own index of a cell of a plane.
    pub fn index(&self, plane: usize, cell: [usize; 2]) -> Vec<usize> {
        let mut index = vec![0; self.shape().len()];
        for (axis, at) in self.sky().into_iter().zip(cell).chain(self.facts.sight.map(|axis| (axis, plane))) {
            index[axis] = at;
        }
        index
    }
}
