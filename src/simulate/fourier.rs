//! Real three-dimensional transforms, split into a pass along x and independent planes.
//!
//! The split lets callers use each plane while it is in cache, and lets a low-pass filter skip
//! the modes that it removes. Neither direction divides by the number of cells.

use fearless_simd::{f32x16, prelude::*};

use super::butterflies::{Block, Butterflies, Complex, LANES, Lanes, transpose};
use crate::numerics::vectorised;

/// Keeps every mode, as the bound on m² = mx² + my² + mz².
pub const ALL_MODES: usize = usize::MAX;

/// The transforms of an n³ grid.
///
/// A real grid is `[x][z][y]`, with rows of `pitch` values. A spectrum is `[ky][kx][kz]`, with kz from
/// 0 to n/2 in `blocks` blocks. A *slab* is one ky of a spectrum, or one x of a half-made one.
pub struct Fourier {
    pub n: usize,
    pub pitch: usize,
    pub blocks: usize,
    butterflies: Butterflies,
}

/// Working space for one thread.
pub struct Scratch {
    line: Vec<Block>,
    /// `[y / 16][kz]`, with y along the lanes.
    columns: Vec<Block>,
}

impl Fourier {
    pub fn new(n: usize) -> Self {
        Self {
            n,
            pitch: n.next_multiple_of(2 * LANES),
            blocks: (n / 2 + 1).div_ceil(LANES),
            butterflies: Butterflies::new(n),
        }
    }

    pub fn plane_len(&self) -> usize {
        self.n * self.pitch
    }

    pub fn slab_len(&self) -> usize {
        self.n * self.blocks
    }

    pub fn spectrum(&self) -> Vec<Block> {
        vec![Block::default(); self.n * self.slab_len()]
    }

    pub fn scratch(&self) -> Scratch {
        Scratch { line: vec![Block::default(); self.pitch], columns: vec![Block::default(); self.pitch * self.blocks] }
    }

    /// The rows, one for each x, of the slice of a real grid at `depth` along the line of sight.
    #[inline(always)]
    pub fn rows_at<'a>(&self, grid: &'a [f32], depth: usize) -> impl Iterator<Item = &'a [f32]> {
        grid.chunks(self.plane_len()).map(move |plane| &plane[depth * self.pitch..][..self.n])
    }

    /// The signed mode number at an index; the Nyquist mode is positive.
    #[inline(always)]
    pub fn mode(&self, index: usize) -> f32 {
        if index <= self.n / 2 { index as f32 } else { index as f32 - self.n as f32 }
    }

    /// The mode numbers along the lanes of a block.
    #[inline(always)]
    pub fn lane_modes(block: usize) -> Lanes {
        std::array::from_fn(|lane| (block * LANES + lane) as f32)
    }

    /// How many blocks of the slab at `ky` hold modes with m² ≤ `bound`.
    #[inline(always)]
    fn blocks_within(&self, ky: usize, bound: usize) -> usize {
        let rest = bound.checked_sub(ky.min(self.n - ky).pow(2));
        rest.map_or(0, |rest| ((rest as f64).sqrt() as usize / LANES + 1).min(self.blocks))
    }

    /// The inverse's first pass, kx → x, on the slab at `ky`. It takes modes from `mode(kx, block)`,
    /// which must be zero beyond `bound`.
    #[inline(always)]
    pub fn inverse_slab(
        &self,
        ky: usize,
        bound: usize,
        scratch: &mut Scratch,
        out: &mut [Block],
        mode: impl Fn(usize, usize) -> Block,
    ) {
        let line = &mut scratch.line[..self.n];
        vectorised!(_ => for block in 0..self.blocks_within(ky, bound) {
            for (kx, &slot) in self.butterflies.slot.iter().enumerate() {
                line[slot] = mode(kx, block);
            }
            self.butterflies.run(line);
            for (x, value) in line.iter().enumerate() {
                out[x * self.blocks + block] = *value;
            }
        });
    }

    /// The rest of the inverse, for plane `x` of the slabs that `inverse_slab` made with the same
    /// `bound`. Each mode is first multiplied by my^`powers[0]` mz^`powers[1]`.
    pub fn inverse_plane(
        &self,
        slabs: &[Block],
        x: usize,
        bound: usize,
        powers: [usize; 2],
        scratch: &mut Scratch,
        out: &mut [f32],
    ) {
        vectorised!(simd => {
            let used = self.blocks_within(0, bound);
            for block in 0..used {
                let power = |m: f32, power: usize| [1.0, m, m * m][power];
                let along_z = f32x16::load_array(simd, Self::lane_modes(block).map(|m| power(m, powers[1])));
                for (ky, &slot) in self.butterflies.slot.iter().enumerate() {
                    let kept = ky.min(self.n - ky).pow(2) + (block * LANES).pow(2) <= bound;
                    scratch.line[slot] = if kept {
                        let factor = along_z * power(self.mode(ky), powers[0]);
                        slabs[(ky * self.n + x) * self.blocks + block].scaled(factor.as_array())
                    } else {
                        Block::default()
                    };
                }
                self.butterflies.run(&mut scratch.line[..self.n]);
                for (strip, rows) in scratch.line.chunks_exact(LANES).enumerate() {
                    transpose_blocks(simd, rows, &mut scratch.columns[(strip * self.blocks + block) * LANES..]);
                }
            }
            self.columns_to_real(simd, used * LANES, scratch, out);
        });
    }

    /// kz → z. Two strips of real columns travel as the two parts of one complex transform.
    #[inline(always)]
    fn columns_to_real<S: Simd>(&self, simd: S, used_kz: usize, scratch: &mut Scratch, out: &mut [f32]) {
        let (n, slot, height) = (self.n, &self.butterflies.slot, self.blocks * LANES);
        let line = &mut scratch.line[..n];
        for (pair, strips) in scratch.columns.chunks_exact(2 * height).enumerate() {
            let (first, second) = strips.split_at(height);
            if used_kz <= n / 2 {
                line.fill(Block::default());
            }
            for kz in 0..used_kz.min(n / 2 + 1) {
                if kz == 0 || kz == n / 2 {
                    line[slot[kz]] = Block { re: first[kz].re, im: second[kz].re };
                } else {
                    let (plus, minus) = Complex::load(simd, &first[kz]).plus_minus_i(Complex::load(simd, &second[kz]));
                    line[slot[kz]] = plus.block();
                    line[slot[n - kz]] = Complex(minus.0, -minus.1).block();
                }
            }
            self.butterflies.run(line);
            for (value, row) in line.iter().zip(out.chunks_exact_mut(self.pitch)) {
                let row = &mut row.as_chunks_mut().0[2 * pair..];
                (row[0], row[1]) = (value.re, value.im);
            }
        }
    }

    /// The forward transform's first passes, from one real plane to its slab `[ky][kz]`.
    pub fn forward_plane(&self, plane: &[f32], scratch: &mut Scratch, out: &mut [Block]) {
        let (n, slot, height) = (self.n, &self.butterflies.slot, self.blocks * LANES);
        let Scratch { line, columns } = scratch;
        vectorised!(simd => {
            for (pair, strips) in columns.chunks_exact_mut(2 * height).enumerate() {
                for (row, &slot) in plane.chunks_exact(self.pitch).zip(slot) {
                    let row = &row.as_chunks().0[2 * pair..];
                    line[slot] = Block { re: row[0], im: row[1] };
                }
                self.butterflies.run(&mut line[..n]);
                strips.fill(Block::default());
                for kz in 0..=n / 2 {
                    let (z, mirror) = (Complex::load(simd, &line[kz]), Complex::load(simd, &line[(n - kz) % n]));
                    strips[kz] = Complex((z.0 + mirror.0) * 0.5, (z.1 - mirror.1) * 0.5).block();
                    strips[height + kz] = Complex((z.1 + mirror.1) * 0.5, (mirror.0 - z.0) * 0.5).block();
                }
            }
            let mut rows = [Block::default(); LANES];
            for block in 0..self.blocks {
                for (strip, slots) in slot.chunks(LANES).enumerate() {
                    transpose_blocks(simd, &columns[(strip * self.blocks + block) * LANES..], &mut rows);
                    for (row, &slot) in rows.iter().zip(slots) {
                        line[slot] = *row;
                    }
                }
                self.butterflies.run(&mut line[..n]);
                for (ky, value) in line[..n].iter().enumerate() {
                    out[ky * self.blocks + block] = *value;
                }
            }
        });
    }

    /// The forward transform's last pass, x → kx, from all the planes' slabs to the spectrum's slab at `ky`.
    pub fn forward_slab(&self, planes: &[Block], ky: usize, scratch: &mut Scratch, out: &mut [Block]) {
        self.inverse_slab(
            ky,
            ALL_MODES,
            scratch,
            out,
            #[inline(always)]
            |x, block| planes[(x * self.n + ky) * self.blocks + block],
        );
        // Every pass used exp(+ikx); for a real field the conjugate is the forward transform.
        vectorised!(_ => for value in out {
            value.im = value.im.map(|im| -im);
        });
    }

    /// The whole inverse of `spectrum` times `weight(mx, my, mz)`, which must be zero beyond `bound`.
    /// `slabs` is working space the size of a spectrum.
    #[inline(always)]
    pub fn inverse(
        &self,
        spectrum: &[Block],
        bound: usize,
        slabs: &mut [Block],
        out: &mut [f32],
        weight: impl Fn(f32, f32, f32) -> f32,
    ) {
        let scratch = &mut self.scratch();
        for (ky, (modes, slab)) in spectrum.chunks(self.slab_len()).zip(slabs.chunks_mut(self.slab_len())).enumerate() {
            let my = self.mode(ky);
            self.inverse_slab(
                ky,
                bound,
                scratch,
                slab,
                #[inline(always)]
                |kx, block| {
                    let (mx, mut weights) = (self.mode(kx), Self::lane_modes(block));
                    for each in &mut weights {
                        *each = weight(mx, my, *each);
                    }
                    modes[kx * self.blocks + block].scaled(&weights)
                },
            );
        }
        for (x, plane) in out.chunks_mut(self.plane_len()).enumerate() {
            self.inverse_plane(slabs, x, bound, [0, 0], scratch, plane);
        }
    }

    /// The whole forward transform. `slabs` is working space the size of a spectrum.
    pub fn forward(&self, grid: &[f32], slabs: &mut [Block], out: &mut [Block]) {
        let scratch = &mut self.scratch();
        for (plane, slab) in grid.chunks(self.plane_len()).zip(slabs.chunks_mut(self.slab_len())) {
            self.forward_plane(plane, scratch, slab);
        }
        for (ky, slab) in out.chunks_mut(self.slab_len()).enumerate() {
            self.forward_slab(slabs, ky, scratch, slab);
        }
    }
}

/// Swaps the roles of index and lane in the first 16 blocks.
#[inline(always)]
fn transpose_blocks<S: Simd>(simd: S, from: &[Block], to: &mut [Block]) {
    let (from, to) = (&from[..LANES], &mut to[..LANES]);
    let mut rows = [f32x16::splat(simd, 0.0); LANES];
    for (row, block) in rows.iter_mut().zip(from) {
        *row = f32x16::load_array_ref(simd, &block.re);
    }
    for (row, block) in transpose(rows).iter().zip(to.iter_mut()) {
        block.re = row.to_array();
    }
    for (row, block) in rows.iter_mut().zip(from) {
        *row = f32x16::load_array_ref(simd, &block.im);
    }
    for (row, block) in transpose(rows).iter().zip(to) {
        block.im = row.to_array();
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use super::*;
    use crate::numerics::random::{Key, Purpose};

    #[test]
    fn transforms_match_the_defining_sum_and_invert() {
        for n in [16, 20, 28, 36, 64] {
            let fourier = Fourier::new(n);
            let mut grid = Key::new(n as u64, Purpose::Boxes).normals(n * fourier.plane_len());
            grid.chunks_mut(fourier.pitch).for_each(|row| row[n..].fill(0.0));
            let (mut slabs, mut spectrum) = (fourier.spectrum(), fourier.spectrum());
            fourier.forward(&grid, &mut slabs, &mut spectrum);

            for [kx, ky, kz] in [[0, 0, 0], [1, n - 3, 2], [n / 2, 5, n / 2], [n - 1, n / 2, n / 2 - 1]] {
                let (mut re, mut im) = (0.0, 0.0);
                for (i, &value) in grid.iter().enumerate() {
                    let (x, z, y) = (i / fourier.plane_len(), i / fourier.pitch % n, i % fourier.pitch);
                    let (sin, cos) = (TAU * ((kx * x + ky * y + kz * z) % n) as f64 / n as f64).sin_cos();
                    (re, im) = (re + f64::from(value) * cos, im - f64::from(value) * sin);
                }
                let block = spectrum[(ky * n + kx) * fourier.blocks + kz / LANES];
                let error = (f64::from(block.re[kz % LANES]) - re).hypot(f64::from(block.im[kz % LANES]) - im);
                assert!(error < 1e-5 * (n as f64).powf(1.5), "n = {n}, mode {kx} {ky} {kz}: {error}");
            }

            let mut back = vec![0.0; grid.len()];
            fourier.inverse(&spectrum, ALL_MODES, &mut slabs, &mut back, |_, _, _| 1.0 / n.pow(3) as f32);
            let rows = back.chunks(fourier.pitch).zip(grid.chunks(fourier.pitch));
            assert!(rows.flat_map(|(a, b)| a[..n].iter().zip(b)).all(|(a, b)| (a - b).abs() < 1e-5), "n = {n}");
        }
    }
}
