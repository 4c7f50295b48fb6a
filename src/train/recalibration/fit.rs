//! The steps of the optimiser.

use burn::module::Module;
use burn::optim::{AdamConfig, GradientsParams, ModuleOptimizer};
use burn::tensor::{Device, Tensor};

use super::lessons::{Adjustment, Lessons};
use crate::network::{Gaussians, Head, matrix};
use crate::numerics::random::{Key, Purpose};

/// The learning rates of the head's bias, its weights and the flow.
pub(super) type Rates = [f64; 3];

/// The head learns its shifts in units of the typical miss, so that one learning rate suits every parameter.
pub(super) struct Fit {
    pub lessons: Lessons,
    /// In those units.
    pub state: Adjustment,
    units: Vec<f32>,
    /// The flow moves points by about its rate, so that follows the typical miss.
    flow_unit: f64,
    batch: usize,
    /// How many independent maps the set is worth.
    worth: f64,
    optimiser: ModuleOptimizer,
    key: Key,
    steps: u64,
}

/// The first gradients of an overconfident model are huge, and must be forgotten soon.
fn optimiser() -> ModuleOptimizer {
    AdamConfig::new().with_beta_2(0.95).with_epsilon(1e-8).init()
}

impl Fit {
    pub fn new(lessons: &Lessons, start: Adjustment, batch: usize, worth: f64, seed: u64, device: &Device) -> Self {
        let mut units = lessons.typical_misses();
        let flow_unit = (units.iter().map(|&unit| f64::from(unit).ln()).sum::<f64>() / units.len() as f64).exp();
        units.resize(Gaussians::correction_width(units.len()), 1.0);
        Self {
            lessons: lessons.to_device(device),
            state: start.to_device(device).train(),
            units,
            flow_unit,
            batch,
            worth,
            optimiser: optimiser(),
            key: Key::new(seed, Purpose::Batches),
            steps: 0,
        }
    }

    /// `state` in the model's own units.
    pub fn absolute(&self, state: &Adjustment) -> Adjustment {
        let units = matrix(self.units.clone(), self.units.len(), &state.head.bias.device());
        let [weight, bias] =
            [&state.head.weight, &state.head.bias].map(|part| part.clone().map(|value| value * units.clone()));
        Adjustment { head: Head { weight, bias }, flow: state.flow.clone() }
    }

    pub fn restart_from(&mut self, state: &Adjustment) {
        (self.state, self.optimiser) = (state.clone().train(), optimiser());
    }

    /// One step on a batch of the first `maps`. It returns that batch's NLL.
    pub fn step(&mut self, maps: usize, [bias, weight, flow]: Rates) -> Tensor<1> {
        let key = self.key.child(self.steps);
        self.steps += 1;
        let batch: Vec<i32> = (0..self.batch.min(maps))
            .map(|i| if maps > self.batch { key.below(i as u32, maps) } else { i } as i32)
            .collect();
        let nll = self.lessons.batch(&batch).nll(Some(&self.absolute(&self.state))).mean();
        // A Gaussian prior under which the features change each output by about one unit.
        let Adjustment { head, .. } = &self.state;
        let penalty = head.weight.val().square().sum() * (head.weight.dims()[0] as f64 / (2.0 * self.worth));
        // Tails show only in a large set, so theirs has a σ of 0.1.
        let dimension = self.lessons.dimension();
        let tails =
            head.bias.val().narrow(1, Gaussians::outputs(dimension), dimension).square().sum() * (50.0 / self.worth);
        let mut gradients = (nll.clone() + penalty + tails).backward();
        let groups = [
            (GradientsParams::from_params(&mut gradients, head, &[head.bias.id]), bias),
            (GradientsParams::from_params(&mut gradients, head, &[head.weight.id]), weight),
            (GradientsParams::from_module(&mut gradients, &self.state.flow), flow * self.flow_unit),
        ];
        for (gradients, rate) in groups.into_iter().filter(|group| group.1 > 0.0) {
            self.state = self.optimiser.step(rate, self.state.clone(), gradients);
        }
        nll.without_autodiff()
    }
}
