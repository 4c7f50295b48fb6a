//! Boxes and maps that vary in all that users vary: the `general` model's prior over its inputs.

use rayon::prelude::*;

use super::simulator::interleave;
use super::{Gradient, Plane, Settings, SettingsError, Simulator, Slice};
use crate::cosmology::{Cosmology, Version};
use crate::numerics::random::{Key, Purpose};
use crate::observation::{Given, Layout, Stated};
use crate::parameters::Parameter;

const REDSHIFTS: [f64; 2] = [6.0, 12.0];
const MOST_SLICES: usize = 20;
const SMALLEST_SIDE: usize = 64;
const LARGEST_SIDE: usize = 128;
/// 21cmFAST's default ratio of 1 + z between the boxes of a lightcone.
const NODE_RATIO: f64 = 1.02;

/// A sequence of choices.
struct Dice(Key, u32);

impl Dice {
    fn between(&mut self, [low, high]: [f64; 2]) -> f64 {
        self.1 += 1;
        low + (high - low) * self.0.uniform(self.1)
    }

    /// Uniform in the logarithm.
    fn scale(&mut self, range: [f64; 2]) -> f64 {
        self.between(range.map(f64::ln)).exp()
    }

    fn below(&mut self, count: usize) -> usize {
        self.between([0.0, count as f64]) as usize
    }

    fn chance(&mut self, probability: f64) -> bool {
        self.between([0.0, 1.0]) < probability
    }

    /// One of the options, whose percentages add up to 100.
    fn pick<T: Copy>(&mut self, options: &[(T, usize)]) -> T {
        let mut entries = options.iter().flat_map(|&(option, percent)| std::iter::repeat_n(option, percent));
        entries.nth(self.below(100)).expect("the percentages add up")
    }

    /// A part of the redshift range, at least `narrowest` wide.
    fn span(&mut self, narrowest: f64) -> [f64; 2] {
        let width = self.scale([narrowest, REDSHIFTS[1] - REDSHIFTS[0]]);
        let low = self.between([REDSHIFTS[0], REDSHIFTS[1] - width]);
        [low, low + width]
    }

    /// At most `count` ascending redshifts within `span`, evenly spaced or not.
    fn redshifts(&mut self, count: usize, span: [f64; 2], even: bool) -> Vec<f64> {
        let spaced = |i: usize| span[0] + (span[1] - span[0]) * i as f64 / (count - 1) as f64;
        let mut redshifts: Vec<f64> =
            (0..count).map(|i| rounded(if even && count > 1 { spaced(i) } else { self.between(span) }, 4)).collect();
        redshifts.sort_by(f64::total_cmp);
        redshifts.dedup();
        redshifts
    }

    /// At most `count` of `all`, in order: any, neighbours, or evenly spaced ones.
    fn subset(&mut self, all: &[usize], count: usize) -> Vec<usize> {
        let count = count.min(all.len());
        let widest = (all.len() - 1) / (count - 1).max(1);
        let Some(stride) = self.pick(&[(None, 60), (Some(1), 15), (Some(widest.div_ceil(2)), 10), (Some(widest), 15)])
        else {
            let order = self.0.child(0).permutation(all.len());
            return all.iter().zip(order).filter(|&(_, rank)| rank < count).map(|(&item, _)| item).collect();
        };
        let first = self.below(all.len() - (count - 1) * stride);
        (0..count).map(|i| all[first + i * stride]).collect()
    }
}

/// Short numbers keep the labels table small.
fn rounded(value: f64, decimals: i32) -> f64 {
    (value * 10f64.powi(decimals)).round() / 10f64.powi(decimals)
}

/// A slice at some depth, as a weighted sum over the box's epochs.
struct Blend {
    depth: usize,
    parts: Vec<(usize, f32)>,
}

pub struct VariedMap {
    /// In the order of `Parameter::general`.
    pub parameters: Vec<f64>,
    pub given: Given,
    pub side: usize,
    corner: [usize; 2],
    gradient: Gradient,
    slices: Vec<Blend>,
}

pub struct VariedBox {
    settings: Settings,
    cosmology: Cosmology,
    noise: Key,
    /// Whether its redshifts are a lightcone's nodes.
    nodes: bool,
    pub maps: Vec<VariedMap>,
}

impl VariedBox {
    /// Box `number` of a run. It has `most_maps` if it is of the largest size, and otherwise fewer in
    /// proportion to its face. Small boxes are the commonest unless `cells` is set: they are cheap, and only
    /// a new box brings a new cosmology.
    pub fn draw(seed: u64, number: u64, most_maps: usize, cells: Option<usize>) -> Self {
        let key = Key::new(seed, Purpose::Variety).child(number);
        let (mut dice, prior) = (Dice(key.child(0), 0), Parameter::general());
        let [sigma8, omega_m] = [0, 1].map(|i| dice.between(prior[i].prior));
        let usual_cells = dice.pick(&[(SMALLEST_SIDE, 76), (96, 12), (LARGEST_SIDE, 12)]);
        let nodes = dice.chance(0.35);
        let redshifts = if nodes {
            let first = (1.0 + REDSHIFTS[0]) / dice.scale([1.0, NODE_RATIO]);
            let ladder = (0..).map(|rung| first * NODE_RATIO.powi(rung));
            let reaching = ladder.take_while(|node| node / NODE_RATIO <= 1.0 + REDSHIFTS[1]);
            reaching.map(|node| rounded(node - 1.0, 4)).collect()
        } else {
            let part = dice.span(0.5);
            match dice.pick(&[(None, 45), (Some((REDSHIFTS, false)), 30), (Some((part, true)), 25)]) {
                None => Layout::of_the_paper().redshifts,
                Some((span, even)) => dice.redshifts(MOST_SLICES, span, even),
            }
        };
        let settings = Settings {
            h: rounded(dice.between([0.67, 0.70]), 4),
            omega_b_h2: rounded(dice.between([0.0219, 0.0227]), 5),
            n_s: rounded(dice.between([0.96, 0.97]), 4),
            cells: cells.unwrap_or(usual_cells),
            refinement: dice.pick(&[(2, 30), (3, 52), (4, 18)]),
            // Both ends are in use, and the middle is 21cmFAST's default.
            cell_mpc: if dice.chance(0.35) { 1.5 } else { rounded(dice.scale([0.97, 2.56]).clamp(1.0, 2.5), 3) },
            redshifts,
            version: dice.pick(&[(Version::V3, 50), (Version::V4, 50)]),
            gradient: true,
        };
        let count = (most_maps * settings.cells.min(LARGEST_SIDE).pow(2)).div_ceil(LARGEST_SIDE.pow(2));
        let cosmology = settings.cosmology(sigma8, omega_m);
        let mut plan = Self { settings, cosmology, noise: key.child(1), nodes, maps: Vec::new() };
        plan.maps = (0..count).map(|map| plan.map(Dice(key.child(2).child(map as u64), 0))).collect();
        plan
    }

    fn map(&self, mut dice: Dice) -> VariedMap {
        let (Settings { cells, version, .. }, prior) = (self.settings.clone(), Parameter::general());
        let parameters = vec![
            self.cosmology.sigma8,
            self.cosmology.omega_m,
            dice.between(prior[2].prior),
            dice.between(prior[3].prior),
        ];
        let whole = cells.min(LARGEST_SIDE);
        let between = SMALLEST_SIDE + dice.below(whole.saturating_sub(SMALLEST_SIDE) + 1);
        let side = dice.pick(&[(whole, 55), (SMALLEST_SIDE, 27), (between, 18)]).min(cells);
        let several = dice.scale([4.0, MOST_SLICES as f64]) as usize;
        let count = dice.pick(&[(1, 16), (2, 7), (3, 15), (several, 34), (MOST_SLICES, 28)]);

        let lightcone = self.nodes && dice.chance(0.8);
        let rungs = if lightcone { dice.pick(&[(0, 12), (1, 68), (2, 10), (3, 10)]) } else { 0 };
        let (redshifts, slices) =
            if lightcone { self.lightcone(&mut dice, count, rungs) } else { self.coeval(&mut dice, count) };
        // Each version's default is twice as common as its opposite.
        let by_default = lightcone || version == Version::V3;
        let gradient = match (dice.chance(2.0 / 3.0) == by_default, version) {
            (false, _) => Gradient::Off,
            (true, Version::V4) if rungs > 0 => Gradient::Differenced,
            (true, _) => Gradient::Spectral,
        };
        let stated = Stated {
            gradient: Some(gradient != Gradient::Off),
            node_step: Some(rounded(NODE_RATIO.powi(rungs as i32) - 1.0, 4)),
            ..self.settings.stated()
        };
        let given = Given { redshifts, cell_mpc: Some(self.settings.cell_mpc), stated, ..Given::default() };
        VariedMap { parameters, given, side, corner: [0; 2].map(|_| dice.below(cells)), gradient, slices }
    }

    /// The epochs within the model's range of redshifts.
    fn epochs(&self) -> Vec<usize> {
        let redshifts = &self.settings.redshifts;
        (0..redshifts.len()).filter(|&epoch| (REDSHIFTS[0]..=REDSHIFTS[1]).contains(&redshifts[epoch])).collect()
    }

    fn coeval(&self, dice: &mut Dice, count: usize) -> (Vec<f64>, Vec<Blend>) {
        let depth = dice.below(self.settings.cells);
        let slice = |epoch: usize| (self.settings.redshifts[epoch], Blend { depth, parts: vec![(epoch, 1.0)] });
        dice.subset(&self.epochs(), count).into_iter().map(slice).unzip()
    }

    /// Planes at their true distances in the repeating box, interpolated between nodes `rungs` apart.
    /// With no rungs they lie on the nodes.
    fn lightcone(&self, dice: &mut Dice, count: usize, rungs: usize) -> (Vec<f64>, Vec<Blend>) {
        let Settings { redshifts: nodes, cells, cell_mpc, .. } = &self.settings;
        let redshifts = if rungs == 0 {
            dice.subset(&self.epochs(), count).into_iter().map(|epoch| nodes[epoch]).collect()
        } else {
            let (span, even) = (if dice.chance(0.6) { REDSHIFTS } else { dice.span(0.05) }, dice.chance(0.7));
            dice.redshifts(count, span, even)
        };
        let (start, phase) = (dice.below(*cells), dice.below(rungs.max(1)));
        let plane = |z: f64| (z, start + (self.cosmology.distance_mpc(REDSHIFTS[0], z) / cell_mpc).round() as usize);
        let mut planes: Vec<(f64, usize)> = redshifts.into_iter().map(plane).collect();
        planes.dedup_by_key(|plane| plane.1);
        let slice = |(z, plane): (f64, usize)| {
            let (below, step) = (nodes.partition_point(|&node| node <= z) - 1, rungs.max(1));
            let rung = (below + phase) / step * step;
            let (near, far) = (rung.saturating_sub(phase), (rung + step - phase).min(nodes.len() - 1));
            let [part, all] = [z, nodes[far]].map(|to| self.cosmology.distance_mpc(nodes[near], to));
            let weight = (part / all.max(f64::MIN_POSITIVE)) as f32;
            let parts = [(near, 1.0 - weight), (far, weight)].into_iter().filter(|part| part.1 > 0.0).collect();
            (z, Blend { depth: plane % cells, parts })
        };
        planes.into_iter().map(slice).unzip()
    }

    /// The brightness in mK of each map, as `[x][y][redshift]`.
    pub fn run(&self) -> Result<Vec<Vec<f32>>, SettingsError> {
        let (mut simulator, cells) = (Simulator::new(self.settings.clone())?, self.settings.cells);
        simulator.draw(self.cosmology.sigma8, self.cosmology.omega_m, self.noise);
        let planes = self.maps.iter().flat_map(|map| {
            map.slices.iter().flat_map(move |Blend { depth, parts }| {
                let slice = Slice { depth: *depth, zeta: map.parameters[2], log10_tvir: map.parameters[3] };
                parts.iter().map(move |&(epoch, _)| Plane { epoch, slice, gradient: map.gradient })
            })
        });
        let mut planes = simulator.brightness(&self.cosmology, &planes.collect::<Vec<_>>()).into_iter();
        let crop = |map: &VariedMap, blend: &Blend, planes: &mut dyn Iterator<Item = Vec<f32>>| {
            let mut slice = vec![0.0; map.side * map.side];
            for (&(_, weight), plane) in blend.parts.iter().zip(planes) {
                for (row, x) in slice.chunks_mut(map.side).zip(map.corner[0]..) {
                    let (wrapped, first) = plane[x % cells * cells..][..cells].split_at(map.corner[1]);
                    let (head, tail) = row.split_at_mut(first.len().min(map.side));
                    for (cells, values) in [(head, first), (tail, wrapped)] {
                        cells.iter_mut().zip(values).for_each(|(cell, value)| *cell += weight * value);
                    }
                }
            }
            slice
        };
        let slices = self.maps.iter().map(|map| map.slices.iter().map(|blend| crop(map, blend, &mut planes)).collect());
        Ok(slices.collect::<Vec<Vec<_>>>().par_iter().map(|slices| interleave(slices)).collect())
    }
}
