//! An array in a file, of which only the chosen cells are ever held in memory.

use std::io::{self, Read};

use half::f16;
use zip::ZipArchive;

use super::{FileError, Source};

/// About how many values are read at a time.
const BLOCK_VALUES: u64 = 1 << 18;
const MAX_CHUNK_BYTES: u64 = 256 << 20;
/// The most that one selection may decompress.
pub(super) const MAX_UNPACKED_BYTES: u64 = 16 << 30;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Float,
    Signed,
    Unsigned,
}

/// How one value is stored.
#[derive(Clone, Copy)]
pub(super) struct Sample {
    pub kind: Kind,
    pub bytes: usize,
    pub big_endian: bool,
}

/// x86's `long double`. Other processors' lack its leading bit, and give NaN.
fn extended(sign_and_exponent: u16, mantissa: u64) -> f64 {
    let (exponent, sign) =
        (i32::from(sign_and_exponent & 0x7fff), if sign_and_exponent >> 15 == 1 { -1.0 } else { 1.0 });
    if (mantissa >> 63 == 1) == (exponent > 0) {
        sign * libm::ldexp(mantissa as f64, exponent - 16446)
    } else {
        f64::NAN
    }
}

impl Sample {
    pub fn new(kind: Kind, bytes: u64, big_endian: bool) -> Option<Self> {
        let known = matches!(bytes, 2 | 4 | 8) || bytes == if kind == Kind::Float { 16 } else { 1 };
        known.then_some(Self { kind, bytes: bytes as usize, big_endian })
    }

    fn decode(self, bytes: &[u8]) -> f64 {
        let (bytes, push) = (bytes[..self.bytes].iter(), |bits: u128, &byte: &u8| bits << 8 | u128::from(byte));
        let bits = if self.big_endian { bytes.fold(0, push) } else { bytes.rev().fold(0, push) };
        match (self.kind, self.bytes) {
            (Kind::Float, 2) => f16::from_bits(bits as u16).into(),
            (Kind::Float, 4) => f32::from_bits(bits as u32).into(),
            (Kind::Float, 8) => f64::from_bits(bits as u64),
            (Kind::Float, _) => extended((bits >> 64) as u16, bits as u64),
            (Kind::Unsigned, _) => bits as f64,
            (Kind::Signed, bytes) => ((bits << (128 - 8 * bytes)) as i128 >> (128 - 8 * bytes)) as f64,
        }
    }
}

/// Stored numbers that stand for `zero + scale × number`, or for nothing if they equal `blank`.
#[derive(Clone, Copy)]
pub(super) struct Scaling {
    pub scale: f64,
    pub zero: f64,
    pub blank: Option<f64>,
}

pub(super) enum Store {
    /// In order, from this offset.
    Flat(Source, u64),
    /// In order, from an offset into a compressed entry.
    Zipped { archive: ZipArchive<Source>, entry: usize, offset: u64 },
    /// In chunks of this shape, which are decoded whole.
    Chunked(hdf5_pure::Dataset, Vec<u64>),
}

pub struct Array {
    /// As NumPy would give it.
    pub shape: Vec<usize>,
    /// Whether the first axis is the fastest.
    pub(super) fortran: bool,
    pub(super) scaling: Option<Scaling>,
    sample: Sample,
    store: Store,
}

/// The indices wanted along one axis, ascending, each with its part of a place in the result.
type Wanted = Vec<(u64, usize)>;

fn strides(shape: &[u64]) -> Vec<u64> {
    (1..=shape.len()).map(|axis| shape[axis..].iter().product()).collect()
}

fn dot(a: impl Iterator<Item = u64>, b: &[u64]) -> u64 {
    a.zip(b).map(|(a, b)| a * b).sum()
}

impl Array {
    pub(super) fn new(shape: &[u64], sample: Sample, store: Store) -> Result<Self, FileError> {
        let bytes = shape.iter().fold(sample.bytes as u128, |bytes, &side| bytes.saturating_mul(side.into()));
        let (found, offset) = match &store {
            Store::Flat(source, offset) => (source.size(), *offset),
            Store::Zipped { archive, entry, offset } => (archive.clone().by_index_raw(*entry)?.size(), *offset),
            Store::Chunked(..) => (u64::MAX, 0),
        };
        let needed = bytes.saturating_add(offset.into());
        if needed > found.into() {
            return Err(FileError::Truncated { found, needed });
        }
        let shape = shape.iter().map(|&side| usize::try_from(side).unwrap_or(usize::MAX)).collect();
        Ok(Self { shape, fortran: false, scaling: None, sample, store })
    }

    /// Whether it holds measurements, as opposed to counts or flags.
    pub fn is_real(&self) -> bool {
        self.sample.kind == Kind::Float || self.scaling.is_some()
    }

    /// The cells at these indices of these axes, the last listed varying fastest. Other axes are at index 0.
    pub fn select(&self, picks: &[(usize, Vec<usize>)]) -> Result<Vec<f64>, FileError> {
        let (mut wanted, mut count) = (vec![vec![(0, 0)]; self.shape.len()], 1);
        for (axis, indices) in picks.iter().rev() {
            assert!(indices.iter().all(|&index| index < self.shape[*axis]), "indices must lie in the array");
            wanted[*axis] = indices.iter().enumerate().map(|(i, &index)| (index as u64, i * count)).collect();
            wanted[*axis].sort_unstable();
            count *= indices.len();
        }
        let mut shape: Vec<u64> = self.shape.iter().map(|&side| side as u64).collect();
        if self.fortran {
            shape.reverse();
            wanted.reverse();
        }
        let (mut values, size) = (vec![0.0; count], self.sample.bytes as u64);
        // Values stored in order are read as runs, from a block's first cell to its last.
        let mut in_runs = |fill: &mut dyn FnMut(u64, &mut [u8]) -> io::Result<()>| {
            let strides = strides(&shape);
            let grain: Vec<u64> = strides.iter().map(|&stride| BLOCK_VALUES / stride.max(1)).collect();
            self.gather(&wanted, &grain, &mut values, |start, count| {
                let mut bytes = vec![0; ((dot(count.iter().map(|count| count - 1), &strides) + 1) * size) as usize];
                fill(dot(start.iter().copied(), &strides) * size, &mut bytes)?;
                Ok((bytes, strides.clone()))
            })
        };
        match &self.store {
            Store::Flat(source, offset) => in_runs(&mut |at, out| source.fill(offset + at, out))?,
            Store::Zipped { archive, entry, offset } => {
                let (mut archive, mut position) = (archive.clone(), 0);
                let mut entry = archive.by_index(*entry)?;
                in_runs(&mut |at, out| {
                    io::copy(&mut entry.by_ref().take(offset + at - position), &mut io::sink())?;
                    position = offset + at + out.len() as u64;
                    entry.read_exact(out)
                })?;
                // The checksum comes at the end.
                let rest = entry.size() - position + 1;
                io::copy(&mut entry.take(rest), &mut io::sink())?;
            }
            Store::Chunked(dataset, chunk) => {
                let (chunk_bytes, mut unpacked) = (chunk.iter().fold(size, |all, &side| all.saturating_mul(side)), 0);
                self.gather(&wanted, chunk, &mut values, |start, count| {
                    unpacked += chunk_bytes;
                    if chunk_bytes > MAX_CHUNK_BYTES || unpacked > MAX_UNPACKED_BYTES {
                        let limits = "over 256 MiB each, or 16 GiB for the slices; save it in smaller ones";
                        return Err(FileError::Limit(format!("the array's chunks are {limits}")));
                    }
                    Ok((dataset.read_raw_region(start, count)?, strides(count)))
                })?;
            }
        }
        if let Some(Scaling { scale, zero, blank }) = self.scaling {
            for value in &mut values {
                *value = if Some(*value) == blank { f64::NAN } else { zero + scale * *value };
            }
        }
        Ok(values)
    }

    /// Visits, in the file's order, each block of the shape `grain` that has wanted cells. `read` is given their
    /// corner and extent, and returns bytes that start at the corner, with their strides.
    fn gather(
        &self,
        wanted: &[Wanted],
        grain: &[u64],
        values: &mut [f64],
        mut read: impl FnMut(&[u64], &[u64]) -> Result<(Vec<u8>, Vec<u64>), FileError>,
    ) -> Result<(), FileError> {
        let groups: Vec<Vec<&[(u64, usize)]>> = (wanted.iter().zip(grain))
            .map(|(wanted, &grain)| wanted.chunk_by(|a, b| a.0 / grain.max(1) == b.0 / grain.max(1)).collect())
            .collect();
        let counts: Vec<u64> = groups.iter().map(|groups| groups.len() as u64).collect();
        let steps = strides(&counts);
        for block in 0..counts.iter().product() {
            let parts: Vec<_> = (0..groups.len()).map(|i| groups[i][(block / steps[i] % counts[i]) as usize]).collect();
            let (start, count): (Vec<u64>, Vec<u64>) =
                parts.iter().map(|part| (part[0].0, part[part.len() - 1].0 - part[0].0 + 1)).unzip();
            let (bytes, strides) = read(&start, &count)?;
            let mut cells = vec![(0, 0)];
            for (part, stride) in parts.iter().zip(strides) {
                let along = |(from, to)| part.iter().map(move |at| (from + (at.0 - part[0].0) * stride, to + at.1));
                cells = cells.into_iter().flat_map(along).collect();
            }
            for (from, to) in cells {
                values[to] = self.sample.decode(&bytes[from as usize * self.sample.bytes..]);
            }
        }
        Ok(())
    }
}
