//! A convolution with Flipout (Wen et al. 2018) or dropout (Gal & Ghahramani 2016), then batch renormalisation
//! (Ioffe 2017) and a leaky ReLU.

use burn::module::{Module, Param};
use burn::tensor::{Device, Tensor, TensorData};

use super::parameter;
use crate::kernels::{DropRate, channel_moments, convolve, drop_out, normalise_and_activate};
use crate::numerics::random::Key;

/// A weight's first σ, against the size of the weights. It grows in training where the data allow.
pub(super) const INITIAL_NOISE: f32 = 0.01;

/// Kernels are `[9 · in, out]` and the rest `[1, out]`. The normalisation absorbs the convolution's bias.
#[derive(Module, Debug)]
pub struct Layer {
    pub kernel_mean: Param<Tensor<2>>,
    /// Absent with dropout.
    pub kernel_log_std: Option<Param<Tensor<2>>>,
    pub scale: Param<Tensor<2>>,
    pub shift: Param<Tensor<2>>,
    pub running_mean: Param<Tensor<2>>,
    pub running_std: Param<Tensor<2>>,
    #[module(skip)]
    dropout: DropRate,
}

/// How one training step treats the running moments.
#[derive(Clone, Copy, Debug)]
pub struct Renormalisation {
    /// From 0, which is batch normalisation, to 1, which has Ioffe's limits r ≤ 3 and |d| ≤ 5.
    pub strength: f32,
    /// The share of the running moments that this batch replaces.
    pub rate: f32,
}

impl Layer {
    pub fn new(inputs: usize, outputs: usize, dropout: Option<f64>, key: Key) -> Self {
        let (count, size) = (9 * inputs * outputs, (9.0 * inputs as f32).sqrt().recip());
        let row = |value: f32| parameter(vec![value; outputs], outputs);
        Self {
            kernel_mean: parameter(key.normals(count).into_iter().map(|x| x * size).collect(), outputs),
            kernel_log_std: dropout.is_none().then(|| parameter(vec![(INITIAL_NOISE * size).ln(); count], outputs)),
            scale: row(1.0),
            shift: row(0.0),
            running_mean: row(0.0).set_require_grad(false),
            running_std: row(1.0).set_require_grad(false),
            dropout: DropRate(dropout.unwrap_or(0.0)),
        }
    }

    /// Flipout's noise for a batch, `[example, 9 · in, out]`: one draw ε, times random signs for each
    /// example's input and output channels. Convolving with mean + σ·noise equals Wen et al.'s two
    /// convolutions, at the cost of one.
    fn flipout_noise(&self, examples: usize, key: Key) -> Tensor<3> {
        let [rows, outputs] = self.kernel_mean.dims();
        let (inputs, shared) = (rows / 9, key.child(0).normals(rows * outputs));
        let mut noise = Vec::with_capacity(examples * shared.len());
        for example in 0..examples {
            let key = key.child(1 + example as u64);
            let signs: Vec<f32> = (0..inputs + outputs).map(|i| 1.0 - 2.0 * (key.bits(i as u32) & 1) as f32).collect();
            for (row, input_sign) in shared.chunks(outputs).zip(signs[..inputs].iter().cycle()) {
                noise.extend(
                    row.iter().zip(&signs[inputs..]).map(|(epsilon, output_sign)| epsilon * input_sign * output_sign),
                );
            }
        }
        Tensor::from_data(TensorData::new(noise, [examples, rows, outputs]), &self.kernel_mean.device())
    }

    /// The training pass. It moves the running moments toward this batch's.
    pub fn train_on(&mut self, images: Tensor<4>, pool: bool, key: Key, renormalisation: Renormalisation) -> Tensor<4> {
        let (examples, kernel) = (images.dims()[0], self.kernel_mean.val());
        let convolved = match &self.kernel_log_std {
            Some(log_std) => convolve(
                images,
                self.flipout_noise(examples, key) * log_std.val().exp().unsqueeze() + kernel.unsqueeze(),
            ),
            None => {
                let keys = (0..examples as u64).map(|example| key.child(example)).collect();
                drop_out(convolve_alike(images, kernel), keys, self.dropout)
            }
        };
        let batch = channel_moments(&convolved);
        let (mean, std) = (self.running_mean.val().without_autodiff(), self.running_std.val().without_autodiff());
        let (max_ratio, max_offset) = (1.0 + 2.0 * renormalisation.strength, 5.0 * renormalisation.strength);
        let ratio = (batch.std.clone() / std.clone()).clamp(1.0 / max_ratio, max_ratio);
        let offset = ((batch.mean.clone() - mean.clone()) / std.clone()).clamp(-max_offset, max_offset);

        let follow = |running: Tensor<2>, batch: &Tensor<2>| {
            running * (1.0 - renormalisation.rate) + batch.clone() * renormalisation.rate
        };
        self.running_mean = self.running_mean.clone().map(|_| follow(mean, &batch.mean));
        self.running_std = self.running_std.clone().map(|_| follow(std, &batch.std));
        normalise_and_activate(
            convolved,
            batch,
            self.scale.val() * ratio,
            self.scale.val() * offset + self.shift.val(),
            pool,
        )
    }

    pub(super) fn folded(&self, device: &Device) -> Folded {
        let gain = self.scale.val() / self.running_std.val();
        let bias = (self.shift.val() - self.running_mean.val() * gain.clone()).to_device(device);
        let noise = self.kernel_log_std.as_ref().map_or(Noise::Dropout(self.dropout), |log_std| {
            Noise::Gaussian((log_std.val().exp() * gain.clone()).to_device(device).into())
        });
        Folded { kernel: (self.kernel_mean.val() * gain).to_device(device), noise, bias }
    }
}

/// A layer for inference, with the normalisation folded in.
#[derive(Clone)]
pub(super) struct Folded {
    pub kernel: Tensor<2>,
    pub noise: Noise,
    pub bias: Tensor<2>,
}

#[derive(Clone)]
pub(super) enum Noise {
    /// Each weight's σ.
    Gaussian(Box<Tensor<2>>),
    Dropout(DropRate),
}

/// Every image with the same kernel.
pub(super) fn convolve_alike(images: Tensor<4>, kernel: Tensor<2>) -> Tensor<4> {
    let examples = images.dims()[0];
    convolve(images, kernel.unsqueeze::<3>().repeat_dim(0, examples))
}
