//! Finding a model, and saving a new one.

use std::borrow::Cow;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use reionflow::link::{Fragment, LinkError, ModelLink};
use reionflow::model::{MAX_MODEL_BYTES, Model, ModelError, RELEASES, Release, sha256};

use crate::download;
use crate::files::{print, write_whole};
use crate::options::Common;

/// In the order of `RELEASES`.
const SHIPPED: [&[u8]; RELEASES.len()] = [
    include_bytes!("../../../models/general.safetensors"),
    include_bytes!("../../../models/paper.safetensors"),
    include_bytes!("../../../models/paper-maf.safetensors"),
    include_bytes!("../../../models/paper-nvp.safetensors"),
    include_bytes!("../../../models/paper-flipout.safetensors"),
    include_bytes!("../../../models/paper-dropout.safetensors"),
    include_bytes!("../../../models/general-v1.safetensors"),
];

fn shipped(sha256: &str) -> Option<&'static [u8]> {
    RELEASES.iter().zip(SHIPPED).find(|(release, _)| release.sha256 == sha256).map(|(_, bytes)| bytes)
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    ensure!(fs::metadata(path)?.len() <= MAX_MODEL_BYTES, ModelError::TooLarge);
    Ok(fs::read(path)?)
}

/// A recalibration's base is looked for among the shipped models, and then in `folder`.
pub fn parse(bytes: &[u8], folder: Option<&Path>) -> Result<Model> {
    let entries = folder.into_iter().flat_map(|folder| fs::read_dir(Path::new(".").join(folder))).flatten().flatten();
    let neighbours: Vec<PathBuf> = entries
        .map(|entry| entry.path())
        .filter(|path| path.extension().is_some_and(|ending| ending == "safetensors"))
        .collect();
    let neighbours = neighbours.iter().filter_map(|path| read(path).ok()).map(Cow::Owned);
    Ok(Model::from_bytes(bytes, SHIPPED.into_iter().map(Cow::Borrowed).chain(neighbours))?)
}

/// `choice` is a name, a path, an address with an optional `#sha256=`, or a share link.
pub fn open(choice: &str) -> Result<Model> {
    let (path, given) = (Path::new(choice), Fragment::parse(choice));
    if Release::named(choice).is_none() && path.exists() {
        return read(path)
            .and_then(|bytes| parse(&bytes, path.parent()))
            .with_context(|| format!("can't use the model {choice}"));
    }
    let fragment = match choice.split_once('#') {
        Some(_) if given.get("model").is_some() => given,
        Some(_) if given.get("result").is_some() => bail!("the link holds a result, not a model; open it in the page"),
        Some((address, _)) => given.and("model", address),
        None => Fragment::default().and("model", choice),
    };
    let link = ModelLink::read(&fragment).map_err(|error| match error {
        LinkError::Name(_, names) => {
            anyhow::anyhow!("the model {choice:.200} is neither a file nor one of auto, {names}")
        }
        error => error.into(),
    })?;
    match link {
        ModelLink::Known { sha256 } => parse(
            shipped(&sha256).with_context(|| format!("no shipped model has the SHA-256 {sha256}; give its file"))?,
            None,
        ),
        ModelLink::Hosted { address, sha256 } => parse(&download::model(&address, sha256.as_deref())?, None),
        ModelLink::Inline(bytes) => parse(&bytes, None).context("can't use the link's model"),
    }
}

/// Only files with this ending are searched for a base.
pub fn parse_out(text: &str) -> Result<PathBuf> {
    ensure!(text.ends_with(".safetensors"), "a model's name must end in .safetensors");
    Ok(text.into())
}

/// Fails if writing to `out` would replace a file that a sequel of `base` needs.
pub fn check_keeps_base(base: &Model, out: &Path) -> Result<()> {
    let needed = [base.sequel().header.base, base.header.base.clone()];
    let replaces = fs::read(out).is_ok_and(|bytes| needed.contains(&Some(sha256(&bytes))));
    ensure!(!replaces, "{} holds the trunk that the new model needs; choose another file", out.display());
    Ok(())
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
}

/// The name of the model that is saved at `path`.
pub fn name_of(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// Writes the file, and says so above `details`.
pub fn save(model: &Model, path: &Path, details: &str, common: &Common) -> Result<()> {
    let (bytes, header) = (model.to_bytes(), &model.header);
    write_whole(path, &bytes)?;
    let (path, sha256) = (path.display().to_string(), sha256(&bytes));
    if !common.json {
        return print(format_args!("wrote {path} (SHA-256 {sha256})\n{details}"));
    }
    let by_name = |parameters: &[reionflow::parameters::Parameter], value: fn([f64; 2]) -> serde_json::Value| {
        parameters.iter().map(|each| (each.name.clone(), value(each.prior))).collect::<serde_json::Map<_, _>>()
    };
    let (prior, assumed) =
        (by_name(&header.parameters, Into::into), by_name(&header.assumed, |[value, _]| value.into()));
    print(
        serde_json::json!({"model": path, "sha256": sha256, "scores": header.card.scores, "prior": prior, "assumed": assumed}),
    )
}
