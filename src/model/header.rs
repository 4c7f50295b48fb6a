use serde::{Deserialize, Serialize};

use super::stack_limits::PAPER_MIN_CONTRAST;
use super::{Domain, Envelope, RefitShape};
use crate::flow::{Bound, FlowShape};
use crate::network::{Architecture, Gaussians, SetShape};
use crate::observation::Layout;
use crate::parameters::Parameter;
use crate::simulate::Settings;

pub(super) const FORMAT: u64 = 4;
/// The most multiplications for one weight draw, and for one sample's way through the flows.
const MAX_DRAW_WORK: u64 = 1 << 35;
const MAX_SAMPLE_WORK: usize = 1 << 20;
pub const MAX_REFITS: usize = 8;

/// All of a model but its tensors.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub format: u64,
    pub name: String,
    pub parameters: Vec<Parameter>,
    /// The parameters that a recalibration froze. Both ends of each one's prior are its value.
    #[serde(default)]
    pub assumed: Vec<Parameter>,
    /// The layout that a bare stack is taken to have.
    pub input: Layout,
    #[serde(default)]
    pub domain: Domain,
    pub architecture: Architecture,
    pub flow: Option<FlowShape>,
    #[serde(default, skip_serializing_if = "Bound::is_probit")]
    pub bound: Bound,
    #[serde(default)]
    pub refits: Vec<RefitShape>,
    /// The SHA-256 of the file that holds the tensors which this one lacks.
    pub base: Option<String>,
    pub envelope: Envelope,
    pub card: Card,
}

/// Where a model came from, and how well it did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Card {
    /// The command that made it, with file names in place of paths.
    pub command: String,
    pub seed: u64,
    /// The maps that it learnt from.
    pub data: serde_json::Value,
    pub scores: serde_json::Value,
}

impl Header {
    /// The number of parameters that the network was trained for.
    pub fn head_dimension(&self) -> usize {
        self.parameters.len() + self.assumed.len()
    }

    /// The widths of the parts of a [row](crate::network::Network::rows).
    pub fn row_parts(&self) -> [usize; 3] {
        let Self { architecture, input, .. } = self;
        [Gaussians::outputs(self.head_dimension()), architecture.features(input)[1], architecture.context()]
    }

    pub fn row_width(&self) -> usize {
        self.row_parts().iter().sum()
    }

    /// The number of free parameters after each recalibration.
    pub(super) fn refit_dimensions(&self) -> impl Iterator<Item = usize> {
        self.refits.iter().scan(self.head_dimension(), |dimension, shape| {
            *dimension = shape.conversion.as_ref().map_or(*dimension, |conversion| conversion.dimension());
            Some(*dimension)
        })
    }

    /// Each parameter's range, and each frozen one's value.
    pub fn priors_in_words(&self) -> Vec<String> {
        let free = self.parameters.iter().map(Parameter::prior_in_words);
        free.chain(self.assumed.iter().map(|each| format!("{} = {} (assumed)", each.label, each.prior[0] as f32)))
            .collect()
    }

    /// Whether a recalibration took its prior from its own labels.
    pub fn has_new_prior(&self) -> bool {
        self.refits.iter().any(|refit| refit.shifted || refit.conversion.is_some())
    }

    /// Whether its parameters mean what they do in the simulator, so that they imply a reionization history.
    pub fn follows_simulator(&self) -> bool {
        !self.input.is_bare()
            && !self.domain.habits.has_other_physics()
            && self.refits.iter().all(|refit| !refit.foreign && !refit.shifted)
    }

    /// The multiplications in one weight draw of a convolutional trunk.
    fn draw_work(&self) -> u64 {
        let Architecture::Stack { channels, .. } = &self.architecture else { return 0 };
        let inputs = [self.input.redshifts.len()].into_iter().chain(channels.iter().copied());
        let block = |(i, (from, &to)): (usize, (usize, &usize))| {
            (9 * (from + to) * to) as u64 * ((self.input.cells >> i) as u64).pow(2)
        };
        inputs.zip(channels).enumerate().map(block).sum()
    }

    /// The format to write it in: 3 if that can hold it, so that earlier releases open the file.
    pub(super) fn least_format(&self) -> u64 {
        let dropout = matches!(self.architecture, Architecture::Stack { dropout: Some(_), .. });
        let uneven = !self.input.cells.is_multiple_of(self.architecture.stride());
        if dropout || uneven || self.input.is_bare() || !self.bound.is_probit() { FORMAT } else { 3 }
    }

    /// Brings a header of an earlier format up to this one. Format 1 has no domain, but if the model's maps
    /// were simulated its card holds their settings.
    /// Nor has it a limit on contrast, which is known for the paper's set-up.
    pub(super) fn migrate(&mut self) {
        if self.format == 1 {
            let settings = serde_json::from_value::<Settings>(self.card.data["simulation"]["settings"].clone()).ok();
            self.domain = Domain::new(None, settings.as_ref().map(Settings::stated).as_slice());
            if let Envelope::Stack(limits) = &mut self.envelope
                && settings == Some(Settings::default())
                && self.parameters == Parameter::of_the_paper()
            {
                limits.min_contrast = PAPER_MIN_CONTRAST;
            }
        }
        self.format = FORMAT;
    }

    /// Refuses sizes that no model has, before anything is allocated from them.
    pub(crate) fn check(&self) -> Result<(), &'static str> {
        let input = &self.input;
        let trunk = match (&self.architecture, &self.envelope, &self.domain.geometry) {
            (Architecture::Stack { channels, dropout }, Envelope::Stack(_), None) => (
                (1..=8).contains(&channels.len())
                    && channels.iter().all(|width| (1..=256).contains(width))
                    && dropout.is_none_or(|rate| (0.0..=0.9).contains(&rate)),
                "it needs 1 to 8 blocks of at most 256 channels, and a dropout rate of at most 0.9",
            ),
            (Architecture::Set(SetShape { slice_width, map_width, context }), Envelope::Set(_), Some(geometry)) => (
                [slice_width, map_width, context, &geometry.cells[1], &geometry.slices[1]]
                    .iter()
                    .all(|size| (1..=1024).contains(*size))
                    && slice_width.is_multiple_of(8),
                "its widths and sizes must be 1 to 1024, and its slice width a multiple of 8",
            ),
            _ => (false, "its domain or its envelope is of another architecture"),
        };
        let ordered = |parameter: &Parameter| parameter.width() > 0.0 && parameter.width().is_finite();
        let names: std::collections::HashSet<&String> =
            self.parameters.iter().chain(&self.assumed).map(|each| &each.name).collect();
        let flows = || self.flow.iter().chain(self.refits.iter().map(|refit| &refit.flow));
        let before = [self.head_dimension()].into_iter().chain(self.refit_dimensions());
        let converts = self.refits.iter().zip(before).all(|(refit, dimension)| {
            refit.conversion.as_ref().is_none_or(|each| each.is_sound() && each.passages.len() == dimension)
        });
        let rules = [
            (names.len() == self.head_dimension(), "two parameters have the same name"),
            (
                !self.parameters.is_empty() && self.head_dimension() <= 16 && self.parameters.iter().all(ordered),
                "it needs 1 to 16 parameters with priors",
            ),
            (
                self.parameters.iter().chain(&self.assumed).all(Parameter::has_plain_names)
                    && self.name.len() <= 255
                    && !self.name.contains(char::is_control),
                "its names must be one line of at most 255 bytes",
            ),
            (
                input.redshifts.is_sorted()
                    && self.domain.geometry.as_ref().is_none_or(|any| any.redshifts.is_sorted()),
                "its redshifts must ascend",
            ),
            (self.refits.len() <= MAX_REFITS, "it has been recalibrated more than 8 times"),
            (
                converts && self.refit_dimensions().last().unwrap_or(self.head_dimension()) == self.parameters.len(),
                "its recalibrations don't lead to its parameters",
            ),
            (self.bound.is_probit() || self.refits.is_empty(), "an unbounded model can't have a recalibration"),
            trunk,
            (
                flows().all(|flow| flow.context == self.architecture.context()),
                "its flow's context is not its network's",
            ),
            (
                (1..=512).contains(&input.cells) && (1..=256).contains(&input.redshifts.len()),
                "its input must be at most 512 cells by 256 redshifts",
            ),
            (
                flows().all(|flow| flow.bijectors <= 64 && (1..=512).contains(&flow.hidden)),
                "its flow must be at most 64 bijectors of width 512",
            ),
        ];
        rules.into_iter().find(|rule| !rule.0).map_or(Ok(()), |rule| Err(rule.1))?;
        let fits = input.cells >= self.architecture.stride()
            && self.architecture.features(input).iter().product::<usize>() <= 1 << 18;
        // A flow's slow direction takes a pass for each parameter.
        let sample_work: usize = flows().map(|flow| flow.bijectors * flow.hidden * (flow.hidden + 48)).sum();
        let quick =
            self.draw_work() <= MAX_DRAW_WORK && sample_work.saturating_mul(self.head_dimension()) <= MAX_SAMPLE_WORK;
        match (fits, quick) {
            (false, _) => Err("its blocks don't fit its input"),
            (_, false) => Err("it would take hours to run: its network or its flows are past the limits"),
            _ => Ok(()),
        }
    }
}
