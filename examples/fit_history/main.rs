//! Fits the history's coefficients to the simulator. FOLDER keeps each box's results, so a run resumes.
//!
//! ```sh
//! cargo run --release --example fit_history FOLDER src/history/fit.json
//! ```

mod boxes;
mod regression;

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, bail};

fn main() -> Result<()> {
    let paths: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [folder, out] = paths.as_slice() else { bail!("usage: fit_history FOLDER OUT.json") };
    fs::create_dir_all(folder)?;
    let coefficients: Vec<f32> = regression::fit(&boxes::all(folder)?).into_iter().map(|each| each as f32).collect();
    Ok(fs::write(out, serde_json::to_string_pretty(&coefficients)? + "\n")?)
}
