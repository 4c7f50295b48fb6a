//! One parameter's density, and the shortest intervals that hold a given mass.

use super::Samples;
use super::smoothing::{Axis, Smoother};

const CELLS: usize = 512;
/// Weight draws are dealt into this many groups for the jackknife.
const GROUPS: usize = 16;

pub struct Marginal {
    pub mean: f64,
    pub std: f64,
    /// The width of the bulk: σ, or less where the tails are heavy.
    pub(super) spread: f64,
    axis: Axis,
    smoother: Smoother,
    /// The histogram of each group of draws.
    groups: Vec<Vec<f32>>,
    density: Density,
}

/// Cell masses and their running sum. Positions count cells from the low edge.
struct Density {
    mass: Vec<f64>,
    below: Vec<f64>,
}

impl Density {
    fn new(mass: Vec<f64>) -> Self {
        let sums = mass.iter().scan(0.0, |sum, mass| {
            *sum += mass;
            Some(*sum)
        });
        Self { below: [0.0].into_iter().chain(sums).collect(), mass }
    }

    fn quantile(&self, share: f64) -> f64 {
        let cell = self.below.partition_point(|&below| below < share).clamp(1, CELLS) - 1;
        cell as f64 + ((share - self.below[cell]) / self.mass[cell].max(f64::MIN_POSITIVE)).clamp(0.0, 1.0)
    }

    fn at(&self, position: f64) -> f64 {
        let cell = ((position - 0.5) as usize).min(CELLS - 2);
        self.mass[cell] + (self.mass[cell + 1] - self.mass[cell]) * (position - 0.5 - cell as f64)
    }

    /// The shortest interval touches an edge, or has the same density at both ends.
    fn shortest(&self, mass: f64) -> [f64; 2] {
        const STEPS: usize = 256;
        let interval = |step: f64| [0.0, mass].map(|above| self.quantile((1.0 - mass) * step / STEPS as f64 + above));
        let gaps: Vec<f64> =
            (0..=STEPS).map(|step| interval(step as f64)).map(|[low, high]| self.at(high) - self.at(low)).collect();
        let crossings = gaps.windows(2).enumerate().filter(|(_, pair)| pair[0] > 0.0 && pair[1] <= 0.0);
        let candidates =
            crossings.map(|(step, pair)| step as f64 + pair[0] / (pair[0] - pair[1])).chain([0.0, STEPS as f64]);
        candidates
            .map(interval)
            .min_by(|a, b| (a[1] - a[0]).total_cmp(&(b[1] - b[0])))
            .expect("the edges are candidates")
    }
}

fn summed<'a>(groups: impl Iterator<Item = &'a Vec<f32>>) -> Vec<f32> {
    let mut total = vec![0.0; CELLS];
    groups.for_each(|group| total.iter_mut().zip(group).for_each(|(total, count)| *total += count));
    total
}

impl Marginal {
    pub fn new(samples: &Samples, parameter: usize) -> Self {
        let (column, count, prior) = (samples.column(parameter), samples.rows() as f64, &samples.parameters[parameter]);
        let mean = column.clone().sum::<f64>() / count;
        let std =
            (column.clone().map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt().max(1e-9 * prior.width());
        let [low, high] = samples.support(parameter);
        let axis = Axis { low: low.max(mean - 8.0 * std), high: high.min(mean + 8.0 * std), cells: CELLS };
        let mut groups = vec![vec![0.0; CELLS]; GROUPS.min(samples.draws())];
        for (group, draw) in
            (0..groups.len()).cycle().zip(samples.values.chunks(samples.per_draw * samples.parameters.len()))
        {
            let cells = draw[parameter..]
                .iter()
                .step_by(samples.parameters.len())
                .filter_map(|&value| axis.cell(value.clamp(axis.low, axis.high)));
            cells.for_each(|cell| groups[group][cell] += 1.0);
        }
        let counts = summed(groups.iter());
        let raw = Density::new(counts.iter().map(|&cell| f64::from(cell) / count).collect());
        let spread = std.min((raw.quantile(0.75) - raw.quantile(0.25)) * axis.step() / 1.349);
        let smoother = Smoother::new(CELLS, 1, [spread * count.powf(-1.0 / 6.0) / axis.step(), 1.0], 0.0);
        Self { density: Density::new(smoother.density(&counts)), mean, std, spread, axis, smoother, groups }
    }

    fn value(&self, position: f64) -> f64 {
        (self.axis.low + position * self.axis.step()).min(self.axis.high)
    }

    pub fn interval(&self, mass: f64) -> [f64; 2] {
        self.density.shortest(mass).map(|position| self.value(position))
    }

    pub fn quantile(&self, share: f64) -> f64 {
        self.value(self.density.quantile(share))
    }

    /// The top of the parabola through the highest cell and its neighbours, or the edge.
    pub fn mode(&self) -> f64 {
        let mass = &self.density.mass;
        match (0..CELLS).max_by(|&a, &b| mass[a].total_cmp(&mass[b])).unwrap_or(0) {
            0 => self.axis.low,
            peak if peak == CELLS - 1 => self.axis.high,
            peak => {
                let (rise, fall) = (mass[peak] - mass[peak - 1], mass[peak] - mass[peak + 1]);
                self.value(peak as f64 + rise / (rise + fall))
            }
        }
    }

    /// The density at a value, in arbitrary units.
    pub fn height(&self, value: f64) -> f64 {
        self.axis.cell(value).map_or(0.0, |_| self.density.at((value - self.axis.low) / self.axis.step()).max(0.0))
    }

    /// The largest Monte Carlo standard error of these intervals' limits, in units of σ, by leaving
    /// out each group of weight draws in turn. One draw alone gives no estimate.
    pub fn limit_error(&self, masses: &[f64]) -> Option<f64> {
        let count = self.groups.len();
        let limits_without = |left_out: usize| {
            let rest = summed(self.groups.iter().enumerate().filter(|(i, _)| *i != left_out).map(|(_, group)| group));
            let density = Density::new(self.smoother.density(&rest));
            masses.iter().flat_map(|&mass| density.shortest(mass)).collect::<Vec<f64>>()
        };
        let limits: Vec<Vec<f64>> = (count > 1).then(|| (0..count).map(limits_without).collect())?;
        let error = |limit: usize| {
            let mean = limits.iter().map(|each| each[limit]).sum::<f64>() / count as f64;
            (limits.iter().map(|each| (each[limit] - mean).powi(2)).sum::<f64>() * (count - 1) as f64 / count as f64)
                .sqrt()
        };
        Some((0..2 * masses.len()).map(error).fold(0.0, f64::max) * self.axis.step() / self.std)
    }
}
