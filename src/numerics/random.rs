//! Addressed random numbers: a value depends on its address alone, never on what was drawn before it.
//!
//! `bits.wgsl` and `sample.wgsl` in `kernels/gpu` hold the same generator for the GPU.

use std::f32::consts::SQRT_2;

use super::special::{ln_positive, polynomial};
use super::vectorised;

/// The address of a sequence of 2³² random numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key(u64);

/// What a sequence is for. Sequences of one seed with different purposes are independent.
#[derive(Clone, Copy, Debug)]
pub enum Purpose {
    Boxes = 1,
    WeightDraws,
    Samples,
    Initialisation,
    Batches,
    Flipout,
    Resampling,
    Variety,
    Withholding,
    Spoiling,
    References,
    HoldingOut,
}

/// √2·erf⁻¹(x)/x as a polynomial in w − 2.5, where w = −ln(1 − x²) is below 5 (Giles 2010), less the √2.
#[expect(clippy::excessive_precision, reason = "the coefficients stand as published")]
pub(crate) const CENTRE: [f32; 9] = [
    2.81022636e-08,
    3.43273939e-07,
    -3.5233877e-06,
    -4.39150654e-06,
    0.00021858087,
    -0.00125372503,
    -0.00417768164,
    0.246640727,
    1.50140941,
];
/// The same in √w − 3, for larger w.
#[expect(clippy::excessive_precision, reason = "the coefficients stand as published")]
pub(crate) const TAIL: [f32; 9] = [
    -0.000200214257,
    0.000100950558,
    0.00134934322,
    -0.00367342844,
    0.00573950773,
    -0.0076224613,
    0.00943887047,
    1.00167406,
    2.83297682,
];

#[inline(always)]
fn scramble(mut x: u32) -> u32 {
    x = (x ^ (x >> 16)).wrapping_mul(0x7feb_352d);
    x = (x ^ (x >> 15)).wrapping_mul(0x846c_a68b);
    x ^ (x >> 16)
}

/// Giles's w.
#[inline(always)]
fn depth(x: f32) -> f32 {
    -ln_positive((1.0 - x) * (1.0 + x))
}

#[inline(always)]
fn near_centre(x: f32, w: f32) -> f32 {
    SQRT_2 * x * polynomial(w - 2.5, CENTRE)
}

impl Key {
    pub fn new(seed: u64, purpose: Purpose) -> Self {
        Self(purpose as u64).child(0).child(seed)
    }

    /// An independent sequence below this one, by SplitMix64's output function.
    #[must_use]
    pub fn child(self, index: u64) -> Self {
        let mut x = self.0.wrapping_add(index.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        Self(x ^ (x >> 31))
    }

    /// The low and high halves, as a shader takes them.
    #[inline(always)]
    pub fn words(self) -> [u32; 2] {
        [self.0 as u32, (self.0 >> 32) as u32]
    }

    #[inline(always)]
    pub fn bits(self, index: u32) -> u32 {
        let [low, high] = self.words();
        scramble(scramble(index ^ low).wrapping_add(high))
    }

    /// Uniform on (0, 1).
    pub fn uniform(self, index: u32) -> f64 {
        (f64::from(self.bits(index)) + 0.5) / 2f64.powi(32)
    }

    /// Uniform on `0..count`.
    pub fn below(self, index: u32, count: usize) -> usize {
        (self.uniform(index) * count as f64) as usize
    }

    /// `0..count` in random order.
    pub fn permutation(self, count: usize) -> Vec<usize> {
        let mut order: Vec<usize> = (0..count).collect();
        order.sort_by_cached_key(|&i| self.bits(i as u32));
        order
    }

    /// Uniform on (−1, 1), in 2²⁴ steps.
    #[inline(always)]
    fn signed(self, index: u32) -> f32 {
        ((self.bits(index) as i32 >> 7) | 1) as f32 / 16_777_216.0
    }

    /// A standard normal, by inverting the distribution function.
    pub fn normal(self, index: u32) -> f32 {
        let x = self.signed(index);
        let w = depth(x);
        if w < 5.0 { near_centre(x, w) } else { SQRT_2 * x * polynomial(w.sqrt() - 3.0, TAIL) }
    }

    /// Writes the normals at indices `0..out.len()`. Short loops keep their constants in registers, and
    /// the one value in 300 that lies in a tail is redone afterwards.
    pub fn fill_normal(self, out: &mut [f32]) {
        const RUN: usize = 128;
        let mut depths = [0.0; RUN];
        vectorised!(_ => for (run, first) in out.chunks_mut(RUN).zip((0..).step_by(RUN)) {
            for (x, offset) in run.iter_mut().zip(0..RUN as u32) {
                *x = self.signed(first + offset);
            }
            for (w, &x) in depths.iter_mut().zip(&*run) {
                *w = depth(x);
            }
            for (x, &w) in run.iter_mut().zip(&depths) {
                *x = near_centre(*x, w);
            }
            if depths.iter().fold(false, |any, &w| any | (w >= 5.0)) {
                for (offset, x) in run.iter_mut().enumerate().filter(|&(offset, _)| depths[offset] >= 5.0) {
                    *x = self.normal(first + offset as u32);
                }
            }
        });
    }

    pub fn normals(self, count: usize) -> Vec<f32> {
        let mut out = vec![0.0; count];
        self.fill_normal(&mut out);
        out
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numerics::special::normal_cdf;

    const COUNT: usize = 200_000;

    #[test]
    fn normals_pass_a_kolmogorov_smirnov_test_and_have_the_right_tails() {
        let mut values = Key::new(1, Purpose::Samples).normals(COUNT);
        values.sort_by(f32::total_cmp);
        let gaps = values.iter().enumerate().map(|(i, &x)| (normal_cdf(x.into()) - i as f64 / COUNT as f64).abs());
        assert!(gaps.fold(0.0, f64::max) < 1.63 / (COUNT as f64).sqrt());
        let beyond = values.iter().filter(|x| x.abs() > 3.2).count() as f64;
        let expected = 2.0 * normal_cdf(-3.2) * COUNT as f64;
        assert!((beyond - expected).abs() < 4.0 * expected.sqrt());
    }

    #[test]
    fn neighbouring_addresses_are_uncorrelated() {
        let key = Key::new(0, Purpose::WeightDraws);
        let first = key.child(0).normals(COUNT + 1);
        let others = [
            first[1..].to_vec(),
            key.child(1).normals(COUNT),
            Key::new(1, Purpose::WeightDraws).child(0).normals(COUNT),
        ];
        for other in others {
            let sum: f32 = first.iter().zip(&other).map(|(a, b)| a * b).sum();
            assert!(sum.abs() < 4.0 * (COUNT as f32).sqrt());
        }
    }
}
