//! A burn module's parameters ⇄ safetensors entries, named by their paths.

use burn::module::{Module, ModuleMapper, Param};
use burn::tensor::{Device, Tensor, TensorData};
use half::f16;
use safetensors::tensor::{Dtype, SafeTensors, TensorView};

use crate::network::{Located, locate, values};

pub struct Entry {
    pub name: String,
    pub dtype: Dtype,
    pub shape: Vec<usize>,
    pub bytes: Vec<u8>,
}

/// The ending of the tensor that holds, for each column of an int8 one, the power of two that multiplies it.
const POWERS: &str = ".powers";

impl Entry {
    fn floats(name: String, matrix: Tensor<2>, half: bool) -> Self {
        let (shape, values) = (matrix.dims().into(), values(matrix).into_iter());
        let (dtype, bytes) = if half {
            (Dtype::F16, values.flat_map(|value| f16::from_f32(value.clamp(-65504.0, 65504.0)).to_le_bytes()).collect())
        } else {
            (Dtype::F32, values.flat_map(f32::to_le_bytes).collect())
        };
        Self { name, dtype, shape, bytes }
    }

    /// A power of two leaves the values as they are when they are saved again.
    fn integers(name: String, matrix: Tensor<2>, levels: u8) -> [Self; 2] {
        let [rows, columns] = matrix.dims();
        let largest = values(matrix.clone().abs().max_dim(0));
        let powers: Vec<i8> =
            largest.iter().map(|&size| (f64::from(size) / f64::from(levels)).log2().ceil().max(-60.0) as i8).collect();
        let scaled = values(matrix).into_iter().zip(powers.iter().cycle());
        let bytes = scaled.map(|(value, &power)| (value * 0.5f32.powi(power.into())).round() as i8 as u8).collect();
        [
            Self {
                name: name.clone() + POWERS,
                dtype: Dtype::I8,
                shape: vec![1, columns],
                bytes: bytemuck::cast_vec(powers),
            },
            Self { name, dtype: Dtype::I8, shape: vec![rows, columns], bytes },
        ]
    }

    pub fn view(&self) -> (&str, TensorView<'_>) {
        (&self.name, TensorView::new(self.dtype, self.shape.clone(), &self.bytes).expect("the bytes fit the shape"))
    }
}

fn named(prefix: Option<&str>, module: &impl Module) -> impl Iterator<Item = (String, Tensor<2>)> {
    let name = move |path: Vec<String>| prefix.into_iter().map(String::from).chain(path).collect::<Vec<_>>().join(".");
    locate(module).into_iter().map(move |Located { path, matrix, .. }| (name(path), matrix))
}

/// Kernels are nearly all of a model, and their own noise is far above float16's rounding.
pub fn save(prefix: Option<&str>, module: &impl Module) -> Vec<Entry> {
    named(prefix, module).map(|(name, matrix)| Entry::floats(name.clone(), matrix, name.contains("kernel"))).collect()
}

/// Small enough for a link: single rows in float16, and the rest as integers up to `levels`.
pub fn save_coarsely(prefix: &str, module: &impl Module, levels: u8) -> Vec<Entry> {
    let entries = |(name, matrix): (String, Tensor<2>)| match matrix.dims()[0] {
        1 => vec![Entry::floats(name, matrix, true)],
        _ => Entry::integers(name, matrix, levels).into(),
    };
    named(Some(prefix), module).flat_map(entries).collect()
}

/// What `save_coarsely` keeps of a module. One that is not finite stays so.
pub fn rounded<M: Module>(module: M, levels: u8) -> M {
    let bytes = safetensors::serialize(save_coarsely("it", &module, levels).iter().map(Entry::view), None)
        .expect("tensors serialise");
    let file = SafeTensors::deserialize(&bytes).expect("it was just written");
    load(Some("it"), module.clone(), &[file]).unwrap_or(module)
}

struct Loader<'a> {
    path: Vec<String>,
    /// The first that has a tensor supplies it.
    files: &'a [SafeTensors<'a>],
    unusable: Option<String>,
}

impl Loader<'_> {
    fn view(&self, name: &str, shape: &[usize]) -> Option<TensorView<'_>> {
        self.files.iter().find_map(|file| file.tensor(name).ok()).filter(|view| view.shape() == shape)
    }

    fn read(&self, name: &str, shape: &[usize]) -> Option<Vec<f32>> {
        let view = self.view(name, shape)?;
        let values: Vec<f32> = match view.dtype() {
            Dtype::F16 => view.data().as_chunks().0.iter().map(|&bytes| f16::from_le_bytes(bytes).into()).collect(),
            Dtype::F32 => view.data().as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect(),
            Dtype::I8 => {
                let powers =
                    self.view(&format!("{name}{POWERS}"), &[1, shape[1]]).filter(|view| view.dtype() == Dtype::I8)?;
                let pairs = view.data().iter().zip(powers.data().iter().cycle());
                pairs.map(|(&value, &power)| f32::from(value as i8) * 2f32.powi((power as i8).into())).collect()
            }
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

/// Fills `template` from the files, or names a tensor that is missing, misshapen or not finite.
pub fn load<M: Module>(prefix: Option<&str>, template: M, files: &[SafeTensors]) -> Result<M, String> {
    let mut loader = Loader { path: prefix.into_iter().map(Into::into).collect(), files, unusable: None };
    let module = template.map(&mut loader);
    loader.unusable.map_or(Ok(module), Err)
}
