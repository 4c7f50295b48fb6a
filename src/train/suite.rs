//! A user's labelled set: maps with a labels table, or 21cmFAST's files, which carry their labels.

use std::collections::HashMap;
use std::io::{Read, Seek};

use indexmap::{IndexMap, IndexSet};

use super::{Dataset, LabelRangeError, problem};
use crate::formats::labels::{self, Label, LabelsError, count_boxes};
use crate::formats::npy::{Npy, NpyError};
use crate::formats::{FileError, Shelf, Source};
use crate::model::Header;
use crate::observation::{Cause, Given, Layout, Observation, ObservationError, ReadError, Reading, Run};
use crate::parameters::{Parameter, is_rounded};
use crate::simulate::{Boxes, RECORD, Record, Settings};

const MAX_TEXT_BYTES: u64 = 1 << 30;
/// A run of 21cmFAST gives several slices, until the set has about this many maps.
const ENOUGH_MAPS: usize = 600;
const SLICES_PER_RUN: usize = 8;

#[derive(Debug, thiserror::Error)]
pub enum SuiteError {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    Range(#[from] LabelRangeError),
    #[error("{0}: {1}")]
    Labels(String, LabelsError),
    #[error("{0} can't be read as UTF-8 text of under 1 GiB ({1}); save it as “CSV UTF-8”")]
    Text(String, String),
    #[error("{0}: {1}")]
    Record(String, serde_json::Error),
    #[error("there is no labels.csv, and no file of 21cmFAST's that carries its own labels")]
    NoLabels,
    #[error("there is no labels.csv")]
    NoTable,
    #[error("{0} and {1} could both be the labels table; give one set, with its table named labels.csv")]
    TwoTables(String, String),
    #[error("{table} lists {file}, which is missing{}", if *.more > 0 { format!(", as are {} more", .more) } else { String::new() })]
    Missing { table: String, file: String, more: usize },
    #[error("{0}: its header has no {1}; add a labels.csv")]
    Unlabelled(String, String),
    #[error("{file}: {name} is {value}, and the model assumes {assumed}; start from a model in which it is free")]
    Assumed { file: String, name: String, value: f64, assumed: f64 },
    #[error("the set has another grid or other redshifts than the model takes")]
    Grid,
    #[error("the model was trained on these boxes; simulate a set with another --seed")]
    Seen,
}

pub struct Suite {
    pub labels: Vec<Label>,
    shelf: Shelf,
    record: Option<Record>,
    model: Option<Header>,
    parameters: Vec<Parameter>,
    layout: Layout,
}

fn has_ending(name: &str, endings: &[&str]) -> bool {
    name.rsplit_once('.').is_some_and(|(_, ending)| endings.iter().any(|each| ending.eq_ignore_ascii_case(each)))
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn open(shelf: &Shelf, name: &str) -> Result<Source, ReadError> {
    shelf.open(name).map_err(|error| ReadError { file: name.into(), cause: FileError::Io(error).into() })
}

fn text(shelf: &Shelf, name: &str) -> Result<String, SuiteError> {
    let mut file = open(shelf, name)?.take(MAX_TEXT_BYTES);
    let text = std::io::read_to_string(&mut file).map_err(|error| SuiteError::Text(name.into(), error.to_string()))?;
    if file.limit() > 0 { Ok(text) } else { Err(SuiteError::Text(name.into(), "it is larger".into())) }
}

/// The shallowest `labels.csv`, or else the shallowest table of any name.
fn find_table(shelf: &Shelf) -> Result<Option<&String>, SuiteError> {
    let rank = |name: &String| {
        let own = file_name(name).to_lowercase();
        let kinds = [
            own == "labels.csv",
            own.starts_with("labels.") && has_ending(name, &["tsv", "txt", "dat"]),
            has_ending(name, &["csv", "tsv"]),
        ];
        Some((kinds.iter().position(|&is| is)?, name.matches('/').count()))
    };
    let best = shelf.names().iter().filter_map(rank).min();
    match shelf.names().iter().filter(|name| best.is_some() && rank(name) == best).collect::<Vec<_>>()[..] {
        [first, second, ..] => Err(SuiteError::TwoTables(first.clone(), second.clone())),
        ref found => Ok(found.first().copied()),
    }
}

/// Turns each label's `file` into names on the shelf. It may be a folder of one observation's files.
fn locate(labels: &mut [Label], shelf: &Shelf, table: &str) -> Result<(), SuiteError> {
    let (folder, mut missing) = (&table[..table.len() - file_name(table).len()], IndexSet::new());
    let path = |label: &Label| {
        format!("{folder}{}", label.file.replace('\\', "/").trim_start_matches("./").trim_end_matches('/'))
    };
    let paths: IndexSet<String> = labels.iter().map(path).collect();
    let mut namesakes: HashMap<&str, usize> = HashMap::new();
    paths.iter().for_each(|path| *namesakes.entry(file_name(path)).or_default() += 1);
    for label in labels {
        let path = path(label);
        let beside = format!("{folder}{}", file_name(&path));
        if let [first, others @ ..] = shelf.starting_with(&format!("{path}/")) {
            (label.file, label.others) = (first.clone(), others.into());
        } else if shelf.has(&path) || shelf.open(&path).is_ok() {
            label.file = path;
        } else if shelf.has(&beside) && namesakes[file_name(&path)] == 1 {
            // The table's paths are those of the machine that wrote it.
            label.file = beside;
        } else {
            missing.insert(label.file.clone());
        }
    }
    missing.first().map_or(Ok(()), |file| {
        Err(SuiteError::Missing { table: table.into(), file: file.clone(), more: missing.len() - 1 })
    })
}

fn read_table(
    shelf: &Shelf,
    table: &str,
    parameters: &[Parameter],
    fixed: &[(String, f64)],
) -> Result<Vec<Label>, SuiteError> {
    let labels = labels::read(&text(shelf, table)?, parameters, fixed);
    let mut labels = labels.map_err(|error| SuiteError::Labels(table.into(), error))?;
    locate(&mut labels, shelf, table).map(|()| labels)
}

/// The one beside the table, if `simulate` left it.
fn read_record(shelf: &Shelf, table: &str) -> Result<Option<Record>, SuiteError> {
    let name = table[..table.len() - file_name(table).len()].to_owned() + RECORD;
    let parse = || serde_json::from_str(&text(shelf, &name)?).map_err(|error| SuiteError::Record(name.clone(), error));
    shelf.has(&name).then(parse).transpose()
}

/// A map whose label gives its redshifts has its own size too.
fn read_bare(mut file: Source, given: &Given, usual: &Layout) -> Result<Observation, ObservationError> {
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

impl Suite {
    /// Opens it for a new model of these `parameters`. With none, they are those that its maps were simulated with,
    /// or else the table's. With `any_layout`, each map has the one that its label gives.
    pub fn to_train(shelf: Shelf, mut parameters: Vec<Parameter>, any_layout: bool) -> Result<Self, SuiteError> {
        let table = find_table(&shelf)?.ok_or(SuiteError::NoTable)?.clone();
        let (record, listed) = (read_record(&shelf, &table)?, !parameters.is_empty());
        if !listed {
            parameters = match record.as_ref().map(|record| &record.boxes) {
                Some(Boxes::Varied { .. }) => Parameter::general(),
                Some(Boxes::Settings(_)) => Parameter::of_the_paper(),
                None => problem::parameters(&text(&shelf, &table)?)
                    .map_err(|error| SuiteError::Labels(table.clone(), error))?,
            };
        }
        let labels = read_table(&shelf, &table, &parameters, &[])?;
        problem::fill_priors(&mut parameters, &labels, !listed && record.is_none())?;
        let layout = match &record {
            Some(record) => record.settings().map_or_else(Layout::of_the_paper, Settings::layout),
            None if any_layout => Layout::of_the_paper(),
            None => problem::layout(&labels[0], open(&shelf, &labels[0].file)?, &parameters)?,
        };
        Ok(Self { labels, shelf, record, model: None, parameters, layout }.completed())
    }

    /// Adds the recorded settings to the labels. Nothing that they say applies to a bare array.
    fn completed(mut self) -> Self {
        if self.layout.is_bare() {
            self.labels.iter_mut().for_each(|label| label.given = Given::default());
        }
        if let Some(settings) = self.record.as_ref().and_then(Record::settings) {
            self.labels.iter_mut().for_each(|label| label.given.stated = label.given.stated.or(&settings.stated()));
        }
        self
    }

    /// Opens it for `model`. A parameter in `fixed` has that value if the table has no column for it.
    pub fn open(shelf: Shelf, model: &Header, fixed: &[(String, f64)]) -> Result<Self, SuiteError> {
        let table = find_table(&shelf)?.cloned();
        let record = table.as_ref().map(|table| read_record(&shelf, table)).transpose()?.flatten();
        let layout = record.as_ref().and_then(Record::settings).map_or(model.input.clone(), Settings::layout);
        if model.domain.geometry.is_none() && model.input != layout {
            return Err(SuiteError::Grid);
        }
        let parameters = model.parameters.clone();
        let mut suite = Self { labels: Vec::new(), shelf, record, model: Some(model.clone()), parameters, layout };
        let assumed = &model.assumed[..];
        let labelled = [&suite.parameters, assumed].concat();
        let fixed: Vec<_> =
            assumed.iter().map(|each| (each.name.clone(), each.prior[0])).chain(fixed.iter().cloned()).collect();
        suite.labels = match table {
            Some(table) => read_table(&suite.shelf, &table, &labelled, &fixed)?,
            None => suite.label_runs(&labelled)?,
        };
        for label in &mut suite.labels {
            let mut frozen = assumed.iter().zip(label.values.split_off(suite.parameters.len()));
            if let Some((each, value)) = frozen.find(|(each, value)| !is_rounded(each.prior[0], *value)) {
                return Err(SuiteError::Assumed {
                    file: label.file.clone(),
                    name: each.name.clone(),
                    value,
                    assumed: each.prior[0],
                });
            }
        }
        // Boxes that the model or its base has learnt from would flatter it.
        let mut history = std::iter::successors(Some(&model.card.data), |data| data.get("base"));
        let seen =
            suite.record.as_ref().is_some_and(|record| history.any(|data| data["simulation"]["seed"] == record.seed));
        if seen { Err(SuiteError::Seen) } else { Ok(suite.completed()) }
    }

    /// Labels from the headers. Runs with one random seed share their initial conditions, and so are one box.
    fn label_runs(&self, parameters: &[Parameter]) -> Result<Vec<Label>, SuiteError> {
        let mut runs: IndexMap<_, (Run, Vec<&String>)> = IndexMap::new();
        for name in self.shelf.names().iter().filter(|name| has_ending(name, &["h5", "hdf5"])) {
            let run = Run::of_file(name, open(&self.shelf, name)?)
                .map_err(|cause| ReadError { file: name.clone(), cause })?;
            if let Some(run) = run {
                runs.entry((run.identity.clone(), (!run.coeval).then_some(name)))
                    .or_insert((run, Vec::new()))
                    .1
                    .push(name);
            }
        }
        let (mut labels, mut seeds) = (Vec::new(), IndexSet::new());
        for (run, files) in runs.values() {
            let value = |Parameter { name, .. }: &Parameter| {
                let stated = run.truth.iter().find(|truth| truth.0 == name).map(|truth| truth.1);
                stated.ok_or_else(|| SuiteError::Unlabelled(files[0].clone(), name.clone()))
            };
            let label = Label {
                file: files[0].clone(),
                others: files[1..].iter().map(|&name| name.clone()).collect(),
                values: parameters.iter().map(value).collect::<Result<_, _>>()?,
                box_index: seeds.insert_full(run.seed.map(f64::to_bits)).0,
                given: Given { stated: run.stated, ..Given::default() },
            };
            let wanted = (ENOUGH_MAPS / runs.len()).clamp(1, SLICES_PER_RUN);
            let choices = if wanted > 1 { self.reading(&label)?.choices } else { 1 };
            let slices = (0..wanted.min(choices)).map(|i| i * choices / wanted.min(choices));
            labels.extend(slices.map(|slice| Label { given: Given { slice, ..label.given.clone() }, ..label.clone() }));
        }
        if labels.is_empty() { Err(SuiteError::NoLabels) } else { Ok(labels) }
    }

    /// A new model's maps, and those from `simulate`, are bare `.npy` stacks.
    fn reader(&self) -> Option<&Header> {
        self.model.as_ref().filter(|_| self.record.is_none())
    }

    fn read(&self, Label { file, others, given, .. }: &Label) -> Result<Reading, ReadError> {
        let source = open(&self.shelf, file)?;
        let Some(model) = self.reader() else {
            let map = read_bare(source, given, &self.layout);
            return map
                .map(Reading::from)
                .map_err(|cause| ReadError { file: file.clone(), cause: Cause::Values(cause) });
        };
        let others = others.iter().map(|name| Ok((name.clone(), open(&self.shelf, name)?)));
        model.read_plainly(
            [Ok((file.clone(), source))].into_iter().chain(others).collect::<Result<_, _>>()?,
            given,
            &[],
        )
    }

    /// A map, with the checks that need no model.
    pub fn reading(&self, label: &Label) -> Result<Reading, ReadError> {
        let mut reading = self.read(label)?;
        if self.reader().is_none() {
            reading.checks = reading.observation.checks();
        }
        Ok(reading)
    }

    /// The titles of the table's columns that mean nothing to it.
    pub fn unused_columns(&self) -> Result<Vec<String>, SuiteError> {
        let table = find_table(&self.shelf)?.map(|name| text(&self.shelf, name)).transpose()?;
        Ok(labels::unused(&table.unwrap_or_default(), &self.parameters, self.layout.is_bare()))
    }

    /// What a model's card says of it.
    pub fn description(&self) -> serde_json::Value {
        serde_json::json!({"maps": self.labels.len(), "boxes": count_boxes(&self.labels), "simulation": self.record})
    }

    pub fn into_dataset(mut self) -> Dataset {
        Dataset {
            labels: std::mem::take(&mut self.labels),
            parameters: self.parameters.clone(),
            layout: self.layout.clone(),
            periodic: self.record.is_some(),
            reader: Box::new(move |label, _| self.read(label).map(|reading| reading.observation)),
        }
    }
}
