//! How one parameter's labels stand to the model's estimates of it, and the prior that they span.

use indexmap::{IndexMap, IndexSet};

use crate::model::Passage;
use crate::numerics::special::{normal_cdf, normal_quantile, quantile};
use crate::train::ranges::EDGE_GAPS;

/// A new edge lies this many gaps beyond the last label, so the true one is farther in about 2% of sets.
const PADDING_GAPS: f64 = 4.0;
/// With errors so many times its σ, the shape of the model's posterior says nothing.
const HOPELESS_SPREAD: f64 = 5.0;

/// The model's posterior for one map, beside the label.
#[derive(Clone, Copy)]
pub(super) struct Guess {
    pub mean: f64,
    pub std: f64,
    pub label: f64,
    pub box_index: usize,
}

pub(super) struct Outlook {
    pub passage: Passage,
    pub shifted: bool,
    /// Whether relabelling the prior's edges is not enough.
    pub converts: bool,
}

/// A weighted line of y against x through their means. Its errors treat each box as one measurement.
struct Line {
    centre: [f64; 2],
    slope: f64,
    x_std: f64,
    /// Of the mean of y − x, and of the slope.
    errors: [f64; 2],
}

impl Line {
    /// Each point is its box, its weight, x and y.
    fn fit(points: &[(usize, f64, [f64; 2])]) -> Self {
        let total: f64 = points.iter().map(|point| point.1).sum();
        let mean = |of: &dyn Fn([f64; 2]) -> f64| {
            points.iter().map(|&(_, weight, point)| weight * of(point)).sum::<f64>() / total
        };
        let centre @ [x0, y0] = [mean(&|[x, _]| x), mean(&|[_, y]| y)];
        let variance = mean(&|[x, _]| (x - x0).powi(2)).max(f64::MIN_POSITIVE);
        let slope = mean(&|[x, y]| (x - x0) * (y - y0)) / variance;
        let mut boxes: IndexMap<usize, [f64; 2]> = IndexMap::new();
        for &(box_index, weight, [x, y]) in points {
            let (sums, miss) = (boxes.entry(box_index).or_default(), weight / total * (y - y0 - slope * (x - x0)));
            *sums = [sums[0] + miss, sums[1] + miss * (x - x0) / variance];
        }
        let freedom = boxes.len() as f64 / (boxes.len().max(3) - 2) as f64;
        let errors = [0, 1].map(|i| (freedom * boxes.values().map(|sums| sums[i].powi(2)).sum::<f64>()).sqrt());
        Self { centre, slope, x_std: variance.sqrt(), errors }
    }
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut sorted: Vec<f64> = values.collect();
    sorted.sort_by(f64::total_cmp);
    quantile(&sorted, 0.5)
}

/// The offset and the slope that turn an estimate into a label, if they are clearly not 0 and 1.
fn relabelling(guesses: &[Guess], std: f64) -> Option<[f64; 2]> {
    let line = |point: fn(&Guess) -> [f64; 2]| {
        let weighted = |guess: &Guess| (guess.box_index, 1.0 / (guess.std.powi(2) + std * std), point(guess));
        Line::fit(&guesses.iter().map(weighted).collect::<Vec<_>>())
    };
    let (forward, back) = (line(|guess| [guess.mean, guess.label]), line(|guess| [guess.label, guess.mean]));
    // An overconfident model's σ is no measure of what matters.
    let [estimate, label] = forward.centre;
    let scatter =
        median(guesses.iter().map(|guess| (guess.label - label - forward.slope * (guess.mean - estimate)).abs()));
    let std = std.max(scatter / 0.6745);
    // Where the maps say little, estimates lean to the old prior's middle, and that is no shift.
    let least = std * (0.5 + 2.0 * std * std / (std * std + back.x_std.powi(2)));
    let moved = (label - estimate).abs() > least.max(3.5 * forward.errors[0]);
    // Noise flattens both lines, so a true stretch is one that tilts them in opposite ways.
    let (tilt, opposed) =
        ((forward.slope - 1.0).abs(), (forward.slope - 1.0) * (back.slope - 1.0) < 0.0 && forward.slope > 0.05);
    let stretched = |errors: f64| {
        opposed && tilt > errors * forward.errors[1] && (back.slope - 1.0).abs() > errors * back.errors[1]
    };
    let slope = if stretched(2.5) { forward.slope } else { 1.0 };
    (moved || stretched(4.0) && tilt * forward.x_std > least).then_some([label - slope * estimate, slope])
}

/// Whether a constant added to the probits, as the head's bias is, explains the labels better than the `line` does.
/// They differ only near the edges, which few boxes don't reach.
fn bias_suffices([low, high]: [f64; 2], guesses: &[Guess], [offset, slope]: [f64; 2]) -> bool {
    let probit = |value: f64| normal_quantile(((value - low) / (high - low)).clamp(1e-4, 1.0 - 1e-4));
    let bias = median(guesses.iter().map(|guess| probit(guess.label) - probit(guess.mean)));
    let miss = |predict: &dyn Fn(f64) -> f64| {
        guesses.iter().map(|guess| (predict(guess.mean) - guess.label).abs()).sum::<f64>()
    };
    guesses.iter().map(|guess| guess.box_index).collect::<IndexSet<_>>().len() >= 30
        && guesses.iter().all(|guess| (low..=high).contains(&guess.label))
        && miss(&|mean| low + (high - low) * normal_cdf(probit(mean) + bias))
            < 0.8 * miss(&|mean| offset + slope * mean)
}

impl Outlook {
    /// `values` are the distinct labels of the whole set, in order. One alone is a frozen value.
    pub fn new(prior: [f64; 2], guesses: &[Guess], values: &[f64]) -> Self {
        let std = median(guesses.iter().map(|guess| guess.std));
        let line = relabelling(guesses, std).filter(|&line| !bias_suffices(prior, guesses, line));
        let [offset, slope] = line.unwrap_or([0.0, 1.0]);
        let from = prior.map(|edge| offset + slope * edge);
        let misses = guesses.iter().map(|guess| ((guess.label - offset) / slope - guess.mean).abs() / guess.std);
        let spread = (median(misses) / 0.6745 / 1.2).clamp(1.0, 1e6);
        let (count, shifted) = (values.len(), line.is_some());
        if count == 1 {
            return Self {
                passage: Passage { to: [values[0]; 2], spread, ..Passage::keeping(from) },
                shifted,
                converts: true,
            };
        }

        let span = values[count - 1] - values[0];
        let unit = 10f64.powf(span.log10().floor() - 3.0);
        let mut converts = spread > HOPELESS_SPREAD;
        // `outward` is −1 at the low edge and 1 at the high one.
        let mut edge = |old: f64, last: f64, inner: f64, outward: f64| {
            let gap = (span / (count - 1) as f64).max((last - inner).abs() / 3.0);
            let (room, slack) = (outward * (old - last), if shifted { slope * std } else { 0.0 });
            // A quantity that is always positive, such as ζ, stays so.
            let positive = |edge: f64| if values[0] > 0.0 && prior[0] > 0.0 { edge.max(values[0] / 2.0) } else { edge };
            let rounded =
                |edge: f64| format!("{:.12e}", outward * (outward * edge / unit).ceil() * unit).parse().unwrap_or(edge);
            if (-slack..=EDGE_GAPS * gap).contains(&room) && (old > 0.0 || positive(old) == old) {
                if shifted { rounded(last + outward * room.max(0.2 * slack)) } else { old }
            } else {
                converts = true;
                rounded(positive(last + outward * PADDING_GAPS * gap))
            }
        };
        let to = [edge(from[0], values[0], values[3], -1.0), edge(from[1], values[count - 1], values[count - 4], 1.0)];
        Self { passage: Passage { to, spread, ..Passage::keeping(from) }, shifted, converts }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numerics::random::{Key, Purpose};

    /// The model's prior is 10 to 100. The truths are even on `range`, and measured to `std`.
    fn outlook(range: [f64; 2], std: f64, relabel: fn(f64) -> f64) -> Outlook {
        let key = Key::new(0, Purpose::Boxes);
        let guess = |i: u32| {
            let truth = range[0] + (range[1] - range[0]) * key.child(0).uniform(i);
            Guess {
                mean: truth + std * f64::from(key.child(1).normal(i)),
                std,
                label: relabel(truth),
                box_index: i as usize,
            }
        };
        let guesses: Vec<Guess> = (0..200).map(guess).collect();
        Outlook::new([10.0, 100.0], &guesses, &crate::train::ranges::distinct(guesses.iter().map(|guess| guess.label)))
    }

    #[test]
    fn labels_from_the_old_prior_keep_it() {
        let found = outlook([10.0, 100.0], 2.0, |x| x);
        assert!(!found.shifted && !found.converts && found.passage.to == [10.0, 100.0]);
    }

    #[test]
    fn stretched_labels_move_the_edges() {
        let Outlook { passage: Passage { to, .. }, shifted, converts } = outlook([10.0, 100.0], 1.0, |x| 1.5 * x + 3.0);
        assert!(shifted && !converts && (to[0] - 18.0).abs() < 0.7 && (to[1] - 153.0).abs() < 0.7, "{to:?}");
    }

    #[test]
    fn a_narrow_range_is_no_stretch() {
        let Outlook { passage: Passage { to, .. }, shifted, converts } = outlook([30.0, 40.0], 5.0, |x| x);
        assert!(!shifted && converts && (to[0] - 30.0).abs() < 0.4 && (to[1] - 40.0).abs() < 0.4, "{to:?}");
    }
}
