//! The range that a column of labels spans.

use super::LabelRangeError;
use crate::formats::labels::Label;
use crate::parameters::Parameter;

/// A prior's edge is sought within this many mean gaps of the last label. Even labels leave a wider gap once in a
/// thousand sets.
pub(super) const EDGE_GAPS: f64 = 7.0;
/// Fewer values of a parameter than this are a grid, from which no continuous range can be learnt.
pub(super) const MIN_VALUES: usize = 5;

/// Files round their numbers, so values that differ by under a millionth are one.
pub(super) fn distinct(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values.dedup_by(|a, b| (*a - *b).abs() <= 1e-6 * b.abs());
    values
}

/// A slip or a fill value among distinct `values`, which would otherwise widen the `prior`.
pub(super) fn stray_value(prior: [f64; 2], values: &[f64]) -> Option<f64> {
    let far =
        |end: f64, gap: f64, rest: f64| (gap > 3.0 * rest && !(prior[0]..=prior[1]).contains(&end)).then_some(end);
    match *values {
        [first, ..] if first <= 0.0 && prior[0] > 0.0 => Some(first),
        [first, second, .., last_but_one, last] => {
            far(first, second - first, last - second).or(far(last, last - last_but_one, last_but_one - first))
        }
        _ => None,
    }
}

/// The roundest number from `from` up to `reach` above it.
fn round_above(from: f64, reach: f64) -> f64 {
    let multiple = |unit: f64| format!("{:.12e}", (from / unit - 1e-9).ceil() * unit).parse().unwrap_or(from);
    let units = (-40..=31).rev().flat_map(|power| [5.0, 1.0].map(|digit| digit * 10f64.powi(power)));
    units.map(multiple).find(|value: &f64| (from..=from + reach).contains(value)).unwrap_or(from)
}

/// The prior of column `i`, whose `parameter` has the paper's prior or none. That is kept if the labels fill it.
pub(super) fn prior_of(parameter: &Parameter, i: usize, labels: &[Label]) -> Result<[f64; 2], LabelRangeError> {
    let (values, name) = (distinct(labels.iter().map(|label| label.values[i])), parameter.name.clone());
    let [low, high] = [f64::min, f64::max].map(|end| labels.iter().map(|label| label.values[i]).fold(values[0], end));
    let reach = (high - low) * (EDGE_GAPS / (values.len() - 1) as f64).min(0.25);
    let fills = |[from, to]: [f64; 2]| [low - from, to - high].iter().all(|room| (0.0..=reach).contains(room));
    if values.len() < MIN_VALUES {
        return Err(LabelRangeError::Coarse(name, values.len()));
    } else if fills(parameter.prior) {
        return Ok(parameter.prior);
    }
    let stray = stray_value([f64::NAN; 2], &values);
    match labels.iter().find(|label| Some(label.values[i]) == stray) {
        Some(label) => Err(LabelRangeError::Stray { file: label.file.clone(), name, value: label.values[i] }),
        None => Ok([0.0 - round_above(-low, reach), round_above(high, reach) + 0.0]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::numerics::random::{Key, Purpose};

    #[test]
    fn even_labels_give_back_a_round_prior() {
        for prior @ [low, high] in [[0.0, 1.0], [-3.0, 0.0], [0.55, 0.85], [2e-9, 3e-9], [1e4, 2.5e6], [-0.25, 40.0]] {
            let key = Key::new(0, Purpose::Boxes);
            let label = |i| Label { values: vec![low + (high - low) * key.uniform(i)], ..Label::default() };
            let labels: Vec<Label> = (0..5000).map(label).collect();
            assert_eq!(prior_of(&Parameter::named("x"), 0, &labels).unwrap(), prior);
        }
    }
}
