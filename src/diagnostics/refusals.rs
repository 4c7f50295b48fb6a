//! How often a model's checks refuse good maps, and the same maps spoilt in known ways.

use crate::formats::Named;
use crate::model::Model;
use crate::numerics::random::Key;
use crate::observation::Observation;

/// Gives the new value at a pixel and a slice.
type Spoiler<'a> = Box<dyn Fn(usize, usize) -> f32 + 'a>;

fn spoilers(map: &Observation, key: Key) -> [(&'static str, Spoiler<'_>); 9] {
    let [cells, _, slices] = map.layout.shape();
    let at = move |pixel: usize, slice: usize| map.brightness_mk[pixel * slices + slice];
    let means: Vec<f32> = (0..slices).map(|slice| map.slice(slice).sum::<f32>() / cells.pow(2) as f32).collect();
    let (order, top_mean) = (key.permutation(cells.pow(2)), means[slices - 1]);
    let moved = move |pixel: usize, slice: usize| {
        let [x, y] =
            [(pixel / cells, 0), (pixel % cells, 1)].map(|(i, axis)| i + key.child(slice as u64).below(axis, cells));
        at(x % cells * cells + y % cells, slice)
    };
    let noise = move |pixel: usize, slice: usize| key.child(slice as u64).normal(pixel as u32);
    [
        // The slices keep their means, and stay above zero.
        ("noise", Box::new(move |pixel, slice| means[slice] * (0.3 * noise(pixel, slice)).exp())),
        ("added noise", Box::new(move |pixel, slice| at(pixel, slice) + 3.0 * noise(pixel, slice))),
        ("shuffled", Box::new(move |pixel, slice| at(order[pixel], slice))),
        ("neutral fraction", Box::new(move |pixel, slice| (at(pixel, slice) / 20.0).min(1.0))),
        ("density", Box::new(move |pixel, _| at(pixel, slices - 1) / top_mean.max(1e-3) - 1.0)),
        // Only the highest redshift's gas is colder than the background.
        ("absorption", Box::new(move |pixel, slice| at(pixel, slice) * if slice + 1 == slices { -0.5 } else { 1.0 })),
        ("doubled", Box::new(move |pixel, slice| at(pixel, slice) * 2.0)),
        ("halved", Box::new(move |pixel, slice| at(pixel, slice) / 2.0)),
        ("other patches", Box::new(moved)),
    ]
}

/// Whether `model` refuses the map as it is, and spoilt in each way that changes it. An empty map stays empty.
pub fn refusals(model: &Model, map: &Observation, key: Key) -> Named<Option<bool>> {
    let refuses = |map: &Observation| model.refuses(map);
    let slices = map.layout.redshifts.len();
    let spoilt = spoilers(map, key).map(|(name, value)| {
        let brightness_mk: Vec<f32> = (0..map.brightness_mk.len()).map(|i| value(i / slices, i % slices)).collect();
        (name, (brightness_mk != map.brightness_mk).then(|| refuses(&Observation { brightness_mk, ..map.clone() })))
    });
    [("good", Some(refuses(map)))].into_iter().chain(spoilt).map(|(name, refused)| (name.into(), refused)).collect()
}
