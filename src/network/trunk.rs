//! The network, in its training form and its inference form.

use std::ops::Range;

use burn::module::Module;
use burn::tensor::{Device, Tensor, TensorData};
use serde::{Deserialize, Serialize};

use super::{Head, Layer, Renormalisation, Whitening};
use crate::kernels::{convolve_and_activate, sample_kernels};
use crate::numerics::random::{Key, Purpose};
use crate::observation::{Layout, Observation};

/// Blocks of two 3 × 3 convolutions and a 2 × 2 maximum, then a dense head.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Architecture {
    /// The channels of each block.
    pub channels: Vec<usize>,
}

impl Architecture {
    pub fn of_the_paper() -> Self {
        Self { channels: vec![32, 32, 32, 32, 64] }
    }

    /// The side of a slice must be a multiple of this.
    pub fn stride(&self) -> usize {
        1 << self.channels.len()
    }

    /// The positions and the channels that the last block leaves.
    pub fn features(&self, layout: &Layout) -> [usize; 2] {
        [(layout.cells / self.stride()).pow(2), self.channels[self.channels.len() - 1]]
    }
}

#[derive(Module, Debug)]
pub struct Network {
    pub whitening: Whitening,
    pub layers: Vec<Layer>,
    pub head: Head,
}

fn pools(layer: usize) -> bool {
    layer % 2 == 1
}

impl Network {
    /// An untrained network on the CPU, for `dimension` parameters.
    pub fn new(architecture: &Architecture, layout: &Layout, dimension: usize, seed: u64) -> Self {
        let key = Key::new(seed, Purpose::Initialisation);
        let widths: Vec<usize> = [layout.redshifts.len()]
            .into_iter()
            .chain(architecture.channels.iter().flat_map(|&width| [width; 2]))
            .collect();
        Self {
            whitening: Whitening::identity(widths[0]),
            layers: widths
                .windows(2)
                .zip(0..)
                .map(|(pair, index)| Layer::new(pair[0], pair[1], key.child(index)))
                .collect(),
            head: Head::new(architecture.features(layout).iter().product(), dimension),
        }
    }

    /// The head's outputs for a training batch of brightness, with one Flipout draw. The features of a
    /// crop are repeated to fill the head.
    pub fn train_on(&mut self, brightness_mk: Tensor<4>, key: Key, renormalisation: Renormalisation) -> Tensor<2> {
        let mut images = self.whitening.forward(brightness_mk);
        for (index, layer) in self.layers.iter_mut().enumerate() {
            images = layer.train_on(images, pools(index), key.child(index as u64), renormalisation);
        }
        let features = images.flatten::<2>(1, 3);
        let repeats = self.head.weight.dims()[0] / features.dims()[1];
        self.head.forward(Tensor::cat(vec![features; repeats], 1))
    }

    pub fn divergence(&self) -> Tensor<1> {
        Tensor::cat(self.layers.iter().map(Layer::divergence).collect(), 0).sum()
    }
}

/// A trained network's trunk, ready to draw weights on a device.
#[derive(Clone)]
pub struct Sampler {
    whitening: Whitening,
    layers: Vec<[Tensor<2>; 3]>,
    device: Device,
}

impl Sampler {
    /// `network` must be on the CPU.
    pub fn new(network: &Network, device: &Device) -> Self {
        let layers = network.layers.iter().map(|layer| layer.folded().map(|tensor| tensor.to_device(device))).collect();
        Self { whitening: network.whitening.clone(), layers, device: device.clone() }
    }

    /// The input of the first convolution, which every draw shares.
    pub fn prepare(&self, observation: &Observation) -> Tensor<4> {
        let [rows, columns, channels] = observation.layout.shape();
        let data = TensorData::new(observation.brightness_mk.clone(), [1, rows, columns, channels]);
        self.whitening.forward(Tensor::from_data(data, &Device::flex())).to_device(&self.device)
    }

    /// The last block's output for each of `draws`. A draw's weights depend on (seed, draw, layer) alone.
    pub fn features(&self, image: &Tensor<4>, seed: u64, draws: Range<usize>) -> Tensor<2> {
        let key = Key::new(seed, Purpose::WeightDraws);
        let mut images = image.clone();
        for (index, [mean, std, bias]) in self.layers.iter().cloned().enumerate() {
            let keys = draws.clone().map(|draw| key.child(draw as u64).child(index as u64)).collect();
            images = convolve_and_activate(images, sample_kernels(mean, std, keys), bias, pools(index));
        }
        images.flatten(1, 3)
    }

    pub fn device(&self) -> &Device {
        &self.device
    }
}
