use std::collections::HashMap;
use std::error::Error;
use std::io::{self, Read, Seek, SeekFrom};

use js_sys::Array;
use js_sys::Uint8Array;
use reionflow::formats::{Shelf, Source};
use wasm_bindgen::JsValue;
use web_sys::{Blob, FileReaderSync};

/// Reads a user's file by byte range, so that its size doesn't matter.
struct BlobReader {
    blob: Blob,
    position: u64,
}

pub fn source(blob: JsValue) -> io::Result<Source> {
    Source::new(BlobReader { blob: blob.into(), position: 0 })
}

impl Read for BlobReader {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let start = self.position as f64;
        let part = self.blob.slice_with_f64_and_f64(start, start + out.len() as f64);
        let buffer = part.and_then(|part| FileReaderSync::new()?.read_as_array_buffer(&part));
        let bytes = Uint8Array::new(
            &buffer
                .map_err(|_| io::Error::other("it is a folder, or it has changed or moved since it was chosen"))?
                .into(),
        );
        let count = bytes.length() as usize;
        bytes.copy_to(&mut out[..count]);
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for BlobReader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => (self.blob.size() as u64).checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

/// A labelled set's files, or the contents of its one zip.
pub fn shelf(names: Vec<String>, blobs: &Array) -> Result<Shelf, Box<dyn Error>> {
    if let [only] = &names[..]
        && only.to_lowercase().ends_with(".zip")
    {
        return Ok(Shelf::of_zip(source(blobs.get(0))?)?);
    }
    let blobs: HashMap<String, _> = names.iter().cloned().zip(blobs.iter()).collect();
    Ok(Shelf::new(names, move |name| source(blobs.get(name).ok_or(io::ErrorKind::NotFound)?.clone())))
}
