//! Feeds weight draws to a device in pieces that suit it.

use std::ops::Range;

use burn::tensor::{Device, Tensor};
use rayon::prelude::*;
use web_time::{Duration, Instant};

use super::{Network, Sampler};
use crate::observation::Observation;

/// Long enough to keep a GPU busy, and far from the two seconds at which drivers reset it.
const SUBMISSION_TIME: Duration = Duration::from_millis(100);
/// On one core, these outlast the message that asks for them many times over.
const CPU_DRAWS: usize = 4;
/// WebGPU's default limit on one binding.
const MAX_BUFFER_BYTES: usize = 128 << 20;

#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct DeviceError(pub String);

/// Turns one map into a [row](Network::rows) for each weight draw.
pub struct Runner {
    /// The error is that the network can't take the map.
    sampler: Result<Sampler, DeviceError>,
    network: Network,
    place: Place,
    /// The draws that took about `SUBMISSION_TIME` last time.
    draws_per_submission: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Gpu,
    /// One draw at a time on each core, which keeps its activations in cache.
    Cores,
    /// All draws at once on one core.
    Core,
}

impl Runner {
    pub fn new(network: &Network, observation: &Observation, device: &Device) -> Self {
        let place = match network.suits_gpu() {
            true if *device != Device::flex() => Place::Gpu,
            true => Place::Cores,
            false => Place::Core,
        };
        Self {
            sampler: Sampler::new(network, observation, device),
            network: network.clone(),
            place,
            draws_per_submission: if place == Place::Gpu { 1 } else { CPU_DRAWS },
        }
    }

    /// How many draws the device should be asked for at a time, at least.
    pub fn appetite(&self) -> usize {
        self.draws_per_submission
    }

    /// Its trunk and map, unless they are on a GPU.
    pub fn on_cpu(&self) -> Option<&Sampler> {
        self.sampler.as_ref().ok().filter(|_| self.place != Place::Gpu)
    }

    /// The outputs for `draws`, row after row. They don't depend on how the draws are divided among calls.
    pub async fn outputs(&mut self, seed: u64, draws: Range<usize>) -> Result<Vec<f32>, DeviceError> {
        let sampler = self.sampler.as_ref().map_err(Clone::clone)?;
        let (network, context) = (&self.network, sampler.context());
        let on_cpu = |draws: Range<usize>| network.rows(sampler.features(seed, draws), &context);
        let outputs: Vec<f32> = match self.place {
            Place::Gpu => submit(sampler, network, seed, draws, &mut self.draws_per_submission).await?,
            Place::Cores => draws.into_par_iter().flat_map_iter(|draw| on_cpu(draw..draw + 1)).collect(),
            Place::Core => on_cpu(draws),
        };
        let finite = outputs.iter().all(|output| output.is_finite());
        if finite { Ok(outputs) } else { Err(DeviceError("the network's outputs are not finite".into())) }
    }
}

async fn submit(
    sampler: &Sampler,
    network: &Network,
    seed: u64,
    draws: Range<usize>,
    draws_per_submission: &mut usize,
) -> Result<Vec<f32>, DeviceError> {
    let draws_per_dispatch = (MAX_BUFFER_BYTES / (4 * sampler.floats_per_draw())).clamp(1, 1024);
    let (mut outputs, mut first) = (Vec::new(), draws.start);
    while first < draws.end {
        let (start, end) = (Instant::now(), draws.end.min(first + *draws_per_submission));
        let dispatch = |from: usize| sampler.features(seed, from..end.min(from + draws_per_dispatch));
        for features in (first..end).step_by(draws_per_dispatch).map(dispatch).collect::<Vec<_>>() {
            let features = features.into_data_async().await.map_err(|error| DeviceError(error.to_string()))?;
            outputs.extend(network.rows(Tensor::from_data(features, &Device::flex()), &[]));
        }
        let pace = (end - first) as f64 * SUBMISSION_TIME.div_duration_f64(start.elapsed());
        *draws_per_submission = (pace as usize).clamp(1, (8 * *draws_per_submission).min(1 << 14));
        first = end;
    }
    Ok(outputs)
}
