//! The evolved density: particles of the fine grid, displaced by blocks and deposited by cloud-in-cell.

use fearless_simd::{f32x16, prelude::*};

use super::butterflies::LANES;
use super::initial::InitialConditions;
use crate::cosmology::{Cosmology, Version};
use crate::numerics::vectorised;

const INITIAL_REDSHIFT: f64 = 300.0;

struct Motion {
    /// The growth of ψ₁ and ψ₂ since the initial redshift.
    growth: [f32; 2],
    initial_growth: f32,
    /// Where a block's first particle starts, in fine cells before the block's node.
    lead: f32,
}

/// Writes the overdensity δ at redshift `z`. `mass` is working space.
pub fn evolve(initial: &InitialConditions, cosmology: &Cosmology, z: f64, mass: &mut Vec<f32>, out: &mut [f32]) {
    let (now, then) = (cosmology.growth(z), cosmology.growth(INITIAL_REDSHIFT));
    let motion = Motion {
        growth: [(now - then) as f32, (3.0 / 7.0 * (now * now - then * then)) as f32],
        initial_growth: then as f32,
        lead: match cosmology.version {
            Version::V3 => (initial.refinement - 1) as f32 / 2.0,
            Version::V4 => initial.block_lead as f32,
        },
    };
    // Two spare nodes along each axis save wrapping inside the loop.
    let (n, pitch, side) = (initial.coarse.n, initial.coarse.pitch, initial.coarse.n + 2);
    mass.clear();
    mass.resize(side.pow(3), 0.0);
    vectorised!(simd => match initial.refinement {
        2 => deposit::<_, 2>(simd, initial, &motion, mass),
        3 => deposit::<_, 3>(simd, initial, &motion, mass),
        _ => deposit::<_, 4>(simd, initial, &motion, mass),
    });

    let per_particle = 1.0 / initial.refinement.pow(3) as f32;
    out.fill(-1.0);
    for (index, nodes) in mass.chunks(side).enumerate() {
        let row = &mut out[(index / side % n * n + index % side % n) * pitch..][..n];
        for part in nodes.chunks(n) {
            row.iter_mut().zip(part).for_each(|(delta, mass)| *delta += mass * per_particle);
        }
    }
}

/// A block's Q³ particles share one displacement, so they touch only 3³ nodes, with separable weights.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "the indices are those of a tensor contraction")]
fn deposit<S: Simd, const Q: usize>(simd: S, initial: &InitialConditions, motion: &Motion, mass: &mut [f32]) {
    let (n, pitch, side) = (initial.coarse.n, initial.coarse.pitch, initial.coarse.n + 2);
    let zero = f32x16::splat(simd, 0.0);
    let lanes = f32x16::from_fn(simd, |lane| lane as f32);
    for row in 0..n * n {
        let (x, z) = (row / n, row % n);
        for y in (0..n).step_by(LANES) {
            let mut weights = [[[zero; 3]; Q]; 3];
            let mut corner = [0; LANES];
            for (axis, start) in [zero + x as f32, zero + z as f32, lanes + y as f32].into_iter().enumerate() {
                let first = f32x16::from_slice(simd, &initial.displacement[0][axis][row * pitch + y..][..LANES]);
                let second = f32x16::from_slice(simd, &initial.displacement[1][axis][row * pitch + y..][..LANES]);
                let shift = first.mul_add(motion.growth[0], second * motion.growth[1]);
                let whole = shift.round_ties_even();
                for particle in 0..Q {
                    let position = shift - whole + (particle as f32 - motion.lead) / Q as f32;
                    weights[axis][particle] = [(-position).max(0.0), zero + 1.0 - position.abs(), position.max(0.0)];
                }
                let node = start + whole - 1.0;
                let wrapped: fearless_simd::u32x16<S> = (node - ((node + 0.5) / n as f32).floor() * n as f32).to_int();
                for (corner, node) in corner.iter_mut().zip(wrapped.to_array()) {
                    *corner = *corner * side as u32 + node;
                }
            }

            let mut nodes = [[zero; 9]; 3];
            for a in 0..Q {
                let mut sheet = [zero; 9];
                for b in 0..Q {
                    let mut line = [zero; 3];
                    for c in 0..Q {
                        let at = (((x * Q + a) * n + z) * pitch + y) * Q * Q + (b * Q + c) * LANES;
                        let particle = f32x16::from_slice(simd, &initial.density[at..][..LANES])
                            .mul_add(motion.initial_growth, 1.0);
                        for k in 0..3 {
                            line[k] = particle.mul_add(weights[2][c][k], line[k]);
                        }
                    }
                    for jk in 0..9 {
                        sheet[jk] = line[jk % 3].mul_add(weights[1][b][jk / 3], sheet[jk]);
                    }
                }
                for i in 0..3 {
                    for jk in 0..9 {
                        nodes[i][jk] = sheet[jk].mul_add(weights[0][a][i], nodes[i][jk]);
                    }
                }
            }

            for (lane, &corner) in corner.iter().enumerate().take(n - y) {
                let target = &mut mass[corner as usize..][..2 * (side * side + side) + 3];
                for ij in 0..9 {
                    let line = &mut target[(ij / 3 * side + ij % 3) * side..][..3];
                    for k in 0..3 {
                        line[k] += nodes[ij / 3][ij % 3 * 3 + k][lane];
                    }
                }
            }
        }
    }
}
