use std::f64::consts::PI;

/// The polynomial through a smooth function's values at `N` Chebyshev nodes, in Newton's form.
#[derive(Clone, Debug)]
pub struct Interpolant<const N: usize> {
    nodes: [f64; N],
    differences: [f64; N],
}

impl<const N: usize> Interpolant<N> {
    pub fn nodes([low, high]: [f64; 2]) -> [f64; N] {
        std::array::from_fn(|i| low + (high - low) * (PI * (i as f64 + 0.5) / (2 * N) as f64).sin().powi(2))
    }

    pub fn through(nodes: [f64; N], mut differences: [f64; N]) -> Self {
        for order in 1..N {
            for i in (order..N).rev() {
                differences[i] = (differences[i] - differences[i - 1]) / (nodes[i] - nodes[i - order]);
            }
        }
        Self { nodes, differences }
    }

    pub fn new(range: [f64; 2], function: impl Fn(f64) -> f64) -> Self {
        let nodes = Self::nodes(range);
        Self::through(nodes, nodes.map(function))
    }

    pub fn at(&self, x: f64) -> f64 {
        self.nodes.iter().zip(&self.differences).rfold(0.0, |sum, (node, difference)| sum * (x - node) + difference)
    }
}
