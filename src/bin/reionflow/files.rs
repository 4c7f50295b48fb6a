//! Writing results so that a failure damages nothing.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};

/// Replaces `path` in one step, so that a kill or a full disk leaves the old file or the new one.
pub fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    replace(path, bytes, File::sync_all)
}

/// The same without waiting for the disk, for files that come by the hundred thousand and can be made again.
pub fn write_quickly(path: &Path, bytes: &[u8]) -> Result<()> {
    replace(path, bytes, |_| Ok(()))
}

fn replace(path: &Path, bytes: &[u8], flush: fn(&File) -> std::io::Result<()>) -> Result<()> {
    let write = || -> Result<()> {
        let mut file = temporary_beside(path)?;
        file.write_all(bytes)?;
        flush(file.as_file())?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("can't write {}", path.display()))
}

/// Fails now if `write_whole` would, before hours go into the result.
pub fn check_writable(path: &Path) -> Result<()> {
    ensure!(!path.is_dir(), "{} is a folder; name a file", path.display());
    temporary_beside(path).map(drop).with_context(|| format!("can't write {}", path.display()))
}

fn temporary_beside(path: &Path) -> std::io::Result<tempfile::NamedTempFile> {
    let create = |name: &Path| File::create_new(name);
    tempfile::Builder::new().make_in(path.parent().unwrap_or(path), create)
}

/// Prints a line of the result. A closed pipe is an error, not a panic.
pub fn print(text: impl std::fmt::Display) -> Result<()> {
    writeln!(std::io::stdout(), "{text}").context("can't write to standard output")
}
