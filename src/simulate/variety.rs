//! Boxes and maps that vary in all that users vary: the `general` model's prior over its inputs.

use rayon::prelude::*;

use super::dice::{Dice, rounded};
use super::simulator::interleave;
use super::{Gradient, Plane, Settings, SettingsError, Simulator, Slice, Twin, Universe};
use crate::cosmology::{Cosmology, Version};
use crate::numerics::random::{Key, Purpose};
use crate::observation::{Given, Layout, Stated};
use crate::parameters::Parameter;

const REDSHIFTS: [f64; 2] = [6.0, 12.0];
/// Twins' redshifts never fall on the ends of that range, so they reach past it. Their boxes reach farther still.
const TWIN_REDSHIFTS: [f64; 2] = [5.9, 12.2];
const TWIN_BOX_REDSHIFTS: [f64; 2] = [5.3, 13.4];
/// How far a twin's σ₈ and Ωm may be from its box's.
const TWIN_REACH: [f64; 2] = [0.05, 0.025];
const CELL_MPC: [f64; 2] = [1.0, 2.5];
const MOST_SLICES: usize = 20;
const SMALLEST_SIDE: usize = 64;
const LARGEST_SIDE: usize = 128;
/// 21cmFAST's default ratio of 1 + z between the boxes of a lightcone.
const NODE_RATIO: f64 = 1.02;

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
    /// Without one, the map is of the box's own universe.
    twin: Option<Twin>,
    corner: [usize; 2],
    gradient: Gradient,
    slices: Vec<Blend>,
}

pub struct VariedBox {
    settings: Settings,
    original: Twin,
    noise: Key,
    /// Whether its redshifts are a lightcone's nodes.
    nodes: bool,
    /// Whether each map is of its own twin.
    twins: bool,
    pub maps: Vec<VariedMap>,
}

/// h, Ωb h² and n_s.
fn nuisances(dice: &mut Dice) -> [f64; 3] {
    [([0.67, 0.70], 4), ([0.0219, 0.0227], 5), ([0.96, 0.97], 4)]
        .map(|(range, decimals)| rounded(dice.between(range), decimals))
}

fn box_redshifts(dice: &mut Dice, nodes: bool, twins: bool) -> Vec<f64> {
    let range @ [low, high] = if twins { TWIN_BOX_REDSHIFTS } else { REDSHIFTS };
    if nodes {
        let first = (1.0 + low) / dice.scale([1.0, NODE_RATIO]);
        let ladder = (0..).map(|rung| first * NODE_RATIO.powi(rung));
        return ladder.take_while(|node| node / NODE_RATIO <= 1.0 + high).map(|node| rounded(node - 1.0, 4)).collect();
    }
    let (part, count) = (dice.span(REDSHIFTS, 0.5), if twins { 26 } else { MOST_SLICES });
    match dice.pick(&[(None, 45), (Some((count, range, false)), 30), (Some((MOST_SLICES, part, true)), 25)]) {
        None if twins => {
            let count = count + dice.below(4);
            dice.redshifts(count, range, true)
        }
        None => Layout::of_the_paper().redshifts,
        Some((count, span, even)) => dice.redshifts(count, span, even),
    }
}

impl VariedBox {
    /// Box `number` of a run. It has `most_maps` if it is of the largest size, and otherwise fewer in
    /// proportion to its face. Small boxes are the commonest unless `cells` is set, because they are cheap.
    ///
    /// With `twins`, no two maps share a cosmology, a cell size or a redshift. Without them a network
    /// recognises its training boxes, and answers with their cosmologies.
    pub fn draw(seed: u64, number: u64, most_maps: usize, cells: Option<usize>, twins: bool) -> Self {
        let key = Key::new(seed, Purpose::Variety).child(number);
        let (mut dice, prior) = (Dice(key.child(0), 0), Parameter::general());
        let [sigma8, omega_m] = [0, 1].map(|i| dice.between(prior[i].prior));
        let usual_cells = dice.pick(&[(SMALLEST_SIDE, 76), (96, 12), (LARGEST_SIDE, 12)]);
        let nodes = dice.chance(0.35);
        let (redshifts, [h, omega_b_h2, n_s]) = (box_redshifts(&mut dice, nodes, twins), nuisances(&mut dice));
        let settings = Settings {
            h,
            omega_b_h2,
            n_s,
            cells: cells.unwrap_or(usual_cells),
            refinement: dice.pick(&[(2, 30), (3, 52), (4, 18)]),
            // Both ends are in use, and the middle is 21cmFAST's default.
            cell_mpc: if dice.chance(0.35) {
                1.5
            } else {
                rounded(dice.scale([0.97, 2.56]).clamp(CELL_MPC[0], CELL_MPC[1]), 3)
            },
            redshifts,
            version: dice.pick(&[(Version::V3, 50), (Version::V4, 50)]),
            gradient: true,
        };
        let count = (most_maps * settings.cells.min(LARGEST_SIDE).pow(2)).div_ceil(LARGEST_SIDE.pow(2));
        let original =
            Twin::original(settings.cosmology(sigma8, omega_m), settings.cell_mpc, settings.redshifts.clone());
        let mut plan = Self { settings, original, noise: key.child(1), nodes, twins, maps: Vec::new() };
        plan.maps = (0..count).into_par_iter().map(|map| plan.map(Dice(key.child(2).child(map as u64), 0))).collect();
        plan
    }

    fn range(&self) -> [f64; 2] {
        if self.twins { TWIN_REDSHIFTS } else { REDSHIFTS }
    }

    fn twin(&self, dice: &mut Dice) -> Twin {
        let (own, prior) = (self.original.cosmology, Parameter::general());
        loop {
            let [sigma8, omega_m] =
                [(0, own.sigma8), (1, own.omega_m)].map(|(i, own)| dice.near(own, TWIN_REACH[i], prior[i].prior));
            let [h, omega_b_h2, n_s] = nuisances(dice);
            let mut twin = self.original.in_cosmology(Cosmology { sigma8, omega_m, h, omega_b_h2, n_s, ..own });
            twin.redshifts.iter_mut().for_each(|z| *z = rounded(*z, 5));
            twin.cell_mpc = rounded(twin.cell_mpc, 4);
            if (CELL_MPC[0]..=CELL_MPC[1]).contains(&twin.cell_mpc) && !self.epochs(&twin).is_empty() {
                return twin;
            }
        }
    }

    fn map(&self, mut dice: Dice) -> VariedMap {
        let (Settings { cells, version, .. }, prior) = (self.settings.clone(), Parameter::general());
        let twin = self.twins.then(|| self.twin(&mut dice));
        let seen = twin.as_ref().unwrap_or(&self.original);
        let Cosmology { sigma8, omega_m, h, omega_b_h2, n_s, .. } = seen.cosmology;
        let parameters = vec![sigma8, omega_m, dice.between(prior[2].prior), dice.between(prior[3].prior)];
        let whole = cells.min(LARGEST_SIDE);
        let between = SMALLEST_SIDE + dice.below(whole.saturating_sub(SMALLEST_SIDE) + 1);
        let side = dice.pick(&[(whole, 55), (SMALLEST_SIDE, 27), (between, 18)]).min(cells);
        let several = dice.scale([4.0, MOST_SLICES as f64]) as usize;
        let count = dice.pick(&[(1, 16), (2, 7), (3, 15), (several, 34), (MOST_SLICES, 28)]);

        let lightcone = self.nodes && dice.chance(0.8);
        let rungs = if lightcone { dice.pick(&[(0, 12), (1, 68), (2, 10), (3, 10)]) } else { 0 };
        let (redshifts, slices) =
            if lightcone { self.lightcone(seen, &mut dice, count, rungs) } else { self.coeval(seen, &mut dice, count) };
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
            ..Settings { h, omega_b_h2, n_s, ..self.settings.clone() }.stated()
        };
        let given = Given { redshifts, cell_mpc: Some(seen.cell_mpc), stated, ..Given::default() };
        VariedMap { parameters, given, side, twin, corner: [0; 2].map(|_| dice.below(cells)), gradient, slices }
    }

    /// The epochs within the model's range of redshifts.
    fn epochs(&self, Twin { redshifts, .. }: &Twin) -> Vec<usize> {
        let [low, high] = self.range();
        (0..redshifts.len()).filter(|&epoch| (low..=high).contains(&redshifts[epoch])).collect()
    }

    fn coeval(&self, seen: &Twin, dice: &mut Dice, count: usize) -> (Vec<f64>, Vec<Blend>) {
        let depth = dice.below(self.settings.cells);
        let slice = |epoch: usize| (seen.redshifts[epoch], Blend { depth, parts: vec![(epoch, 1.0)] });
        dice.subset(&self.epochs(seen), count).into_iter().map(slice).unzip()
    }

    /// Planes at their true distances in the repeating box, interpolated between nodes `rungs` apart.
    /// With no rungs they lie on the nodes.
    fn lightcone(&self, seen: &Twin, dice: &mut Dice, count: usize, rungs: usize) -> (Vec<f64>, Vec<Blend>) {
        let (Twin { redshifts: nodes, cell_mpc, cosmology, .. }, cells) = (seen, &self.settings.cells);
        let redshifts = if rungs == 0 {
            dice.subset(&self.epochs(seen), count).into_iter().map(|epoch| nodes[epoch]).collect()
        } else {
            let whole = [self.range()[0].max(nodes[0] + 1e-4), self.range()[1].min(nodes[nodes.len() - 1] - 1e-4)];
            let (span, even) = (if dice.chance(0.6) { whole } else { dice.span(whole, 0.05) }, dice.chance(0.7));
            dice.redshifts(count, span, even)
        };
        let (start, phase) = (dice.below(*cells), dice.below(rungs.max(1)));
        let plane = |z: f64| (z, start + (cosmology.distance_mpc(REDSHIFTS[0], z) / cell_mpc).round() as usize);
        let mut planes: Vec<(f64, usize)> = redshifts.into_iter().map(plane).collect();
        planes.dedup_by_key(|plane| plane.1);
        let slice = |(z, plane): (f64, usize)| {
            let (below, step) = (nodes.partition_point(|&node| node <= z) - 1, rungs.max(1));
            let rung = (below + phase) / step * step;
            let (near, far) = (rung.saturating_sub(phase), (rung + step - phase).min(nodes.len() - 1));
            let [part, all] = [z, nodes[far]].map(|to| cosmology.distance_mpc(nodes[near], to));
            let weight = (part / all.max(f64::MIN_POSITIVE)) as f32;
            let parts = [(near, 1.0 - weight), (far, weight)].into_iter().filter(|part| part.1 > 0.0).collect();
            (z, Blend { depth: plane % cells, parts })
        };
        planes.into_iter().map(slice).unzip()
    }

    /// The brightness in mK of each map, as `[x][y][redshift]`.
    pub fn run(&self) -> Result<Vec<Vec<f32>>, SettingsError> {
        let (mut simulator, cells) = (Simulator::new(self.settings.clone())?, self.settings.cells);
        let cosmology = simulator.draw(self.original.cosmology.sigma8, self.original.cosmology.omega_m, self.noise);
        let own = Universe::new(&cosmology, self.settings.cell_mpc);
        let universes: Vec<_> = self.maps.par_iter().map(|map| map.twin.as_ref().map(Twin::universe)).collect();
        let planes = self.maps.iter().zip(&universes).flat_map(|(map, universe)| {
            let (universe, seen) = (universe.as_ref().unwrap_or(&own), map.twin.as_ref().unwrap_or(&self.original));
            map.slices.iter().flat_map(move |Blend { depth, parts }| {
                let slice = Slice { depth: *depth, zeta: map.parameters[2], log10_tvir: map.parameters[3] };
                let plane = move |epoch: usize| Plane {
                    epoch,
                    slice,
                    gradient: map.gradient,
                    universe,
                    z: seen.redshifts[epoch],
                };
                parts.iter().map(move |&(epoch, _)| plane(epoch))
            })
        });
        let mut planes = simulator.brightness(&cosmology, &planes.collect::<Vec<_>>()).into_iter();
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
