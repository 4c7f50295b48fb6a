//! The training maps in the form that each kind of trunk reads them.

use burn::tensor::{Device, Tensor, TensorData};
use rayon::prelude::*;

use super::{Dataset, DatasetError};
use crate::model::Geometry;
use crate::network::{Whitening, matrix, values};
use crate::numerics::random::Key;
use crate::observation::Orientation;
use crate::summary::{COSMOLOGY, Summary, WIDTH};

/// Whitening leaves smaller differences alone: files are rounded at about this level.
const NOISE_FLOOR_MK: f64 = 0.1;
/// The same for summaries, which are of order one.
const SUMMARY_FLOOR: f64 = 0.03;

pub(super) fn pixel_whitening(dataset: &Dataset) -> Result<Whitening, DatasetError> {
    let [cells, _, channels] = dataset.layout.shape();
    let pixels = dataset.sample(512, |map| {
        map.brightness_mk.chunks(channels).step_by(cells / 4 + 1).flatten().copied().collect::<Vec<f32>>()
    })?;
    Ok(Whitening::fit(&pixels.concat(), channels, NOISE_FLOOR_MK))
}

/// `side` cells a side of each of the maps, turned at random.
pub(super) fn images(
    dataset: &Dataset,
    indices: &[usize],
    side: usize,
    key: Key,
    device: &Device,
) -> Result<Tensor<4>, DatasetError> {
    let [cells, _, channels] = dataset.layout.shape();
    let mut brightness = vec![0.0; indices.len() * side * side * channels];
    let slots = brightness.par_chunks_mut(side * side * channels).zip(indices).enumerate();
    slots.try_for_each(|(slot, (out, &index))| {
        let orientation = Orientation::random(key.child(slot as u64), cells, dataset.periodic);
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
