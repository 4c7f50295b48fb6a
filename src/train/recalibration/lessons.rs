//! What the frozen part of a model makes of each map, and the loss of a correction to it.
//!
//! The loss is the NLL of the mixture over weight draws. Each draw's own would count the epistemic variance twice.

use burn::module::Module;
use burn::tensor::{Device, Int, Tensor, TensorData};

use super::stem::{CHUNK, Example, rows};
use crate::flow::Bound;
use crate::flow::Flow;
use crate::model::Model;
use crate::network::{DeviceError, Gaussians, Head, matrix, values};
use crate::numerics::special::quantile;

/// A label on the prior's very edge would be an outlier in probits, so it is taken this share of the width inside.
const INSET: f64 = 5e-4;

#[derive(Module, Debug)]
pub(super) struct Adjustment {
    pub head: Head,
    pub flow: Flow,
}

/// Each tensor has a row for each map, or `draws` of them side by side.
#[derive(Clone)]
pub(super) struct Lessons {
    draws: usize,
    gaussians: Tensor<2>,
    features: Tensor<2>,
    context: Option<Tensor<2>>,
    /// The labels, carried back through the frozen flows.
    targets: Tensor<2>,
    /// What turns a log-density there into one in the paper's units.
    log_jacobians: Tensor<2>,
}

/// The values of `label` for those of the `labelled` parameters that `model` infers.
pub(super) fn free_values(model: &Model, labelled: &Model, values: &[f64]) -> Vec<f64> {
    let is_free = |name: &String| model.header.parameters.iter().any(|each| each.name == *name);
    labelled
        .header
        .parameters
        .iter()
        .zip(values)
        .filter(|(each, _)| is_free(&each.name))
        .map(|(_, &value)| value)
        .collect()
}

impl Lessons {
    /// The labels are of the parameters of `labelled`.
    pub fn new(model: &Model, labelled: &Model, examples: &[Example], draws: usize) -> Self {
        let (cpu, parameters) = (Device::flex(), &model.header.parameters);
        let piece = |examples: &[Example]| {
            let (rows, by_map) = (rows(model, examples), |rows: Tensor<2>| rows.reshape([examples.len() as i32, -1]));
            let context = model.context(&by_map(rows.clone()).narrow(1, 0, model.header.row_width()));
            let probit = |each: &Example| {
                let values = free_values(model, labelled, &each.label.values).into_iter().zip(parameters);
                let inset = values.map(|(value, each)| {
                    if each.allows(value) {
                        value.clamp(each.value_at(INSET), each.value_at(1.0 - INSET))
                    } else {
                        value
                    }
                });
                Bound::Probit.point(parameters, &inset.collect::<Vec<_>>())
            };
            let (probits, jacobians): (Vec<_>, Vec<_>) = examples.iter().map(probit).unzip();
            let (targets, determinants) =
                model.undo_flows(matrix(probits.concat(), parameters.len(), &cpu), context.as_ref());
            let log_jacobians = jacobians.iter().zip(determinants).map(|(&bound, flow)| bound as f32 + flow).collect();
            let features = model
                .refits
                .last()
                .into_iter()
                .fold(model.whitened_features(&rows), |rows, refit| refit.input.forward(rows));
            let gaussians = by_map(model.gaussians(&rows).into_plain());
            Self {
                draws,
                gaussians,
                features: by_map(features),
                context,
                targets,
                log_jacobians: matrix(log_jacobians, 1, &cpu),
            }
        };
        let pieces: Vec<Self> = examples.chunks(CHUNK).map(piece).collect();
        let joined = |part: fn(&Self) -> Option<&Tensor<2>>| {
            Some(Tensor::cat(pieces.iter().map(|each| part(each).cloned()).collect::<Option<_>>()?, 0))
        };
        let always = |part| joined(part).expect("every piece has it");
        Self {
            draws,
            gaussians: always(|each| Some(&each.gaussians)),
            features: always(|each| Some(&each.features)),
            context: joined(|each| each.context.as_ref()),
            targets: always(|each| Some(&each.targets)),
            log_jacobians: always(|each| Some(&each.log_jacobians)),
        }
    }

    fn map(&self, change: impl Fn(Tensor<2>) -> Tensor<2>) -> Self {
        let [gaussians, features, targets, log_jacobians] =
            [&self.gaussians, &self.features, &self.targets, &self.log_jacobians].map(|part| change(part.clone()));
        Self {
            draws: self.draws,
            gaussians,
            features,
            context: self.context.clone().map(change),
            targets,
            log_jacobians,
        }
    }

    pub fn dimension(&self) -> usize {
        self.targets.dims()[1]
    }

    pub fn to_device(&self, device: &Device) -> Self {
        self.map(|part| part.to_device(device))
    }

    pub fn part(&self, maps: std::ops::Range<usize>) -> Self {
        self.map(|part| part.narrow(0, maps.start, maps.len()))
    }

    pub fn batch(&self, maps: &[i32]) -> Self {
        let maps = Tensor::<1, Int>::from_data(TensorData::from(maps), &self.targets.device());
        self.map(|part| part.select(0, maps.clone()))
    }

    /// How far a map's mean typically lies from its target, in each coordinate. The tensors must be on the CPU.
    pub fn typical_misses(&self) -> Vec<f32> {
        let [maps, dimension] = self.targets.dims();
        let means =
            self.gaussians.clone().reshape([maps as i32, self.draws as i32, -1]).narrow(2, 0, dimension).mean_dim(1);
        let misses = values((means.reshape([maps, dimension]) - self.targets.clone()).abs());
        let typical = |i: usize| {
            let mut column: Vec<f64> = misses[i..].iter().step_by(dimension).map(|&miss| miss.into()).collect();
            column.sort_by(f64::total_cmp);
            quantile(&column, 0.68).clamp(1e-4, 2.0) as f32
        };
        (0..dimension).map(typical).collect()
    }

    /// Each map's NLL, `[maps, 1]`.
    pub fn nll(&self, adjustment: Option<&Adjustment>) -> Tensor<2> {
        let ([maps, dimension], draws) = (self.targets.dims(), self.draws);
        let by_draw = |part: &Tensor<2>| part.clone().reshape([(maps * draws) as i32, -1]);
        let mut gaussians = Gaussians::from_plain(by_draw(&self.gaussians), dimension);
        let (mut points, mut log_jacobians) = (self.targets.clone(), self.log_jacobians.clone());
        if let Some(Adjustment { head, flow }) = adjustment {
            gaussians = gaussians.corrected(head.forward(by_draw(&self.features)));
            let (moved, log_determinant) = flow.inverse(points, self.context.as_ref());
            (points, log_jacobians) = (moved, log_determinant + log_jacobians);
        }
        let points = points.unsqueeze_dim::<3>(1).expand([maps, draws, dimension]).flatten(0, 1);
        let logs = gaussians.log_density(points).reshape([maps, draws]);
        let highest = logs.clone().detach().max_dim(1);
        -((logs - highest.clone()).exp().mean_dim(1).log() + highest + log_jacobians)
    }
}

/// A tensor's values, from any device.
pub(super) async fn read<const D: usize>(tensor: Tensor<D>) -> Result<Vec<f64>, DeviceError> {
    let data = tensor.into_data_async().await.map_err(|error| DeviceError(error.to_string()))?;
    Ok(data.iter::<f32>().map(f64::from).collect())
}
