//! Batch normalisation fused with the activation and the pooling, and its gradient, for one image.
//!
//! Channels must be a multiple of 16, and rows and columns even.

use fearless_simd::{f32x16, prelude::*};

use super::tiles::Shape;
use crate::kernels::LEAK;
use crate::numerics::vectorised;

const LANES: usize = 16;

#[inline(always)]
fn load<S: Simd>(simd: S, values: &[f32], at: usize) -> f32x16<S> {
    f32x16::from_slice(simd, &values[at..at + LANES])
}

/// Adds two vectors of one row's sums to `totals`, `[2][channel]`, in double precision.
#[inline(always)]
fn accumulate<S: Simd>(sums: [f32x16<S>; 2], channel: usize, totals: &mut [f64]) {
    let channels = totals.len() / 2;
    for (half, sum) in sums.iter().enumerate() {
        for (total, part) in totals[half * channels + channel..][..LANES].iter_mut().zip(sum.as_array()) {
            *total += f64::from(*part);
        }
    }
}

/// Each channel's sum, and then each channel's sum of squares.
pub fn power_sums(image: &[f32], shape: Shape) -> Vec<f64> {
    let mut totals = vec![0.0; 2 * shape.channels];
    vectorised!(simd => for row in image.chunks(shape.columns * shape.channels) {
        for channel in (0..shape.channels).step_by(LANES) {
            let mut sums = [f32x16::splat(simd, 0.0); 2];
            for pixel in row.chunks_exact(shape.channels) {
                let value = load(simd, pixel, channel);
                sums = [sums[0] + value, value.mul_add(value, sums[1])];
            }
            accumulate(sums, channel, &mut totals);
        }
    });
    totals
}

/// One image with its layer's constants. Each of `moments` and `affine` is `[2][channel]`.
#[derive(Clone, Copy)]
pub struct Normalised<'a> {
    pub image: &'a [f32],
    pub shape: Shape,
    pub moments: &'a [f32],
    pub affine: &'a [f32],
    pub pool: bool,
}

/// The constants of sixteen channels.
#[derive(Clone, Copy)]
struct Channels<S: Simd> {
    mean: f32x16<S>,
    per_std: f32x16<S>,
    scale: f32x16<S>,
    shift: f32x16<S>,
}

/// The 2 × 2 cells that pool into one: where they are, and their values standardised and before the activation.
struct Window<S: Simd> {
    offsets: [usize; 4],
    pooled_offset: usize,
    standard: [f32x16<S>; 4],
    linear: [f32x16<S>; 4],
}

impl<S: Simd> Window<S> {
    #[inline(always)]
    fn highest(&self) -> f32x16<S> {
        self.linear[0].max(self.linear[1]).max(self.linear[2].max(self.linear[3]))
    }

    /// The gradient of each cell before the activation. Of equal maxima, the first takes it all.
    #[inline(always)]
    fn gradients(&self, simd: S, pool: bool, output_gradient: &[f32]) -> [f32x16<S>; 4] {
        let zero = f32x16::splat(simd, 0.0);
        let mut gradients = [zero; 4];
        let mut unclaimed = if pool { load(simd, output_gradient, self.pooled_offset) } else { zero };
        for (i, gradient) in gradients.iter_mut().enumerate() {
            let arriving = if pool {
                self.linear[i].simd_eq(self.highest()).select(unclaimed, zero)
            } else {
                load(simd, output_gradient, self.offsets[i])
            };
            unclaimed -= arriving;
            *gradient = self.linear[i].simd_lt(zero).select(arriving * LEAK, arriving);
        }
        gradients
    }
}

impl Normalised<'_> {
    #[inline(always)]
    fn channels<S: Simd>(&self, simd: S, channel: usize) -> Channels<S> {
        let second = self.shape.channels + channel;
        Channels {
            mean: load(simd, self.moments, channel),
            per_std: load(simd, self.moments, second),
            scale: load(simd, self.affine, channel),
            shift: load(simd, self.affine, second),
        }
    }

    #[inline(always)]
    fn window<S: Simd>(&self, simd: S, row: usize, column: usize, channel: usize, constants: Channels<S>) -> Window<S> {
        let Shape { columns, channels, .. } = self.shape;
        let first = 2 * (row * columns + column) * channels + channel;
        let offsets = [first, first + channels, first + columns * channels, first + (columns + 1) * channels];
        let (mut standard, mut linear) = ([constants.mean; 4], [constants.mean; 4]);
        for i in 0..4 {
            standard[i] = (load(simd, self.image, offsets[i]) - constants.mean) * constants.per_std;
            linear[i] = standard[i].mul_add(constants.scale, constants.shift);
        }
        Window { offsets, pooled_offset: (row * columns / 2 + column) * channels + channel, standard, linear }
    }

    /// Calls `visit(window, first channel, constants)` in the order of memory.
    #[inline(always)]
    fn each_window<S: Simd>(self, simd: S, mut visit: impl FnMut(Window<S>, usize, Channels<S>)) {
        for row in 0..self.shape.rows / 2 {
            for column in 0..self.shape.columns / 2 {
                for channel in (0..self.shape.channels).step_by(LANES) {
                    let constants = self.channels(simd, channel);
                    visit(self.window(simd, row, column, channel, constants), channel, constants);
                }
            }
        }
    }

    pub fn forward(self, out: &mut [f32]) {
        vectorised!(simd => self.each_window(simd, #[inline(always)] |window, _, _| {
            if self.pool {
                let value = window.highest();
                value.max(value * LEAK).store_slice(&mut out[window.pooled_offset..][..LANES]);
            } else {
                for (value, offset) in window.linear.into_iter().zip(window.offsets) {
                    value.max(value * LEAK).store_slice(&mut out[offset..][..LANES]);
                }
            }
        }));
    }

    /// This image's share of the gradients of the scale and the shift, `[2][channel]`.
    pub fn affine_gradient(self, output_gradient: &[f32]) -> Vec<f64> {
        let channels = self.shape.channels;
        let mut totals = vec![0.0; 2 * channels];
        vectorised!(simd => {
            let mut sums = vec![[f32x16::splat(simd, 0.0); 2]; channels / LANES];
            self.each_window(simd, #[inline(always)] |window, channel, _| {
                let [mut scale, mut shift] = sums[channel / LANES];
                for (gradient, standard) in window.gradients(simd, self.pool, output_gradient).into_iter().zip(window.standard) {
                    (scale, shift) = (gradient.mul_add(standard, scale), shift + gradient);
                }
                sums[channel / LANES] = [scale, shift];
            });
            for (vector, sums) in sums.into_iter().enumerate() {
                accumulate(sums, vector * LANES, &mut totals);
            }
        });
        totals
    }

    /// Writes the image's gradient, given the batch's `affine_gradient` divided by its number of pixels.
    pub fn image_gradient(self, output_gradient: &[f32], means: &[f32], out: &mut [f32]) {
        vectorised!(simd => self.each_window(simd, #[inline(always)] |window, channel, constants| {
            let (along, level) = (load(simd, means, channel), load(simd, means, self.shape.channels + channel));
            for (i, gradient) in window.gradients(simd, self.pool, output_gradient).into_iter().enumerate() {
                let projected = gradient - window.standard[i].mul_add(along, level);
                (projected * (constants.scale * constants.per_std)).store_slice(&mut out[window.offsets[i]..][..LANES]);
            }
        }));
    }
}
