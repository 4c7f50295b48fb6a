// A thread sums one row of taps for 4 × 4 channels over a band of image rows, sliding along each so that
// a cell is read once. The bands' partial sums are added afterwards.
//
// Constants: ROWS, COLUMNS, BAND; INPUTS and OUTPUTS, in fours.

@group(0) @binding(0) var<storage, read_write> images: array<vec4f>;
@group(0) @binding(1) var<storage, read_write> errors: array<vec4f>;
// [example][band][tap][input channel][four output channels]
@group(0) @binding(2) var<storage, read_write> out: array<vec4f>;

fn add_outer(x: vec4f, error: vec4f, sum: mat4x4f) -> mat4x4f {
    return mat4x4f(fma(x.xxxx, error, sum[0]), fma(x.yyyy, error, sum[1]), fma(x.zzzz, error, sum[2]), fma(x.wwww, error, sum[3]));
}

fn put(tap: u32, inputs: u32, outputs: u32, sum: mat4x4f) {
    for (var i = 0u; i < 4u; i++) {
        out[((tap * INPUTS + inputs) * 4u + i) * OUTPUTS + outputs] = sum[i];
    }
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(num_workgroups) groups: vec3u) {
    let outputs = id.x % OUTPUTS;
    let inputs = id.x / OUTPUTS % INPUTS;
    let dy = id.x / (OUTPUTS * INPUTS);
    if dy >= 3u {
        return;
    }
    var left = mat4x4f();
    var centre = mat4x4f();
    var right = mat4x4f();
    for (var row = id.y * BAND; row < min(ROWS, (id.y + 1u) * BAND); row++) {
        // Above the image, this wraps round to a large number.
        let source = row + dy - 1u;
        if source >= ROWS {
            continue;
        }
        let line = (id.z * ROWS + source) * COLUMNS * INPUTS + inputs;
        var before = vec4f();
        var here = images[line];
        for (var column = 0u; column < COLUMNS; column++) {
            var after = vec4f();
            if column + 1u < COLUMNS {
                after = images[line + (column + 1u) * INPUTS];
            }
            let error = errors[((id.z * ROWS + row) * COLUMNS + column) * OUTPUTS + outputs];
            left = add_outer(before, error, left);
            centre = add_outer(here, error, centre);
            right = add_outer(after, error, right);
            before = here;
            here = after;
        }
    }
    let tap = (id.z * groups.y + id.y) * 9u + 3u * dy;
    put(tap, inputs, outputs, left);
    put(tap + 1u, inputs, outputs, centre);
    put(tap + 2u, inputs, outputs, right);
}
