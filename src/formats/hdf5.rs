//! HDF5's groups, attributes and numeric datasets.

use std::collections::{HashMap, VecDeque};

use hdf5_pure::{AttrValue, DType, Dataset, Datatype, DatatypeByteOrder, File, FormatError, Layout};

use super::array::{Kind, Sample, Store};
use super::{Array, Contents, FileError, Format, Source, Value};

/// Groups can hold links to their own parents.
const MAX_DEPTH: usize = 8;
const MAX_TEXT_BYTES: u64 = 1024;

impl hdf5_pure::Source for Source {
    fn len(&self) -> u64 {
        self.size()
    }

    fn read_at(&self, offset: u64, out: &mut [u8]) -> Result<(), FormatError> {
        self.fill(offset, out).map_err(|error| FormatError::Source(error.to_string()))
    }
}

/// `types` also lists the attributes that have no value here, so that none goes unseen.
fn attributes(
    prefix: &str,
    values: HashMap<String, AttrValue>,
    types: HashMap<String, Datatype>,
) -> impl Iterator<Item = (String, Value)> {
    types.into_keys().map(move |name| {
        let value = values.get(&name).and_then(|value| {
            let integers = || Some(value.to_i64s()?.into_iter().map(|integer| integer as f64).collect());
            let text = || Some(Value::Text(value.as_str()?.into()));
            value.to_f64s().or_else(integers).map(Value::Numbers).or_else(text)
        });
        (format!("{prefix}{name}"), value.unwrap_or_else(|| Value::Text("unreadable".into())))
    })
}

/// Nothing, unless the dataset holds numbers.
fn array(dataset: Dataset, source: &Source) -> Result<Option<Array>, FileError> {
    let (kind, order) = match (dataset.datatype()?, dataset.dtype()?) {
        (Datatype::FloatingPoint(float), _) => (Kind::Float, float.byte_order()),
        (Datatype::FixedPoint(integer), DType::I8 | DType::I16 | DType::I32 | DType::I64) => {
            (Kind::Signed, integer.byte_order())
        }
        (Datatype::FixedPoint(integer), _) => (Kind::Unsigned, integer.byte_order()),
        _ => return Ok(None),
    };
    let Some(sample) = Sample::new(kind, dataset.element_size()?, order == DatatypeByteOrder::BigEndian) else {
        return Ok(None);
    };
    let shape = dataset.shape()?;
    let store = match dataset.layout()? {
        Layout::Contiguous { address: Some(address), .. } => Store::Flat(source.clone(), address),
        // It was never written, or it is h5py's `Empty`.
        Layout::Contiguous { .. } => return Ok(None),
        Layout::Chunked { chunk_shape, .. } if chunk_shape.len() == shape.len() => Store::Chunked(dataset, chunk_shape),
        _ => Store::Chunked(dataset, shape.clone()),
    };
    Array::new(&shape, sample, store).map(Some)
}

pub(super) fn open(source: Source) -> Result<Contents, FileError> {
    let (file, mut contents, mut objects) = (File::from_source(source.clone())?, Contents::new(Format::Hdf5), 0);
    let mut queue = VecDeque::from([(String::new(), file.root(), 0)]);
    while let Some((prefix, group, depth)) = queue.pop_front() {
        contents.attributes.extend(attributes(&prefix, group.attrs()?, group.attr_datatypes()?));
        for (name, dataset) in group.iter_datasets()? {
            objects += 1;
            Contents::check_count(objects)?;
            let path = format!("{prefix}{name}");
            contents.attributes.extend(attributes(&format!("{path}/"), dataset.attrs()?, dataset.attr_datatypes()?));
            if matches!(dataset.dtype()?, DType::String | DType::VariableLengthString) {
                if dataset.shape()?.is_empty() && dataset.element_size()? <= MAX_TEXT_BYTES {
                    contents.attributes.insert(path, Value::Text(dataset.read_string()?.concat()));
                }
            } else if let Some(array) = array(dataset, &source)? {
                contents.arrays.insert(path, array);
            }
        }
        for (name, child) in group.iter_groups()?.filter(|_| depth < MAX_DEPTH) {
            objects += 1;
            Contents::check_count(objects)?;
            queue.push_back((format!("{prefix}{name}/"), child, depth + 1));
        }
    }
    Ok(contents)
}
