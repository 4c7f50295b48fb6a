//! Sixteen Fourier transforms at once, one in each SIMD lane.
//!
//! A box is millions of short, equal transforms. Run side by side they need no shuffles inside a
//! transform, and no transposes along two of the three axes.

use std::f64::consts::TAU;

use fearless_simd::{f32x16, prelude::*};

use crate::numerics::vectorised;

pub const LANES: usize = 16;
pub type Lanes = [f32; LANES];

/// Sixteen complex numbers.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(64))]
pub struct Block {
    pub re: Lanes,
    pub im: Lanes,
}

impl Block {
    #[inline(always)]
    pub fn scaled(&self, by: &Lanes) -> Self {
        let mut out = *self;
        for (lane, factor) in by.iter().enumerate() {
            out.re[lane] *= factor;
            out.im[lane] *= factor;
        }
        out
    }
}

#[derive(Clone, Copy)]
pub struct Complex<S: Simd>(pub f32x16<S>, pub f32x16<S>);

impl<S: Simd> Complex<S> {
    #[inline(always)]
    pub fn load(simd: S, block: &Block) -> Self {
        Self(f32x16::load_array_ref(simd, &block.re), f32x16::load_array_ref(simd, &block.im))
    }

    #[inline(always)]
    pub fn block(self) -> Block {
        Block { re: self.0.to_array(), im: self.1.to_array() }
    }

    #[inline(always)]
    fn times(self, [cos, sin]: [f32; 2]) -> Self {
        Self(self.0.mul_sub(cos, self.1 * sin), self.0.mul_add(sin, self.1 * cos))
    }

    /// `self + other` and `self − other`.
    #[inline(always)]
    fn plus_minus(self, other: Self) -> (Self, Self) {
        (Self(self.0 + other.0, self.1 + other.1), Self(self.0 - other.0, self.1 - other.1))
    }

    /// `self + i·other` and `self − i·other`.
    #[inline(always)]
    pub fn plus_minus_i(self, other: Self) -> (Self, Self) {
        (Self(self.0 - other.1, self.1 + other.0), Self(self.0 + other.1, self.1 - other.0))
    }
}

/// Transposes a 16 × 16 matrix by four perfect shuffles.
#[inline(always)]
pub fn transpose<S: Simd>(mut rows: [f32x16<S>; LANES]) -> [f32x16<S>; LANES] {
    for _ in 0..4 {
        let before = rows;
        for i in 0..LANES / 2 {
            (rows[2 * i], rows[2 * i + 1]) = before[i].interleave(before[i + LANES / 2]);
        }
    }
    rows
}

/// An in-place transform with the kernel exp(+2πi jk/n), by mixed-radix decimation in time.
pub struct Butterflies {
    radices: Vec<usize>,
    /// exp(2πi j/n).
    roots: Vec<[f32; 2]>,
    /// Input j goes in place `slot[j]`; the output is in natural order.
    pub slot: Vec<usize>,
}

impl Butterflies {
    pub fn new(n: usize) -> Self {
        let (mut radices, mut rest) = (Vec::new(), n);
        for radix in [4, 2].into_iter().chain(3..=n) {
            while rest.is_multiple_of(radix) {
                radices.push(radix);
                rest /= radix;
            }
        }
        let digit_reversed =
            |j: usize| radices.iter().rev().fold((0, j), |(slot, j), radix| (slot * radix + j % radix, j / radix)).0;
        let slot = (0..n).map(digit_reversed).collect();
        let roots = (0..n).map(|j| (TAU * j as f64 / n as f64).sin_cos()).map(|(sin, cos)| [cos as f32, sin as f32]);
        Self { roots: roots.collect(), radices, slot }
    }

    pub fn run(&self, data: &mut [Block]) {
        vectorised!(simd => self.stages(simd, data));
    }

    #[inline(always)]
    fn stages<S: Simd>(&self, simd: S, data: &mut [Block]) {
        let mut span = 1;
        for &radix in &self.radices {
            let step = data.len() / (span * radix);
            for group in data.chunks_exact_mut(span * radix) {
                for j in 0..span {
                    match radix {
                        2 => {
                            let [a, b] = self.twiddled(simd, group, j, span, step);
                            let (sum, difference) = a.plus_minus(b);
                            (group[j], group[j + span]) = (sum.block(), difference.block());
                        }
                        3 => {
                            let [a, b, c] = self.twiddled(simd, group, j, span, step);
                            let (sum, difference) = b.plus_minus(c);
                            let middle = Complex(sum.0.mul_add(-0.5, a.0), sum.1.mul_add(-0.5, a.1));
                            let sine = 0.75f32.sqrt();
                            let (one, two) = middle.plus_minus_i(Complex(difference.0 * sine, difference.1 * sine));
                            group[j] = a.plus_minus(sum).0.block();
                            (group[j + span], group[j + 2 * span]) = (one.block(), two.block());
                        }
                        4 => {
                            let [a, b, c, d] = self.twiddled(simd, group, j, span, step);
                            let (even, odd) = (a.plus_minus(c), b.plus_minus(d));
                            let ((zero, two), (one, three)) = (even.0.plus_minus(odd.0), even.1.plus_minus_i(odd.1));
                            (group[j], group[j + span]) = (zero.block(), one.block());
                            (group[j + 2 * span], group[j + 3 * span]) = (two.block(), three.block());
                        }
                        _ => self.any_radix(simd, group, j, span, step),
                    }
                }
            }
            span *= radix;
        }
    }

    #[inline(always)]
    fn twiddled<S: Simd, const RADIX: usize>(
        &self,
        simd: S,
        group: &[Block],
        j: usize,
        span: usize,
        step: usize,
    ) -> [Complex<S>; RADIX] {
        let mut inputs = [Complex::load(simd, &group[j]); RADIX];
        for (q, input) in inputs.iter_mut().enumerate().skip(1) {
            *input = Complex::load(simd, &group[j + q * span]);
            if span > 1 {
                *input = input.times(self.roots[q * j * step]);
            }
        }
        inputs
    }

    /// The defining sum, for the primes above 3.
    #[inline(always)]
    fn any_radix<S: Simd>(&self, simd: S, group: &mut [Block], j: usize, span: usize, step: usize) {
        let inputs: Vec<Block> = group[j..].iter().step_by(span).copied().collect();
        for k in (j..group.len()).step_by(span) {
            let mut sum = Complex::load(simd, &inputs[0]);
            for (q, input) in inputs.iter().enumerate().skip(1) {
                sum = sum.plus_minus(Complex::load(simd, input).times(self.roots[q * k * step % self.roots.len()])).0;
            }
            group[k] = sum.block();
        }
    }
}
