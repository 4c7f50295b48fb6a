use super::Observation;
use crate::numerics::random::Key;

/// A symmetry of a slice: flips, a transposition and, if it is periodic, a shift.
#[derive(Clone, Copy, Debug, Default)]
pub struct Orientation {
    shift: [usize; 2],
    flip: [bool; 2],
    transpose: bool,
}

impl Orientation {
    /// Only `periodic` slices are shifted.
    pub fn random(key: Key, cells: usize, periodic: bool) -> Self {
        let coin = |index: u32| key.bits(index) & 1 == 1;
        Self {
            shift: [0, 1].map(|i| if periodic { key.below(i, cells) } else { 0 }),
            flip: [coin(2), coin(3)],
            transpose: coin(4),
        }
    }

    /// Writes the first `side` × `side` cells of the observation's brightness, turned this way.
    pub fn apply(self, observation: &Observation, side: usize, out: &mut [f32]) {
        let [cells, _, channels] = observation.layout.shape();
        // Each row's and each column's part of a pixel's index in the source.
        let [rows, columns]: [Vec<usize>; 2] = [0, 1].map(|axis| {
            let stride = if (axis == 0) == self.transpose { 1 } else { cells };
            (0..side)
                .map(|i| (if self.flip[axis] { cells - 1 - i } else { i } + self.shift[axis]) % cells * stride)
                .collect()
        });
        for (line, row) in out.chunks_exact_mut(side * channels).zip(rows) {
            for (pixel, column) in line.chunks_exact_mut(channels).zip(&columns) {
                pixel.copy_from_slice(&observation.brightness_mk[(row + column) * channels..][..channels]);
            }
        }
    }
}
