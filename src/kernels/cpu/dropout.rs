//! Dropout on one image, alone or with the activation and the pooling.

use super::convolution::Ending;
use super::tiles::Shape;
use crate::kernels::LEAK;
use crate::kernels::ops::DropRate;
use crate::numerics::random::Key;
use crate::numerics::vectorised;

/// Writes `image` with the values that `key` drops set to zero, and then the ending.
pub fn drop_out(image: &[f32], shape: Shape, key: Key, rate: DropRate, ending: Ending, out: &mut [f32]) {
    let channels = shape.channels;
    let (bias, step) = match ending {
        Ending::Plain => (None, 1),
        Ending::Activate { bias, pool } => (Some(bias.repeat(shape.columns)), 1 + usize::from(pool)),
    };
    let width = shape.columns * channels;
    let mut highest = vec![0.0; width];
    vectorised!(_ => for (row, out) in out.chunks_exact_mut(shape.columns / step * channels).enumerate() {
        highest.fill(f32::MIN);
        for first in (row * step..(row + 1) * step).map(|row| row * width) {
            raise(&mut highest, &image[first..][..width], first as u32, key, rate);
        }
        if step == 1 {
            out.copy_from_slice(&highest);
        } else {
            for (pixel, pair) in out.chunks_exact_mut(channels).zip(highest.chunks_exact(2 * channels)) {
                for ((value, &left), &right) in pixel.iter_mut().zip(pair).zip(&pair[channels..]) {
                    *value = larger(left, right);
                }
            }
        }
        for (value, bias) in out.iter_mut().zip(bias.as_deref().unwrap_or_default()) {
            *value = larger(*value + bias, (*value + bias) * LEAK);
        }
    });
}

/// Raises `highest` to what dropout leaves of a row that starts at index `first`. A mask keeps the loop in vectors.
#[inline(always)]
fn raise(highest: &mut [f32], row: &[f32], first: u32, key: Key, rate: DropRate) {
    let (threshold, gain) = (rate.threshold(), rate.gain());
    for (offset, (high, &value)) in highest.iter_mut().zip(row).enumerate() {
        let mask = u32::from(key.bits(first.wrapping_add(offset as u32)) >= threshold).wrapping_neg();
        *high = larger(f32::from_bits((value * gain).to_bits() & mask), *high);
    }
}

#[inline(always)]
fn larger(a: f32, b: f32) -> f32 {
    if a < b { b } else { a }
}
