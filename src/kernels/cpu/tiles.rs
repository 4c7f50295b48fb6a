//! How an image is cut into tiles and its channels into vectors, and the buffers that hold them.

use fearless_simd::prelude::*;

use super::winograd::both_ways;

/// Tiles in flight. Their transforms and the kernel's stay in the second-level cache.
pub const TILES: usize = 24;
/// The 6 × 6 points of the Winograd domain.
pub const POINTS: usize = 36;

/// One vector of channels of the tiles in flight, `[point][tile]`. The spare entry keeps the points
/// in different cache sets.
pub type Panel<S> = [[<S as Simd>::f32s; TILES + 1]; POINTS];

/// One image's shape. Channels must be at least 16 and a multiple of 4.
#[derive(Clone, Copy)]
pub struct Shape {
    pub rows: usize,
    pub columns: usize,
    pub channels: usize,
}

impl Shape {
    pub fn tiles(self) -> usize {
        self.rows.div_ceil(4) * self.columns.div_ceil(4)
    }

    /// The first row and column of a tile.
    #[inline(always)]
    pub fn corner(self, tile: usize) -> (usize, usize) {
        let across = self.columns.div_ceil(4);
        (tile / across * 4, tile % across * 4)
    }

    /// The first channel of a vector. The last vector overlaps its neighbour instead of running over.
    #[inline(always)]
    pub fn first_channel<S: Simd>(self, vector: usize) -> usize {
        (vector * S::f32s::LEN).min(self.channels - S::f32s::LEN)
    }

    /// Panels for all the channels, in a multiple of `group`.
    #[inline(always)]
    pub fn panels<S: Simd>(self, simd: S, group: usize) -> Vec<Panel<S>> {
        let count = self.channels.div_ceil(S::f32s::LEN).next_multiple_of(group);
        // `vec!` would clone these arrays a vector at a time.
        (0..count).map(|_| [[S::f32s::splat(simd, 0.0); TILES + 1]; POINTS]).collect()
    }

    /// Channels 4·`quad` to 4·`quad` + 3: their panel, and which four of its lanes.
    #[inline(always)]
    pub fn locate<S: Simd>(self, quad: usize) -> (usize, usize) {
        let vector = 4 * quad / S::f32s::LEN;
        (vector, (quad - self.first_channel::<S>(vector) / 4) % (S::f32s::LEN / 4))
    }
}

#[inline(always)]
pub fn load<S: Simd>(simd: S, values: &[f32], at: usize) -> S::f32s {
    S::f32s::from_slice(simd, &values[at..at + S::f32s::LEN])
}

#[inline(always)]
pub fn store<S: Simd>(vector: S::f32s, values: &mut [f32], at: usize) {
    vector.store_slice(&mut values[at..at + S::f32s::LEN]);
}

/// Cuts an image into squares of `SIDE` cells, centred on the tiles, with zeros beyond its edges.
pub struct Squares<'a, const SIDE: usize> {
    image: &'a [f32],
    shape: Shape,
    edge: Vec<f32>,
}

impl<'a, const SIDE: usize> Squares<'a, SIDE> {
    pub fn new(image: &'a [f32], shape: Shape) -> Self {
        Self { image, shape, edge: vec![0.0; SIDE * SIDE * shape.channels] }
    }

    /// The rows of one tile's square.
    #[inline(always)]
    fn rows(&mut self, tile: usize) -> [&[f32]; SIDE] {
        let Shape { rows, columns, channels } = self.shape;
        let ((top, left), margin, width) = (self.shape.corner(tile), (SIDE - 4) / 2, SIDE * channels);
        let inside = top >= margin && left >= margin && top + 4 + margin <= rows && left + 4 + margin <= columns;
        let (source, stride) = if inside {
            (&self.image[((top - margin) * columns + left - margin) * channels..], columns * channels)
        } else {
            self.edge.fill(0.0);
            let (first, end) = (left.saturating_sub(margin), (left + 4 + margin).min(columns));
            for row in top.saturating_sub(margin)..(top + 4 + margin).min(rows) {
                let cells = &self.image[(row * columns + first) * channels..(row * columns + end) * channels];
                self.edge[(row + margin - top) * width + (first + margin - left) * channels..][..cells.len()]
                    .copy_from_slice(cells);
            }
            (&self.edge[..], width)
        };
        let mut square = [&source[..width]; SIDE];
        for (i, row) in square.iter_mut().enumerate() {
            *row = &source[i * stride..][..width];
        }
        square
    }

    /// Asks for one point's share of the cells that the tiles after `first` will read. Spread through
    /// the matrix products, this hides the wait for memory.
    #[inline(always)]
    pub fn prefetch(&self, first: usize, point: usize) {
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
            let Shape { columns, channels, .. } = self.shape;
            let share = (16 * TILES * channels).div_ceil(POINTS);
            let start = (16 * first + (4 + SIDE / 6) * columns) * channels + point * share;
            for value in self.image.get(start..start + share).unwrap_or_default().iter().step_by(16) {
                // SAFETY: x86-64 always has SSE, and a prefetch reads nothing.
                unsafe { _mm_prefetch::<_MM_HINT_T1>(std::ptr::from_ref(value).cast()) };
            }
        }
        #[cfg(not(target_arch = "x86_64"))]
        let _ = (first, point);
    }

    /// Takes `count` tiles from `first` on into the Winograd domain.
    #[cfg_attr(target_arch = "wasm32", inline(never))]
    #[cfg_attr(not(target_arch = "wasm32"), inline(always))]
    pub fn transform<S: Simd>(
        &mut self,
        simd: S,
        first: usize,
        count: usize,
        panels: &mut [Panel<S>],
        transform: impl Fn([S::f32s; SIDE]) -> [S::f32s; 6] + Copy,
    ) {
        let shape = self.shape;
        for slot in 0..count.min(TILES) {
            let rows = self.rows(first + slot);
            for (vector, panel) in panels.iter_mut().enumerate() {
                let channel = shape.first_channel::<S>(vector);
                both_ways(
                    transform,
                    #[inline(always)]
                    |row, column| load(simd, rows[row], column * shape.channels + channel),
                    #[inline(always)]
                    |row, values: [S::f32s; 6]| {
                        for (column, value) in values.into_iter().enumerate() {
                            panel[6 * row + column][slot] = value;
                        }
                    },
                );
            }
        }
    }
}
