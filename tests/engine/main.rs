//! The library against independent references. `tests/oracles/` holds the scripts that made the fixtures.

mod arrays;
mod diagnostics;
mod files;
mod flows;
mod fuzz;
mod general;
mod history;
mod inputs;
mod kernels;
mod links;
mod models;
mod posterior;
mod recalibration;
mod sets;
mod simulator;
mod training;

use std::fs::File;
use std::path::{Path, PathBuf};

use reionflow::formats::npy::Npy;

fn fixture(name: impl AsRef<Path>) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

fn read_array(path: &Path) -> (Vec<usize>, Vec<f32>) {
    let array = Npy::open(File::open(path).unwrap()).unwrap();
    (array.shape.clone(), array.values().unwrap())
}

fn read_json<T: serde::de::DeserializeOwned>(path: &Path) -> T {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

/// `scripts/test` provides a software adapter where there is no GPU. A process can open it only once.
#[cfg(feature = "gpu")]
fn gpu() -> burn::tensor::Device {
    static GPU: std::sync::OnceLock<burn::tensor::Device> = std::sync::OnceLock::new();
    GPU.get_or_init(|| pollster::block_on(reionflow::network::open_gpu(true)).unwrap()).clone()
}
