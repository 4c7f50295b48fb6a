//! The laws that every flow obeys.

use burn::module::{Module, ModuleMapper, Param};
use burn::tensor::{Device, Tensor};
use reionflow::flow::{Flow, FlowKind, FlowShape};
use reionflow::model::{Domain, Model};
use reionflow::network::{Architecture, Network, matrix, values};
use reionflow::numerics::random::{Key, Purpose};
use reionflow::observation::Layout;
use reionflow::parameters::Parameter;

use crate::kernels::assert_close;

/// Adds noise to every weight, since a new flow is the identity.
struct Shake(Key);

impl ModuleMapper for Shake {
    fn map_float<const D: usize>(&mut self, parameter: Param<Tensor<D>>) -> Param<Tensor<D>> {
        self.0 = self.0.child(0);
        let shape = parameter.dims();
        parameter.map(|weight| {
            weight + matrix(self.0.normals(shape.iter().product()), 1, &Device::flex()).reshape(shape) * 0.1
        })
    }
}

/// ln |det|, by Gram–Schmidt.
fn log_determinant(mut rows: Vec<Vec<f32>>) -> f32 {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    let Some(row) = rows.pop() else { return 0.0 };
    for other in &mut rows {
        let share = dot(other, &row) / dot(&row, &row);
        other.iter_mut().zip(&row).for_each(|(value, part)| *value -= share * part);
    }
    dot(&row, &row).ln() / 2.0 + log_determinant(rows)
}

fn through_a_file(flow: Flow, shape: FlowShape, dimension: usize) -> Flow {
    let (architecture, layout) = (Architecture::Stack { channels: vec![1], dropout: None }, Layout::bare(2, 1));
    let parameters = (0..dimension).map(|i| Parameter { prior: [0.0, 1.0], ..Parameter::named(&i.to_string()) });
    let network = Network::new(&architecture, &layout, dimension, 0);
    let mut model = Model::new(network, architecture, layout, Domain::default(), parameters.collect());
    (model.flow, model.header.flow) = (Some(flow), Some(shape));
    Model::from_bytes(&model.to_bytes(), [[]; 0]).unwrap().flow.unwrap()
}

#[test]
fn flows_invert_know_their_jacobians_and_survive_a_file() {
    for kind in FlowKind::ALL {
        for (dimension, context) in [(1, 0), (2, 3), (4, 0), (4, 3), (5, 0)] {
            let (key, what) = (Key::new(dimension as u64, Purpose::Samples), format!("{kind:?} in {dimension}-D"));
            let shape = FlowShape { kind, bijectors: 4, hidden: 16, context };
            let flow = Flow::new(shape, dimension, 0).map(&mut Shake(key));
            let points = matrix(key.normals(8 * dimension), dimension, &Device::flex());
            let context = (context > 0).then(|| matrix(key.child(1).normals(8 * context), context, &Device::flex()));
            let context = context.as_ref();
            let (moved, forward) = flow.forward(points.clone(), context);
            assert!((moved.clone() - points.clone()).abs().mean().into_scalar::<f32>() > 0.02, "{what} does nothing");
            let (back, inverse) = flow.inverse(moved, context);
            assert_close(&values(back), &values(points.clone()), &what);
            assert_close(&values(-inverse), &values(forward.clone()), &what);

            let gradient = |coordinate: usize| {
                let points = points.clone().autodiff().require_grad();
                values(
                    points
                        .grad(&flow.forward(points.clone(), context).0.narrow(1, coordinate, 1).sum().backward())
                        .unwrap(),
                )
            };
            let gradients: Vec<Vec<f32>> = (0..dimension).map(gradient).collect();
            let jacobian =
                |point: usize| gradients.iter().map(|rows| rows[point * dimension..][..dimension].to_vec()).collect();
            assert_close(&values(forward), &(0..8).map(jacobian).map(log_determinant).collect::<Vec<_>>(), &what);

            if context.is_none() {
                let reopened = through_a_file(flow.clone(), shape, dimension);
                assert_eq!(
                    values(reopened.forward(points.clone(), None).0),
                    values(flow.forward(points, None).0),
                    "{what}"
                );
            }
        }
    }
}
