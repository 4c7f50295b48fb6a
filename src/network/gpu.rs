//! Finding a GPU, and checking that it can be trusted.

use burn::tensor::Device;
use burn::tensor::wgpu::wgpu::DeviceType;

use super::{Architecture, DeviceError, Network, Sampler, values};
use crate::numerics::random::{Key, Purpose};
use crate::observation::{Layout, Observation};

/// The default adapter, once it has passed the self-check. A software adapter is slower than
/// the CPU kernels, so it is taken only with `software_too`.
pub async fn open_gpu(software_too: bool) -> Result<Device, DeviceError> {
    let (device, setup) =
        Device::wgpu_options().init_with_setup_async().await.map_err(|error| DeviceError(error.to_string()))?;
    let adapter = setup.adapter.get_info();
    if adapter.device_type == DeviceType::Cpu && !software_too {
        return Err(DeviceError("the only adapter is a software one".into()));
    }
    self_check(&device, &Architecture::Stack { channels: vec![32, 64], dropout: None }).await?;
    self_check(&device, &Architecture::Stack { channels: vec![32], dropout: Some(0.1) }).await?;
    Ok(device)
}

/// A shader that fails validation in a browser may only be logged, and leave stale output. So a
/// small network with the paper's widths must first give the same draws as on the CPU.
async fn self_check(device: &Device, architecture: &Architecture) -> Result<(), DeviceError> {
    let layout = Layout { cells: 20, ..Layout::of_the_paper() };
    let network = Network::new(architecture, &layout, 1, 0);
    let brightness_mk = Key::new(0, Purpose::Boxes).normals(layout.shape().iter().product());
    let observation = Observation { layout, brightness_mk, stated: Default::default(), assumed: Vec::new() };
    let features =
        |device: &Device| Sampler::new(&network, &observation, device).map(|sampler| sampler.features(0, 0..2));
    let found = features(device)?.into_data_async().await.map_err(|error| DeviceError(error.to_string()))?;
    let expected = values(features(&Device::flex())?);
    let tolerance = 1e-4 * expected.iter().fold(0.0f32, |size, value| size.max(value.abs()));
    let agrees = found.iter::<f32>().zip(&expected).all(|(found, expected)| (found - expected).abs() <= tolerance);
    if agrees { Ok(()) } else { Err(DeviceError("its self-check disagrees with the CPU".into())) }
}
