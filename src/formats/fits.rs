//! FITS images (standard 4.0). `fitsrs` parses the cards; its own walk through a file keeps offsets in
//! `usize`, which in a browser ends at 4 GiB.

use std::collections::BTreeMap;

use fitsrs::card::{self, Card};

use super::array::{Kind, Sample, Scaling, Store};
use super::{Array, Contents, FileError, Format, Source, Value};

const RECORD_BYTES: u64 = 2880;
/// Of all the headers together.
const MAX_CARDS: usize = 1_000_000;

fn damaged(detail: impl std::fmt::Display) -> FileError {
    FileError::damaged("FITS", detail)
}

/// Reads the header at `offset`, and moves on to its data. `cards` counts the cards read.
fn header(source: &Source, offset: &mut u64, cards: &mut usize) -> Result<BTreeMap<String, Value>, FileError> {
    let (mut values, mut bytes) = (BTreeMap::new(), [0; 80]);
    while *offset + 80 <= source.size() && *cards < MAX_CARDS {
        source.fill(*offset, &mut bytes)?;
        (*offset, *cards) = (*offset + 80, *cards + 1);
        // `fitsrs` panics on a value that is one quote.
        let lone_quote = |field: &[u8]| field.trim_ascii() == b"'";
        if lone_quote(&bytes[8..]) || lone_quote(&bytes[10..]) || bytes.split(|&byte| byte == b'=').any(lone_quote) {
            continue;
        }
        match Card::try_from(&bytes) {
            Ok(Card::End) => {
                *offset = offset.next_multiple_of(RECORD_BYTES);
                return Ok(values);
            }
            Ok(Card::Value { name, value } | Card::Hierarch { name, value }) => {
                let value = match value {
                    card::Value::Integer { value, .. } => Value::Numbers(vec![value as f64]),
                    card::Value::Float { value, .. } => Value::Numbers(vec![value]),
                    card::Value::Logical { value, .. } => Value::Numbers(vec![value.into()]),
                    card::Value::String { value, .. } | card::Value::Invalid(value) => Value::Text(value),
                    card::Value::Undefined => continue,
                };
                values.insert(name, value);
            }
            _ => {}
        }
    }
    Err(damaged("a header has no END"))
}

pub(super) fn open(source: Source) -> Result<Contents, FileError> {
    let (mut contents, mut offset, mut cards) = (Contents::new(Format::Fits), 0, 0);
    for index in 0.. {
        // Whatever follows the last unit is padding.
        let mut start = [0; 16];
        if index > 0 && (source.fill(offset, &mut start).is_err() || !start.starts_with(b"XTENSION")) {
            break;
        }
        Contents::check_count(index)?;
        let values = header(&source, &mut offset, &mut cards)?;
        let number = |key: &str| values.get(key).and_then(Value::number);
        let count = |key: &str| {
            let whole = number(key).filter(|number| *number >= 0.0 && number.fract() == 0.0);
            whole.map(|number| number as u64).ok_or_else(|| damaged(format_args!("{key} is no count")))
        };
        let shape = (1..=count("NAXIS")?.min(999)).rev().map(|axis| count(&format!("NAXIS{axis}")));
        let (shape, bits) = (shape.collect::<Result<Vec<u64>, _>>()?, number("BITPIX").unwrap_or(0.0) as i64);
        let kind = match bits {
            -64 | -32 => Kind::Float,
            8 => Kind::Unsigned,
            16 | 32 | 64 => Kind::Signed,
            _ => return Err(damaged("BITPIX is no known type")),
        };
        let sample = Sample { kind, bytes: bits.unsigned_abs() as usize / 8, big_endian: true };
        if values.contains_key("ZIMAGE") {
            return Err(FileError::Packed("fpack"));
        }

        let label = values.get("EXTNAME").map(Value::to_string).filter(|name| !contents.arrays.contains_key(name));
        let name = label.unwrap_or_else(|| if index == 0 { "PRIMARY".into() } else { index.to_string() });
        if !shape.is_empty() && (index == 0 || start.ends_with(b"'IMAGE")) {
            let mut array = Array::new(&shape, sample, Store::Flat(source.clone(), offset))?;
            let (scale, zero) = (number("BSCALE").unwrap_or(1.0), number("BZERO").unwrap_or(0.0));
            array.scaling = Some(Scaling { scale, zero, blank: number("BLANK").filter(|_| kind != Kind::Float) });
            contents.arrays.insert(name.clone(), array);
        }
        let cells = shape.iter().fold(u64::from(!shape.is_empty()), |cells, &side| cells.saturating_mul(side));
        let bytes = cells.saturating_add(count("PCOUNT").unwrap_or(0)).saturating_mul(sample.bytes as u64);
        offset = (offset + bytes.min(source.size())).next_multiple_of(RECORD_BYTES);
        // A primary header with no data speaks for the whole file.
        let prefix = if index == 0 && shape.is_empty() { String::new() } else { format!("{name}/") };
        contents.attributes.extend(values.into_iter().map(|(key, value)| (format!("{prefix}{key}"), value)));
    }
    Ok(contents)
}
