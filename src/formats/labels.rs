//! A dataset's `labels.csv`: a `file` column, a column for each parameter and, optionally, `box`,
//! `redshifts`, `cell_size` and a column for each stated setting.

use std::collections::HashMap;

use super::table::{Table, simplified};
use crate::observation::{Given, Stated, StatedError};
use crate::parameters::Parameter;

const REDSHIFTS: &str = "redshifts";
const CELL_SIZE: &str = "cell_size";
const TVIR: &str = "log10_tvir";
/// No virial temperature is this low, and no logarithm of one this high.
const LEAST_KELVIN: f64 = 100.0;
/// What else a column may be called, simplified.
const SPELLINGS: [(&str, &str); 7] = [
    ("file", "filename files path filepath fname map"),
    ("sigma8", "sig8 σ8 σ₈"),
    ("omega_m", "omm om om0 omegam0 omegamatter ωm ωₘ"),
    ("zeta", "hiiefffactor ζ"),
    (
        TVIR,
        "iontvirmin tvir tvirk tvirmin tvirmink logtvir logtvirk log10tvirk log10tvirmin log10iontvirmin log₁₀tvir \
         tvirkelvin",
    ),
    ("box", "boxid seed randomseed simulation sim"),
    ("h", "hlittle"),
];

/// One map's row.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Label {
    pub file: String,
    /// More files of the same observation.
    pub others: Vec<String>,
    /// The true parameters, in the model's order.
    pub values: Vec<f64>,
    /// Which simulation it came from, numbered from 0 in order of appearance.
    pub box_index: usize,
    pub given: Given,
}

pub fn count_boxes(labels: &[Label]) -> usize {
    labels.iter().map(|label| label.box_index + 1).max().unwrap_or(0)
}

#[derive(Debug, thiserror::Error)]
pub enum LabelsError {
    #[error("no row names the columns {0}")]
    Header(String),
    #[error(
        "there is no column for {0}. To recalibrate with a parameter that is fixed, freeze it with its value, as in sigma8=0.81"
    )]
    Missing(String),
    #[error("the column {0} appears twice")]
    Repeated(String),
    #[error("line {line} has {found} fields, but the header has {expected}; is there a decimal comma?")]
    Ragged { line: u64, found: usize, expected: usize },
    #[error("line {line}: {column} is \"{text}\", which is not a number with a decimal point")]
    Number { line: u64, column: String, text: String },
    #[error("line {line}: {column} is past the limit of 10³⁰; give its logarithm")]
    Large { line: u64, column: String },
    #[error("line {0} has Tvir in kelvin, and line {1} has its logarithm; use one or the other")]
    Temperatures(u64, u64),
    #[error("line {line}: {cause}")]
    Setting { line: u64, cause: StatedError },
    #[error("line {line}: the redshifts must ascend, and they and the cell size must be above 0")]
    Geometry { line: u64 },
    #[error("line {line} has no {column}")]
    Blank { line: u64, column: &'static str },
    #[error("no column has numbers that vary, so there is no parameter to learn")]
    NoParameters,
    #[error("there are no rows below the header")]
    NoRows,
}

/// Whether `title` is a spelling of `name`.
pub fn spells(title: &str, name: &str) -> bool {
    let (title, others) =
        (simplified(title), SPELLINGS.iter().find(|entry| entry.0 == name).map_or("", |entry| entry.1));
    !title.is_empty() && (title == simplified(name) || others.split(' ').any(|other| other == title))
}

/// The columns that could be `name`'s: those with that very name, or else those with another spelling of it.
fn columns(header: &[String], name: &str) -> Vec<usize> {
    let those =
        |fits: fn(&str, &str) -> bool| (0..header.len()).filter(|&i| fits(&header[i], name)).collect::<Vec<_>>();
    let exact = those(str::eq_ignore_ascii_case);
    if exact.is_empty() { those(spells) } else { exact }
}

/// A table whose parameters are not known.
fn with_files(text: &str) -> Table {
    Table::find(text, |header| columns(header, "file").len().min(1) * header.len().min(2))
}

/// The titles that `read` passes over. For `bare` arrays those of the facts and settings are among them.
pub fn unused(text: &str, parameters: &[Parameter], bare: bool) -> Vec<String> {
    let facts = [REDSHIFTS, CELL_SIZE].into_iter().chain(Stated::NAMES).filter(|_| !bare);
    let names = ["file", "box"].into_iter().chain(parameters.iter().map(|each| each.name.as_str())).chain(facts);
    let header = with_files(text).header;
    let used: Vec<usize> = names.flat_map(|name| columns(&header, name)).collect();
    header
        .into_iter()
        .zip(0..)
        .filter(|(title, i)| !title.is_empty() && !used.contains(i))
        .map(|entry| entry.0)
        .collect()
}

/// The titles of the columns that could be parameters: those of numbers that vary, and are no counts or names.
pub fn quantities(text: &str) -> Result<Vec<String>, LabelsError> {
    let table = with_files(text);
    let is_quantity = |&place: &usize| {
        let title = &table.header[place];
        let cells = table.rows.iter().filter_map(|(_, fields)| fields.get(place)?.replace(',', ".").parse().ok());
        let numbers: Vec<f64> = cells.collect();
        let steps_by = |step: f64| numbers.windows(2).all(|pair| pair[1] - pair[0] == step);
        let other = ["file", "box", "slice", REDSHIFTS, CELL_SIZE, "version", "gradient", "refinement", "node_step"];
        let is_other = title.is_empty() || other.iter().any(|name| spells(title, name));
        let words = simplified(title);
        let numbered =
            words.starts_with("unnamed") || ["id", "idx", "index", "seed"].iter().any(|end| words.ends_with(end));
        let is_count = numbers.iter().all(|number| number.fract() == 0.0)
            && (numbered || steps_by(1.0) && numbers.first() <= Some(&1.0));
        2 * numbers.len() > table.rows.len() && !is_other && !steps_by(0.0) && !is_count
    };
    match (0..table.header.len()).filter(is_quantity).map(|place| table.header[place].clone()).collect::<Vec<_>>() {
        _ if table.header.is_empty() => Err(LabelsError::Header("file and the parameters".into())),
        _ if table.rows.is_empty() => Err(LabelsError::NoRows),
        titles if titles.is_empty() => Err(LabelsError::NoParameters),
        titles => Ok(titles),
    }
}

/// Reads a table. A parameter in `fixed` has that value if it has no column.
pub fn read(text: &str, parameters: &[Parameter], fixed: &[(String, f64)]) -> Result<Vec<Label>, LabelsError> {
    let names = || ["file"].into_iter().chain(parameters.iter().map(|each| each.name.as_str()));
    let table = Table::find(text, |header| names().filter(|name| !columns(header, name).is_empty()).count());
    // Parameters such as a and A each have the column of their own name.
    let own =
        |name: &str, place: usize| table.header[place] == name || names().all(|other| table.header[place] != other);
    let candidates =
        |name: &str| Vec::from_iter(columns(&table.header, name).into_iter().filter(|&place| own(name, place)));
    let column = |name: &str| match candidates(name)[..] {
        [_, _, ..] => Err(LabelsError::Repeated(name.into())),
        ref found => Ok(found.first().copied()),
    };
    let fixed = |name: &str| fixed.iter().find(|entry| spells(&entry.0, name)).map(|entry| entry.1);
    let missing: Vec<&str> = names().filter(|name| candidates(name).is_empty() && fixed(name).is_none()).collect();
    if missing.len() > parameters.len() {
        return Err(LabelsError::Header(missing.join(", ")));
    } else if !missing.is_empty() {
        return Err(LabelsError::Missing(missing.join(", ")));
    }
    let places: Vec<Option<usize>> = parameters.iter().map(|each| column(&each.name)).collect::<Result<_, _>>()?;
    let commas = table.has_decimal_commas(&places.iter().flatten().copied().collect::<Vec<_>>());
    // A model of one of the settings infers it, and must not be told it.
    let optional = |name: &'static str| Ok((name, column(name)?.filter(|&place| !places.contains(&Some(place)))));
    let facts = [REDSHIFTS, CELL_SIZE].into_iter().chain(Stated::NAMES);
    let facts: Vec<(&str, Option<usize>)> = facts.map(optional).collect::<Result<_, LabelsError>>()?;
    let (file_column, box_column) = (column("file")?, column("box")?);

    let (mut boxes, mut labels) = (HashMap::new(), Vec::new());
    for &(line, ref fields) in &table.rows {
        if fields.iter().skip(table.header.len()).any(|field| !field.is_empty()) {
            return Err(LabelsError::Ragged { line, found: fields.len(), expected: table.header.len() });
        }
        let field = |place: usize| fields.get(place).map_or("", String::as_str);
        let pointed = |place: usize| if commas { field(place).replace(',', ".") } else { field(place).into() };
        let name = |place: usize, column| {
            Some(field(place)).filter(|text| !text.is_empty()).ok_or(LabelsError::Blank { line, column })
        };
        let value = |(Parameter { name, .. }, place): (&Parameter, &Option<usize>)| match place {
            Some(place) => number(line, name, &pointed(*place)),
            None => Ok(fixed(name).expect("it is not missing")),
        };
        let values: Vec<f64> = parameters.iter().zip(&places).map(value).collect::<Result<_, _>>()?;
        let given = given(line, facts.iter().filter_map(|&(name, place)| Some((name, pointed(place?)))))?;
        // Without that column, maps with the same parameters are taken to be slices of one box.
        let simulation =
            box_column.map_or_else(|| Ok(format!("{values:?}")), |place| name(place, "box").map(String::from))?;
        let (file, count) = (name(file_column.expect("it is not missing"), "file")?.into(), boxes.len());
        labels.push(Label {
            file,
            others: Vec::new(),
            values,
            box_index: *boxes.entry(simulation).or_insert(count),
            given,
        });
    }
    if let Some(tvir) = parameters.iter().position(|each| each.name == TVIR) {
        let line = |kelvin: bool| {
            labels
                .iter()
                .zip(&table.rows)
                .find(|(label, _)| (label.values[tvir] > LEAST_KELVIN) == kelvin)
                .map(|(_, row)| row.0)
        };
        match (line(true), line(false)) {
            (Some(kelvin), Some(logarithm)) => return Err(LabelsError::Temperatures(kelvin, logarithm)),
            (Some(_), None) => labels.iter_mut().for_each(|label| label.values[tvir] = label.values[tvir].log10()),
            _ => {}
        }
    }
    if labels.is_empty() { Err(LabelsError::NoRows) } else { Ok(labels) }
}

fn number(line: u64, column: &str, text: &str) -> Result<f64, LabelsError> {
    match text.parse::<f64>() {
        Ok(value) if value.abs() < 1e30 => Ok(value),
        Ok(value) if value.is_finite() => Err(LabelsError::Large { line, column: column.into() }),
        _ => Err(LabelsError::Number { line, column: column.into(), text: text.chars().take(60).collect() }),
    }
}

/// What a row's other `cells` say of its map.
fn given<'a>(line: u64, cells: impl Iterator<Item = (&'a str, String)>) -> Result<Given, LabelsError> {
    let mut given = Given::default();
    for (name, text) in cells.filter(|cell| !cell.1.is_empty()) {
        match name {
            REDSHIFTS => {
                given.redshifts = text.split_whitespace().map(|z| number(line, name, z)).collect::<Result<_, _>>()?
            }
            CELL_SIZE => given.cell_mpc = Some(number(line, name, &text)?),
            _ => given.set(name, &text).map_err(|cause| LabelsError::Setting { line, cause })?,
        }
    }
    let positive = given.redshifts.iter().chain(&given.cell_mpc).all(|&value| value > 0.0);
    if positive && given.redshifts.is_sorted_by(|a, b| a < b) { Ok(given) } else { Err(LabelsError::Geometry { line }) }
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
    for Label { file, values, box_index, given, .. } in labels {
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
