//! One image's convolution and kernel gradient, as 36 small matrix products in the Winograd domain.
//!
//! Natively every stage is inlined into the function that has the SIMD level's features. In wasm each
//! stays a function of its own, for which a browser's compiler allocates registers better.

#![expect(clippy::needless_range_loop, reason = "the indices are those of register blocks")]

use fearless_simd::prelude::*;

use super::tiles::{POINTS, Panel, Shape, Squares, TILES, load, store};
use super::winograd::{self, both_ways};
use crate::kernels::LEAK;
use crate::numerics::vectorised;

/// Vectors of output channels in a register block.
const WIDTH: usize = 2;

/// Four input channels by `WIDTH` vectors of output channels, at one point of the Winograd domain.
type KernelBlock<S> = [[<S as Simd>::f32s; WIDTH]; 4];

/// A kernel in the Winograd domain: `[point][group of output vectors][four input channels]`.
struct Transformed<S: Simd> {
    blocks: Vec<KernelBlock<S>>,
    quads: usize,
    /// Blocks from one point to the next. A spare one keeps the points in different cache sets.
    stride: usize,
}

impl<S: Simd> Transformed<S> {
    #[inline(always)]
    fn zeros(simd: S, input: Shape, vectors: usize) -> Self {
        let quads = input.channels / 4;
        let stride = vectors / WIDTH * quads + 1;
        Self { blocks: vec![[[S::f32s::splat(simd, 0.0); WIDTH]; 4]; POINTS * stride], quads, stride }
    }

    #[inline(always)]
    fn entry(&mut self, point: usize, channel: usize, vector: usize) -> &mut S::f32s {
        &mut self.blocks[point * self.stride + vector / WIDTH * self.quads + channel / 4][channel % 4][vector % WIDTH]
    }
}

/// What happens to a tile on its way out.
#[derive(Clone, Copy)]
pub enum Ending<'a> {
    Plain,
    Activate { bias: &'a [f32], pool: bool },
}

/// Writes the convolution of `image` with `kernel`, `[tap][in][out]`.
pub fn convolve(image: &[f32], input: Shape, kernel: &[f32], ending: Ending, out: &mut [f32]) {
    let output = Shape { channels: kernel.len() / (9 * input.channels), ..input };
    vectorised!(simd => convolve_with(simd, image, input, kernel, output, ending, out));
}

#[inline(always)]
fn convolve_with<S: Simd>(
    simd: S,
    image: &[f32],
    input: Shape,
    kernel: &[f32],
    output: Shape,
    ending: Ending,
    out: &mut [f32],
) {
    let (mut patches, mut products) = (input.panels(simd, 1), output.panels(simd, WIDTH));
    let kernel = transform_kernel(simd, kernel, input, output, products.len());
    let mut squares = Squares::<6>::new(image, input);
    for first in (0..input.tiles()).step_by(TILES) {
        let count = TILES.min(input.tiles() - first);
        squares.transform(
            simd,
            first,
            count,
            &mut patches,
            #[inline(always)]
            |d| winograd::patch::<S>(d),
        );
        for (point, blocks) in kernel.blocks.chunks_exact(kernel.stride).enumerate().take(POINTS) {
            squares.prefetch(first, point);
            // Twelve sums fill sixteen registers, with their operands. AVX-512 has more.
            if S::f32s::LEN == 16 {
                multiply::<S, 8>(simd, &patches, input, point, blocks, count, &mut products);
            } else {
                multiply::<S, 6>(simd, &patches, input, point, blocks, count, &mut products);
            }
        }
        for slot in 0..count {
            finish_tile(simd, &products, slot, output.corner(first + slot), output, ending, out);
        }
    }
}

/// G g Gᵀ.
#[cfg_attr(target_arch = "wasm32", inline(never))]
#[cfg_attr(not(target_arch = "wasm32"), inline(always))]
fn transform_kernel<S: Simd>(simd: S, kernel: &[f32], input: Shape, output: Shape, vectors: usize) -> Transformed<S> {
    let mut transformed = Transformed::zeros(simd, input, vectors);
    for channel in 0..input.channels {
        for vector in 0..vectors {
            let at = channel * output.channels + output.first_channel::<S>(vector);
            both_ways(
                #[inline(always)]
                |g| winograd::kernel::<S>(g),
                #[inline(always)]
                |row, column| load(simd, kernel, (3 * row + column) * input.channels * output.channels + at),
                #[inline(always)]
                |row, values: [S::f32s; 6]| {
                    for column in 0..6 {
                        *transformed.entry(6 * row + column, channel, vector) = values[column];
                    }
                },
            );
        }
    }
    transformed
}

/// At one point: products[tile][out] = Σ patches[tile][in] · kernel[in][out], `HEIGHT` tiles at a time.
#[cfg_attr(target_arch = "wasm32", inline(never))]
#[cfg_attr(not(target_arch = "wasm32"), inline(always))]
fn multiply<S: Simd, const HEIGHT: usize>(
    simd: S,
    patches: &[Panel<S>],
    input: Shape,
    point: usize,
    blocks: &[KernelBlock<S>],
    count: usize,
    products: &mut [Panel<S>],
) {
    for (group, column) in products.as_chunks_mut::<WIDTH>().0.iter_mut().zip(blocks.chunks_exact(input.channels / 4)) {
        for strip in 0..count.div_ceil(HEIGHT).min(TILES / HEIGHT) {
            let mut sums = [[S::f32s::splat(simd, 0.0); WIDTH]; HEIGHT];
            for (quad, block) in column.iter().enumerate() {
                let (panel, lanes) = input.locate::<S>(quad);
                let tiles = &patches[panel][point].as_chunks::<HEIGHT>().0[strip];
                for k in 0..4 {
                    for tile in 0..HEIGHT {
                        let value = S::f32s::splat(simd, tiles[tile].as_slice()[4 * lanes + k]);
                        for vector in 0..WIDTH {
                            sums[tile][vector] = value.mul_add(block[k][vector], sums[tile][vector]);
                        }
                    }
                }
            }
            for vector in 0..WIDTH {
                for tile in 0..HEIGHT {
                    group[vector][point][strip * HEIGHT + tile] = sums[tile][vector];
                }
            }
        }
    }
}

/// Aᵀ m A, then the ending.
#[cfg_attr(target_arch = "wasm32", inline(never))]
#[cfg_attr(not(target_arch = "wasm32"), inline(always))]
fn finish_tile<S: Simd>(
    simd: S,
    products: &[Panel<S>],
    slot: usize,
    (top, left): (usize, usize),
    output: Shape,
    ending: Ending,
    out: &mut [f32],
) {
    let Shape { rows, columns, channels } = output;
    for (vector, panel) in products.iter().enumerate() {
        let channel = output.first_channel::<S>(vector);
        let mut tile = [[S::f32s::splat(simd, 0.0); 4]; 4];
        both_ways(
            #[inline(always)]
            |m| winograd::output::<S>(m),
            #[inline(always)]
            |row, column| panel[6 * row + column][slot % TILES],
            #[inline(always)]
            |row, values| tile[row] = values,
        );
        match ending {
            Ending::Plain => write_square::<S, 4>(tile, top, left, output, channel, out),
            Ending::Activate { bias, pool: false } => {
                write_square::<S, 4>(
                    activate::<S, 4>(tile, load(simd, bias, channel)),
                    top,
                    left,
                    output,
                    channel,
                    out,
                );
            }
            // The activation rises, so it can follow the pooling and run on a quarter of the values.
            Ending::Activate { bias, pool: true } => {
                let mut pooled = [[tile[0][0]; 2]; 2];
                for i in 0..2 {
                    for j in 0..2 {
                        let [upper, lower] = [tile[2 * i], tile[2 * i + 1]];
                        pooled[i][j] = larger::<S>(
                            larger::<S>(upper[2 * j], upper[2 * j + 1]),
                            larger::<S>(lower[2 * j], lower[2 * j + 1]),
                        );
                    }
                }
                let half = Shape { rows: rows / 2, columns: columns / 2, channels };
                write_square::<S, 2>(
                    activate::<S, 2>(pooled, load(simd, bias, channel)),
                    top / 2,
                    left / 2,
                    half,
                    channel,
                    out,
                );
            }
        }
    }
}

/// One instruction everywhere. On x86, wasm's own `max` takes eight, to order NaNs.
#[inline(always)]
fn larger<S: Simd>(a: S::f32s, b: S::f32s) -> S::f32s {
    a.simd_lt(b).select(b, a)
}

#[inline(always)]
fn activate<S: Simd, const SIDE: usize>(mut square: [[S::f32s; SIDE]; SIDE], bias: S::f32s) -> [[S::f32s; SIDE]; SIDE] {
    for value in square.as_flattened_mut() {
        let biased = *value + bias;
        *value = larger::<S>(biased, biased * LEAK);
    }
    square
}

#[inline(always)]
fn write_square<S: Simd, const SIDE: usize>(
    square: [[S::f32s; SIDE]; SIDE],
    top: usize,
    left: usize,
    shape: Shape,
    channel: usize,
    out: &mut [f32],
) {
    for i in 0..SIDE {
        for j in 0..SIDE {
            if top + i < shape.rows && left + j < shape.columns {
                store::<S>(square[i][j], out, ((top + i) * shape.columns + left + j) * shape.channels + channel);
            }
        }
    }
}

/// Writes the gradient of the kernel: Gᵀ [Σ over tiles of (Bᵀ d B) ∘ (A y Aᵀ)] G, for the output's gradient y.
pub fn kernel_gradient(image: &[f32], input: Shape, output_gradient: &[f32], output: Shape, out: &mut [f32]) {
    vectorised!(simd => kernel_gradient_with(simd, image, input, output_gradient, output, out));
}

#[inline(always)]
fn kernel_gradient_with<S: Simd>(
    simd: S,
    image: &[f32],
    input: Shape,
    output_gradient: &[f32],
    output: Shape,
    out: &mut [f32],
) {
    let (mut patches, mut errors) = (input.panels(simd, 1), output.panels(simd, WIDTH));
    let mut sum = Transformed::zeros(simd, input, errors.len());
    let (mut inputs, mut outputs) = (Squares::<6>::new(image, input), Squares::<4>::new(output_gradient, output));
    for first in (0..input.tiles()).step_by(TILES) {
        let count = TILES.min(input.tiles() - first);
        inputs.transform(
            simd,
            first,
            count,
            &mut patches,
            #[inline(always)]
            |d| winograd::patch::<S>(d),
        );
        outputs.transform(
            simd,
            first,
            count,
            &mut errors,
            #[inline(always)]
            |y| winograd::output_transposed::<S>(y),
        );
        for (point, blocks) in sum.blocks.chunks_exact_mut(sum.stride).enumerate().take(POINTS) {
            inputs.prefetch(first, point);
            outputs.prefetch(first, point);
            for (group, column) in errors.as_chunks::<WIDTH>().0.iter().zip(blocks.chunks_exact_mut(sum.quads)) {
                for (quad, block) in column.iter_mut().enumerate() {
                    let (panel, lanes) = input.locate::<S>(quad);
                    let (tiles, mut sums) = (&patches[panel][point], *block);
                    for tile in 0..count.min(TILES) {
                        for k in 0..4 {
                            let value = S::f32s::splat(simd, tiles[tile].as_slice()[4 * lanes + k]);
                            for vector in 0..WIDTH {
                                sums[k][vector] = value.mul_add(group[vector][point][tile], sums[k][vector]);
                            }
                        }
                    }
                    *block = sums;
                }
            }
        }
    }
    for channel in 0..input.channels {
        for vector in 0..errors.len() {
            let at = channel * output.channels + output.first_channel::<S>(vector);
            both_ways(
                #[inline(always)]
                |u| winograd::kernel_transposed::<S>(u),
                #[inline(always)]
                |row, column| *sum.entry(6 * row + column, channel, vector),
                #[inline(always)]
                |row, values: [S::f32s; 3]| {
                    for column in 0..3 {
                        store::<S>(values[column], out, (3 * row + column) * input.channels * output.channels + at);
                    }
                },
            );
        }
    }
}
