/// From ionised black through blue and teal to pale yellow. Lightness rises all the way, so it reads
/// in greyscale and with any colour vision.
const STOPS: [[f32; 3]; 6] =
    [[4., 6., 18.], [38., 40., 108.], [30., 100., 160.], [44., 160., 156.], [160., 208., 112.], [255., 248., 196.]];

/// The colour of a brightness, given as a fraction of the colour bar's top.
pub fn brightness_colour(fraction: f32) -> [u8; 3] {
    let position = fraction.clamp(0.0, 1.0) * (STOPS.len() - 1) as f32;
    let stop = (position as usize).min(STOPS.len() - 2);
    [0, 1, 2].map(|i| (STOPS[stop][i] + (STOPS[stop + 1][i] - STOPS[stop][i]) * (position - stop as f32)).round() as u8)
}
