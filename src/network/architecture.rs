//! The two kinds of network: a Bayesian trunk, then a dense head.

use burn::module::{Module, Param};
use burn::tensor::Tensor;
use serde::{Deserialize, Serialize};

use super::{Gaussians, Head, SetShape, SetTrunk, StackTrunk, values};
use crate::numerics::random::{Key, Purpose};
use crate::observation::Layout;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Architecture {
    /// For one layout: blocks of two 3 × 3 convolutions and a 2 × 2 maximum, each with this many channels.
    Stack {
        channels: Vec<usize>,
        /// The rate of MC dropout. Without it every weight is a Gaussian.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        dropout: Option<f64>,
    },
    /// For any set of slices: dense layers on their summaries.
    Set(SetShape),
}

impl Architecture {
    pub fn of_the_paper() -> Self {
        Self::Stack { channels: Self::channels_for(128), dropout: None }
    }

    /// The paper's, less the blocks that would leave under four cells a side.
    pub fn channels_for(cells: usize) -> Vec<usize> {
        [32, 32, 32, 32, 64][7 - cells.clamp(8, 128).ilog2() as usize..].into()
    }

    pub fn general() -> Self {
        Self::Set(SetShape { slice_width: 80, map_width: 128, context: 12 })
    }

    /// The factor by which the trunk shrinks a side. Each pooling leaves out an odd last row and column.
    pub fn stride(&self) -> usize {
        match self {
            Self::Stack { channels, .. } => 1 << channels.len(),
            Self::Set(_) => 1,
        }
    }

    /// The positions and the channels that the trunk leaves.
    pub fn features(&self, layout: &Layout) -> [usize; 2] {
        match self {
            Self::Stack { channels, .. } => [(layout.cells / self.stride()).pow(2), channels[channels.len() - 1]],
            Self::Set(shape) => [1, shape.features()],
        }
    }

    /// How many numbers the trunk hands to the flow.
    pub fn context(&self) -> usize {
        match self {
            Self::Stack { .. } => 0,
            Self::Set(shape) => shape.context,
        }
    }
}

#[derive(Module, Debug)]
#[expect(clippy::large_enum_variant, reason = "a program holds few networks")]
pub enum Trunk {
    Stack(StackTrunk),
    Set(SetTrunk),
}

#[derive(Module, Debug)]
pub struct Network {
    pub trunk: Trunk,
    pub head: Head,
}

impl Network {
    /// An untrained network on the CPU, for `dimension` parameters.
    pub fn new(architecture: &Architecture, layout: &Layout, dimension: usize, seed: u64) -> Self {
        let key = Key::new(seed, Purpose::Initialisation);
        let trunk = match architecture {
            Architecture::Stack { channels, dropout } => {
                Trunk::Stack(StackTrunk::new(layout.shape(), channels, *dropout, key))
            }
            Architecture::Set(shape) => Trunk::Set(SetTrunk::new(shape, key)),
        };
        Self { trunk, head: Head::new(architecture.features(layout).iter().product(), Gaussians::outputs(dimension)) }
    }

    /// Whether a draw is work enough to send to a GPU, or to share among workers.
    pub fn suits_gpu(&self) -> bool {
        matches!(self.trunk, Trunk::Stack(_))
    }

    /// The trunk's features averaged over positions, for each row of `features`.
    pub fn pool(&self, features: Tensor<2>) -> Tensor<2> {
        let Trunk::Stack(trunk) = &self.trunk else { return features };
        let ([rows, width], channels) = (features.dims(), trunk.channels());
        features.reshape([rows, width / channels, channels]).mean_dim(1).reshape([rows, channels])
    }

    /// A row for each of the trunk's `features`: the head's outputs, the pooled features, and the flow's `context`.
    pub fn rows(&self, features: Tensor<2>, context: &[f32]) -> Vec<f32> {
        let own = Tensor::cat(vec![self.head.forward(features.clone()), self.pool(features)], 1);
        let width = own.dims()[1];
        values(own).chunks(width).flat_map(|row| row.iter().chain(context)).copied().collect()
    }

    /// The sum of a `term` of each Bayesian kernel's means and, unless it has dropout, its ln σ.
    fn over_kernels(&self, term: impl Fn(Tensor<2>, Option<Tensor<2>>) -> Tensor<1>) -> Tensor<1> {
        let kernels: Vec<_> = match &self.trunk {
            Trunk::Stack(trunk) => {
                trunk.layers.iter().map(|each| (&each.kernel_mean, each.kernel_log_std.as_ref())).collect()
            }
            Trunk::Set(trunk) => {
                trunk.bayesian.iter().map(|each| (&each.kernel_mean, Some(&each.kernel_log_std))).collect()
            }
        };
        let terms = kernels.into_iter().map(|(mean, log_std)| term(mean.val(), log_std.map(Param::val)));
        Tensor::cat(terms.collect(), 0).sum()
    }

    /// KL(q‖p) from the weights' Gaussians to a standard normal prior. Dropout has none.
    pub fn divergence(&self) -> Tensor<1> {
        self.over_kernels(|mean, log_std| match log_std {
            Some(log_std) => (((log_std.clone() * 2.0).exp() + mean.square() - 1.0) * 0.5 - log_std).sum(),
            None => Tensor::zeros([1], &mean.device()),
        })
    }

    /// The paper's L2 term: of the weights with dropout, and otherwise of their scales, which it raises.
    pub fn squares(&self) -> Tensor<1> {
        self.over_kernels(|mean, log_std| log_std.unwrap_or(mean).square().sum())
    }
}
