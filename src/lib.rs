//! Calibrated constraints on σ₈, Ωm, ζ and Tvir from 21-cm maps.
//!
//! Data flows one way: bytes → [`Observation`](observation::Observation) → [`Model`](model::Model) →
//! [`Inference`](posterior::Inference) → figures and exports.
//!
//! ```
//! use reionflow::model::Model;
//! use reionflow::network::Runner;
//! use reionflow::observation::Observation;
//! use reionflow::posterior::Inference;
//!
//! let (recalibration, base) = (std::fs::read("models/paper.safetensors")?, std::fs::read("models/paper-flipout.safetensors")?);
//! let model = Model::from_bytes(&recalibration, [base])?;
//! let map = Observation::from_npy(std::fs::File::open("www/examples/paper-table-6.npy")?, &model.header.input)?;
//! assert!(model.check(&map).iter().all(|check| check.passed));
//!
//! let mut runner = Runner::new(&model.network, &map, &burn::tensor::Device::flex());
//! let mut inference = Inference::new(&model, 0, None);
//! while !inference.done() {
//!     pollster::block_on(inference.advance(&mut runner))?;
//! }
//! let [low, high] = inference.marginals()[0].interval(0.997);
//! assert!(low < 0.664 && 0.664 < high);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub mod cosmology;
pub mod diagnostics;
pub mod export;
pub mod flow;
pub mod formats;
pub mod history;
pub mod kernels;
pub mod link;
pub mod model;
pub mod network;
pub mod numerics;
pub mod observation;
pub mod parameters;
pub mod plot;
pub mod posterior;
pub mod simulate;
pub mod summary;
pub mod train;
