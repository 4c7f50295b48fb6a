//! The transforms of Winograd's F(4×4, 3×3) (Lavin & Gray 2016), on vectors of channels.
//!
//! A 4 × 4 tile of output is Aᵀ[(G g Gᵀ) ∘ (Bᵀ d B)]A for a kernel g and a 6 × 6 patch d:
//! 36 multiplications where the direct sum has 144.

use fearless_simd::prelude::*;

/// Bᵀ d.
#[inline(always)]
pub fn patch<S: Simd>(d: [S::f32s; 6]) -> [S::f32s; 6] {
    let (outer, inner) = (d[4] - d[2], d[3] - d[1]);
    let (even, odd) = (d[2].mul_add(-4.0, d[4]), d[1].mul_add(-4.0, d[3]));
    [
        (d[0] - d[2]).mul_add(4.0, outer),
        even + odd,
        even - odd,
        inner.mul_add(2.0, outer),
        inner.mul_add(-2.0, outer),
        inner.mul_add(-4.0, d[5] - d[3]),
    ]
}

/// G g.
#[inline(always)]
pub fn kernel<S: Simd>(g: [S::f32s; 3]) -> [S::f32s; 6] {
    let (ends, middle) = ((g[0] + g[2]) * (-1.0 / 6.0), g[1] * (1.0 / 6.0));
    let (weighted, half) = (g[0].mul_add(1.0 / 24.0, g[2] * (1.0 / 6.0)), middle * 0.5);
    [g[0] * 0.25, ends - middle, ends + middle, weighted + half, weighted - half, g[2]]
}

/// Gᵀ u.
#[inline(always)]
pub fn kernel_transposed<S: Simd>(u: [S::f32s; 6]) -> [S::f32s; 3] {
    let (near, far) = ((u[1] + u[2]) * (-1.0 / 6.0), u[3] + u[4]);
    [
        u[0].mul_add(0.25, far.mul_add(1.0 / 24.0, near)),
        (u[2] - u[1]).mul_add(1.0 / 6.0, (u[3] - u[4]) * (1.0 / 12.0)),
        far.mul_add(1.0 / 6.0, near + u[5]),
    ]
}

/// Aᵀ m.
#[inline(always)]
pub fn output<S: Simd>(m: [S::f32s; 6]) -> [S::f32s; 4] {
    let (near_sum, near_gap, far_sum, far_gap) = (m[1] + m[2], m[1] - m[2], m[3] + m[4], m[3] - m[4]);
    [
        m[0] + near_sum + far_sum,
        far_gap.mul_add(2.0, near_gap),
        far_sum.mul_add(4.0, near_sum),
        far_gap.mul_add(8.0, near_gap + m[5]),
    ]
}

/// A y.
#[inline(always)]
pub fn output_transposed<S: Simd>(y: [S::f32s; 4]) -> [S::f32s; 6] {
    let (even, odd) = (y[0] + y[2], y[1] + y[3]);
    let (far_even, far_odd) = (y[2].mul_add(4.0, y[0]), y[3].mul_add(8.0, y[1] + y[1]));
    [y[0], even + odd, even - odd, far_even + far_odd, far_even - far_odd, y[3]]
}

/// Applies a transform down the columns and then along the rows of the square matrix `load(row, column)`,
/// and hands each finished row to `store`.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "rows and columns trade places")]
pub fn both_ways<V: Copy, const FROM: usize, const TO: usize>(
    transform: impl Fn([V; FROM]) -> [V; TO],
    mut load: impl FnMut(usize, usize) -> V,
    mut store: impl FnMut(usize, [V; TO]),
) {
    let mut half_done = [[load(0, 0); FROM]; TO];
    for column in 0..FROM {
        let mut values = [half_done[0][0]; FROM];
        for row in 0..FROM {
            values[row] = load(row, column);
        }
        let values = transform(values);
        for row in 0..TO {
            half_done[row][column] = values[row];
        }
    }
    for row in 0..TO {
        store(row, transform(half_done[row]));
    }
}
