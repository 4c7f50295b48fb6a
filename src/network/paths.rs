//! A module's parameters, with the paths that name them.

use burn::module::{Module, ModuleMapper, ModuleVisitor, Param, ParamId};
use burn::tensor::{Device, Tensor, TensorData};

use super::DeviceError;

pub struct Located {
    pub path: Vec<String>,
    pub id: ParamId,
    pub matrix: Tensor<2>,
}

#[derive(Default)]
struct Walker {
    path: Vec<String>,
    found: Vec<Located>,
}

impl ModuleVisitor for Walker {
    fn enter_module(&mut self, name: &str, _: &str) {
        self.path.push(name.into());
    }

    fn exit_module(&mut self, _: &str, _: &str) {
        self.path.pop();
    }

    fn visit_float<const D: usize>(&mut self, parameter: &Param<Tensor<D>>) {
        assert_eq!(D, 2, "every parameter is a matrix");
        let matrix = Tensor::from_dispatch(parameter.val().into_dispatch());
        self.found.push(Located { path: self.path.clone(), id: parameter.id, matrix });
    }
}

/// In the order of the module's fields.
pub fn locate(module: &impl Module) -> Vec<Located> {
    let mut walker = Walker::default();
    module.visit(&mut walker);
    walker.found
}

struct Filler(std::vec::IntoIter<TensorData>);

impl ModuleMapper for Filler {
    fn map_float<const D: usize>(&mut self, parameter: Param<Tensor<D>>) -> Param<Tensor<D>> {
        let data = self.0.next().expect("there is one for each parameter");
        parameter.map(|_| Tensor::from_data(data, &Device::flex()))
    }
}

/// A copy on the CPU. Unlike `to_device`, it can wait for a browser's GPU.
pub async fn to_cpu<M: Module>(module: &M) -> Result<M, DeviceError> {
    let mut data = Vec::new();
    for Located { matrix, .. } in locate(module) {
        data.push(matrix.into_data_async().await.map_err(|error| DeviceError(error.to_string()))?);
    }
    Ok(module.clone().map(&mut Filler(data.into_iter())))
}
