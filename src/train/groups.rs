//! Which optimiser moves which parameter, and how fast.

use burn::module::{Module, ParamId};
use burn::optim::decay::WeightDecayConfig;
use burn::optim::momentum::MomentumConfig;
use burn::optim::{AdamConfig, AdjustLrFn, ModuleOptimizer, MuonConfig};

use crate::network::{Architecture, locate};

/// Parameters that share an optimiser, and their learning rate against the recipe's.
pub(super) struct Group {
    pub optimiser: ModuleOptimizer,
    pub relative_rate: f64,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Kernel,
    /// The kernels' σ and the flow.
    Slow,
    HeadWeight,
    Other,
}

/// The head's weights all move an output the same way, so their rate falls with its number of `features`.
///
/// A set trunk's plain layers would learn the maps by heart, so its weights decay within a few passes over them.
pub(super) fn groups(architecture: &Architecture, features: usize) -> [Group; 4] {
    let (momentum, decay, slow) = match architecture {
        Architecture::Stack { .. } => (0.95, 0.05, 0.2),
        Architecture::Set(_) => (0.9, 0.15, 0.5),
    };
    let adam = || AdamConfig::new().with_beta_2(0.99).with_epsilon(1e-10).init();
    let muon = MuonConfig::new()
        .with_momentum(MomentumConfig { momentum, dampening: 0.0, nesterov: true })
        .with_adjust_lr_fn(AdjustLrFn::MatchRmsAdamW)
        .with_weight_decay(Some(WeightDecayConfig::new(decay)));
    [
        (Kind::Kernel, muon.init(), 1.0),
        (Kind::Slow, adam(), slow),
        (Kind::Other, adam(), 1.0),
        (Kind::HeadWeight, adam(), (0.02 * (1024.0 / features as f64)).min(0.1)),
    ]
    .map(|(kind, optimiser, relative_rate)| Group { optimiser, relative_rate, kind })
}

impl Kind {
    fn of(path: &[String]) -> Self {
        match path.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["flow", ..] | [.., "kernel_log_std"] => Self::Slow,
            [.., "kernel" | "kernel_mean"] => Self::Kernel,
            [.., "head", "weight"] => Self::HeadWeight,
            _ => Self::Other,
        }
    }
}

impl Group {
    pub fn members(&self, module: &impl Module) -> Vec<ParamId> {
        locate(module).into_iter().filter(|each| Kind::of(&each.path) == self.kind).map(|each| each.id).collect()
    }
}
