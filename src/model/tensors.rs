//! A burn module's parameters ⇄ safetensors entries, named by their paths.

use burn::module::{Module, ModuleMapper, Param};
use burn::tensor::{Device, Tensor, TensorData};
use half::f16;
use safetensors::tensor::{Dtype, SafeTensors};

use crate::network::{Located, locate, values};

pub struct Entry {
    pub name: String,
    pub dtype: Dtype,
    pub shape: Vec<usize>,
    pub bytes: Vec<u8>,
}

/// Kernels are nearly all of a model, and their own noise is far above float16's rounding.
pub fn save(prefix: Option<&str>, module: &impl Module) -> Vec<Entry> {
    let entry = |Located { path, matrix, .. }| {
        let name = prefix.into_iter().map(String::from).chain(path).collect::<Vec<_>>().join(".");
        let (shape, values) = (matrix.dims().into(), values(matrix).into_iter());
        let (dtype, bytes) = if name.contains("kernel") {
            (Dtype::F16, values.flat_map(|value| f16::from_f32(value).to_le_bytes()).collect())
        } else {
            (Dtype::F32, values.flat_map(f32::to_le_bytes).collect())
        };
        Entry { name, dtype, shape, bytes }
    };
    locate(module).into_iter().map(entry).collect()
}

struct Loader<'a> {
    path: Vec<String>,
    file: &'a SafeTensors<'a>,
    unusable: Option<String>,
}

impl Loader<'_> {
    fn read(&self, name: &str, shape: &[usize]) -> Option<Vec<f32>> {
        let view = self.file.tensor(name).ok().filter(|view| view.shape() == shape)?;
        let values: Vec<f32> = match view.dtype() {
            Dtype::F16 => view.data().as_chunks().0.iter().map(|&bytes| f16::from_le_bytes(bytes).into()).collect(),
            Dtype::F32 => view.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect(),
            _ => return None,
        };
        values.iter().all(|value| value.is_finite()).then_some(values)
    }
}

impl ModuleMapper for Loader<'_> {
    fn enter_module(&mut self, name: &str, _: &str) {
        self.path.push(name.into());
    }

    fn exit_module(&mut self, _: &str, _: &str) {
        self.path.pop();
    }

    fn map_float<const D: usize>(&mut self, parameter: Param<Tensor<D>>) -> Param<Tensor<D>> {
        let (name, shape) = (self.path.join("."), parameter.dims());
        let Some(values) = self.read(&name, &shape) else {
            self.unusable.get_or_insert(name);
            return parameter;
        };
        parameter.map(|_| Tensor::from_data(TensorData::new(values, shape), &Device::flex()))
    }
}

/// Fills `template` from the file, or names a tensor that is missing, misshapen or not finite.
pub fn load<M: Module>(prefix: Option<&str>, template: M, file: &SafeTensors) -> Result<M, String> {
    let mut loader = Loader { path: prefix.into_iter().map(Into::into).collect(), file, unusable: None };
    let module = template.map(&mut loader);
    loader.unusable.map_or(Ok(module), Err)
}
