//! Little-endian float32 boxes: tools21cm's `.cbin`, which starts with three sizes, and cubes with no header.

use super::array::{Kind, Sample, Store};
use super::{Array, Contents, FileError, Format, Source};

/// Below this, a file of anything could have a cube's length by chance.
const MIN_SIDE: u64 = 16;

/// `start` is the file's first bytes.
pub(super) fn open(source: Source, start: &[u8]) -> Result<Contents, FileError> {
    let sizes: Vec<u64> = start.as_chunks().0.iter().take(3).map(|&bytes| u32::from_le_bytes(bytes).into()).collect();
    let side = (source.size() as f64 / 4.0).cbrt().round() as u64;
    let packers =
        [("gzip", &b"\x1f\x8b\x08"[..]), ("xz", b"\xfd7zXZ"), ("bzip2", b"BZh9"), ("zstd", b"\x28\xb5\x2f\xfd")];
    // As floats, such small integers would be subnormal, which no map's values are.
    let (shape, offset) = if sizes.len() == 3 && sizes.iter().all(|size| (1..1 << 20).contains(size)) {
        (sizes, 12)
    } else if side >= MIN_SIDE && 4 * u128::from(side).pow(3) == source.size().into() {
        (vec![side; 3], 0)
    } else {
        let packer = packers.into_iter().find(|packer| start.starts_with(packer.1));
        return Err(packer.map_or(FileError::Unknown, |packer| FileError::Packed(packer.0)));
    };
    if u128::from(source.size()) > u128::from(offset) + 4 * u128::from(shape.iter().product::<u64>()) {
        return Err(FileError::damaged(".cbin", format_args!("it is longer than {shape:?} float32 values")));
    }
    let sample = Sample { kind: Kind::Float, bytes: 4, big_endian: false };
    Ok(Contents::of(Format::Raw, Array::new(&shape, sample, Store::Flat(source, offset))?))
}
