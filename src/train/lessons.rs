//! The training maps in the form that each kind of trunk reads them.

use burn::tensor::{Device, Tensor, TensorData};
use rayon::prelude::*;

use super::{Dataset, DatasetError};
use crate::model::Geometry;
use crate::network::{Whitening, matrix, values};
use crate::numerics::random::Key;
use crate::observation::{Cause, Observation, Orientation};
use crate::summary::{COSMOLOGY, Summary, WIDTH};

/// Whitening leaves smaller differences alone: files are rounded at about this level.
const NOISE_FLOOR_MK: f64 = 0.1;
/// The same for summaries, which are of order one.
const SUMMARY_FLOOR: f64 = 0.03;

pub(super) fn pixel_whitening(dataset: &Dataset) -> Result<Whitening, DatasetError> {
    let [cells, _, channels] = dataset.layout.shape();
    let pixels = dataset.sample(512, |map| {
        map.brightness_mk
            .chunks(channels)
            .step_by(if dataset.layout.is_bare() { (cells / 32) | 1 } else { cells / 4 + 1 })
            .flatten()
            .copied()
            .collect::<Vec<f32>>()
    })?;
    let pixels = pixels.concat();
    // A bare array's unit is unknown, so its floor is about the rounding of its faintest slice.
    let size = |channel: usize| pixels[channel..].iter().step_by(channels).fold(0.0, |most, x| x.abs().max(most));
    let faintest = (0..channels).map(size).filter(|&size| size > 0.0).reduce(f32::min).unwrap_or(1.0);
    let floor = if dataset.layout.is_bare() { 1e-4 * f64::from(faintest) } else { NOISE_FLOOR_MK };
    Ok(Whitening::fit(&pixels, channels, floor))
}

/// A number for each map. It fails on a map that can't be read, or that has another layout than the set.
pub(super) fn digest(dataset: &Dataset, on_map: &(dyn Fn() + Sync)) -> Result<Vec<f32>, DatasetError> {
    let one = |index: usize| {
        let map = dataset.map(index)?;
        on_map();
        if map.layout != dataset.layout {
            let cause = "its size, redshifts or cell size differ from the first map's; this network takes one layout";
            return Err(DatasetError {
                file: dataset.labels[index].file.clone(),
                cause: Cause::Unusable(cause.into()),
            });
        }
        Ok(map.brightness_mk.iter().step_by(7).sum())
    };
    (0..dataset.labels.len()).into_par_iter().map(one).collect()
}

fn orientation(dataset: &Dataset, flips: bool, key: Key) -> Orientation {
    if flips { Orientation::random(key, dataset.layout.cells, dataset.periodic) } else { Orientation::default() }
}

/// A whole map, turned at random if it `flips`.
pub(super) fn turned(dataset: &Dataset, index: usize, flips: bool, key: Key) -> Result<Observation, DatasetError> {
    let map = dataset.map(index)?;
    let mut brightness_mk = vec![0.0; map.brightness_mk.len()];
    orientation(dataset, flips, key).apply(&map, map.layout.cells, &mut brightness_mk);
    Ok(Observation { brightness_mk, ..map })
}

/// `side` cells a side of each of the maps, turned in the same way.
pub(super) fn images(
    dataset: &Dataset,
    indices: &[usize],
    side: usize,
    flips: bool,
    key: Key,
    device: &Device,
) -> Result<Tensor<4>, DatasetError> {
    let channels = dataset.layout.redshifts.len();
    let mut brightness = vec![0.0; indices.len() * side * side * channels];
    let slots = brightness.par_chunks_mut(side * side * channels).zip(indices).enumerate();
    slots.try_for_each(|(slot, (out, &index))| {
        let orientation = orientation(dataset, flips, key.child(slot as u64));
        dataset.map(index).map(|map| orientation.apply(&map, side, out))
    })?;
    Ok(Tensor::from_data(TensorData::new(brightness, [indices.len(), side, side, channels]), device))
}

/// Every map's summary, whitened. They are a hundredth of the maps' size, so they stay in memory.
pub(super) struct Summaries {
    maps: Vec<(Vec<f32>, [f32; COSMOLOGY])>,
    pub whitening: Whitening,
    pub geometry: Geometry,
}

pub(super) struct SummaryBatch {
    /// Every slice of every map.
    pub rows: Tensor<2>,
    pub counts: Vec<usize>,
    pub cosmology: Tensor<2>,
    /// One slice of each map, for the critic.
    pub chosen: Tensor<2>,
}

impl Summaries {
    pub fn new(dataset: &Dataset, on_map: &(dyn Fn() + Sync)) -> Result<Self, DatasetError> {
        let summarise = |index: usize| {
            let map = dataset.lesson(index)?;
            let Summary { rows, cosmology, .. } = Summary::new(&map);
            on_map();
            Ok(((rows, cosmology), map.layout))
        };
        let (mut maps, layouts): (Vec<_>, Vec<_>) =
            (0..dataset.labels.len()).into_par_iter().map(summarise).collect::<Result<_, DatasetError>>()?;
        let some = maps.iter().step_by(maps.len().div_ceil(8192)).flat_map(|map| &map.0);
        let whitening = Whitening::fit(&some.copied().collect::<Vec<_>>(), WIDTH, SUMMARY_FLOOR);
        maps.par_chunks_mut(256).for_each(|maps| {
            let rows: Vec<&[f32]> = maps.iter().map(|map| &map.0[..]).collect();
            let whitened = values(whitening.forward(matrix(rows.concat(), WIDTH, &Device::flex())));
            maps.iter_mut().flat_map(|map| &mut map.0).zip(whitened).for_each(|(entry, new)| *entry = new);
        });
        Ok(Self { maps, whitening, geometry: Geometry::of(&layouts) })
    }

    pub fn batch(&self, indices: &[usize], key: Key, device: &Device) -> SummaryBatch {
        let rows: Vec<&[f32]> = indices.iter().map(|&index| &self.maps[index].0[..]).collect();
        let counts: Vec<usize> = rows.iter().map(|rows| rows.len() / WIDTH).collect();
        let one = |i: usize| &rows[i][key.below(i as u32, counts[i]) * WIDTH..][..WIDTH];
        SummaryBatch {
            rows: matrix(rows.concat(), WIDTH, device),
            cosmology: matrix(indices.iter().flat_map(|&index| self.maps[index].1).collect(), COSMOLOGY, device),
            chosen: matrix((0..rows.len()).map(one).collect::<Vec<_>>().concat(), WIDTH, device),
            counts,
        }
    }
}
