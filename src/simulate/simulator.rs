use rayon::prelude::*;

use super::butterflies::Block;
use super::density::evolve;
use super::fourier::ALL_MODES;
use super::initial::InitialConditions;
use super::ionisation::{Ionisation, source_counts};
use super::{BoxPlan, Settings, SettingsError, Slice};
use crate::cosmology::{Cosmology, MassVariance, PowerSpectrum};

const MAX_GRADIENT: f32 = 0.2;

/// Makes boxes one after another, each on all of rayon's threads.
///
/// No sum crosses threads, so a box is the same whatever their number.
pub struct Simulator {
    settings: Settings,
    initial: InitialConditions,
    source_counts: Vec<u8>,
}

/// One thread's grids.
struct Workspace {
    mass: Vec<f32>,
    density: Vec<f32>,
    filtered: Vec<f32>,
    spectrum: Vec<Block>,
    slabs: Vec<Block>,
}

impl Simulator {
    pub fn new(settings: Settings) -> Result<Self, SettingsError> {
        settings.check()?;
        Ok(Self { initial: InitialConditions::new(&settings), source_counts: source_counts(settings.cells), settings })
    }

    /// The brightness in mK of each slice, as `[x][y][redshift]`.
    pub fn run(&mut self, plan: &BoxPlan) -> Vec<Vec<f32>> {
        let cosmology = self.settings.cosmology(plan.sigma8, plan.omega_m);
        self.initial.draw(&PowerSpectrum::new(&cosmology), plan.noise);
        self.stacks(&cosmology, &plan.slices)
    }

    /// The same from a given linear density today on the fine grid, `[x][y][line of sight]`:
    /// 21cmFAST's `hires_density`.
    pub fn run_from_density(
        &mut self,
        sigma8: f64,
        omega_m: f64,
        linear_density: &[f32],
        slices: &[Slice],
    ) -> Vec<Vec<f32>> {
        self.initial.set_density(linear_density);
        self.stacks(&self.settings.cosmology(sigma8, omega_m), slices)
    }

    fn stacks(&self, cosmology: &Cosmology, slices: &[Slice]) -> Vec<Vec<f32>> {
        let variance = MassVariance::new(cosmology, &PowerSpectrum::new(cosmology));
        let (fourier, redshifts) = (&self.initial.coarse, &self.settings.redshifts);
        let share = redshifts.len().div_ceil(rayon::current_num_threads());
        let epochs = redshifts.par_chunks(share).flat_map_iter(|redshifts| {
            let grid = vec![0.0; fourier.n * fourier.plane_len()];
            let mut work = Workspace {
                mass: Vec::new(),
                density: grid.clone(),
                filtered: grid,
                spectrum: fourier.spectrum(),
                slabs: fourier.spectrum(),
            };
            let variance = &variance;
            redshifts.iter().map(move |&z| self.brightness(cosmology, variance, z, slices, &mut work))
        });
        let epochs: Vec<Vec<Vec<f32>>> = epochs.collect();
        let stack = |slice: usize| {
            let mut stack = Vec::with_capacity(fourier.n * fourier.n * epochs.len());
            (0..fourier.n * fourier.n).for_each(|pixel| stack.extend(epochs.iter().map(|maps| maps[slice][pixel])));
            stack
        };
        (0..slices.len()).into_par_iter().map(stack).collect()
    }

    /// T = T₀(z) x_HI (1 + δ)/(1 + G) for each slice.
    fn brightness(
        &self,
        cosmology: &Cosmology,
        variance: &MassVariance,
        z: f64,
        slices: &[Slice],
        work: &mut Workspace,
    ) -> Vec<Vec<f32>> {
        let (settings, fourier, n) = (&self.settings, &self.initial.coarse, self.settings.cells);
        let Workspace { mass, density, filtered, spectrum, slabs } = work;
        evolve(&self.initial, cosmology, z, mass, density);
        fourier.forward(density, slabs, spectrum);
        let ionisation = Ionisation { settings, cosmology, variance, fourier, source_counts: &self.source_counts, z };
        let mut maps = ionisation.neutral_fractions(slices, density, spectrum, slabs, filtered);

        let gradient = filtered;
        if settings.gradient {
            let (scale, nyquist) = (-cosmology.growth_rate(z) as f32 / n.pow(3) as f32, (n / 2) as f32);
            let along_sight = |x: f32, y: f32, z: f32| {
                if z < nyquist { scale * z * z / (x * x + y * y + z * z).max(1.0) } else { 0.0 }
            };
            fourier.inverse(spectrum, ALL_MODES, slabs, gradient, along_sight);
        } else {
            gradient.fill(0.0);
        }
        let neutral_mk = cosmology.neutral_brightness_mk(z) as f32;
        for (map, slice) in maps.iter_mut().zip(slices) {
            let fields = fourier.rows_at(density, slice.depth).zip(fourier.rows_at(gradient, slice.depth));
            for (row, (deltas, gradients)) in map.chunks_mut(n).zip(fields) {
                for (cell, (delta, gradient)) in row.iter_mut().zip(deltas.iter().zip(gradients)) {
                    *cell *= neutral_mk * (1.0 + delta) / (1.0 + gradient.clamp(-MAX_GRADIENT, MAX_GRADIENT));
                }
            }
        }
        maps
    }
}
