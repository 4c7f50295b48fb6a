//! Many files by name: a folder, a zip, or those that were dropped together.

use std::io::{self, Cursor, Read};

use zip::ZipArchive;

use super::{FileError, Source};

/// A zip's entry is unpacked whole, into memory.
const MAX_ENTRY_BYTES: u64 = 1 << 30;

type Opener = dyn Fn(&str) -> io::Result<Source> + Send + Sync;

pub struct Shelf {
    /// Paths with `/` between their parts, in order.
    names: Vec<String>,
    open: Box<Opener>,
}

impl Shelf {
    /// Hidden files, and those that macOS adds to a zip, are left out.
    pub fn new(mut names: Vec<String>, open: impl Fn(&str) -> io::Result<Source> + Send + Sync + 'static) -> Self {
        names.retain(|name| {
            !name.ends_with('/') && !name.split('/').any(|part| part.starts_with('.') || part == "__MACOSX")
        });
        names.sort_unstable();
        Self { names, open: Box::new(open) }
    }

    pub fn of_zip(source: Source) -> Result<Self, FileError> {
        let archive = ZipArchive::new(source).map_err(|error| FileError::damaged("zip", error))?;
        let tidy = |name: &str| name.replace('\\', "/").trim_start_matches("./").to_owned();
        let entries: std::collections::HashMap<String, String> =
            archive.file_names().map(|name| (tidy(name), name.into())).collect();
        Ok(Self::new(entries.keys().cloned().collect(), move |name| {
            let mut archive = archive.clone();
            let entry = archive.by_name(entries.get(name).ok_or(io::ErrorKind::NotFound)?)?;
            let (size, mut bytes) = (entry.size(), Vec::new());
            if size > MAX_ENTRY_BYTES {
                return Err(io::Error::other("it unpacks to over 1 GiB; unpack the zip, and give its folder"));
            }
            entry.take(size + 1).read_to_end(&mut bytes)?;
            Source::new(Cursor::new(bytes))
        }))
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub fn has(&self, name: &str) -> bool {
        self.names.binary_search_by(|each| each.as_str().cmp(name)).is_ok()
    }

    pub fn starting_with(&self, start: &str) -> &[String] {
        let rest = &self.names[self.names.partition_point(|name| name.as_str() < start)..];
        &rest[..rest.partition_point(|name| name.starts_with(start))]
    }

    pub fn open(&self, name: &str) -> io::Result<Source> {
        (self.open)(name)
    }
}
