//! Affine flows: IAF (Kingma et al. 2016), MAF (Papamakarios et al. 2017) and RealNVP (Dinh et al. 2017).
//!
//! All three are the map x ↦ x·exp(s(x)) + t(x), where s and t of a coordinate depend on coordinates of a
//! lower rank. It takes one pass, and its inverse takes a pass for each rank. Points are `[rows, dimension]`.

use burn::module::Module;
use burn::tensor::Tensor;
use serde::{Deserialize, Serialize};

use super::conditioner::Conditioner;
use crate::numerics::random::{Key, Purpose};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FlowKind {
    /// Every coordinate has its own rank, and sampling is the single pass.
    Iaf,
    /// Every coordinate has its own rank, and the density is the single pass.
    Maf,
    /// Two ranks: one half of the coordinates moves the other.
    Nvp,
}

impl FlowKind {
    pub const ALL: [Self; 3] = [Self::Iaf, Self::Maf, Self::Nvp];

    pub fn name(self) -> &'static str {
        ["iaf", "maf", "nvp"][self as usize]
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| kind.name() == name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FlowShape {
    pub kind: FlowKind,
    pub bijectors: usize,
    /// The width of the two hidden layers.
    pub hidden: usize,
    /// How many numbers from the network condition it.
    #[serde(default)]
    pub context: usize,
}

#[derive(Module, Debug)]
pub struct Flow {
    pub bijectors: Vec<Conditioner>,
    #[module(skip)]
    kind: FlowKind,
}

/// Points, and the log-determinant `[rows, 1]` of the map that produced them.
pub type Mapped = (Tensor<2>, Tensor<2>);

impl Flow {
    /// The identity, on the CPU.
    pub fn new(shape: FlowShape, dimension: usize, seed: u64) -> Self {
        let key = Key::new(seed, Purpose::Initialisation).child(u64::MAX);
        Self {
            bijectors: (0..shape.bijectors)
                .map(|i| Conditioner::new(dimension, shape.hidden, shape.context, key.child(i as u64)))
                .collect(),
            kind: shape.kind,
        }
    }

    /// The fixed permutations: every other bijector reverses the order, and every pair rotates it by one.
    fn ranks(&self, bijector: usize, dimension: usize) -> Vec<usize> {
        let rank = |coordinate: usize| {
            let place = (coordinate + bijector / 2) % dimension;
            let place = if bijector % 2 == 1 { dimension - 1 - place } else { place };
            if self.kind == FlowKind::Nvp { 2 * place / dimension } else { place }
        };
        (0..dimension).map(rank).collect()
    }

    /// Zeroes the weights that have no effect, so that the file compresses well.
    pub fn prune(&mut self) {
        for i in 0..self.bijectors.len() {
            let ranks = self.ranks(i, self.bijectors[i].layers[0].weight.dims()[0]);
            self.bijectors[i].prune(&ranks);
        }
    }

    fn step(
        &self,
        (points, log_determinant): Mapped,
        context: Option<&Tensor<2>>,
        bijector: usize,
        single_pass: bool,
    ) -> Mapped {
        let (conditioner, ranks) = (&self.bijectors[bijector], self.ranks(bijector, points.dims()[1]));
        let conditioner = conditioner.masked(&ranks, context);
        let [mut shift, mut log_scale] = conditioner(points.clone());
        if single_pass {
            return (points * log_scale.clone().exp() + shift, log_determinant + log_scale.sum_dim(1));
        }
        let undo = |shift: Tensor<2>, log_scale: Tensor<2>| (points.clone() - shift) / log_scale.exp();
        for _ in 0..ranks.iter().copied().max().unwrap_or(0) {
            [shift, log_scale] = conditioner(undo(shift, log_scale));
        }
        (undo(shift, log_scale.clone()), log_determinant - log_scale.sum_dim(1))
    }

    fn start(points: Tensor<2>) -> Mapped {
        let zeros = Tensor::zeros([points.dims()[0], 1], &points.device());
        (points, zeros)
    }

    /// From the Gaussian's side to the parameters' side. A conditioned flow needs its `context`: a row for each
    /// point, or one for all.
    pub fn forward(&self, points: Tensor<2>, context: Option<&Tensor<2>>) -> Mapped {
        (0..self.bijectors.len())
            .fold(Self::start(points), |mapped, i| self.step(mapped, context, i, self.kind != FlowKind::Maf))
    }

    pub fn inverse(&self, points: Tensor<2>, context: Option<&Tensor<2>>) -> Mapped {
        (0..self.bijectors.len())
            .rev()
            .fold(Self::start(points), |mapped, i| self.step(mapped, context, i, self.kind == FlowKind::Maf))
    }
}
