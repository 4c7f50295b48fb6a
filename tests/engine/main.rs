//! The library against independent references. `tests/oracles/` holds the scripts that made the fixtures.

mod simulator;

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
