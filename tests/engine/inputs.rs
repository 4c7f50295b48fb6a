//! Stacks and labels tables, as people save them.

use std::io::Cursor;

use reionflow::numerics::random::{Key, Purpose};
use reionflow::observation::{Layout, Observation};

fn npy(kind: &str, fortran: bool, shape: &str, data: impl Iterator<Item = u8>) -> Vec<u8> {
    let header = format!(
        "{{'descr': '{kind}', 'fortran_order': {}, 'shape': ({shape}), }}\n",
        if fortran { "True" } else { "False" }
    );
    b"\x93NUMPY\x01\x00"
        .iter()
        .copied()
        .chain((header.len() as u16).to_le_bytes())
        .chain(header.bytes())
        .chain(data)
        .collect()
}

fn read(bytes: &[u8]) -> Result<Vec<f32>, String> {
    let layout = Layout { cells: 4, cell_mpc: 1.5, redshifts: vec![6.0, 7.0, 8.0] };
    Observation::from_npy(Cursor::new(bytes), &layout).map(|map| map.brightness_mk).map_err(|error| error.to_string())
}

/// The stack whose value at `[x][y][z]` is 12x + 3y + z, with its axes stored in this order, slowest first.
fn stored(order: [usize; 3]) -> impl Iterator<Item = f32> {
    let ([_, middle, fast], strides) = (order.map(|axis| [4, 4, 3][axis]), order.map(|axis| [12, 3, 1][axis]));
    (0..48).map(move |i| {
        (i / (middle * fast) * strides[0] + i / fast % middle * strides[1] + i % fast * strides[2]) as f32
    })
}

#[test]
fn every_float_type_byte_order_and_axis_order_reads_alike() {
    let floats = |order| stored(order).flat_map(f32::to_le_bytes);
    let files = [
        npy("<f4", false, "4, 4, 3", floats([0, 1, 2])),
        npy("<f4", false, "3, 4, 4", floats([2, 0, 1])),
        npy("<f4", false, "4, 3, 4", floats([0, 2, 1])),
        npy("<f4", true, "4, 4, 3", floats([2, 1, 0])),
        npy("<f4", false, "1, 4, 4, 3, 1", floats([0, 1, 2])),
        npy(">f8", false, "4, 4, 3", stored([0, 1, 2]).map(f64::from).flat_map(f64::to_be_bytes)),
        npy("<f2", false, "4, 4, 3", stored([0, 1, 2]).map(half::f16::from_f32).flat_map(half::f16::to_le_bytes)),
    ];
    for (i, file) in files.iter().enumerate() {
        assert_eq!(read(file), Ok(stored([0, 1, 2]).collect()), "file {i}");
    }
}

#[test]
fn an_unusable_stack_is_refused_with_its_cause() {
    let with =
        |odd: f32| npy("<f4", false, "4, 4, 3", (0..48).flat_map(|i| if i == 17 { odd } else { 1.0 }.to_le_bytes()));
    let zeros = |kind, shape| npy(kind, false, shape, [0; 400].into_iter());
    let cases = [
        (with(f32::NAN), "NaN or infinite, the first at index [1, 1, 2]"),
        (with(-9999.0), "fill value"),
        (with(1.0)[..100].to_vec(), "truncated"),
        (zeros("<f4", "4, 4"), "shape is [4, 4]"),
        (zeros("<f4", ""), "shape is []"),
        (zeros("<f4", "2, 4, 4, 3"), "shape is [2, 4, 4, 3]"),
        (zeros("<f4", "100000, 100000, 100000"), "truncated"),
        (zeros("<i4", "4, 4, 3"), "type '<i4'"),
        (zeros("|O", "4, 4, 3"), "type"),
        (b"PK\x03\x04 an archive".to_vec(), "not a NumPy"),
        (Vec::new(), "empty"),
    ];
    for (file, cause) in cases {
        let message = read(&file).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn no_damage_to_a_header_makes_the_reader_panic() {
    let (file, key) =
        (npy("<f4", false, "4, 4, 3", stored([0, 1, 2]).flat_map(f32::to_le_bytes)), Key::new(0, Purpose::Samples));
    let refused = (0..3000).filter(|&case| {
        let (mut file, key) = (file.clone(), key.child(case));
        file[key.below(0, 72)] =
            if case % 2 == 0 { key.bits(1) as u8 } else { b"0123456789(),'<>fO["[key.below(1, 19)] };
        read(&file).is_err()
    });
    assert!(refused.count() > 2000);
}
