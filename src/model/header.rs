use serde::{Deserialize, Serialize};

use super::stack_limits::PAPER_MIN_CONTRAST;
use super::{Domain, Envelope};
use crate::flow::FlowShape;
use crate::network::{Architecture, SetShape};
use crate::observation::{Layout, Window};
use crate::parameters::Parameter;
use crate::simulate::Settings;

pub(super) const FORMAT: u64 = 2;

/// All of a model but its tensors.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub format: u64,
    pub name: String,
    pub parameters: Vec<Parameter>,
    /// The layout that a bare stack is taken to have.
    pub input: Layout,
    #[serde(default)]
    pub domain: Domain,
    pub architecture: Architecture,
    pub flow: Option<FlowShape>,
    /// The SHA-256 of the file that holds the trunk, if this one holds only a head and a flow.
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
    pub fn window(&self) -> Window {
        let Layout { cells, redshifts, .. } = &self.input;
        match &self.domain.geometry {
            Some(any) => Window { cells: any.cells[1], slices: any.slices[1], redshifts: any.redshifts },
            None => Window {
                cells: *cells,
                slices: redshifts.len(),
                redshifts: [redshifts[0], redshifts[redshifts.len() - 1]],
            },
        }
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
    pub(super) fn check(&self) -> Result<(), &'static str> {
        let input = &self.input;
        let trunk = match (&self.architecture, &self.envelope, &self.domain.geometry) {
            (Architecture::Stack { channels }, Envelope::Stack(_), None) => (
                (1..=8).contains(&channels.len()) && channels.iter().all(|width| (1..=256).contains(width)),
                "it needs 1 to 8 blocks of at most 256 channels",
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
        let names: std::collections::HashSet<&String> = self.parameters.iter().map(|each| &each.name).collect();
        let rules = [
            (names.len() == self.parameters.len(), "two parameters have the same name"),
            (
                (1..=16).contains(&self.parameters.len()) && self.parameters.iter().all(ordered),
                "it needs 1 to 16 parameters with priors",
            ),
            trunk,
            (
                self.flow.is_none_or(|flow| flow.context == self.architecture.context()),
                "its flow's context is not its network's",
            ),
            (
                (1..=512).contains(&input.cells) && (1..=256).contains(&input.redshifts.len()),
                "its input must be at most 512 cells by 256 redshifts",
            ),
            (
                self.flow.is_none_or(|flow| flow.bijectors <= 64 && (1..=512).contains(&flow.hidden)),
                "its flow must be at most 64 bijectors of width 512",
            ),
        ];
        rules.into_iter().find(|rule| !rule.0).map_or(Ok(()), |rule| Err(rule.1))?;
        let fits = input.cells.is_multiple_of(self.architecture.stride())
            && self.architecture.features(input).iter().product::<usize>() <= 1 << 18;
        if fits { Ok(()) } else { Err("its blocks don't fit its input") }
    }
}
