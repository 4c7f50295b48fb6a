//! The small masked network that supplies a bijector's shifts and scales (MADE, Germain et al. 2015).

use burn::module::{Module, Param};
use burn::tensor::{Tensor, activation};

use crate::network::{matrix, parameter};
use crate::numerics::random::Key;

/// The most that one bijector stretches or squeezes by, as a logarithm.
const MAX_LOG_SCALE: f32 = 2.0;

#[derive(Module, Debug)]
pub struct Dense {
    pub weight: Param<Tensor<2>>,
    pub bias: Param<Tensor<2>>,
}

/// Two hidden layers with ReLUs. It starts at zero, where its bijector is the identity.
#[derive(Module, Debug)]
pub struct Conditioner {
    pub layers: Vec<Dense>,
}

impl Conditioner {
    pub fn new(dimension: usize, hidden: usize, key: Key) -> Self {
        let layer = |index: u64, inputs: usize, outputs: usize, size: f32| {
            let normals = |part: u64, count: usize, size: f32| {
                key.child(index).child(part).normals(count).into_iter().map(|x| x * size).collect()
            };
            Dense {
                weight: parameter(normals(0, inputs * outputs, size / (inputs as f32).sqrt()), outputs),
                bias: parameter(normals(1, outputs, size / 2.0), outputs),
            }
        };
        Self {
            layers: vec![
                layer(0, dimension, hidden, 1.0),
                layer(1, hidden, hidden, 1.0),
                layer(2, hidden, 2 * dimension, 0.0),
            ],
        }
    }

    /// The shift and the log-scale of each coordinate, from those of a lower rank alone.
    pub fn forward(&self, points: Tensor<2>, ranks: &[usize]) -> [Tensor<2>; 2] {
        let top = ranks.iter().copied().max().unwrap_or(0).max(1);
        let hidden: Vec<usize> = (0..self.layers[0].bias.dims()[1]).map(|unit| unit % top).collect();
        let apply = |layer: &Dense, input: Tensor<2>, from: &[usize], to: &[usize], gap: usize| {
            let mask = from.iter().flat_map(|from| to.iter().map(move |to| f32::from(from + gap <= *to)));
            let weight = layer.weight.val();
            input.matmul(matrix(mask.collect(), to.len(), &weight.device()) * weight) + layer.bias.val()
        };
        let first = activation::relu(apply(&self.layers[0], points, ranks, &hidden, 0));
        let second = activation::relu(apply(&self.layers[1], first, &hidden, &hidden, 0));
        let both = apply(&self.layers[2], second, &hidden, &ranks.repeat(2), 1);
        let raw = both.clone().narrow(1, ranks.len(), ranks.len());
        [both.narrow(1, 0, ranks.len()), raw.clone() / (raw.abs() / MAX_LOG_SCALE + 1.0)]
    }
}
