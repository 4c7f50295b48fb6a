//! Tells burn's autodiff which kernel is the gradient of which.

use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::CheckpointStrategy;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind, binary, unary};
use burn::backend::tensor::FloatTensor;
use burn::backend::{Autodiff, Backend};

use super::ops::{Convolution, ConvolutionGradients, DropRate, Dropout, Normalisation, NormalisationGradients};
use crate::numerics::random::Key;

/// The backward pass of an operation whose one kernel gives the gradients of both its parents.
pub(super) fn both_at_once<B: Backend, S>(
    ops: Ops<S, 2>,
    gradients: &mut Gradients,
    kernel: impl FnOnce(S, FloatTensor<B>) -> [FloatTensor<B>; 2],
) {
    let results = kernel(ops.state, gradients.consume::<B>(&ops.node));
    for (parent, gradient) in ops.parents.into_iter().zip(results) {
        if let Some(parent) = parent {
            gradients.register::<B>(parent.id, gradient);
        }
    }
}

#[derive(Debug)]
struct Convolve;

impl<B: ConvolutionGradients> Backward<B, 2> for Convolve {
    type State = [FloatTensor<B>; 2];

    fn backward(self, ops: Ops<Self::State, 2>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let [images, kernels] = ops.state;
        binary::<B, _, _>(
            ops.parents,
            ops.node,
            gradients,
            |output| B::image_gradient(output, kernels),
            |output| B::kernel_gradient(images, output),
        );
    }
}

impl<B: ConvolutionGradients, C: CheckpointStrategy> Convolution for Autodiff<B, C> {
    fn convolve(images: FloatTensor<Self>, kernels: FloatTensor<Self>) -> FloatTensor<Self> {
        let ((images, images_node), (kernels, kernels_node)) = (images.into_parts(), kernels.into_parts());
        let output = B::convolve(images.clone(), kernels.clone());
        match Convolve.prepare::<C>([images_node, kernels_node]).compute_bound().stateful() {
            OpsKind::Tracked(step) => step.finish([images, kernels], output),
            OpsKind::UnTracked(step) => step.finish(output),
        }
    }
}

#[derive(Debug)]
struct Normalise;

impl<B: NormalisationGradients> Backward<B, 2> for Normalise {
    type State = ([FloatTensor<B>; 3], bool);

    fn backward(self, ops: Ops<Self::State, 2>, gradients: &mut Gradients, _: &mut Checkpointer) {
        both_at_once::<B, _>(ops, gradients, |(arguments, pool), output| {
            B::normalisation_gradients(arguments, pool, output)
        });
    }
}

impl<B: NormalisationGradients, C: CheckpointStrategy> Normalisation for Autodiff<B, C> {
    fn normalise(
        images: FloatTensor<Self>,
        moments: FloatTensor<Self>,
        affine: FloatTensor<Self>,
        pool: bool,
    ) -> FloatTensor<Self> {
        let ((images, images_node), (affine, affine_node)) = (images.into_parts(), affine.into_parts());
        let moments = moments.into_primitive();
        let output = B::normalise(images.clone(), moments.clone(), affine.clone(), pool);
        match Normalise.prepare::<C>([images_node, affine_node]).compute_bound().stateful() {
            OpsKind::Tracked(step) => step.finish(([images, moments, affine], pool), output),
            OpsKind::UnTracked(step) => step.finish(output),
        }
    }
}

#[derive(Debug)]
struct DropOut;

impl<B: Dropout> Backward<B, 1> for DropOut {
    type State = (Vec<Key>, DropRate);

    fn backward(self, ops: Ops<Self::State, 1>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let (keys, rate) = ops.state;
        unary::<B, _>(ops.parents, ops.node, gradients, |output| B::drop_out(output, keys, rate));
    }
}

impl<B: Dropout, C: CheckpointStrategy> Dropout for Autodiff<B, C> {
    fn drop_out(images: FloatTensor<Self>, keys: Vec<Key>, rate: DropRate) -> FloatTensor<Self> {
        let (images, node) = images.into_parts();
        let output = B::drop_out(images, keys.clone(), rate);
        match DropOut.prepare::<C>([node]).compute_bound().stateful() {
            OpsKind::Tracked(step) => step.finish((keys, rate), output),
            OpsKind::UnTracked(step) => step.finish(output),
        }
    }
}
