//! Special functions. The `f32` ones have no branches or calls, so that loops over them vectorise.

use std::f64::consts::{SQRT_2, TAU};

/// Horner's rule; `coefficients` run from the highest power down.
#[inline(always)]
pub fn polynomial<const N: usize>(x: f32, coefficients: [f32; N]) -> f32 {
    let mut sum = coefficients[0];
    for coefficient in &coefficients[1..] {
        sum = sum * x + coefficient;
    }
    sum
}

/// Added to a float below 2²², this leaves the nearest integer in the low bits of the sum.
pub const ROUNDER: f32 = 12_582_912.0;

/// eˣ for x ≤ 0, to 4e-6 relative. Anything below e⁻⁶⁰ is taken as that, which keeps products normal.
#[inline(always)]
pub fn exp_negative(x: f32) -> f32 {
    let x = if x < -60.0 { -60.0 } else { x };
    let shifted = x * std::f32::consts::LOG2_E + ROUNDER;
    let rest = x - (shifted - ROUNDER) * std::f32::consts::LN_2;
    let series = [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
    f32::from_bits(polynomial(rest, series).to_bits().wrapping_add(shifted.to_bits() << 23))
}

/// ln x for a normal, positive x, to single precision.
#[inline(always)]
pub fn ln_positive(x: f32) -> f32 {
    let exponent = (x.to_bits().wrapping_sub(std::f32::consts::FRAC_1_SQRT_2.to_bits()) as i32) >> 23;
    let mantissa = f32::from_bits(x.to_bits().wrapping_sub((exponent << 23) as u32));
    let s = (mantissa - 1.0) / (mantissa + 1.0);
    s * polynomial(s * s, [2.0 / 7.0, 0.4, 2.0 / 3.0, 2.0]) + exponent as f32 * std::f32::consts::LN_2
}

/// erfc x for x ≥ 0, as t·exp(−x² + P(t)) with the Chebyshev fit of Press et al. (1992), §6.2.
#[inline(always)]
#[expect(clippy::excessive_precision, reason = "the coefficients stand as published")]
pub fn erfc_positive(x: f32) -> f32 {
    let t = 1.0 / (1.0 + 0.5 * x);
    let fit = [
        0.17087277,
        -0.82215223,
        1.48851587,
        -1.13520398,
        0.27886807,
        -0.18628806,
        0.09678418,
        0.37409196,
        1.00002368,
        -1.26551223,
    ];
    t * exp_negative(polynomial(t, fit) - x * x)
}

/// The standard normal distribution function Φ.
pub fn normal_cdf(x: f64) -> f64 {
    0.5 * libm::erfc(-x / SQRT_2)
}

/// The logarithm of the standard normal density.
pub fn normal_log_density(x: f64) -> f64 {
    -0.5 * (x * x + TAU.ln())
}

/// Φ⁻¹ (the probit) for 0 < p < 1: Halley's method from Abramowitz & Stegun's 26.2.22.
pub fn normal_quantile(p: f64) -> f64 {
    if p > 0.5 {
        return -normal_quantile(1.0 - p);
    }
    let t = (-2.0 * p.ln()).sqrt();
    let mut x = (2.30753 + 0.27061 * t) / (1.0 + t * (0.99229 + 0.04481 * t)) - t;
    for _ in 0..2 {
        let step = (normal_cdf(x) - p) / normal_log_density(x).exp();
        x -= step / (1.0 + 0.5 * x * step);
    }
    x
}

/// The one of the `sorted` values that lies nearest to `share` of the way through them.
pub fn quantile(sorted: &[f64], share: f64) -> f64 {
    sorted[(share * (sorted.len() - 1) as f64).round() as usize]
}

/// Simpson's rule over `intervals` equal steps, which must be even in number.
pub fn integrate(from: f64, to: f64, intervals: usize, f: impl Fn(f64) -> f64) -> f64 {
    let step = (to - from) / intervals as f64;
    let inner: f64 = (1..intervals).map(|i| f(from + i as f64 * step) * if i % 2 == 1 { 4.0 } else { 2.0 }).sum();
    (f(from) + inner + f(to)) * step / 3.0
}

/// Linear interpolation between two or more points with ascending `xs`. It is level beyond their ends.
pub fn interpolate(xs: &[f64], ys: &[f64], x: f64) -> f64 {
    let next = xs.partition_point(|&each| each < x).clamp(1, xs.len() - 1);
    let share = (x - xs[next - 1]) / (xs[next] - xs[next - 1]).max(f64::MIN_POSITIVE);
    ys[next - 1] + (ys[next] - ys[next - 1]) * share.clamp(0.0, 1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fast_functions_match_libm() {
        for i in 1..700 {
            let x = i as f32 / 100.0;
            assert!((f64::from(erfc_positive(x)) / libm::erfc(x.into()) - 1.0).abs() < 1e-5, "erfc {x}");
            assert!((exp_negative(-8.0 * x) / (-8.0 * x).exp() - 1.0).abs() < 4e-6, "exp {x}");
            assert!((ln_positive(x.powi(5)) - x.powi(5).ln()).abs() < 3e-6, "ln {x}");
        }
    }

    #[test]
    fn the_quantile_inverts_the_distribution_function() {
        for i in -80..50 {
            let x = f64::from(i) / 10.0;
            assert!((normal_quantile(normal_cdf(x)) - x).abs() < 1e-9, "{x}");
        }
    }
}
