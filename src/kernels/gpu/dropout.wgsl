// A thread makes one output value. It follows `bits.wgsl`.
//
// Constants: ROWS, COLUMNS, CHANNELS; SHARED_IMAGE and POOL, 0 or 1; THRESHOLD and GAIN; SLOPE, 1 for no activation.

@group(0) @binding(0) var<storage, read_write> images: array<f32>;
@group(0) @binding(1) var<storage, read_write> keys: array<vec2u>;
@group(0) @binding(2) var<storage, read_write> bias: array<f32>;
@group(0) @binding(3) var<storage, read_write> out: array<f32>;

const WIDTH = (COLUMNS >> POOL) * CHANNELS;

fn kept(example: u32, index: u32) -> f32 {
    let value = images[example * (1u - SHARED_IMAGE) * ROWS * COLUMNS * CHANNELS + index];
    return select(value * GAIN, 0.0, bits(keys[example], index) < THRESHOLD);
}

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= WIDTH {
        return;
    }
    let channel = id.x % CHANNELS;
    let upper = ((id.y * COLUMNS + id.x / CHANNELS) << POOL) * CHANNELS + channel;
    var value = kept(id.z, upper);
    if POOL == 1u {
        let lower = upper + COLUMNS * CHANNELS;
        value = max(max(value, kept(id.z, upper + CHANNELS)), max(kept(id.z, lower), kept(id.z, lower + CHANNELS)));
    }
    value += bias[channel];
    out[(id.z * (ROWS >> POOL) + id.y) * WIDTH + id.x] = max(value, SLOPE * value);
}
