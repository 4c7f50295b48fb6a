//! Feeds weight draws to a device in pieces that suit it.

use std::ops::Range;

use burn::tensor::{Device, Tensor};
use rayon::prelude::*;
use web_time::{Duration, Instant};

use super::{Head, Network, Sampler, values};
use crate::observation::Observation;

/// Long enough to keep a GPU busy, and far from the two seconds at which drivers reset it.
const SUBMISSION_TIME: Duration = Duration::from_millis(100);
/// On one core, these outlast the message that asks for them many times over.
const CPU_DRAWS: usize = 4;
/// WebGPU's default limit on one binding.
const MAX_BUFFER_BYTES: usize = 128 << 20;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct DeviceError(pub String);

/// Turns one map into the head's outputs, a row for each weight draw.
pub struct Runner {
    sampler: Sampler,
    head: Head,
    image: Tensor<4>,
    /// The draws whose largest activations fit one buffer.
    draws_per_dispatch: usize,
    /// The draws that took about `SUBMISSION_TIME` last time.
    draws_per_submission: usize,
}

impl Runner {
    pub fn new(network: &Network, observation: &Observation, device: &Device) -> Self {
        let sampler = Sampler::new(network, device);
        let floats = network.layers.iter().enumerate().map(|(index, layer)| {
            let [rows, channels] = layer.kernel_mean.dims();
            channels * rows.max((observation.layout.cells >> (index / 2)).pow(2))
        });
        let draws_per_dispatch = (MAX_BUFFER_BYTES / (4 * floats.max().unwrap_or(1))).clamp(1, 1024);
        Self {
            image: sampler.prepare(observation),
            sampler,
            head: network.head.clone(),
            draws_per_dispatch,
            draws_per_submission: if *device == Device::flex() { CPU_DRAWS } else { 1 },
        }
    }

    /// How many draws the device should be asked for at a time, at least.
    pub fn appetite(&self) -> usize {
        self.draws_per_submission
    }

    /// The outputs for `draws`, row after row. They don't depend on how the draws are divided among calls.
    pub async fn outputs(&mut self, seed: u64, draws: Range<usize>) -> Result<Vec<f32>, DeviceError> {
        let outputs = if *self.sampler.device() == Device::flex() {
            // One draw at a time keeps its activations in cache.
            let one = |draw: usize| values(self.head.forward(self.sampler.features(&self.image, seed, draw..draw + 1)));
            draws.into_par_iter().flat_map_iter(one).collect()
        } else {
            self.submit(seed, draws).await?
        };
        let finite = outputs.iter().all(|output| output.is_finite());
        if finite { Ok(outputs) } else { Err(DeviceError("the network's outputs are not finite".into())) }
    }

    async fn submit(&mut self, seed: u64, draws: Range<usize>) -> Result<Vec<f32>, DeviceError> {
        let (mut outputs, mut first) = (Vec::new(), draws.start);
        while first < draws.end {
            let (start, end) = (Instant::now(), draws.end.min(first + self.draws_per_submission));
            let dispatch =
                |from: usize| self.sampler.features(&self.image, seed, from..end.min(from + self.draws_per_dispatch));
            for features in (first..end).step_by(self.draws_per_dispatch).map(dispatch).collect::<Vec<_>>() {
                let features = features.into_data_async().await.map_err(|error| DeviceError(error.to_string()))?;
                outputs.extend(values(self.head.forward(Tensor::from_data(features, &Device::flex()))));
            }
            let pace = (end - first) as f64 * SUBMISSION_TIME.div_duration_f64(start.elapsed());
            self.draws_per_submission = (pace as usize).clamp(1, (8 * self.draws_per_submission).min(1 << 14));
            first = end;
        }
        Ok(outputs)
    }
}
