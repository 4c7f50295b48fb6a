//! The convolutional trunk of Hortúa, Malagò & Volpi (2020), in its training form and its inference form.

use std::ops::Range;

use burn::module::Module;
use burn::tensor::{Device, Tensor, TensorData};

use super::layer::{Folded, Noise, convolve_alike};
use super::{Layer, Renormalisation, Whitening};
use crate::kernels::{convolve_and_activate, drop_and_activate, sample_kernels};
use crate::numerics::random::Key;
use crate::observation::Observation;

#[derive(Module, Debug)]
pub struct StackTrunk {
    pub whitening: Whitening,
    pub layers: Vec<Layer>,
    /// Of the stacks that it takes.
    #[module(skip)]
    pub(super) shape: [usize; 3],
}

fn pools(layer: usize) -> bool {
    layer % 2 == 1
}

impl StackTrunk {
    pub(super) fn new(shape @ [.., redshifts]: [usize; 3], channels: &[usize], dropout: Option<f64>, key: Key) -> Self {
        let widths: Vec<usize> = [redshifts].into_iter().chain(channels.iter().flat_map(|&width| [width; 2])).collect();
        let layers =
            widths.windows(2).zip(0..).map(|(pair, index)| Layer::new(pair[0], pair[1], dropout, key.child(index)));
        Self { whitening: Whitening::identity(redshifts), layers: layers.collect(), shape }
    }

    /// The features of a training batch of brightness, with one weight draw.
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
}

/// A trained trunk and one map, on a device.
pub(super) struct StackSampler {
    layers: Vec<Folded>,
    /// What every draw shares: the first convolution's input or, with dropout, its output.
    image: Tensor<4>,
}

impl StackSampler {
    pub fn new(trunk: &StackTrunk, observation: &Observation, device: &Device) -> Self {
        let layers: Vec<Folded> = trunk.layers.iter().map(|layer| layer.folded(device)).collect();
        let [rows, columns, channels] = observation.layout.shape();
        let data = TensorData::new(observation.brightness_mk.clone(), [1, rows, columns, channels]);
        let image = trunk.whitening.forward(Tensor::from_data(data, &Device::flex())).to_device(device);
        let image = match layers[0].noise {
            Noise::Gaussian(_) => image,
            Noise::Dropout(_) => convolve_alike(image, layers[0].kernel.clone()),
        };
        Self { layers, image }
    }

    /// The size of the largest array that a draw needs.
    pub fn floats_per_draw(&self) -> usize {
        let floats = self.layers.iter().enumerate().map(|(index, layer)| {
            let [rows, channels] = layer.kernel.dims();
            channels * rows.max((self.image.dims()[1] >> (index / 2)).pow(2))
        });
        floats.max().unwrap_or(1)
    }

    pub fn features(&self, key: Key, draws: Range<usize>) -> Tensor<2> {
        let mut images = self.image.clone();
        for (index, Folded { kernel, noise, bias }) in self.layers.iter().cloned().enumerate() {
            let keys = draws.clone().map(|draw| key.child(draw as u64).child(index as u64)).collect();
            images = match noise {
                Noise::Gaussian(std) => {
                    convolve_and_activate(images, sample_kernels(kernel, *std, keys), bias, pools(index))
                }
                Noise::Dropout(rate) => {
                    let convolved = if index == 0 { images } else { convolve_alike(images, kernel) };
                    drop_and_activate(convolved, keys, rate, bias, pools(index))
                }
            };
        }
        images.flatten(1, 3)
    }
}
