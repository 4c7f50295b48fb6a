//! Finding a model, and saving a new one.

use std::borrow::Cow;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use reionflow::model::Model;

use crate::dataset::Folder;
use crate::files::{print, write_whole};
use crate::options::Common;

const SHIPPED: [(&str, &[u8]); 3] = [
    ("general", include_bytes!("../../../models/general.safetensors")),
    ("paper", include_bytes!("../../../models/paper.safetensors")),
    ("paper-flipout", include_bytes!("../../../models/paper-flipout.safetensors")),
];
const MAX_MODEL_BYTES: u64 = 256 << 20;

fn read(path: &Path) -> Result<Vec<u8>> {
    ensure!(fs::metadata(path)?.len() <= MAX_MODEL_BYTES, "it is over 256 MiB, the limit for a model");
    Ok(fs::read(path)?)
}

/// A recalibration's base is looked for among the shipped models, and then in `folder`.
fn parse(bytes: &[u8], folder: Option<&Path>) -> Result<Model> {
    let entries = folder.into_iter().flat_map(|folder| fs::read_dir(Path::new(".").join(folder))).flatten().flatten();
    let neighbours =
        entries.map(|entry| entry.path()).filter(|path| path.extension().is_some_and(|ending| ending == "safetensors"));
    let shipped = SHIPPED.iter().rev().map(|(_, bytes)| Cow::Borrowed(*bytes));
    Ok(Model::from_bytes(bytes, shipped.chain(neighbours.flat_map(|path| read(&path)).map(Cow::Owned)))?)
}

pub fn open(choice: &str) -> Result<Model> {
    let name = if choice == "auto" { "general" } else { choice };
    if let Some((_, bytes)) = SHIPPED.iter().find(|(shipped, _)| *shipped == name) {
        return parse(bytes, None);
    }
    let path = Path::new(choice);
    ensure!(
        path.exists(),
        "the model {choice} is neither a file nor one of auto, {}",
        SHIPPED.map(|(name, _)| name).join(", ")
    );
    read(path).and_then(|bytes| parse(&bytes, path.parent())).with_context(|| format!("can't use the model {choice}"))
}

/// Only files with this ending are searched for a base.
pub fn parse_out(text: &str) -> Result<PathBuf> {
    ensure!(text.ends_with(".safetensors"), "a model's name must end in .safetensors");
    Ok(text.into())
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}

/// Fills in the name and the card, and writes the file. `command` is the call without its paths.
pub fn save(
    mut model: Model,
    path: &Path,
    command: &str,
    data: &Folder,
    scores: serde_json::Value,
    common: &Common,
) -> Result<()> {
    model.header.name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let mut data = data.description();
    if !model.header.card.data.is_null() {
        data["base"] = model.header.card.data;
    }
    model.header.card = reionflow::model::Card {
        command: format!("reionflow {command} --seed {} --out {}", common.seed, file_name(path)),
        seed: common.seed,
        data,
        scores,
    };
    let bytes = model.to_bytes();
    write_whole(path, &bytes)?;
    let (sha256, scores) = (reionflow::model::sha256(&bytes), &model.header.card.scores);
    if common.json {
        print(serde_json::json!({"model": path.display().to_string(), "sha256": sha256, "scores": scores}))
    } else {
        print(format_args!("wrote {} (SHA-256 {sha256})\n{scores:#}", path.display()))
    }
}
