//! A dataset on disk: a folder or a zip.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Cursor;
use std::path::Path;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use reionflow::formats::{Shelf, Source};
use reionflow::model::Header;
use reionflow::parameters::Parameter;
use reionflow::train::Suite;
use walkdir::WalkDir;

/// The first `cache_bytes` of files stay in memory once they have been read.
fn folder(path: &Path, cache_bytes: u64) -> Shelf {
    let entries = WalkDir::new(path).follow_links(true).max_depth(8).into_iter().flatten();
    let names = entries.filter(|entry| entry.file_type().is_file()).filter_map(|entry| {
        let parts = entry.path().strip_prefix(path).ok()?.iter().map(|part| part.to_str());
        Some(parts.collect::<Option<Vec<_>>>()?.join("/"))
    });
    let (root, cache) = (path.to_owned(), Mutex::new((cache_bytes, HashMap::<String, Arc<[u8]>>::new())));
    Shelf::new(names.collect(), move |name| {
        let (room, files) = &mut *cache.lock().expect("no reader has panicked");
        if !files.contains_key(name) {
            let file = File::open(root.join(name))?;
            let Some(rest) = room.checked_sub(file.metadata()?.len()) else { return Source::new(file) };
            files.insert(name.into(), fs::read(root.join(name))?.into());
            *room = rest;
        }
        Source::new(Cursor::new(files[name].clone()))
    })
}

fn shelf(path: &Path, cache_bytes: u64) -> Result<Shelf> {
    Ok(if fs::metadata(path)?.is_dir() {
        folder(path, cache_bytes)
    } else if path.file_name().is_some_and(|name| name.eq_ignore_ascii_case("labels.csv")) {
        folder(&Path::new(".").join(path.parent().unwrap_or(path)), cache_bytes)
    } else {
        Shelf::of_zip(Source::new(File::open(path)?)?).context("a dataset is a folder or a zip")?
    })
}

/// The arguments after `path` are those of `Suite::open`.
pub fn open(path: &Path, model: &Header, fixed: &[(String, f64)]) -> Result<Suite> {
    shelf(path, 0).and_then(|shelf| Ok(Suite::open(shelf, model, fixed)?)).with_context(|| path.display().to_string())
}

pub fn open_to_train(path: &Path, parameters: Vec<Parameter>, any_layout: bool, cache_bytes: u64) -> Result<Suite> {
    let suite = shelf(path, cache_bytes).and_then(|shelf| Ok(Suite::to_train(shelf, parameters, any_layout)?));
    suite.with_context(|| path.display().to_string())
}
