//! Which planes of the files become slices.

use super::{Cause, Window};

/// A redshift this close to the window is on its edge, but for rounding.
const EDGE: f64 = 0.002;

#[derive(Clone, Copy)]
pub(super) struct Plane {
    /// Which file it is in.
    pub cube: usize,
    /// Where it is along the line of sight.
    pub index: usize,
    pub z: f64,
}

/// The planes in the window, ascending. If there are none it gives them all, for the model to refuse.
pub(super) fn inside(mut planes: Vec<Plane>, window: &Window) -> Result<Vec<Plane>, Cause> {
    planes.sort_by(|a, b| a.z.total_cmp(&b.z));
    if let Some(pair) = planes.windows(2).find(|pair| pair[0].z == pair[1].z) {
        return Err(Cause::Unusable(format!(
            "two slices are at redshift {}; an observation has one at each",
            pair[0].z
        )));
    }
    let [low, high] = window.redshifts;
    let clamped = planes.iter().map(|plane| (plane.z, Plane { z: plane.z.clamp(low, high), ..*plane }));
    let mut kept: Vec<Plane> = clamped.filter(|(z, plane)| (z - plane.z).abs() <= EDGE).map(|pair| pair.1).collect();
    kept.dedup_by_key(|plane| plane.z);
    Ok(if kept.is_empty() { planes } else { kept })
}

/// The places of up to `window.slices` of these ascending planes, evenly spread in redshift. They are at most a tenth
/// closer than a full window's slices, since closer planes of a lightcone cut through the same bubbles.
pub(super) fn spread(planes: &[Plane], window: &Window) -> Vec<usize> {
    let (first, last, [low, high]) = (planes[0].z, planes[planes.len() - 1].z, window.redshifts);
    let gaps = ((1.1 * (last - first) / (high - low) * (window.slices - 1) as f64) as usize).min(window.slices - 1);
    let nearest = |gap: usize| {
        let z = first + (last - first) * gap as f64 / gaps.max(1) as f64;
        (0..planes.len()).min_by(|&a, &b| (planes[a].z - z).abs().total_cmp(&(planes[b].z - z).abs()))
    };
    let mut places: Vec<usize> = (0..=gaps).filter_map(nearest).collect();
    places.dedup();
    places
}
