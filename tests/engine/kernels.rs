//! Our kernels against burn's own operations, on random shapes.

use burn::tensor::{Device, Tensor, TensorData};
use reionflow::kernels::{self, DropRate, reference};
use reionflow::network::values;
use reionflow::numerics::random::{Key, Purpose};

fn random<const D: usize>(shape: [usize; D], key: Key, device: &Device) -> Tensor<D> {
    Tensor::from_data(TensorData::new(key.normals(shape.iter().product()), shape), device)
}

/// The largest difference must be within 1e-4 of the largest value.
pub fn assert_close(ours: &[f32], theirs: &[f32], what: &str) {
    assert_eq!(ours.len(), theirs.len(), "{what}");
    let size = theirs.iter().fold(0.0f32, |size, value| size.max(value.abs()));
    assert!(size > 0.0, "{what} is all zero");
    for (i, (ours, theirs)) in ours.iter().zip(theirs).enumerate() {
        assert!((ours - theirs).abs() <= 1e-4 * size, "{what}[{i}]: {ours} is not {theirs}");
    }
}

/// `[examples, rows, columns, inputs, outputs]`: the paper's widths, and then any.
fn shapes(count: u64) -> impl Iterator<Item = (Key, [usize; 5])> {
    (0..count).map(|case| {
        let key = Key::new(case, Purpose::Initialisation);
        let widths =
            [[20, 32], [32, 64]].get(case as usize).copied().unwrap_or([1 + key.below(3, 70), 1 + key.below(4, 70)]);
        (key, [1 + key.below(0, 3), 2 + key.below(1, 35), 2 + key.below(2, 35), widths[0], widths[1]])
    })
}

/// The output, and the gradients of a random weighting of it.
fn with_gradients<const A: usize, const B: usize>(
    inputs: (Tensor<A>, Tensor<B>),
    key: Key,
    f: impl Fn(Tensor<A>, Tensor<B>) -> Tensor<4>,
) -> [Vec<f32>; 3] {
    let (a, b) = (inputs.0.autodiff().require_grad(), inputs.1.autodiff().require_grad());
    let output = f(a.clone(), b.clone());
    let gradients = (output.clone() * random(output.dims(), key, &output.device())).sum().backward();
    [values(output), values(a.grad(&gradients).unwrap()), values(b.grad(&gradients).unwrap())]
}

fn check_convolution(device: &Device, cases: u64) {
    for (key, shape @ [examples, rows, columns, inputs, outputs]) in shapes(cases) {
        let operands = |device| {
            (
                random([examples, rows, columns, inputs], key.child(0), device),
                random([examples, 9 * inputs, outputs], key.child(1), device),
            )
        };
        let cpu = Device::flex();
        let ours = with_gradients(operands(device), key.child(2), kernels::convolve);
        let theirs = with_gradients(operands(&cpu), key.child(2), reference::convolve);
        for ((ours, theirs), part) in ours.iter().zip(&theirs).zip(["output", "image gradient", "kernel gradient"]) {
            assert_close(ours, theirs, &format!("{part} of {shape:?}"));
        }
    }
}

fn check_inference(device: &Device, cases: u64) {
    for (case, (key, shape @ [draws, rows, columns, inputs, outputs])) in shapes(cases).enumerate() {
        let (pool, images, cpu) = (case % 2 == 1, if case % 3 == 0 { 1 } else { draws }, Device::flex());
        let keys: Vec<Key> = (0..draws as u64).map(|draw| key.child(10 + draw)).collect();
        let operands = |device| {
            let [mean, std] = [1, 2].map(|part| random([9 * inputs, outputs], key.child(part), device));
            (
                random([images, rows, columns, inputs], key.child(0), device),
                mean,
                std,
                random([1, outputs], key.child(3), device) * 10.0,
            )
        };
        let (image, mean, std, bias) = operands(device);
        let ours = kernels::convolve_and_activate(image, kernels::sample_kernels(mean, std, keys.clone()), bias, pool);
        let (image, mean, std, bias) = operands(&cpu);
        let drawn = keys.iter().map(|&key| mean.clone() + std.clone() * random(std.dims(), key, &cpu)).collect();
        let theirs = reference::activate(reference::convolve(image, Tensor::stack(drawn, 0)) + bias.unsqueeze(), pool);
        assert_eq!(ours.dims(), theirs.dims());
        assert_close(&values(ours), &values(theirs), &format!("{shape:?}, pool {pool}"));
    }
}

fn check_dropout(device: &Device, cases: u64) {
    for (case, (key, shape @ [draws, rows, columns, channels, _])) in shapes(cases).enumerate() {
        let (pool, rate, cpu) = (case % 2 == 1, 0.05 * (1 + case) as f64, Device::flex());
        let (keys, dims) =
            (Vec::from_iter((0..draws as u64).map(|i| key.child(10 + i))), [draws, rows, columns, channels]);
        let kept = |key: Key| (0..(rows * columns * channels) as u32).map(move |i| f32::from(key.uniform(i) >= rate));
        let mask = Tensor::<4>::from_data(TensorData::new(keys.iter().copied().flat_map(kept).collect(), dims), &cpu)
            / (1.0 - rate);
        let operands = |count, device| {
            (
                random([count, rows, columns, channels], key.child(0), device),
                random([1, channels], key.child(1), device),
            )
        };

        let ours = with_gradients(operands(draws, device), key.child(2), |images, gain| {
            kernels::drop_out(images * gain.unsqueeze(), keys.clone(), DropRate(rate))
        });
        let theirs = with_gradients(operands(draws, &cpu), key.child(2), |images, gain| {
            images * gain.unsqueeze() * mask.clone()
        });
        ours.iter().zip(&theirs).for_each(|(ours, theirs)| assert_close(ours, theirs, &format!("{shape:?}")));

        let count = if case % 3 == 0 { 1 } else { draws };
        let ((images, bias), (same_images, same_bias)) = (operands(count, device), operands(count, &cpu));
        let ours = kernels::drop_and_activate(images, keys, DropRate(rate), bias, pool);
        let theirs = reference::activate(same_images * mask + same_bias.unsqueeze(), pool);
        assert_close(&values(ours), &values(theirs), &format!("{shape:?}, pool {pool}"));
    }
}

#[test]
fn cpu_dropout_and_its_gradient_match_a_plain_mask() {
    check_dropout(&Device::flex(), 12);
}

#[test]
fn the_cpu_convolution_and_its_gradients_match_burn() {
    check_convolution(&Device::flex(), 24);
}

#[test]
fn cpu_draws_with_the_fused_ending_match_burn() {
    check_inference(&Device::flex(), 24);
}

#[test]
fn fused_normalisation_and_its_gradients_match_burn() {
    for (case, (key, [examples, rows, columns, ..])) in shapes(8).enumerate() {
        let (pool, channels, cpu) = (case % 2 == 1, 16 * (1 + case / 2), Device::flex());
        // Whole numbers give ties in the pooling, and keep cells off the activation's kink.
        let operands = || {
            (
                (random([examples, 2 * rows, 2 * columns, channels], key.child(0), &cpu) * 3.0 + 2.0).round(),
                random([2, channels], key.child(1), &cpu),
            )
        };
        let row = |affine: &Tensor<2>, row: usize| affine.clone().narrow(0, row, 1);
        let ours = with_gradients(operands(), key.child(2), |images, affine| {
            let moments = kernels::channel_moments(&images);
            kernels::normalise_and_activate(images, moments, row(&affine, 0), row(&affine, 1), pool)
        });
        let theirs = with_gradients(operands(), key.child(2), |images, affine| {
            reference::normalise_and_activate(images, row(&affine, 0), row(&affine, 1), pool)
        });
        for (ours, theirs) in ours.iter().zip(&theirs) {
            assert_close(ours, theirs, &format!("case {case}"));
        }
    }
}

#[cfg(feature = "gpu")]
#[test]
fn the_gpu_kernels_match_burn() {
    check_inference(&crate::gpu(), 12);
    check_convolution(&crate::gpu(), 6);
    check_dropout(&crate::gpu(), 6);
}
