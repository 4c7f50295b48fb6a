//! The line of sight, from the content.
//!
//! The velocity-gradient factor makes neutral gas 10 to 25% rougher along the line of sight than across it. Without
//! the factor a coeval box is isotropic, and any axis will do.

use super::Check;

/// The least contrast, as a logarithm, that counts as a direction.
const MIN_CONTRAST: f64 = 0.05;
/// Four times the contrast's scatter in real slices, for one pair of cells.
const SCATTER: f64 = 7.0;

/// The sum and the count of the relative steps between neighbouring cells of gas, along each axis.
#[derive(Default)]
pub(super) struct Roughness([(f64, f64); 3]);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verdict {
    Along(usize),
    Isotropic,
    Unclear,
}

impl Roughness {
    /// Takes in a C-ordered box.
    pub fn add(&mut self, values: &[f64], shape: [usize; 3]) {
        for ((sums, stride), length) in self.0.iter_mut().zip([shape[1] * shape[2], shape[2], 1]).zip(shape) {
            for block in values.chunks_exact(stride * length) {
                for (a, b) in block.iter().zip(&block[stride..]).filter(|(a, b)| **a > 0.0 && **b > 0.0) {
                    *sums = (sums.0 + (a - b).abs() / (a + b), sums.1 + 1.0);
                }
            }
        }
    }

    fn level(&self, axis: usize) -> f64 {
        (self.0[axis].0 / self.0[axis].1).ln()
    }

    /// Of whole boxes.
    pub fn verdict(&self) -> Verdict {
        let mut axes = [0, 1, 2];
        axes.sort_by(|&a, &b| self.level(a).total_cmp(&self.level(b)));
        let ([low, middle, high], noise) = (axes.map(|axis| self.level(axis)), SCATTER / self.0[0].1.sqrt());
        if high - middle > noise.max(MIN_CONTRAST) {
            Verdict::Along(axes[2])
        } else if noise < 2.0 * MIN_CONTRAST && high - low < MIN_CONTRAST {
            Verdict::Isotropic
        } else {
            Verdict::Unclear
        }
    }
}

/// Whether slices `[x][y][redshift]` are as rough along x as along y. They may show one patch, so they count as one.
pub(super) fn check(values: &[f64], shape @ [.., slices]: [usize; 3]) -> Check {
    let mut roughness = Roughness::default();
    roughness.add(values, shape);
    let contrast = Some((roughness.level(0) - roughness.level(1)).abs()).filter(|x| x.is_finite()).unwrap_or(0.0);
    Check::new(
        "line of sight",
        contrast <= (SCATTER / (roughness.0[0].1 / slices as f64).sqrt()).max(MIN_CONTRAST),
        format!("The slices are {:.0}% rougher one way than the other", 100.0 * contrast.exp_m1()),
        "They seem to be cut along the line of sight, like a sky-by-frequency slice, which is unsupported. \
         Cut them across it, or name another axis.",
    )
}
