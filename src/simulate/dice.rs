//! Random choices for planning a dataset.

use crate::numerics::random::Key;

/// A sequence of choices.
pub struct Dice(pub Key, pub u32);

impl Dice {
    pub fn between(&mut self, [low, high]: [f64; 2]) -> f64 {
        self.1 += 1;
        low + (high - low) * self.0.uniform(self.1)
    }

    /// Uniform in the logarithm.
    pub fn scale(&mut self, range: [f64; 2]) -> f64 {
        self.between(range.map(f64::ln)).exp()
    }

    /// Within `reach` of `centre`, and reflected into `range`: uniform there, if the centre is.
    pub fn near(&mut self, centre: f64, reach: f64, [low, high]: [f64; 2]) -> f64 {
        let value = self.between([centre - reach, centre + reach]);
        value.max(2.0 * low - value).min(2.0 * high - value.max(2.0 * low - value))
    }

    pub fn below(&mut self, count: usize) -> usize {
        self.between([0.0, count as f64]) as usize
    }

    pub fn chance(&mut self, probability: f64) -> bool {
        self.between([0.0, 1.0]) < probability
    }

    /// One of the options, whose percentages add up to 100.
    pub fn pick<T: Copy>(&mut self, options: &[(T, usize)]) -> T {
        let mut entries = options.iter().flat_map(|&(option, percent)| std::iter::repeat_n(option, percent));
        entries.nth(self.below(100)).expect("the percentages add up")
    }

    /// A part of `whole`, at least `narrowest` wide.
    pub fn span(&mut self, whole: [f64; 2], narrowest: f64) -> [f64; 2] {
        let width = self.scale([narrowest, whole[1] - whole[0]]);
        let low = self.between([whole[0], whole[1] - width]);
        [low, low + width]
    }

    /// At most `count` ascending redshifts within `span`, evenly spaced or not.
    pub fn redshifts(&mut self, count: usize, span: [f64; 2], even: bool) -> Vec<f64> {
        let spaced = |i: usize| span[0] + (span[1] - span[0]) * i as f64 / (count - 1) as f64;
        let mut redshifts: Vec<f64> =
            (0..count).map(|i| rounded(if even && count > 1 { spaced(i) } else { self.between(span) }, 4)).collect();
        redshifts.sort_by(f64::total_cmp);
        redshifts.dedup();
        redshifts
    }

    /// At most `count` of `all`, in order: any, neighbours, or evenly spaced ones.
    pub fn subset(&mut self, all: &[usize], count: usize) -> Vec<usize> {
        let count = count.min(all.len());
        let widest = (all.len() - 1) / (count - 1).max(1);
        let Some(stride) = self.pick(&[(None, 60), (Some(1), 15), (Some(widest.div_ceil(2)), 10), (Some(widest), 15)])
        else {
            let order = self.0.child(0).permutation(all.len());
            return all.iter().zip(order).filter(|&(_, rank)| rank < count).map(|(&item, _)| item).collect();
        };
        let first = self.below(all.len() - (count - 1) * stride);
        (0..count).map(|i| all[first + i * stride]).collect()
    }
}

/// Short numbers keep the labels table small.
pub fn rounded(value: f64, decimals: i32) -> f64 {
    (value * 10f64.powi(decimals)).round() / 10f64.powi(decimals)
}
