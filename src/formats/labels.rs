//! A dataset's `labels.csv`: a `file` column, a column for each parameter and, optionally, `box`.

use std::collections::HashMap;

use crate::parameters::Parameter;

/// One map's row.
#[derive(Clone, Debug, PartialEq)]
pub struct Label {
    pub file: String,
    /// The true parameters, in the model's order.
    pub values: Vec<f64>,
    /// Which simulation it came from, numbered from 0 in order of appearance.
    pub box_index: usize,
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
        let values = parameters.iter().map(|parameter| {
            let (text, column, prior) =
                (field(&parameter.name)?.unwrap_or_default(), parameter.name.clone(), parameter.prior);
            match text.parse::<f64>() {
                Ok(value) if parameter.allows(value) => Ok(value),
                Ok(value) if value.is_finite() => Err(LabelsError::Prior { line, column, value, prior }),
                _ => Err(LabelsError::Number { line, column, text: text.into() }),
            }
        });
        let (file, count) = (name("file")?.unwrap_or_default(), boxes.len());
        let box_index = *boxes.entry(name("box")?.unwrap_or(file).to_owned()).or_insert(count);
        labels.push(Label { file: file.into(), values: values.collect::<Result<_, _>>()?, box_index });
    }
    if labels.is_empty() { Err(LabelsError::NoRows) } else { Ok(labels) }
}

/// The table's text, with every digit of each value.
pub fn write(labels: &[Label], parameters: &[Parameter]) -> Vec<u8> {
    let mut table = csv::Writer::from_writer(Vec::new());
    let header =
        ["file".to_owned()].into_iter().chain(parameters.iter().map(|each| each.name.clone())).chain(["box".into()]);
    let row = |label: &Label| {
        [label.file.clone()]
            .into_iter()
            .chain(label.values.iter().map(f64::to_string))
            .chain([label.box_index.to_string()])
            .collect()
    };
    for record in [header.collect::<Vec<_>>()].into_iter().chain(labels.iter().map(row)) {
        table.write_record(record).expect("writing to memory succeeds");
    }
    table.into_inner().expect("writing to memory succeeds")
}
