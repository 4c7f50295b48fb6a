//! The convolutional trunk of Hortúa, Malagò & Volpi (2020), in its training form and its inference form.

use std::ops::Range;

use burn::module::Module;
use burn::tensor::{Device, Tensor, TensorData};

use super::{Layer, Renormalisation, Whitening};
use crate::kernels::{convolve_and_activate, sample_kernels};
use crate::numerics::random::Key;
use crate::observation::Observation;

#[derive(Module, Debug)]
pub struct StackTrunk {
    pub whitening: Whitening,
    pub layers: Vec<Layer>,
}

fn pools(layer: usize) -> bool {
    layer % 2 == 1
}

impl StackTrunk {
    pub(super) fn new(redshifts: usize, channels: &[usize], key: Key) -> Self {
        let widths: Vec<usize> = [redshifts].into_iter().chain(channels.iter().flat_map(|&width| [width; 2])).collect();
        let layers = widths.windows(2).zip(0..).map(|(pair, index)| Layer::new(pair[0], pair[1], key.child(index)));
        Self { whitening: Whitening::identity(redshifts), layers: layers.collect() }
    }

    /// The features of a training batch of brightness, with one Flipout draw.
    pub fn train_on(&mut self, brightness_mk: Tensor<4>, key: Key, renormalisation: Renormalisation) -> Tensor<2> {
        let mut images = self.whitening.forward(brightness_mk);
        for (index, layer) in self.layers.iter_mut().enumerate() {
            images = layer.train_on(images, pools(index), key.child(index as u64), renormalisation);
        }
        images.flatten(1, 3)
    }

    pub(super) fn channels(&self) -> usize {
        self.layers[self.layers.len() - 1].kernel_mean.dims()[1]
    }

    /// The stack whose features number `features`.
    pub(super) fn shape(&self, features: usize) -> [usize; 3] {
        let side = (features / self.channels()).isqrt() << (self.layers.len() / 2);
        [side, side, self.whitening.mean.dims()[1]]
    }
}

/// A trained trunk and one map, on a device.
pub(super) struct StackSampler {
    layers: Vec<[Tensor<2>; 3]>,
    /// The input of the first convolution, which every draw shares.
    image: Tensor<4>,
}

impl StackSampler {
    pub fn new(trunk: &StackTrunk, observation: &Observation, device: &Device) -> Self {
        let layers = trunk.layers.iter().map(|layer| layer.folded().map(|tensor| tensor.to_device(device))).collect();
        let [rows, columns, channels] = observation.layout.shape();
        let data = TensorData::new(observation.brightness_mk.clone(), [1, rows, columns, channels]);
        Self { layers, image: trunk.whitening.forward(Tensor::from_data(data, &Device::flex())).to_device(device) }
    }

    /// The size of the largest array that a draw needs.
    pub fn floats_per_draw(&self) -> usize {
        let floats = self.layers.iter().enumerate().map(|(index, [mean, ..])| {
            let [rows, channels] = mean.dims();
            channels * rows.max((self.image.dims()[1] >> (index / 2)).pow(2))
        });
        floats.max().unwrap_or(1)
    }

    pub fn features(&self, key: Key, draws: Range<usize>) -> Tensor<2> {
        let mut images = self.image.clone();
        for (index, [mean, std, bias]) in self.layers.iter().cloned().enumerate() {
            let keys = draws.clone().map(|draw| key.child(draw as u64).child(index as u64)).collect();
            images = convolve_and_activate(images, sample_kernels(mean, std, keys), bias, pools(index));
        }
        images.flatten(1, 3)
    }
}
