//! A dataset on disk: a folder of maps and a `labels.csv`.

use std::collections::HashMap;
use std::fs;
use std::io::{Cursor, Read, Seek};
use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};
use reionflow::formats::labels::{self, Label};
use reionflow::formats::npy::{Npy, NpyError};
use reionflow::model::Header;
use reionflow::observation::{Layout, Observation, ObservationError};
use reionflow::parameters::Parameter;
use reionflow::simulate::Settings;
use reionflow::train::Dataset;

use crate::simulate::{Boxes, RECORD, Record};

pub struct Folder {
    pub dataset: Dataset,
    record: Option<Record>,
}

/// A map whose label gives its redshifts has its own size too.
fn read(
    mut file: impl Read + Seek,
    Label { given, .. }: &Label,
    usual: &Layout,
) -> Result<Observation, ObservationError> {
    let mut layout = Layout { cell_mpc: given.cell_mpc.unwrap_or(usual.cell_mpc), ..usual.clone() };
    if !given.redshifts.is_empty() {
        let shape = Npy::open(&mut file)?.shape;
        let twice = |side: &&usize| **side > 1 && shape.iter().filter(|other| other == side).count() > 1;
        layout.cells = shape.iter().find(twice).copied().unwrap_or(usual.cells);
        layout.redshifts = given.redshifts.clone();
        file.rewind().map_err(NpyError::Io)?;
    }
    Ok(Observation { stated: given.stated, ..Observation::from_npy(file, &layout)? })
}

impl Folder {
    /// Opens it for `model`, or for a new model of the prior that its maps were simulated from, or else of the
    /// paper's. The first `cache_bytes` of maps stay in memory once they have been read.
    pub fn open(path: &Path, model: Option<&Header>, mut cache_bytes: u64) -> Result<Self> {
        let (table, record) = (path.join("labels.csv"), path.join(RECORD));
        let read_record = || -> Result<Record> { Ok(serde_json::from_slice(&fs::read(&record)?)?) };
        let record = record.exists().then(read_record).transpose().with_context(|| record.display().to_string())?;
        let (prior, simulated) = match record.as_ref().map(|record| &record.boxes) {
            Some(Boxes::Varied { .. }) => (Parameter::general(), None),
            Some(Boxes::Settings(settings)) => (Parameter::of_the_paper(), Some(settings)),
            None => (Parameter::of_the_paper(), None),
        };
        let parameters = model.map_or(prior, |model| model.parameters.clone());
        let text =
            fs::read_to_string(&table).with_context(|| format!("can't read {} as UTF-8 text", table.display()))?;
        let mut labels = labels::read(&text, &parameters).with_context(|| table.display().to_string())?;
        if let Some(settings) = simulated {
            labels.iter_mut().for_each(|label| label.given.stated = label.given.stated.or(&settings.stated()));
        }

        let layout = simulated.map(Settings::layout).or(model.map(|model| model.input.clone()));
        let layout = layout.unwrap_or_else(Layout::of_the_paper);
        ensure!(
            model.is_none_or(|model| model.domain.geometry.is_some() || model.input == layout),
            "{} has another grid or other redshifts than the model takes",
            path.display()
        );

        let mut cache: HashMap<String, OnceLock<Vec<u8>>> = HashMap::new();
        for label in &labels {
            let size = fs::metadata(path.join(&label.file))
                .with_context(|| format!("{} lists {}", table.display(), label.file))?
                .len();
            if let Some(rest) = cache_bytes.checked_sub(size) {
                cache.insert(label.file.clone(), OnceLock::new());
                cache_bytes = rest;
            }
        }
        let path = path.to_owned();
        let reader = Box::new(move |label: &Label, layout: &Layout| {
            let file = path.join(&label.file);
            let Some(slot) = cache.get(&label.file) else {
                return read(fs::File::open(file).map_err(NpyError::Io)?, label, layout);
            };
            let bytes = match slot.get() {
                Some(bytes) => bytes,
                None => fs::read(file).map(|bytes| slot.get_or_init(|| bytes)).map_err(NpyError::Io)?,
            };
            read(Cursor::new(bytes), label, layout)
        });
        Ok(Self { dataset: Dataset { labels, parameters, layout, periodic: record.is_some(), reader }, record })
    }

    /// Refuses simulated boxes that the model, or its base, has learnt from: they would flatter it.
    pub fn check_unseen_by(&self, model: &Header) -> Result<()> {
        let mut history = std::iter::successors(Some(&model.card.data), |data| data.get("base"));
        let seen =
            self.record.as_ref().is_some_and(|record| history.any(|data| data["simulation"]["seed"] == record.seed));
        ensure!(!seen, "the model was trained on these boxes; simulate a set with another --seed");
        Ok(())
    }

    /// What a model's card says of its data.
    pub fn description(&self) -> serde_json::Value {
        serde_json::json!({"maps": self.dataset.labels.len(), "boxes": self.dataset.boxes(), "simulation": self.record})
    }
}
