//! Zero channels for shapes that a kernel doesn't take as they are. The paper's need none.

use burn::backend::tensor::FloatTensor;
use burn::backend::{Backend, TensorMetadata};
use burn::tensor::{FloatDType, Slice};

/// Cuts or zero-pads one axis.
pub fn resize<B: Backend>(tensor: FloatTensor<B>, axis: usize, length: usize) -> FloatTensor<B> {
    let mut shape = tensor.shape();
    let current = std::mem::replace(&mut shape[axis], length);
    let kept: Vec<Slice> = shape
        .iter()
        .enumerate()
        .map(|(i, &side)| Slice::from(0..if i == axis { side.min(current) } else { side }))
        .collect();
    match length.cmp(&current) {
        std::cmp::Ordering::Equal => tensor,
        std::cmp::Ordering::Less => B::float_slice(tensor, &kept),
        std::cmp::Ordering::Greater => {
            B::float_slice_assign(B::float_zeros(shape, &tensor.device(), FloatDType::F32), &kept, tensor)
        }
    }
}

pub fn resize_kernels<B: Backend>(kernels: FloatTensor<B>, inputs: usize, outputs: usize) -> FloatTensor<B> {
    let [examples, rows, columns] = kernels.shape().dims();
    let taps = B::float_reshape(kernels, [examples, 9, rows / 9, columns].into());
    B::float_reshape(resize::<B>(resize::<B>(taps, 2, inputs), 3, outputs), [examples, 9 * inputs, outputs].into())
}
