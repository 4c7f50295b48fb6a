//! From a runner's rows to a distribution over the probits of the model's parameters.

use burn::tensor::{Device, Tensor};

use super::{Conversion, Model};
use crate::flow::Flow;
use crate::network::{Gaussians, matrix, values};

impl Model {
    /// The flows after the first `refits` recalibrations, in the order that samples pass through them.
    fn flows(&self, refits: usize) -> Vec<&Flow> {
        let converted = self.header.refits[..refits].iter().rposition(|shape| shape.conversion.is_some());
        let added = self.refits[converted.unwrap_or(0)..refits].iter().rev().map(|refit| &refit.flow);
        added.chain(self.flow.iter().filter(|_| converted.is_none())).collect()
    }

    /// The trunk's pooled features in each row, whitened.
    pub fn whitened_features(&self, rows: &Tensor<2>) -> Tensor<2> {
        let [outputs, channels, _] = self.header.row_parts();
        self.features.forward(rows.clone().narrow(1, outputs, channels))
    }

    pub fn context(&self, rows: &Tensor<2>) -> Option<Tensor<2>> {
        let [outputs, channels, context] = self.header.row_parts();
        (context > 0).then(|| rows.clone().narrow(1, outputs + channels, context))
    }

    fn push_forward(&self, refits: usize, points: Tensor<2>, context: Option<&Tensor<2>>) -> Tensor<2> {
        self.flows(refits).into_iter().fold(points, |points, flow| flow.forward(points, context).0)
    }

    /// The probits of each row's cubature points, after the first `refits` recalibrations.
    fn cubature(&self, refits: usize, gaussians: &Gaussians, rows: &Tensor<2>) -> Vec<f32> {
        let repeated = |context: Tensor<2>| {
            let [count, width] = context.dims();
            context.unsqueeze_dim::<3>(1).expand([count, 2 * gaussians.dimension(), width]).flatten(0, 1)
        };
        values(self.push_forward(refits, gaussians.cubature(), self.context(rows).map(repeated).as_ref()))
    }

    /// `watch` sees each conversion with each row's points.
    fn gaussians_watched(&self, rows: &Tensor<2>, mut watch: impl FnMut(&Conversion, &[f32])) -> Gaussians {
        let outputs = rows.clone().narrow(1, 0, self.header.row_parts()[0]);
        let mut gaussians = Gaussians::new(outputs, self.header.head_dimension());
        for (index, (refit, shape)) in self.refits.iter().zip(&self.header.refits).enumerate() {
            if let Some(conversion) = &shape.conversion {
                let (points, free) = (self.cubature(index, &gaussians, rows), conversion.dimension());
                let draws = points.chunks(2 * gaussians.dimension().pow(2)).inspect(|draw| watch(conversion, draw));
                let plain = draws.flat_map(|draw| conversion.apply(draw)).collect();
                gaussians = Gaussians::from_plain(matrix(plain, Gaussians::outputs(free), &Device::flex()), free);
            }
            gaussians = gaussians.corrected(refit.head.forward(refit.input.forward(self.whitened_features(rows))));
        }
        gaussians
    }

    /// One for each row. Their samples become probits through `to_probits`.
    pub fn gaussians(&self, rows: &Tensor<2>) -> Gaussians {
        self.gaussians_watched(rows, |_, _| ())
    }

    /// For each row, 2d rows of probits that have about its mean and covariance.
    pub fn cubature_probits(&self, rows: &Tensor<2>) -> Vec<f32> {
        self.cubature(self.refits.len(), &self.gaussians(rows), rows)
    }

    /// How far the rows' estimates stray outside a converted prior and how far they may, in σ, at worst.
    pub(super) fn stray(&self, rows: &Tensor<2>) -> [f64; 2] {
        let mut worst = [0.0, 3.0];
        self.gaussians_watched(rows, |conversion, points| {
            for (stray, passage) in conversion.strays(points).into_iter().zip(&conversion.passages) {
                if stray / passage.most_stray >= worst[0] / worst[1] && passage.most_stray < f64::MAX {
                    worst = [stray, passage.most_stray];
                }
            }
        });
        worst
    }

    /// `context` has a row for each point, or one for all.
    pub fn to_probits(&self, points: Tensor<2>, context: Option<&Tensor<2>>) -> Tensor<2> {
        self.push_forward(self.refits.len(), points, context)
    }

    /// The inverse of `to_probits`, and its log-determinant for each point.
    pub fn undo_flows(&self, probits: Tensor<2>, context: Option<&Tensor<2>>) -> (Tensor<2>, Vec<f32>) {
        let zeros = Tensor::zeros([probits.dims()[0], 1], &Device::flex());
        let (points, total) =
            self.flows(self.refits.len()).into_iter().rfold((probits, zeros), |(points, total), flow| {
                let (points, log_determinant) = flow.inverse(points, context);
                (points, total + log_determinant)
            });
        (points, values(total))
    }
}
