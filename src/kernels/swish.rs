//! A bias and the swish x·σ(x) (Ramachandran et al. 2017) in one pass. burn's own takes a scalar exponential,
//! which costs as much as the matrix product before it.

use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::CheckpointStrategy;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind};
use burn::backend::flex::FlexTensor;
use burn::backend::tensor::FloatTensor;
use burn::backend::{Autodiff, Backend, Dispatch, Flex, TensorMetadata, backend_extension};
use burn::tensor::{Tensor, TensorData, activation};

use super::autodiff::both_at_once;
use super::cpu::Batch;
use super::ops::on_cpu;
use crate::numerics::special::exp_negative;
use crate::numerics::vectorised;

#[backend_extension(Autodiff, Flex)]
pub trait Swish: Backend {
    fn swish(rows: FloatTensor<Self>, bias: FloatTensor<Self>) -> FloatTensor<Self>;
}

pub trait SwishGradients: Swish {
    fn swish_gradients(arguments: [FloatTensor<Self>; 2], output_gradient: FloatTensor<Self>)
    -> [FloatTensor<Self>; 2];
}

/// `bias` is `[1, columns]`.
pub fn swish(rows: Tensor<2>, bias: Tensor<2>) -> Tensor<2> {
    assert_eq!(bias.dims(), [1, rows.dims()[1]]);
    if !on_cpu(&rows) {
        return activation::silu(rows + bias);
    }
    Tensor::from_dispatch(Dispatch::swish(rows.into_dispatch(), bias.into_dispatch()))
}

#[inline(always)]
fn logistic(x: f32) -> f32 {
    let small = exp_negative(-x.abs());
    (if x > 0.0 { 1.0 } else { small }) / (1.0 + small)
}

impl Swish for Flex {
    fn swish(rows: FlexTensor, bias: FlexTensor) -> FlexTensor {
        let (shape, rows, bias) = (rows.shape(), Batch::new(rows), Batch::new(bias));
        let (mut out, bias) = (rows.values().to_vec(), bias.values());
        vectorised!(_ => for row in out.chunks_exact_mut(bias.len()) {
            for (x, bias) in row.iter_mut().zip(bias) {
                *x = (*x + bias) * logistic(*x + bias);
            }
        });
        FlexTensor::from_data(TensorData::new(out, shape))
    }
}

impl SwishGradients for Flex {
    fn swish_gradients([rows, bias]: [FlexTensor; 2], output_gradient: FlexTensor) -> [FlexTensor; 2] {
        let (shape, rows, bias) = (rows.shape(), Batch::new(rows), Batch::new(bias));
        let (mut gradients, bias) = (Batch::new(output_gradient).values().to_vec(), bias.values());
        let (mut totals, columns) = (vec![0.0; bias.len()], bias.len());
        vectorised!(_ => for (gradients, row) in gradients.chunks_exact_mut(columns).zip(rows.values().chunks_exact(columns)) {
            for ((gradient, total), (x, bias)) in gradients.iter_mut().zip(&mut totals).zip(row.iter().zip(bias)) {
                let open = logistic(x + bias);
                *gradient *= open * (1.0 + (x + bias) * (1.0 - open));
                *total += *gradient;
            }
        });
        [TensorData::new(gradients, shape), TensorData::new(totals, [1, columns])].map(FlexTensor::from_data)
    }
}

#[derive(Debug)]
struct Activate;

impl<B: SwishGradients> Backward<B, 2> for Activate {
    type State = [FloatTensor<B>; 2];

    fn backward(self, ops: Ops<Self::State, 2>, gradients: &mut Gradients, _: &mut Checkpointer) {
        both_at_once::<B, _>(ops, gradients, B::swish_gradients);
    }
}

impl<B: SwishGradients, C: CheckpointStrategy> Swish for Autodiff<B, C> {
    fn swish(rows: FloatTensor<Self>, bias: FloatTensor<Self>) -> FloatTensor<Self> {
        let ((rows, rows_node), (bias, bias_node)) = (rows.into_parts(), bias.into_parts());
        let output = B::swish(rows.clone(), bias.clone());
        match Activate.prepare::<C>([rows_node, bias_node]).compute_bound().stateful() {
            OpsKind::Tracked(step) => step.finish([rows, bias], output),
            OpsKind::UnTracked(step) => step.finish(output),
        }
    }
}
