// Draws kernels. It follows `bits.wgsl`.
//
// Constants: COUNT, the weights in a kernel; CENTRE and TAIL, the generator's polynomials.

@group(0) @binding(0) var<storage, read_write> means: array<f32>;
@group(0) @binding(1) var<storage, read_write> deviations: array<f32>;
@group(0) @binding(2) var<storage, read_write> keys: array<vec2u>;
@group(0) @binding(3) var<storage, read_write> out: array<f32>;

fn polynomial(x: f32, c: array<f32, 9>) -> f32 {
    return (((((((c[0] * x + c[1]) * x + c[2]) * x + c[3]) * x + c[4]) * x + c[5]) * x + c[6]) * x + c[7]) * x + c[8];
}

fn normal(key: vec2u, index: u32) -> f32 {
    let odd = (bitcast<i32>(bits(key, index)) >> 7u) | 1;
    // 1 − x and 1 + x are formed as integers, where no compiler can rewrite their product as 1 − x².
    let w = -log(f32(16777216 - odd) * f32(16777216 + odd) * 0x1p-48f);
    return sqrt(2.0) * f32(odd) * 0x1p-24f * select(polynomial(sqrt(abs(w)) - 3.0, TAIL), polynomial(w - 2.5, CENTRE), w < 5.0);
}

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x < COUNT {
        out[id.z * COUNT + id.x] = means[id.x] + deviations[id.x] * normal(keys[id.z], id.x);
    }
}
