//! The excursion-set ionisation of slices that share a density field but not their sources.

use std::collections::BTreeMap;
use std::f64::consts::{SQRT_2, TAU};

use fearless_simd::{f32x16, prelude::*};

use super::butterflies::{Block, LANES};
use super::fourier::Fourier;
use super::{Plane, Settings, Universe};
use crate::cosmology::Version;
use crate::numerics::special::{ROUNDER, erfc_positive, normal_quantile};
use crate::numerics::vectorised;

const LARGEST_BUBBLE_MPC: f64 = 15.0;
const DENSITY_FLOOR: f32 = -1.0 + 1e-7;
/// The neutral fraction that recombination leaves, before there are sources.
const PRIMORDIAL_X_HI: f32 = 0.99982;
const HISTOGRAM_BINS: usize = 2048;
const MEAN_SOURCES: f32 = 5.0;

/// The radii on which a universe's density is filtered, each with the largest squared mode number that its filter
/// passes. The cell's own scale follows them, unfiltered.
fn filters(settings: &Settings, universe: &Universe) -> Vec<(f64, usize)> {
    let (cell_radius, box_mpc) = (universe.cell_radius_mpc(), settings.cells as f64 * universe.cell_mpc);
    let largest = LARGEST_BUBBLE_MPC.min(cell_radius * settings.cells as f64);
    let bound = |radius: f64| (box_mpc / (TAU * 0.413566994 * radius)).powi(2) as usize;
    let rung = |j: i32| cell_radius * 1.1f64.powi(j);
    let ladder =
        |first: i32| (first..).map(rung).take_while(|&radius| radius < largest).map(|radius| (radius, bound(radius)));
    // Twins share the nearest rung's filter for the largest bubbles, where each would need its own transform.
    let own = universe.cell_mpc == settings.cell_mpc;
    let last = if own { largest } else { rung((largest / cell_radius).log(1.1).round() as i32) };
    match settings.version {
        Version::V3 => ladder(2).chain([(largest, bound(last))]).collect(),
        Version::V4 => ladder(1).collect(),
    }
}

/// v3's Poisson number of sources in each cell, `[x][y][line of sight]`. It never seeds this generator,
/// so the field is the same in every run.
pub fn source_counts(cells: usize) -> Vec<u8> {
    let mut twister = rand_mt::Mt::new(4357);
    let limit = (-f64::from(MEAN_SOURCES)).exp();
    let mut poisson = || {
        let (mut product, mut count) = (1.0, 0);
        loop {
            product *= f64::from(twister.next_u32()) / 2f64.powi(32);
            if product <= limit {
                return count;
            }
            count += 1;
        }
    };
    (0..cells.pow(3)).map(|_| poisson()).collect()
}

/// A box's densities counted in bins from −1 to δc, so that ⟨c_R⟩ costs little for each further Tvir.
struct Histogram {
    /// δc − δ of each occupied bin's mean member.
    gaps: Vec<f32>,
    shares: Vec<f32>,
}

impl Histogram {
    fn new(fourier: &Fourier, grid: &[f32], threshold: f32) -> Self {
        // A cell adds one count and its place within the bin to a single word.
        const PLACES: u32 = 1 << 10;
        const ONE_CELL: u64 = 1 << 37;
        let last = (HISTOGRAM_BINS as u32 * PLACES - 1) as f32;
        let per_density = last / (1.0 + threshold);
        let mut bins = [0u64; HISTOGRAM_BINS];
        let mut positions = vec![0; fourier.pitch];
        vectorised!(simd => for row in grid.chunks(fourier.pitch) {
            for (positions, deltas) in positions.chunks_exact_mut(LANES).zip(row.chunks_exact(LANES)) {
                let position = f32x16::from_slice(simd, deltas).mul_add(-per_density, threshold * per_density);
                (position.max(0.0).min(last) + ROUNDER).to_bits().store_slice(positions);
            }
            for &position in &positions[..fourier.n] {
                bins[(position / PLACES) as usize % HISTOGRAM_BINS] += ONE_CELL + u64::from(position % PLACES);
            }
        });
        let members = |(bin, &word): (usize, &u64)| {
            let count = (word / ONE_CELL) as f32;
            let position = (bin as u32 * PLACES) as f32 + (word % ONE_CELL) as f32 / count;
            (word > 0).then_some((position / per_density, count / fourier.n.pow(3) as f32))
        };
        let (mut gaps, mut shares): (Vec<_>, Vec<_>) = bins.iter().enumerate().filter_map(members).unzip();
        gaps.resize(gaps.len().next_multiple_of(LANES), 0.0);
        shares.resize(gaps.len(), 0.0);
        Self { gaps, shares }
    }

    fn mean_collapse(&self, width: f64) -> f64 {
        let (mut sums, per_width) = ([0.0f32; LANES], 1.0 / width as f32);
        vectorised!(_ => for (gaps, shares) in self.gaps.as_chunks::<LANES>().0.iter().zip(self.shares.as_chunks::<LANES>().0) {
            for lane in 0..LANES {
                sums[lane] += shares[lane] * erfc_positive(gaps[lane] * per_width);
            }
        });
        sums.into_iter().map(f64::from).sum()
    }
}

/// One slice's sources at one redshift.
struct Sources<'a> {
    plane: Plane<'a>,
    min_mass: f64,
    collapsed: f64,
}

/// The ionisation of one box's planes at one epoch.
pub struct Ionisation<'a> {
    pub settings: &'a Settings,
    pub fourier: &'a Fourier,
    pub source_counts: &'a [u8],
}

impl Ionisation<'_> {
    /// x_HI as `[x][y]` for each plane, from δ and its spectrum. `slabs` and `filtered` are working space.
    pub fn neutral_fractions(
        &self,
        planes: &[Plane],
        density: &[f32],
        spectrum: &[Block],
        slabs: &mut [Block],
        filtered: &mut [f32],
    ) -> Vec<Vec<f32>> {
        let Some(first) = planes.first() else { return Vec::new() };
        let (n, threshold) = (self.fourier.n, first.universe.cosmology.collapse_threshold());
        let mut maps = vec![vec![PRIMORDIAL_X_HI; n * n]; planes.len()];
        let sources = planes.iter().map(|&plane| {
            let Universe { cosmology, variance, .. } = plane.universe;
            let min_mass = cosmology.virial_mass(10f64.powf(plane.slice.log10_tvir), plane.z);
            Sources { plane, min_mass, collapsed: variance.collapsed_fraction(min_mass, plane.z) }
        });
        let mut shining: Vec<_> =
            sources.zip(&mut maps).filter(|(each, _)| each.plane.slice.zeta * each.collapsed >= 1e-5).collect();
        let mut users = BTreeMap::<usize, Vec<(usize, f64)>>::new();
        for (index, (sources, _)) in shining.iter().enumerate() {
            for (radius, bound) in filters(self.settings, sources.plane.universe) {
                users.entry(bound).or_default().push((index, radius));
            }
        }

        let histogram = Histogram::new(self.fourier, density, threshold as f32);
        for (sources, map) in &mut shining {
            self.ionise_within_cells(sources, &histogram, density, map);
        }
        for (bound, users) in users {
            let (limit, per_cell) = (bound as f32, 1.0 / n.pow(3) as f32);
            let sharp_k = |x: f32, y: f32, z: f32| if x * x + y * y + z * z <= limit { per_cell } else { 0.0 };
            self.fourier.inverse(spectrum, bound, slabs, filtered, sharp_k);
            let histogram = Histogram::new(self.fourier, filtered, threshold as f32);
            for (index, radius) in users {
                let (sources, map) = &mut shining[index];
                let Some((width, normalisation)) = self.scale(sources, radius, &histogram) else { continue };
                let efficiency = sources.plane.slice.zeta * normalisation;
                if efficiency > 1.0 {
                    let barrier = (threshold + width * normal_quantile(0.5 / efficiency) / SQRT_2) as f32;
                    let barrier = if barrier < DENSITY_FLOOR { f32::NEG_INFINITY } else { barrier };
                    vectorised!(_ => for (row, deltas) in map.chunks_mut(n).zip(self.fourier.rows_at(filtered, sources.plane.slice.depth)) {
                        for (x_hi, delta) in row.iter_mut().zip(deltas) {
                            *x_hi = if *delta > barrier { 0.0 } else { *x_hi };
                        }
                    });
                }
            }
        }
        maps
    }

    /// The width w_R and the normalisation a_R, unless the scale is too small to hold a source.
    fn scale(&self, sources: &Sources, radius_mpc: f64, histogram: &Histogram) -> Option<(f64, f64)> {
        let Universe { cosmology, variance, .. } = sources.plane.universe;
        let [halo, region] = [sources.min_mass, cosmology.mass_within(radius_mpc)].map(|mass| variance.sigma(mass));
        (halo > region).then(|| {
            let width = cosmology.growth(sources.plane.z) * (2.0 * (halo * halo - region * region)).sqrt();
            (width, sources.collapsed / histogram.mean_collapse(width).max(1e-7))
        })
    }

    /// The last scale: each cell is ionised wholly or in part by the sources inside it.
    fn ionise_within_cells(&self, sources: &Sources, histogram: &Histogram, density: &[f32], map: &mut [f32]) {
        let universe = sources.plane.universe;
        let (n, radius, depth) = (self.fourier.n, universe.cell_radius_mpc(), sources.plane.slice.depth);
        let Some((width, normalisation)) = self.scale(sources, radius, histogram) else { return map.fill(1.0) };
        let haloes_per_cell = universe.cosmology.mass_within(radius) / sources.min_mass;
        let discrete_below = if self.settings.version == Version::V3 { MEAN_SOURCES.into() } else { f64::NEG_INFINITY };
        let constants = [
            universe.cosmology.collapse_threshold(),
            1.0 / width,
            normalisation,
            haloes_per_cell,
            sources.plane.slice.zeta,
            discrete_below,
        ]
        .map(|x| x as f32);
        for (cell, count) in map.iter_mut().zip(self.source_counts[depth..].iter().step_by(n)) {
            *cell = f32::from(*count);
        }
        vectorised!(_ => for (row, deltas) in map.chunks_mut(n).zip(self.fourier.rows_at(density, depth)) {
            let [threshold, per_width, normalisation, haloes_per_cell, zeta, discrete_below] = constants;
            for (cell, delta) in row.iter_mut().zip(deltas) {
                let (count, delta) = (*cell, delta.max(DENSITY_FLOOR));
                let collapsed = normalisation * erfc_positive((threshold - delta).max(0.0) * per_width);
                let haloes = collapsed * haloes_per_cell * (1.0 + delta);
                let sampled = if haloes < 1.0 / MEAN_SOURCES { 0.0 } else { collapsed * count / MEAN_SOURCES };
                let realised = if haloes < discrete_below { sampled } else { collapsed };
                *cell = if zeta * collapsed > 1.0 { 0.0 } else { (1.0 - zeta * realised.min(1.0)).max(0.0) };
            }
        });
    }
}

#[test]
fn source_counts_start_as_21cmfast_s_do() {
    assert_eq!(source_counts(3)[..12], [5, 9, 4, 7, 2, 5, 3, 2, 2, 4, 4, 5]);
}
