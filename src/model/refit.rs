//! What one recalibration adds to a model.

use burn::module::{Module, Param};
use burn::tensor::Tensor;
use serde::{Deserialize, Serialize};

use super::{Conversion, tensors};
use crate::flow::{Flow, FlowShape};
use crate::network::{Gaussians, Head, parameter};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RefitShape {
    pub flow: FlowShape,
    /// Present if the prior changed by more than a shift and a stretch, or a parameter was frozen.
    pub conversion: Option<Conversion>,
    /// Whether the maps were of a kind that the model refused, so that its checks were fitted anew.
    pub foreign: bool,
    /// Whether the labels were shifted or stretched against the model's estimates.
    pub shifted: bool,
}

/// A row x becomes (x − centre) · gain.
#[derive(Module, Debug)]
pub struct Standard {
    pub centre: Param<Tensor<2>>,
    pub gain: Param<Tensor<2>>,
}

impl Standard {
    fn identity(channels: usize) -> Self {
        Self { centre: parameter(vec![0.0; channels], channels), gain: parameter(vec![1.0; channels], channels) }
    }

    /// Gives each column of `rows` a mean of 0 and a variance of about 1. The columns have been whitened on other
    /// maps, so one that barely varies on these is not amplified much.
    pub fn fit(rows: Tensor<2>) -> Self {
        let (variance, centre) = rows.var_mean_bias(0);
        let [centre, gain] = [centre, (variance + 0.05).sqrt().recip()].map(Param::from_tensor);
        tensors::rounded(Self { centre, gain }, 127)
    }

    pub fn forward(&self, rows: Tensor<2>) -> Tensor<2> {
        (rows - self.centre.val()) * self.gain.val()
    }
}

#[derive(Module, Debug)]
pub struct Refit {
    /// Applied to the trunk's whitened features, before the head.
    pub input: Standard,
    /// Gives the [correction](crate::network::Gaussians::corrected) to each draw's Gaussian.
    pub head: Head,
    /// Samples pass through it before any earlier flow.
    pub flow: Flow,
    /// For foreign maps, what the checks apply to the trunk's whitened features.
    pub signature: Option<Standard>,
}

impl Refit {
    /// One that changes nothing.
    pub fn new(shape: &RefitShape, channels: usize, dimension: usize, seed: u64) -> Self {
        Self {
            input: Standard::identity(channels),
            head: Head::new(channels, Gaussians::correction_width(dimension)),
            flow: Flow::new(shape.flow, dimension, seed),
            signature: shape.foreign.then(|| Standard::identity(channels)),
        }
    }

    /// With weights that are whole multiples, up to `levels`, of a power of two. Saving it loses nothing.
    #[must_use]
    pub fn rounded(mut self, levels: u8) -> Self {
        self.flow.prune();
        tensors::rounded(self, levels)
    }
}
