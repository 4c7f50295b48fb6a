//! Curves as pairs of bytes: the few points that keep their shape, on a grid of 256 × 256.

use serde::{Deserialize, Serialize};

/// The ranges of x and y that the grid spans.
pub(super) type Frame = [[f64; 2]; 2];

#[derive(Serialize, Deserialize)]
pub(super) struct Sketch(Vec<[u8; 2]>);

/// Adds the points between the ends that lie farther than `tolerance` from the line so far (Douglas and Peucker).
fn keep_corners(points: &[[f64; 2]], tolerance: f64, kept: &mut Vec<[f64; 2]>) {
    let [[x0, y0], inside @ .., [x1, y1]] = points else { return };
    let (dx, dy) = (x1 - x0, y1 - y0);
    let distance = |[x, y]: &[f64; 2]| {
        let along = (((x - x0) * dx + (y - y0) * dy) / (dx * dx + dy * dy).max(1e-12)).clamp(0.0, 1.0);
        (x - x0 - along * dx).hypot(y - y0 - along * dy)
    };
    let farthest = inside.iter().map(distance).zip(1..).max_by(|a, b| a.0.total_cmp(&b.0));
    if let Some((_, at)) = farthest.filter(|farthest| farthest.0 > tolerance) {
        keep_corners(&points[..=at], tolerance, kept);
        kept.push(points[at]);
        keep_corners(&points[at..], tolerance, kept);
    }
}

impl Sketch {
    /// It stays within `tolerance` steps of the grid from the curve.
    pub fn new(points: &[[f64; 2]], frame: Frame, tolerance: f64) -> Self {
        let place = |point: &[f64; 2]| {
            [0, 1].map(|i| (255.0 * (point[i] - frame[i][0]) / (frame[i][1] - frame[i][0])).clamp(0.0, 255.0))
        };
        let points: Vec<[f64; 2]> = points.iter().map(place).collect();
        let mut kept = points.first().copied().into_iter().collect();
        keep_corners(&points, tolerance, &mut kept);
        // Each point is the step from the one before, which compresses better.
        let mut last = [0u8; 2];
        let step = |point: &[f64; 2]| {
            let before = std::mem::replace(&mut last, point.map(|value| value.round() as u8));
            [0, 1].map(|i| last[i].wrapping_sub(before[i]))
        };
        Self(kept.iter().chain(points.last()).map(step).collect())
    }

    pub fn points(&self, frame: Frame) -> Vec<[f64; 2]> {
        let mut at = [0u8; 2];
        let point = |step: &[u8; 2]| {
            at = [0, 1].map(|i| at[i].wrapping_add(step[i]));
            [0, 1].map(|i| frame[i][0] + (frame[i][1] - frame[i][0]) * f64::from(at[i]) / 255.0)
        };
        self.0.iter().map(point).collect()
    }
}
