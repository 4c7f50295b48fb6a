//! NumPy's `.npy` arrays of floats.

use std::io::{self, Read, Seek, SeekFrom};

use half::f16;
use half::slice::HalfFloatSliceExt;
use npyz::{AutoSerialize, DType, Endianness, NpyHeader, Order, TypeChar, WriterBuilder};

use super::array::{Kind, Sample, Store};
use super::{Array, Contents, FileError, Format, Source};

#[derive(Debug, thiserror::Error)]
pub enum NpyError {
    #[error("the file is empty")]
    Empty,
    #[error("this is not a NumPy .npy file, or its header is damaged; save the array with numpy.save")]
    Header,
    #[error("the array holds values of type {0}; save it as float16, float32 or float64")]
    Type(String),
    #[error("the file is truncated: it has {found} of the array's {needed} bytes; copy or download it again")]
    Truncated { found: u64, needed: u128 },
    #[error("the file can't be read: {0}")]
    Io(#[from] io::Error),
}

/// An array whose header has been read and whose values have not.
pub struct Npy<R> {
    reader: R,
    pub shape: Vec<usize>,
    /// The distance between neighbours along each axis, in the order of `values`.
    pub strides: Vec<usize>,
    value_bytes: usize,
    big_endian: bool,
}

/// NumPy's own bound on a header is 10,000 bytes.
const MAX_HEADER_BYTES: u64 = 1 << 14;

/// The header, and the offset of the values.
pub(super) fn header(reader: impl Read) -> Result<(NpyHeader, u64), NpyError> {
    let mut start = Vec::new();
    reader.take(MAX_HEADER_BYTES).read_to_end(&mut start)?;
    let text = match start.as_slice() {
        [] => return Err(NpyError::Empty),
        [_, _, _, _, _, _, 1, _, a, b, rest @ ..] | [_, _, _, _, _, _, _, _, a, b, 0, 0, rest @ ..] => {
            rest.get(..u16::from_le_bytes([*a, *b]).into())
        }
        _ => None,
    };
    // The parser's time doubles with every level of brackets.
    if text.ok_or(NpyError::Header)?.iter().filter(|byte| b"([{".contains(byte)).count() > 8 {
        return Err(NpyError::Type("record".into()));
    }
    let mut rest = start.as_slice();
    let header = NpyHeader::from_reader(&mut rest).map_err(|_| NpyError::Header)?;
    Ok((header, (start.len() - rest.len()) as u64))
}

/// The array that a header describes, whose values are in `store`.
pub(super) fn array(header: &NpyHeader, store: Store) -> Result<Array, FileError> {
    let sample = match header.dtype() {
        DType::Plain(kind) => {
            let kinds =
                [(TypeChar::Float, Kind::Float), (TypeChar::Int, Kind::Signed), (TypeChar::Uint, Kind::Unsigned)];
            let known = kinds.into_iter().find(|known| known.0 == kind.type_char());
            known.and_then(|known| Sample::new(known.1, kind.size_field(), kind.endianness() == Endianness::Big))
        }
        _ => None,
    };
    let mut array = Array::new(header.shape(), sample.ok_or_else(|| NpyError::Type(header.dtype().descr()))?, store)?;
    array.fortran = header.order() == Order::Fortran;
    Ok(array)
}

pub(super) fn open(source: Source) -> Result<Contents, FileError> {
    let (header, offset) = header(source.clone())?;
    match array(&header, Store::Flat(source, offset))? {
        array if array.is_real() => Ok(Contents::of(Format::NumPy, array)),
        _ => Err(NpyError::Type(header.dtype().descr()).into()),
    }
}

impl<R: Read + Seek> Npy<R> {
    pub fn open(mut reader: R) -> Result<Self, NpyError> {
        let (header, offset) = header(reader.by_ref())?;
        let kind = match header.dtype() {
            DType::Plain(kind) if kind.type_char() == TypeChar::Float && kind.size_field() <= 8 => kind,
            other => return Err(NpyError::Type(other.descr())),
        };
        let found = reader.seek(SeekFrom::End(0))? - offset;
        let needed =
            header.shape().iter().fold(u128::from(kind.size_field()), |bytes, &side| bytes.saturating_mul(side.into()));
        if u128::from(found) < needed {
            return Err(NpyError::Truncated { found, needed });
        }
        reader.seek(SeekFrom::Start(offset))?;
        let sizes = |sizes: &[u64]| sizes.iter().map(|&size| usize::try_from(size).unwrap_or(usize::MAX)).collect();
        Ok(Self {
            reader,
            shape: sizes(header.shape()),
            strides: sizes(header.strides()),
            value_bytes: kind.size_field() as usize,
            big_endian: kind.endianness() == Endianness::Big,
        })
    }

    /// Every value, in the file's order.
    pub fn values(mut self) -> Result<Vec<f32>, NpyError> {
        Ok(match self.value_bytes {
            2 => self.raw::<f16>()?.to_f32_vec(),
            4 => self.raw::<f32>()?,
            _ => self.raw::<f64>()?.into_iter().map(|value| value as f32).collect(),
        })
    }

    fn raw<T: bytemuck::Pod>(&mut self) -> io::Result<Vec<T>> {
        let mut values = vec![T::zeroed(); self.shape.iter().product()];
        let bytes = bytemuck::cast_slice_mut(&mut values);
        self.reader.read_exact(bytes)?;
        if self.big_endian != cfg!(target_endian = "big") {
            bytes.chunks_mut(size_of::<T>()).for_each(<[u8]>::reverse);
        }
        Ok(values)
    }
}

/// The bytes of a C-ordered array.
pub fn write<T: AutoSerialize + bytemuck::Pod>(shape: &[usize], values: &[T]) -> Vec<u8> {
    assert_eq!(shape.iter().product::<usize>(), values.len(), "the shape must fit the values");
    let shape: Vec<u64> = shape.iter().map(|&side| side as u64).collect();
    let mut bytes = Vec::new();
    let options = npyz::WriteOptions::new_header_only().dtype(T::default_dtype()).order(Order::C).shape(&shape);
    options.writer(&mut bytes).write_header_only().expect("writing to memory succeeds");
    bytes.extend_from_slice(bytemuck::cast_slice(values));
    bytes
}
