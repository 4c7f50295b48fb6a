//! NumPy's `.npz`: a zip of `.npy` files.

use std::io::Read;

use npyz::{DType, NpyFile, TypeChar};
use zip::{CompressionMethod, ZipArchive};

use super::array::{MAX_UNPACKED_BYTES, Store};
use super::npy::{self, NpyError};
use super::{Contents, FileError, Format, Source, Value};

/// Deflate shrinks a run of one byte a thousandfold, and even a mostly ionised map far less.
const MAX_RATIO: u64 = 500;
/// Entries up to this size may shrink by any ratio.
const SMALL_BYTES: u64 = 256 << 20;
const MAX_TEXT_BYTES: u64 = 1024;

pub(super) fn open(source: Source) -> Result<Contents, FileError> {
    let (mut archive, mut contents) = (ZipArchive::new(source.clone())?, Contents::new(Format::NumPy));
    Contents::check_count(archive.len())?;
    for index in 0..archive.len() {
        let shared = archive.clone();
        let mut entry = archive.by_index(index)?;
        let Some(name) = entry.name().strip_suffix(".npy").map(str::to_owned) else { continue };
        let (size, packed) = (entry.size(), entry.compressed_size().min(source.size()));
        if size > MAX_UNPACKED_BYTES || size > SMALL_BYTES.max(packed.saturating_mul(MAX_RATIO)) {
            let cure = "the limits are 16 GiB and 500-fold; save the map with numpy.save";
            return Err(FileError::Limit(format!("{name} would unpack from {packed} to {size} bytes; {cure}")));
        }
        let (header, offset) = match npy::header(&mut entry) {
            Err(NpyError::Type(_)) => continue,
            header => header?,
        };
        let store = match entry.compression() {
            CompressionMethod::Stored => Store::Flat(source.clone(), entry.data_start() + offset),
            _ => Store::Zipped { archive: shared, entry: index, offset },
        };
        drop(entry);
        match (npy::array(&header, store), header.dtype()) {
            (Ok(array), _) => drop(contents.arrays.insert(name, array)),
            (_, DType::Plain(kind))
                if matches!(kind.type_char(), TypeChar::UnicodeStr | TypeChar::ByteStr)
                    && header.shape().is_empty()
                    && kind.size_field() <= MAX_TEXT_BYTES / 8 =>
            {
                let text = NpyFile::new(archive.by_index(index)?.take(MAX_TEXT_BYTES))?.into_vec::<String>();
                contents.attributes.insert(name, Value::Text(text.map_or("unreadable".into(), |text| text.concat())));
            }
            (Err(FileError::Npy(NpyError::Type(_))), _) => {}
            (Err(error), _) => return Err(error),
        }
    }
    Ok(contents)
}
