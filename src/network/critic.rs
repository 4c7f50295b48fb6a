//! An autoencoder of slices' summaries. It rebuilds those of its training maps' kind, and no others.

use burn::module::Module;
use burn::tensor::Tensor;

use super::dense::Dense;
use crate::numerics::random::Key;
use crate::summary::WIDTH;

const HIDDEN: usize = 96;
/// About as many numbers as decide a slice's statistics: parameters, settings and geometry.
const CODE: usize = 16;
/// The logarithm of an entry's scale lies within `REACH` of `MIDDLE`.
const MIDDLE: f32 = -1.0;
const REACH: f32 = 2.0;

#[derive(Module, Debug)]
pub struct Critic {
    pub layers: Vec<Dense>,
}

impl Critic {
    pub(super) fn new(key: Key) -> Self {
        let widths = [WIDTH, HIDDEN, CODE, HIDDEN, HIDDEN, 2 * WIDTH];
        let layers = widths.windows(2).zip(0..).map(|(pair, i)| Dense::new(pair[0], pair[1], 1.0, key.child(i)));
        Self { layers: layers.collect() }
    }

    /// Each whitened row's mean miss, in units of the Laplace scale that the critic expects of each entry, and
    /// its mean negative log-likelihood. Both are `[rows, 1]`.
    pub fn forward(&self, whitened: Tensor<2>) -> [Tensor<2>; 2] {
        let code = self.layers[1].linear(self.layers[0].activated(whitened.clone()));
        let both = self.layers[4].linear(self.layers[3].activated(self.layers[2].activated(code)));
        let raw = both.clone().narrow(1, WIDTH, WIDTH);
        let log_scale = raw.clone() / (raw.abs() / REACH + 1.0) + MIDDLE;
        let miss = ((both.narrow(1, 0, WIDTH) - whitened).abs() / log_scale.clone().exp()).mean_dim(1);
        [miss.clone(), miss + log_scale.mean_dim(1)]
    }
}
