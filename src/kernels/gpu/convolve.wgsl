// A workgroup makes 16 × 16 cells of 32 output channels for one example. It stages four input channels
// at a time in 9.6 KiB of workgroup memory, and each thread keeps 2 × 4 cells of 8 channels in registers.
//
// Constants: ROWS, COLUMNS; INPUTS and OUTPUTS, in fours; SHARED_IMAGE and POOL, 0 or 1; SLOPE, 1 for no activation.

@group(0) @binding(0) var<storage, read_write> images: array<vec4f>;
@group(0) @binding(1) var<storage, read_write> kernels: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> bias: array<vec4f>;
@group(0) @binding(3) var<storage, read_write> out: array<vec4f>;

const THREADS = 128u;
const SIDE = 18u;
const ACROSS = (COLUMNS + 15u) / 16u;

var<workgroup> cells: array<vec4f, SIDE * SIDE>;
// [tap][input channel of the four][four output channels]
var<workgroup> weights: array<vec4f, 9u * 4u * 8u>;

// A thread's sums for its upper and lower row, and its near and far four channels. Each column is one cell.
var<private> upper_near: mat4x4f;
var<private> upper_far: mat4x4f;
var<private> lower_near: mat4x4f;
var<private> lower_far: mat4x4f;

// Maps four input channels to four output channels.
fn block(tap: u32, outputs: u32) -> mat4x4f {
    let at = tap * 32u + outputs;
    return mat4x4f(weights[at], weights[at + 8u], weights[at + 16u], weights[at + 24u]);
}

fn add_column(w: mat4x4f, x: vec4f, sum: vec4f) -> vec4f {
    return fma(w[3], x.wwww, fma(w[2], x.zzzz, fma(w[1], x.yyyy, fma(w[0], x.xxxx, sum))));
}

// w·x + sum, in 64 fused steps.
fn multiply_add(w: mat4x4f, x: mat4x4f, sum: mat4x4f) -> mat4x4f {
    return mat4x4f(add_column(w, x[0], sum[0]), add_column(w, x[1], sum[1]), add_column(w, x[2], sum[2]), add_column(w, x[3], sum[3]));
}

fn add_tap(tap: u32, lane: u32, upper: mat4x4f, lower: mat4x4f) {
    let near = block(tap, lane);
    upper_near = multiply_add(near, upper, upper_near);
    lower_near = multiply_add(near, lower, lower_near);
    let far = block(tap, lane + 4u);
    upper_far = multiply_add(far, upper, upper_far);
    lower_far = multiply_add(far, lower, lower_far);
}

fn put(example: u32, row: u32, column: u32, outputs: u32, sum: vec4f) {
    let rows = ROWS >> POOL;
    let columns = COLUMNS >> POOL;
    if row < rows && column < columns {
        let biased = sum + bias[outputs];
        out[((example * rows + row) * columns + column) * OUTPUTS + outputs] = max(biased, SLOPE * biased);
    }
}

fn finish(example: u32, row: u32, column: u32, outputs: u32, upper: mat4x4f, lower: mat4x4f) {
    if outputs >= OUTPUTS {
        return;
    }
    if POOL == 1u {
        put(example, row / 2u, column / 2u, outputs, max(max(upper[0], upper[1]), max(lower[0], lower[1])));
        put(example, row / 2u, column / 2u + 1u, outputs, max(max(upper[2], upper[3]), max(lower[2], lower[3])));
    } else {
        for (var i = 0u; i < 4u; i++) {
            put(example, row, column + i, outputs, upper[i]);
            put(example, row + 1u, column + i, outputs, lower[i]);
        }
    }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {
    let top = group.x / ACROSS * 16u;
    let left = group.x % ACROSS * 16u;
    let example = group.z;
    let image = example * (1u - SHARED_IMAGE) * ROWS;
    // Neighbouring threads share cells and differ in channels, so reads are broadcast and writes adjacent.
    let lane = thread % 4u;
    let column = thread / 4u % 4u * 4u;
    let row = thread / 16u * 2u;
    let busy = top + row < ROWS && left + column < COLUMNS;

    for (var inputs = 0u; inputs < INPUTS; inputs++) {
        for (var i = thread; i < SIDE * SIDE; i += THREADS) {
            // Above and to the left of the image, these wrap round to large numbers.
            let y = top + i / SIDE - 1u;
            let x = left + i % SIDE - 1u;
            var value = vec4f();
            if y < ROWS && x < COLUMNS {
                value = images[((image + y) * COLUMNS + x) * INPUTS + inputs];
            }
            cells[i] = value;
        }
        for (var i = thread; i < 9u * 32u; i += THREADS) {
            let outputs = min(group.y * 8u + i % 8u, OUTPUTS - 1u);
            weights[i] = kernels[(((example * 9u + i / 32u) * INPUTS + inputs) * 4u + i / 8u % 4u) * OUTPUTS + outputs];
        }
        workgroupBarrier();

        for (var dy = 0u; busy && dy < 3u; dy++) {
            let a = (row + dy) * SIDE + column;
            let b = a + SIDE;
            var upper = mat4x4f(cells[a], cells[a + 1u], cells[a + 2u], cells[a + 3u]);
            var lower = mat4x4f(cells[b], cells[b + 1u], cells[b + 2u], cells[b + 3u]);
            add_tap(3u * dy, lane, upper, lower);
            upper = mat4x4f(upper[1], upper[2], upper[3], cells[a + 4u]);
            lower = mat4x4f(lower[1], lower[2], lower[3], cells[b + 4u]);
            add_tap(3u * dy + 1u, lane, upper, lower);
            upper = mat4x4f(upper[1], upper[2], upper[3], cells[a + 5u]);
            lower = mat4x4f(lower[1], lower[2], lower[3], cells[b + 5u]);
            add_tap(3u * dy + 2u, lane, upper, lower);
        }
        workgroupBarrier();
    }
    finish(example, top + row, left + column, group.y * 8u + lane, upper_near, lower_near);
    finish(example, top + row, left + column, group.y * 8u + lane + 4u, upper_far, lower_far);
}
