//! Initial conditions: the linear density on the fine grid, and second-order Lagrangian displacements.

use std::f64::consts::TAU;

use rayon::prelude::*;

use super::Settings;
use super::butterflies::{Block, LANES, Lanes};
use super::fourier::{ALL_MODES, Fourier};
use crate::cosmology::{PowerSpectrum, Version, top_hat};
use crate::numerics::random::Key;
use crate::numerics::vectorised;

/// The linear fields at z = 0. Its buffers are a gigabyte at the default size, and serve box after box.
pub struct InitialConditions {
    fine: Fourier,
    pub coarse: Fourier,
    pub refinement: usize,
    /// How many fine cells before fine index `refinement · I` the block of coarse cell I starts.
    pub block_lead: usize,
    /// δ_L in the order that the deposit reads it, `[x][a][z][y / 16][b][c][y % 16]`: fine cell (a, b, c)
    /// of the block of coarse cell (x, z, y).
    pub density: Vec<f32>,
    /// ψ₁ and ψ₂ in cells, along x, z and y.
    pub displacement: [[Vec<f32>; 3]; 2],
    /// The spectrum of δ_L and later of the second-order source, each divided by the number of cells.
    spectrum: Vec<Block>,
    /// δ_L mx^p / m² for p = 0, 1, 2, with x transformed back.
    slabs: [Vec<Block>; 3],
    /// Against m²: W(kR₀)/m², scaled to give displacements in cells.
    smoothing: Vec<f32>,
    box_mpc: f64,
}

impl InitialConditions {
    pub fn new(settings: &Settings) -> Self {
        let (fine, coarse) = (Fourier::new(settings.cells * settings.refinement), Fourier::new(settings.cells));
        let grid = || vec![0.0; coarse.n * coarse.plane_len()];
        let k_unit = TAU / settings.box_mpc();
        Self {
            refinement: settings.refinement,
            block_lead: if settings.version == Version::V4 { settings.refinement / 2 } else { 0 },
            density: vec![0.0; settings.refinement.pow(3) * coarse.n * coarse.plane_len()],
            displacement: std::array::from_fn(|_| std::array::from_fn(|_| grid())),
            spectrum: fine.spectrum(),
            slabs: std::array::from_fn(|_| fine.spectrum()),
            smoothing: radial_table(&fine, |m| {
                top_hat(m * k_unit * settings.cell_radius_mpc()) / (m * m * k_unit * settings.cell_mpc)
            }),
            box_mpc: settings.box_mpc(),
            fine,
            coarse,
        }
    }

    /// Draws a Gaussian field, mode by mode.
    pub fn draw(&mut self, power: &PowerSpectrum, noise: Key) {
        let (fine, box_mpc) = (&self.fine, self.box_mpc);
        let amplitude = radial_table(fine, |m| (power.at(m * TAU / box_mpc) / (2.0 * box_mpc.powi(3))).sqrt());
        self.spectrum.par_chunks_mut(fine.slab_len()).enumerate().for_each(|(ky, slab)| {
            let mut normals = vec![0.0; 2 * LANES * fine.blocks];
            for (kx, row) in slab.chunks_mut(fine.blocks).enumerate() {
                noise.child((ky * fine.n + kx) as u64).fill_normal(&mut normals);
                for (block, (mode, parts)) in row.iter_mut().zip(normals.as_chunks().0.chunks(2)).enumerate() {
                    *mode = Block { re: parts[0], im: parts[1] }.scaled(&look_up(&amplitude, fine, kx, ky, block));
                }
                // These two planes hold both k and −k, and the inverse transform averages the two.
                for kz in [0, fine.n / 2] {
                    row[kz / LANES].re[kz % LANES] *= std::f32::consts::SQRT_2;
                    row[kz / LANES].im[kz % LANES] *= std::f32::consts::SQRT_2;
                }
            }
        });
        self.derive();
    }

    /// Takes δ_L as 21cmFAST stores it: `[x][y][line of sight]`.
    pub fn set_density(&mut self, linear_density: &[f32]) {
        let (fine, n) = (&self.fine, self.fine.n);
        assert_eq!(linear_density.len(), n.pow(3), "the density must fill the fine grid");
        let mut grid = vec![0.0; n * fine.plane_len()];
        for (i, value) in linear_density.iter().enumerate() {
            grid[i / (n * n) * fine.plane_len() + i % n * fine.pitch + i / n % n] = value / n.pow(3) as f32;
        }
        fine.forward(&grid, &mut self.slabs[0], &mut self.spectrum);
        self.derive();
    }

    fn derive(&mut self) {
        self.sample_displacement(0);
        self.transform_potential_along_x();
        self.form_second_order_source();
        self.sample_displacement(1);
    }

    fn transform_potential_along_x(&mut self) {
        let (fine, length) = (&self.fine, self.fine.slab_len());
        for (power, slabs) in self.slabs.iter_mut().enumerate() {
            let pairs = slabs.par_chunks_mut(length).zip(self.spectrum.par_chunks(length)).enumerate();
            pairs.for_each_init(
                || fine.scratch(),
                |scratch, (ky, (slab, modes))| {
                    let my = fine.mode(ky);
                    fine.inverse_slab(
                        ky,
                        ALL_MODES,
                        scratch,
                        slab,
                        #[inline(always)]
                        |kx, block| {
                            let mx = fine.mode(kx);
                            let mut weights = Fourier::lane_modes(block);
                            for each in &mut weights {
                                *each = [1.0, mx, mx * mx][power] / (mx * mx + my * my + *each * *each).max(1.0);
                            }
                            modes[kx * fine.blocks + block].scaled(&weights)
                        },
                    );
                },
            );
        }
    }

    /// Builds the six φ_ij a plane at a time. Their trace is δ_L, and their minors sum to the source.
    fn form_second_order_source(&mut self) {
        let Self { fine, coarse, refinement, block_lead, density, spectrum, slabs, .. } = self;
        let (n, q, lead) = (fine.n, *refinement, *block_lead);
        let mut planes: Vec<_> = density.chunks_mut(q * q * coarse.plane_len()).collect();
        planes.rotate_left(lead);
        let buffers = || (fine.scratch(), std::array::from_fn::<_, 6, _>(|_| vec![0.0; fine.plane_len()]));
        let outputs = planes.into_par_iter().zip(spectrum.par_chunks_mut(fine.slab_len())).enumerate();
        outputs.for_each_init(buffers, |(scratch, phi), (x, (density, source))| {
            let powers = [(2, [0, 0]), (0, [2, 0]), (0, [0, 2]), (1, [1, 0]), (1, [0, 1]), (0, [1, 1])];
            for (plane, (along_x, in_plane)) in phi.iter_mut().zip(powers) {
                fine.inverse_plane(&slabs[along_x], x, ALL_MODES, in_plane, scratch, plane);
            }
            let [xx, yy, zz, xy, xz, yz] = phi.each_mut().map(|plane| &mut plane[..fine.plane_len()]);
            let per_cell = 1.0 / n.pow(3) as f32;
            vectorised!(_ => for i in 0..xx.len() {
                let minors = xx[i] * (yy[i] + zz[i]) + yy[i] * zz[i] - xy[i] * xy[i] - xz[i] * xz[i] - yz[i] * yz[i];
                (xx[i], xy[i]) = (xx[i] + yy[i] + zz[i], minors * per_cell);
            });
            fine.forward_plane(xy, scratch, source);
            for (z, row) in xx.chunks_mut(fine.pitch).enumerate() {
                row[..n].rotate_right(lead);
                let (z, b) = ((z + lead) % n / q, (z + lead) % q);
                for (strip, cells) in row[..n].chunks(q * LANES).enumerate() {
                    let start = (z * coarse.pitch + strip * LANES) * q * q + b * q * LANES;
                    for (c, lanes) in density[start..].chunks_exact_mut(LANES).take(q).enumerate() {
                        lanes.iter_mut().zip(cells.chunks_exact(q)).for_each(|(to, block)| *to = block[c]);
                    }
                }
            }
        });
        let source_slabs = slabs[0].par_chunks_mut(fine.slab_len()).enumerate();
        source_slabs
            .for_each_init(|| fine.scratch(), |scratch, (ky, slab)| fine.forward_slab(spectrum, ky, scratch, slab));
        std::mem::swap(spectrum, &mut slabs[0]);
    }

    /// ψ = F⁻¹[i k W(kR₀) s/k²] at every block's first cell, for the spectrum s in hand.
    /// Sampling a field sums its aliases, so only a coarse transform is needed.
    fn sample_displacement(&mut self, order: usize) {
        let Self { fine, coarse, spectrum, smoothing, .. } = &*self;
        let n = coarse.n;
        let rows: Vec<[Vec<[f32; 2]>; 3]> =
            (0..n * n).into_par_iter().map(|row| sum_aliases(fine, n, spectrum, smoothing, row % n, row / n)).collect();
        self.displacement[order].par_iter_mut().enumerate().for_each(|(axis, grid)| {
            let mut modes = self.coarse.spectrum();
            for (row, blocks) in modes.chunks_mut(self.coarse.blocks).enumerate() {
                let (here, mirror) = (&rows[row][axis], &rows[(n - row / n) % n * n + (n - row % n) % n][axis]);
                for kz in 0..=n / 2 {
                    let (a, b) = (here[kz], mirror[(n - kz) % n]);
                    blocks[kz / LANES].re[kz % LANES] = a[0] + b[0];
                    blocks[kz / LANES].im[kz % LANES] = a[1] - b[1];
                }
            }
            self.coarse.inverse(&modes, ALL_MODES, &mut self.coarse.spectrum(), grid, |_, _, _| 1.0);
        });
    }
}

/// For the coarse row (kx, ky) and the axes x, z and y: the stored modes of ψ, summed onto all n values of kz.
/// Their conjugates, which the fine spectrum leaves out, are still to be added.
fn sum_aliases(
    fine: &Fourier,
    n: usize,
    spectrum: &[Block],
    smoothing: &[f32],
    kx: usize,
    ky: usize,
) -> [Vec<[f32; 2]>; 3] {
    let mut sums = vec![[Block::default(); 3]; fine.blocks];
    vectorised!(_ => for ky in (ky..fine.n).step_by(n) {
        for kx in (kx..fine.n).step_by(n) {
            for (block, sums) in sums.iter_mut().enumerate() {
                let mode = spectrum[(ky * fine.n + kx) * fine.blocks + block].scaled(&look_up(smoothing, fine, kx, ky, block));
                for (sum, m) in sums.iter_mut().zip([[fine.mode(kx); LANES], Fourier::lane_modes(block), [fine.mode(ky); LANES]]) {
                    for (lane, m) in m.iter().enumerate() {
                        sum.re[lane] -= m * mode.im[lane];
                        sum.im[lane] += m * mode.re[lane];
                    }
                }
            }
        }
    });
    std::array::from_fn(|axis| {
        let mut row = vec![[0.0; 2]; n];
        for (kz, alias) in (0..=fine.n / 2).zip((0..n).cycle()) {
            let (sum, share) = (&sums[kz / LANES][axis], if kz == 0 || kz == fine.n / 2 { 0.5 } else { 1.0 });
            row[alias][0] += share * sum.re[kz % LANES];
            row[alias][1] += share * sum.im[kz % LANES];
        }
        row
    })
}

/// `f(m)` against the integer m², with zero for the mean.
fn radial_table(fourier: &Fourier, f: impl Fn(f64) -> f64 + Sync) -> Vec<f32> {
    let largest = fourier.n * fourier.n / 2 + (fourier.blocks * LANES).pow(2);
    (0..=largest)
        .into_par_iter()
        .map(|square| if square == 0 { 0.0 } else { f((square as f64).sqrt()) as f32 })
        .collect()
}

#[inline(always)]
fn look_up(table: &[f32], fourier: &Fourier, kx: usize, ky: usize, block: usize) -> Lanes {
    let table = &table[kx.min(fourier.n - kx).pow(2) + ky.min(fourier.n - ky).pow(2)..];
    std::array::from_fn(|lane| table[(block * LANES + lane).pow(2)])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numerics::random::Purpose;

    #[test]
    fn a_drawn_field_has_the_power_spectrum() {
        let settings = Settings { cells: 32, refinement: 2, ..Settings::default() };
        let power = PowerSpectrum::new(&settings.cosmology(0.7, 0.3));
        let mut initial = InitialConditions::new(&settings);
        initial.draw(&power, Key::new(3, Purpose::Boxes));

        let (fine, n) = (&initial.fine, 64);
        let mut grid = vec![0.0; n * n * n];
        for (i, value) in initial.density.iter().enumerate() {
            let [lane, c, b, strip, z, x] = [i % 16, i / 16 % 2, i / 32 % 2, i / 64 % 2, i / 128 % 32, i / 4096];
            grid[(x * n + 2 * z + b) * n + 2 * (16 * strip + lane) + c] = *value;
        }
        let mut spectrum = fine.spectrum();
        fine.forward(&grid, &mut fine.spectrum(), &mut spectrum);
        // Shells of four modes' width, with the self-conjugate plane kz = 0 as a bin of its own.
        let mut bins = [(0.0, 0.0); 15];
        for (ky, kx, kz) in (0..n * n * 33).map(|i| (i / (33 * n), i / 33 % n, i % 33)).skip(1) {
            let m = f64::from(fine.mode(kx).hypot(fine.mode(ky)).hypot(kz as f32));
            let block = spectrum[(ky * n + kx) * fine.blocks + kz / LANES];
            let measured = f64::from(block.re[kz % LANES].hypot(block.im[kz % LANES])).powi(2) * 48f64.powi(3)
                / (n as f64).powi(6);
            let (bin, weight) = if kz == 0 { (14, 0.5) } else { (m as usize / 4, 1.0) };
            bins[bin] = (bins[bin].0 + weight * measured / power.at(m * TAU / 48.0), bins[bin].1 + weight);
        }
        for (bin, (sum, count)) in bins.into_iter().enumerate() {
            assert!((sum - count).abs() < 4.0 * f64::sqrt(count), "bin {bin}: {sum} for {count} modes");
        }
    }
}
