// The generator of `numerics/random.rs`.

fn scramble(value: u32) -> u32 {
    var x = (value ^ (value >> 16u)) * 0x7feb352du;
    x = (x ^ (x >> 15u)) * 0x846ca68bu;
    return x ^ (x >> 16u);
}

fn bits(key: vec2u, index: u32) -> u32 {
    return scramble(scramble(index ^ key.x) + key.y);
}
