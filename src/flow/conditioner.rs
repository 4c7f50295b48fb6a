//! The small masked network that supplies a bijector's shifts and scales (MADE, Germain et al. 2015).

use burn::module::{Module, Param};
use burn::tensor::{Tensor, activation};

use crate::network::{matrix, parameter, values};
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
    /// Adds to the first hidden layer.
    pub context: Option<Param<Tensor<2>>>,
}

impl Conditioner {
    pub fn new(dimension: usize, hidden: usize, context: usize, key: Key) -> Self {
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
            context: (context > 0).then(|| layer(3, context, hidden, 1.0).weight),
        }
    }

    /// Each layer's weight, with zeros where a source's rank is too high.
    fn masked_weights(&self, ranks: &[usize]) -> [Tensor<2>; 3] {
        let top = ranks.iter().copied().max().unwrap_or(0).max(1);
        let hidden: Vec<usize> = (0..self.layers[0].bias.dims()[1]).map(|unit| unit % top).collect();
        let masked = |layer: &Dense, from: &[usize], to: &[usize], gap: usize| {
            let mask = from.iter().flat_map(|from| to.iter().map(move |to| f32::from(from + gap <= *to)));
            let weight = layer.weight.val();
            matrix(mask.collect(), to.len(), &weight.device()) * weight
        };
        [
            masked(&self.layers[0], ranks, &hidden, 0),
            masked(&self.layers[1], &hidden, &hidden, 0),
            masked(&self.layers[2], &hidden, &ranks.repeat(2), 1),
        ]
    }

    pub fn prune(&mut self, ranks: &[usize]) {
        let weights = self.masked_weights(ranks);
        for (layer, weight) in self.layers.iter_mut().zip(weights) {
            layer.weight = layer.weight.clone().map(|_| weight);
        }
        if values(self.layers[2].weight.val()).iter().all(|&weight| weight == 0.0) {
            let hidden = self.layers[..2].iter_mut().flat_map(|layer| [&mut layer.weight, &mut layer.bias]);
            hidden.chain(&mut self.context).for_each(|part| *part = part.clone().map(|value| value.zeros_like()));
        }
    }

    /// The map from points to the shift and the log-scale of each coordinate, from those of a lower rank alone.
    pub fn masked(&self, ranks: &[usize], context: Option<&Tensor<2>>) -> impl Fn(Tensor<2>) -> [Tensor<2>; 2] + use<> {
        let (dimension, weights) = (ranks.len(), self.masked_weights(ranks));
        let mut layers = [0, 1, 2].map(|i| (weights[i].clone(), self.layers[i].bias.val()));
        if let Some(weight) = &self.context {
            layers[0].1 = context.expect("the flow is conditioned").clone().matmul(weight.val()) + layers[0].1.clone();
        }
        move |points| {
            let apply = |input: Tensor<2>, (weight, bias): (Tensor<2>, Tensor<2>)| input.matmul(weight) + bias;
            let [first, second, last] = layers.clone();
            let both = apply(activation::relu(apply(activation::relu(apply(points, first)), second)), last);
            let raw = both.clone().narrow(1, dimension, dimension);
            [both.narrow(1, 0, dimension), raw.clone() / (raw.abs() / MAX_LOG_SCALE + 1.0)]
        }
    }
}
