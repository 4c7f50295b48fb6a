//! What the network is told of a slice beside its pixels.

use super::slice::Slice;
use crate::observation::{Observation, Stated};

pub(super) const COUNT: usize = 20;
pub const COSMOLOGY: usize = 3;
/// The middle and half the width of the usual ranges of h, Ωb h² and n_s.
const USUAL: [(f64, f64); COSMOLOGY] = [(0.685, 0.015), (0.0223, 0.0004), (0.965, 0.005)];

/// h, Ωb h² and n_s, with the middle of its usual range for one that isn't stated.
pub(super) fn cosmology(stated: &Stated) -> [f64; COSMOLOGY] {
    std::array::from_fn(|i| stated.numbers()[i].unwrap_or(USUAL[i].0))
}

pub(super) fn scaled_cosmology(stated: &Stated) -> [f32; COSMOLOGY] {
    std::array::from_fn(|i| ((cosmology(stated)[i] - USUAL[i].0) / USUAL[i].1) as f32)
}

/// The values of h, Ωb h² and n_s are left out. They tell boxes apart, so a deep network would learn each
/// training box's cosmology from them.
pub(super) fn entries(observation: &Observation, side: usize, slice: &Slice, next: Option<&Slice>) -> [f32; COUNT] {
    let (layout, numbers) = (&observation.layout, observation.stated.numbers());
    let [.., version, gradient, refinement, node_step] = numbers;
    let described = [
        ((1.0 + slice.z) / 10.0).ln() * 4.0,
        ((1.0 + layout.redshifts[layout.redshifts.len() - 1]) / (1.0 + slice.z)).ln() * 4.0,
        next.map_or(0.0, |next| f64::from(slice.gap(next) / 0.1).ln()),
        f64::from(next.is_none()),
        (layout.cell_mpc / 1.5).ln() * 4.0,
        (side as f64 / 96.0).ln() * 4.0,
        (layout.redshifts.len() as f64).ln(),
        version.map_or(0.0, |version| 2.0 * version - 7.0),
        gradient.map_or(0.0, |gradient| 2.0 * gradient - 1.0),
        refinement.map_or(0.0, |refinement| refinement - 3.0),
        refinement.map_or(0.0, |refinement| (refinement - 3.0).powi(2)),
        node_step.map_or(0.0, |step| step / 0.02),
        node_step.map_or(0.0, |step| (step / 0.02).min(1.0)),
    ];
    let known = numbers.map(|number| f64::from(number.is_some()));
    std::array::from_fn(|i| described.get(i).copied().unwrap_or_else(|| known[i - described.len()]) as f32)
}
