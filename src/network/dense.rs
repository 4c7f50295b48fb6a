//! Dense layers, plain and Bayesian. Kernels are `[in, out]`.

use burn::module::{Module, Param};
use burn::tensor::Tensor;

use super::layer::INITIAL_NOISE;
use super::{matrix, parameter};
use crate::kernels::swish;
use crate::numerics::random::Key;

#[derive(Module, Debug)]
pub struct Dense {
    pub kernel: Param<Tensor<2>>,
    pub bias: Param<Tensor<2>>,
}

impl Dense {
    /// Its outputs start about `gain` times as large as its inputs.
    pub fn new(inputs: usize, outputs: usize, gain: f32, key: Key) -> Self {
        let kernel = key.normals(inputs * outputs).into_iter().map(|x| x * gain / (inputs as f32).sqrt());
        Self { kernel: parameter(kernel.collect(), outputs), bias: parameter(vec![0.0; outputs], outputs) }
    }

    pub fn linear(&self, rows: Tensor<2>) -> Tensor<2> {
        rows.matmul(self.kernel.val()) + self.bias.val()
    }

    pub fn activated(&self, rows: Tensor<2>) -> Tensor<2> {
        swish(rows.matmul(self.kernel.val()), self.bias.val())
    }
}

/// An activated layer with a Gaussian on each weight.
#[derive(Module, Debug)]
pub struct BayesianDense {
    pub kernel_mean: Param<Tensor<2>>,
    pub kernel_log_std: Param<Tensor<2>>,
    pub bias: Param<Tensor<2>>,
}

impl BayesianDense {
    pub fn new(inputs: usize, outputs: usize, key: Key) -> Self {
        let Dense { kernel, bias } = Dense::new(inputs, outputs, 1.0, key);
        let log_std = (INITIAL_NOISE / (inputs as f32).sqrt()).ln();
        Self { kernel_mean: kernel, kernel_log_std: parameter(vec![log_std; inputs * outputs], outputs), bias }
    }

    /// Each row has its own weight draw. For one input a unit's sum is a Gaussian, so that is drawn in place of
    /// the weights (Kingma, Salimans & Welling 2015).
    pub fn forward(&self, rows: Tensor<2>, keys: impl Iterator<Item = Key>) -> Tensor<2> {
        let outputs = self.bias.dims()[1];
        let noise = matrix(keys.flat_map(|key| key.normals(outputs)).collect(), outputs, &rows.device());
        let variance = rows.clone().square().matmul((self.kernel_log_std.val() * 2.0).exp());
        swish((variance + 1e-12).sqrt() * noise + rows.matmul(self.kernel_mean.val()), self.bias.val())
    }
}
