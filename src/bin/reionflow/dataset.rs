//! A dataset on disk: a folder of maps and a `labels.csv`.

use std::collections::HashMap;
use std::fs;
use std::io::Cursor;
use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};
use reionflow::formats::labels;
use reionflow::formats::npy::NpyError;
use reionflow::model::Header;
use reionflow::observation::{Layout, Observation};
use reionflow::parameters::Parameter;
use reionflow::train::Dataset;

use crate::simulate::{RECORD, Record};

pub struct Folder {
    pub dataset: Dataset,
    record: Option<Record>,
}

impl Folder {
    /// Opens it for `model`, or for a new model of the paper's parameters. The first `cache_bytes` of
    /// maps stay in memory once they have been read.
    pub fn open(path: &Path, model: Option<&Header>, mut cache_bytes: u64) -> Result<Self> {
        let (table, record) = (path.join("labels.csv"), path.join(RECORD));
        let parameters = model.map_or_else(Parameter::of_the_paper, |model| model.parameters.clone());
        let text =
            fs::read_to_string(&table).with_context(|| format!("can't read {} as UTF-8 text", table.display()))?;
        let labels = labels::read(&text, &parameters).with_context(|| table.display().to_string())?;
        let read_record = || -> Result<Record> { Ok(serde_json::from_slice(&fs::read(&record)?)?) };
        let record = record.exists().then(read_record).transpose().with_context(|| record.display().to_string())?;

        let simulated = record.as_ref().and_then(|record| if let crate::simulate::Boxes::Settings(s) = &record.boxes { Some(s.layout()) } else { None });
        let layout = model.map(|model| model.input.clone()).or(simulated.clone()).unwrap_or_else(Layout::of_the_paper);
        ensure!(
            simulated.is_none_or(|simulated| simulated == layout),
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
        let reader = Box::new(move |file: &str, layout: &Layout| {
            let Some(slot) = cache.get(file) else {
                return Observation::from_npy(fs::File::open(path.join(file)).map_err(NpyError::Io)?, layout);
            };
            let bytes = match slot.get() {
                Some(bytes) => bytes,
                None => fs::read(path.join(file)).map(|bytes| slot.get_or_init(|| bytes)).map_err(NpyError::Io)?,
            };
            Observation::from_npy(Cursor::new(bytes), layout)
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
