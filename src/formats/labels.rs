//! A dataset's `labels.csv`: a `file` column, a column for each parameter and, optionally, `box`,
//! `redshifts`, `cell_size` and a column for each stated setting.

use std::collections::HashMap;

use crate::observation::{Given, Stated, StatedError};
use crate::parameters::Parameter;

const REDSHIFTS: &str = "redshifts";
const CELL_SIZE: &str = "cell_size";

/// One map's row.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Label {
    pub file: String,
    /// The true parameters, in the model's order.
    pub values: Vec<f64>,
    /// Which simulation it came from, numbered from 0 in order of appearance.
    pub box_index: usize,
    pub given: Given,
}

#[derive(Debug, thiserror::Error)]
pub enum LabelsError {
    #[error("no row names the columns {0}")]
    Header(String),
    #[error("the column {0} appears twice")]
    Repeated(String),
    #[error("line {line} has {found} fields, but the header has {expected}; is there a decimal comma?")]
    Ragged { line: u64, found: usize, expected: usize },
    #[error("line {line}: {column} is \"{text}\", which is not a number with a decimal point")]
    Number { line: u64, column: String, text: String },
    #[error("line {line}: {column} is {value}, outside the prior {} to {}", prior[0], prior[1])]
    Prior { line: u64, column: String, value: f64, prior: [f64; 2] },
    #[error("line {line}: {cause}")]
    Setting { line: u64, cause: StatedError },
    #[error("line {line}: the redshifts must ascend, and they and the cell size must be above 0")]
    Geometry { line: u64 },
    #[error("line {line} has no {column}")]
    Blank { line: u64, column: &'static str },
    #[error("there are no rows below the header")]
    NoRows,
    #[error(transparent)]
    Csv(#[from] csv::Error),
}

/// Reads a table separated by commas, semicolons or tabs. Lines above the header are passed over.
pub fn read(text: &str, parameters: &[Parameter]) -> Result<Vec<Label>, LabelsError> {
    let wanted: Vec<&str> = ["file"].into_iter().chain(parameters.iter().map(|each| each.name.as_str())).collect();
    for separator in *b",;\t" {
        let mut format = csv::ReaderBuilder::new();
        format.delimiter(separator).has_headers(false).flexible(true).trim(csv::Trim::All);
        let mut records = format.from_reader(text.as_bytes()).into_records();
        // numpy.savetxt puts a # before the header.
        let uncommented =
            |record: csv::StringRecord| record.iter().map(|field| field.trim_start_matches(['#', ' '])).collect();
        let is_header = |record: &csv::StringRecord| {
            wanted.iter().all(|name| record.iter().any(|field| field.eq_ignore_ascii_case(name)))
        };
        if let Some(header) = records.by_ref().flatten().map(uncommented).find(is_header) {
            return read_rows(&header, records, parameters);
        }
    }
    Err(LabelsError::Header(wanted.join(", ")))
}

fn read_rows(
    header: &csv::StringRecord,
    records: impl Iterator<Item = csv::Result<csv::StringRecord>>,
    parameters: &[Parameter],
) -> Result<Vec<Label>, LabelsError> {
    let mut boxes = HashMap::new();
    let mut labels = Vec::new();
    for record in records {
        let record = record?;
        if record.iter().all(str::is_empty) || record[0].starts_with('#') {
            continue;
        }
        let line = record.position().map_or(0, csv::Position::line);
        if record.iter().skip(header.len()).any(|field| !field.is_empty()) {
            return Err(LabelsError::Ragged { line, found: record.len(), expected: header.len() });
        }
        let field = |name: &str| {
            let mut columns = header.iter().enumerate().filter(|(_, title)| title.eq_ignore_ascii_case(name));
            let text = columns.next().map(|(column, _)| record.get(column).unwrap_or_default());
            columns.next().map_or(Ok(text), |_| Err(LabelsError::Repeated(name.into())))
        };
        let name = |column| {
            field(column)?
                .map(|text| if text.is_empty() { Err(LabelsError::Blank { line, column }) } else { Ok(text) })
                .transpose()
        };
        let number = |column: &str, text: &str| {
            let value = text.parse().ok().filter(|value: &f64| value.is_finite());
            value.ok_or_else(|| LabelsError::Number { line, column: column.into(), text: text.into() })
        };
        let values = parameters.iter().map(|parameter @ Parameter { name, prior, .. }| {
            let value = number(name, field(name)?.unwrap_or_default())?;
            let outside = || LabelsError::Prior { line, column: name.clone(), value, prior: *prior };
            parameter.allows(value).then_some(value).ok_or_else(outside)
        });
        // A model of one of these infers it, and must not be told it.
        let optional = |column: &str| {
            let inferred = parameters.iter().any(|parameter| parameter.name == column);
            field(column).map(|text| text.filter(|text| !text.is_empty() && !inferred))
        };
        let redshifts = optional(REDSHIFTS)?.unwrap_or_default().split_whitespace();
        let mut given = Given {
            redshifts: redshifts.map(|text| number(REDSHIFTS, text)).collect::<Result<_, _>>()?,
            cell_mpc: optional(CELL_SIZE)?.map(|text| number(CELL_SIZE, text)).transpose()?,
            ..Given::default()
        };
        let positive = given.redshifts.iter().chain(&given.cell_mpc).all(|&value| value > 0.0);
        if !(positive && given.redshifts.is_sorted_by(|a, b| a < b)) {
            return Err(LabelsError::Geometry { line });
        }
        for setting in Stated::NAMES {
            if let Some(text) = optional(setting)? {
                given.stated.set(setting, text).map_err(|cause| LabelsError::Setting { line, cause })?;
            }
        }
        let (file, count) = (name("file")?.unwrap_or_default(), boxes.len());
        let box_index = *boxes.entry(name("box")?.unwrap_or(file).to_owned()).or_insert(count);
        labels.push(Label { file: file.into(), values: values.collect::<Result<_, _>>()?, box_index, given });
    }
    if labels.is_empty() { Err(LabelsError::NoRows) } else { Ok(labels) }
}

/// The table's text, with every digit of each value.
pub fn write(labels: &[Label], parameters: &[Parameter]) -> Vec<u8> {
    let mut table = csv::Writer::from_writer(Vec::new());
    let mut header: Vec<&str> = ["file"].into_iter().chain(parameters.iter().map(|each| &*each.name)).collect();
    header.push("box");
    if labels.iter().any(|label| label.given != Given::default()) {
        header.extend([REDSHIFTS, CELL_SIZE].into_iter().chain(Stated::NAMES));
    }
    table.write_record(&header).expect("writing to memory succeeds");
    for Label { file, values, box_index, given } in labels {
        let redshifts: Vec<String> = given.redshifts.iter().map(f64::to_string).collect();
        let settings = Stated::NAMES.into_iter().zip(given.stated.numbers());
        let record = [file.clone()]
            .into_iter()
            .chain(values.iter().map(f64::to_string))
            .chain([box_index.to_string(), redshifts.join(" ")])
            .chain([given.cell_mpc.map(|mpc| mpc.to_string()).unwrap_or_default()])
            .chain(settings.map(|(name, number)| number.map(|number| Stated::text(name, number)).unwrap_or_default()));
        table.write_record(record.take(header.len())).expect("writing to memory succeeds");
    }
    table.into_inner().expect("writing to memory succeeds")
}
