use std::f32::consts::PI;

use rayon::prelude::*;

use super::butterflies::Block;
use super::density::evolve;
use super::fourier::ALL_MODES;
use super::initial::InitialConditions;
use super::ionisation::{Ionisation, source_counts};
use super::{BoxPlan, Settings, SettingsError, Slice, Universe};
use crate::cosmology::{Cosmology, PowerSpectrum};
use crate::numerics::random::Key;
use crate::numerics::special::polynomial;

const MAX_GRADIENT: f32 = 0.2;
/// sin x / x as a polynomial in x², good to 2·10⁻⁴ up to π.
const SINC: [f32; 6] = [-1.0 / 39_916_800.0, 1.0 / 362_880.0, -1.0 / 5040.0, 1.0 / 120.0, -1.0 / 6.0, 1.0];

/// Makes boxes one after another, each on all of rayon's threads.
///
/// No sum crosses threads, so a box is the same whatever their number.
pub struct Simulator {
    settings: Settings,
    initial: InitialConditions,
    source_counts: Vec<u8>,
}

/// How the velocity gradient along the line of sight is taken, if brightness carries its factor.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Gradient {
    Off,
    /// In Fourier space, as in every v3 box.
    Spectral,
    /// By central differences, as in a v4 lightcone.
    Differenced,
}

/// One slice at one of the settings' redshifts.
#[derive(Clone, Copy)]
pub struct Plane<'a> {
    pub epoch: usize,
    pub slice: Slice,
    pub gradient: Gradient,
    /// The box's own universe and the epoch's redshift, or a twin's.
    pub universe: &'a Universe,
    pub z: f64,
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
        let cosmology = self.draw(plan.sigma8, plan.omega_m, plan.noise);
        self.stacks(&cosmology, &plan.slices)
    }

    /// Starts a new box.
    pub fn draw(&mut self, sigma8: f64, omega_m: f64, noise: Key) -> Cosmology {
        let cosmology = self.settings.cosmology(sigma8, omega_m);
        self.initial.draw(&PowerSpectrum::new(&cosmology), noise);
        cosmology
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
        let (universe, epochs) = (&Universe::new(cosmology, self.settings.cell_mpc), self.settings.redshifts.len());
        let planes = slices.iter().flat_map(|&slice| (0..epochs).map(move |epoch| self.plane(universe, epoch, slice)));
        self.brightness(cosmology, &planes.collect::<Vec<_>>()).par_chunks(epochs).map(interleave).collect()
    }

    fn plane<'a>(&self, universe: &'a Universe, epoch: usize, slice: Slice) -> Plane<'a> {
        Plane { epoch, slice, gradient: self.settings.coeval_gradient(), universe, z: self.settings.redshifts[epoch] }
    }

    /// The brightness in mK of each plane of the box last drawn, as `[x][y]`.
    pub fn brightness(&self, cosmology: &Cosmology, planes: &[Plane]) -> Vec<Vec<f32>> {
        let at = |epoch: usize| planes.iter().filter(move |plane| plane.epoch == epoch);
        let mut epochs = self.each_epoch(cosmology, |epoch, ionisation, work| {
            let growth_rate = cosmology.growth_rate(self.settings.redshifts[epoch]);
            self.shine(ionisation, growth_rate, &at(epoch).copied().collect::<Vec<_>>(), work).into_iter()
        });
        planes.iter().map(|plane| epochs[plane.epoch].next().expect("every plane has a map")).collect()
    }

    /// The mean x_HI of the box last drawn, `[redshift][sources]`, for pairs of ζ and log₁₀ Tvir.
    pub fn mean_neutral_fractions(&self, cosmology: &Cosmology, sources: &[[f64; 2]]) -> Vec<Vec<f64>> {
        let n = self.settings.cells;
        let whole_box = |&[zeta, log10_tvir]: &[f64; 2]| (0..n).map(move |depth| Slice { depth, zeta, log10_tvir });
        let slices: Vec<Slice> = sources.iter().flat_map(whole_box).collect();
        let universe = Universe::new(cosmology, self.settings.cell_mpc);
        self.each_epoch(cosmology, |epoch, ionisation, work| {
            let planes: Vec<Plane> = slices.iter().map(|&slice| self.plane(&universe, epoch, slice)).collect();
            let Workspace { density, filtered, spectrum, slabs, .. } = work;
            let maps = ionisation.neutral_fractions(&planes, density, spectrum, slabs, filtered);
            let mean = |maps: &[Vec<f32>]| maps.iter().flatten().copied().map(f64::from).sum::<f64>() / n.pow(3) as f64;
            maps.chunks(n).map(mean).collect()
        })
    }

    /// Calls `observe` at each redshift, with δ and its spectrum in the workspace.
    fn each_epoch<T: Send>(
        &self,
        cosmology: &Cosmology,
        observe: impl Fn(usize, &Ionisation, &mut Workspace) -> T + Sync,
    ) -> Vec<T> {
        let (settings, fourier, observe) = (&self.settings, &self.initial.coarse, &observe);
        let share = settings.redshifts.len().div_ceil(rayon::current_num_threads());
        let epochs = settings.redshifts.par_chunks(share).enumerate().flat_map_iter(|(chunk, redshifts)| {
            let grid = vec![0.0; fourier.n * fourier.plane_len()];
            let mut work = Workspace {
                mass: Vec::new(),
                density: grid.clone(),
                filtered: grid,
                spectrum: fourier.spectrum(),
                slabs: fourier.spectrum(),
            };
            redshifts.iter().zip(chunk * share..).map(move |(&z, epoch)| {
                evolve(&self.initial, cosmology, z, &mut work.mass, &mut work.density);
                fourier.forward(&work.density, &mut work.slabs, &mut work.spectrum);
                let source_counts = &self.source_counts;
                observe(epoch, &Ionisation { settings, fourier, source_counts }, &mut work)
            })
        });
        epochs.collect()
    }

    /// T = T₀(z) x_HI (1 + δ)/(1 + G) for planes of one epoch.
    fn shine(
        &self,
        ionisation: &Ionisation,
        growth_rate: f64,
        planes: &[Plane],
        work: &mut Workspace,
    ) -> Vec<Vec<f32>> {
        let (fourier, n) = (ionisation.fourier, self.settings.cells);
        let Workspace { density, filtered, spectrum, slabs, .. } = work;
        let mut maps = ionisation.neutral_fractions(planes, density, spectrum, slabs, filtered);

        let gradient = filtered;
        let (scale, nyquist) = (-growth_rate as f32 / n.pow(3) as f32, (n / 2) as f32);
        let spectral = |x: f32, y: f32, z: f32| {
            if z < nyquist { scale * z * z / (x * x + y * y + z * z).max(1.0) } else { 0.0 }
        };
        // A central difference is the derivative times sinc(k Δ).
        let differenced = |x: f32, y: f32, z: f32| spectral(x, y, z) * polynomial((z * PI / nyquist).powi(2), SINC);
        for kind in [Gradient::Off, Gradient::Spectral, Gradient::Differenced] {
            match kind {
                _ if planes.iter().all(|plane| plane.gradient != kind) => continue,
                Gradient::Off => gradient.fill(0.0),
                Gradient::Spectral => fourier.inverse(spectrum, ALL_MODES, slabs, gradient, spectral),
                Gradient::Differenced => fourier.inverse(spectrum, ALL_MODES, slabs, gradient, differenced),
            }
            for (map, Plane { slice, universe, z, .. }) in
                maps.iter_mut().zip(planes).filter(|(_, plane)| plane.gradient == kind)
            {
                let neutral_mk = universe.cosmology.neutral_brightness_mk(*z) as f32;
                let fields = fourier.rows_at(density, slice.depth).zip(fourier.rows_at(gradient, slice.depth));
                for (row, (deltas, gradients)) in map.chunks_mut(n).zip(fields) {
                    for (cell, (delta, gradient)) in row.iter_mut().zip(deltas.iter().zip(gradients)) {
                        *cell *= neutral_mk * (1.0 + delta) / (1.0 + gradient.clamp(-MAX_GRADIENT, MAX_GRADIENT));
                    }
                }
            }
        }
        maps
    }
}

/// Slices `[x][y]` as one stack `[x][y][slice]`.
pub(super) fn interleave(slices: &[Vec<f32>]) -> Vec<f32> {
    let mut stack = Vec::with_capacity(slices.len() * slices[0].len());
    (0..slices[0].len()).for_each(|pixel| stack.extend(slices.iter().map(|slice| slice[pixel])));
    stack
}
