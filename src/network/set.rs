//! The trunk for any set of slices.
//!
//! Plain layers read each slice's summary and pool over the slices, twice. They run once a map. Two small
//! Bayesian layers follow, so a weight draw is nearly free.

use burn::module::Module;
use burn::tensor::{IndexingUpdateOp, Int, Tensor, TensorData};
use serde::{Deserialize, Serialize};

use super::dense::{BayesianDense, Dense};
use super::{Critic, Whitening, parameter};
use crate::kernels::swish;
use crate::numerics::random::Key;
use crate::summary::{COSMOLOGY, WIDTH};

/// The head also sees this many of the features times each of h, Ωb h² and n_s. Their effects are small and
/// smooth, and a linear head can't tell training boxes apart by them.
const MODULATED: usize = 8;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SetShape {
    /// The width of the layers that see a slice, and of the Bayesian ones. It is a multiple of 8.
    pub slice_width: usize,
    /// The width of the plain layers that see the whole map.
    pub map_width: usize,
    /// How many numbers condition the flow.
    pub context: usize,
}

impl SetShape {
    pub(super) fn features(&self) -> usize {
        self.slice_width + COSMOLOGY * MODULATED
    }
}

/// Averages over a map's slices, with learnt weights: each slice says what it knows, and how well.
#[derive(Module, Debug)]
pub struct Pool {
    pub value: Dense,
    pub gate: Dense,
}

impl Pool {
    fn new(inputs: usize, values: usize, key: Key) -> Self {
        let gate =
            Dense { bias: parameter(vec![1.0; values], values), ..Dense::new(inputs, values, 0.3, key.child(1)) };
        Self { value: Dense::new(inputs, values, 1.0, key.child(0)), gate }
    }

    /// Each weighted mean, and then the logarithm of each total weight.
    fn forward(&self, rows: Tensor<2>, owners: &Tensor<1, Int>, maps: usize) -> Tensor<2> {
        let total = |rows: Tensor<2>| {
            Tensor::zeros([maps, rows.dims()[1]], &rows.device()).select_assign(
                0,
                owners.clone(),
                rows,
                IndexingUpdateOp::Add,
            )
        };
        let weights = self.gate.activated(rows.clone()).square();
        let sums = total(rows.matmul(self.value.kernel.val()) * weights.clone());
        let weights = total(weights) + 0.05;
        Tensor::cat(vec![sums / weights.clone() + self.value.bias.val(), weights.log() * 0.3], 1)
    }
}

#[derive(Module, Debug)]
pub struct SetTrunk {
    /// Applied to the summaries before anything else sees them.
    pub whitening: Whitening,
    pub slice: Vec<Dense>,
    pub pools: Vec<Pool>,
    /// Tells each slice of the first pool.
    pub recall: Dense,
    pub map: Vec<Dense>,
    pub context: Dense,
    pub bayesian: Vec<BayesianDense>,
    pub critic: Critic,
}

impl SetTrunk {
    pub(super) fn new(&SetShape { slice_width: slice, map_width: map, context }: &SetShape, key: Key) -> Self {
        let mut keys = (0..).map(|index| key.child(index));
        let mut key = || keys.next().expect("there is no last key");
        let pooled = [3 * slice / 8, 5 * slice / 8];
        Self {
            whitening: Whitening::identity(WIDTH),
            slice: [WIDTH, slice, slice, slice].map(|inputs| Dense::new(inputs, slice, 1.0, key())).into(),
            pools: pooled.map(|values| Pool::new(slice, values, key())).into(),
            recall: Dense::new(2 * pooled[0], slice, 0.5, key()),
            map: [2 * slice, map, map].map(|inputs| Dense::new(inputs, map, 1.0, key())).into(),
            context: Dense::new(map, context, 1.0, key()),
            bayesian: [map, slice].map(|inputs| BayesianDense::new(inputs, slice, key())).into(),
            critic: Critic::new(key()),
        }
    }

    /// A row for each map, from the whitened summaries of all their slices. A map has `counts` of those in turn.
    pub fn pooled(&self, whitened: Tensor<2>, counts: &[usize]) -> Tensor<2> {
        let owners: Vec<i32> =
            counts.iter().zip(0..).flat_map(|(&count, map)| std::iter::repeat_n(map, count)).collect();
        let owners = Tensor::<1, Int>::from_data(TensorData::from(owners.as_slice()), &whitened.device());
        let residual = |rows: Tensor<2>, layer: &Dense| layer.activated(rows.clone()) + rows;

        let rows = residual(self.slice[0].activated(whitened), &self.slice[1]);
        let first = self.pools[0].forward(rows.clone(), &owners, counts.len());
        let recalled = self.recall.linear(first.clone()).select(0, owners.clone());
        let rows = swish(rows.clone().matmul(self.slice[2].kernel.val()) + recalled, self.slice[2].bias.val()) + rows;
        let second = self.pools[1].forward(residual(rows, &self.slice[3]), &owners, counts.len());
        self.map[1..].iter().fold(self.map[0].activated(Tensor::cat(vec![first, second], 1)), residual)
    }

    /// The head's input, with a weight draw for each of `keys`. `pooled` and `cosmology` have a row for each,
    /// or one for all.
    pub fn features(&self, pooled: Tensor<2>, cosmology: Tensor<2>, keys: &[Key]) -> Tensor<2> {
        let features = self
            .bayesian
            .iter()
            .zip(0..)
            .fold(pooled, |rows, (layer, index)| layer.forward(rows, keys.iter().map(|key| key.child(index))));
        let some = features.clone().narrow(1, 0, MODULATED);
        let products = cosmology.split(1, 1).into_iter().map(|setting| some.clone() * setting);
        Tensor::cat([features].into_iter().chain(products).collect(), 1)
    }
}
