//! The regions of highest density that hold 68% and 95% of a pair of parameters.

use serde::{Deserialize, Serialize};

use super::smoothing::{Axis, Smoother};
use super::{Marginal, Samples};

const CELLS: usize = 128;

/// A connected region: its outline, then the outline of each hole. Every ring is closed.
pub type Region = Vec<Vec<[f64; 2]>>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Contours {
    pub inner: Vec<Region>,
    pub outer: Vec<Region>,
}

impl Contours {
    /// For the parameters `pair`, as x and y. `marginals` are those of all the parameters.
    pub fn new(samples: &Samples, marginals: &[Marginal], pair: [usize; 2]) -> Self {
        let [x, y] = pair.map(|i| {
            let (marginal, [low, high]) = (&marginals[i], samples.support(i));
            let margin = 0.5 * marginal.spread;
            Axis {
                low: low.max(marginal.quantile(5e-4) - margin),
                high: high.min(marginal.quantile(1.0 - 5e-4) + margin),
                cells: CELLS,
            }
        });
        let ([across, down], count) = (pair.map(|i| &marginals[i]), samples.rows() as f64);
        let (mut counts, mut product) = (vec![0.0; CELLS * CELLS], 0.0);
        for (a, b) in samples.column(pair[0]).zip(samples.column(pair[1])) {
            product += (a - across.mean) * (b - down.mean);
            if let Some((column, row)) = x.cell(a).zip(y.cell(b)) {
                counts[row * CELLS + column] += 1.0;
            }
        }
        // The kernel has the samples' own shape, so that it doesn't fatten a narrow degeneracy.
        let correlation = (product / (count * across.std * down.std)).clamp(-0.995, 0.995);
        let bandwidth = 1.2 * count.powf(-1.0 / 7.0);
        let widths = [bandwidth * across.spread / x.step(), bandwidth * down.spread / y.step()];
        let density = Smoother::new(CELLS, CELLS, widths, correlation).density(&counts);

        let mut descending = density.clone();
        descending.sort_unstable_by(|a, b| b.total_cmp(a));
        let on_grid = f64::from(counts.iter().sum::<f32>()) / count;
        let tracer = contour::ContourBuilder::new(CELLS, CELLS, true)
            .x_origin(x.low)
            .y_origin(y.low)
            .x_step(x.step())
            .y_step(y.step());
        let [inner, outer] = [0.68, 0.95].map(|mass| {
            let mut held = 0.0;
            let level = descending.iter().find(|&&cell| {
                held += cell * on_grid;
                held >= mass
            });
            let traced = tracer
                .contours(&density, &[level.copied().unwrap_or(f64::MIN_POSITIVE)])
                .expect("the grid has the tracer's size");
            let polygons = traced[0].geometry().iter();
            polygons
                .map(|polygon| {
                    [polygon.exterior()]
                        .into_iter()
                        .chain(polygon.interiors())
                        .map(|ring| ring.coords().map(|point| [point.x, point.y]).collect())
                        .collect()
                })
                .collect()
        });
        Self { inner, outer }
    }
}
