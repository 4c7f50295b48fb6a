//! A run's choices, from the command line and from a TOML file.

use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use reionflow::flow::{Bound, FlowKind};
use reionflow::network::Architecture;
use reionflow::observation::Layout;
use reionflow::parameters::Parameter;
use reionflow::train::Recipe;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
enum Kind {
    #[default]
    Paper,
    General,
}

#[derive(Clone, Default, Serialize, Deserialize, clap::Args)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Choices {
    /// The paper's network, for one layout, or the general one, for any slices [default: paper]
    #[arg(long)]
    architecture: Option<Kind>,
    /// The width of each block [default: the paper's, with fewer blocks for small maps]
    #[arg(long, value_name = "N,N,…", value_delimiter = ',')]
    channels: Option<Vec<usize>>,
    /// Use MC dropout at this rate, in place of Flipout
    #[arg(long, value_name = "RATE")]
    dropout: Option<f64>,
    /// The factor of an L2 term: on the weights with dropout, and on each ln σ otherwise [default: 0]
    #[arg(long, alias = "regularizer", value_name = "FACTOR")]
    #[serde(alias = "regularizer")]
    regulariser: Option<f64>,
    /// Train a flow too: iaf, maf or nvp
    #[arg(long, value_name = "KIND", value_parser = |text: &str| FlowKind::named(text).ok_or("expected iaf, maf or nvp"))]
    flow: Option<FlowKind>,
    /// Keep this model's trunk, and train only its last layer and the flow
    #[arg(long, value_name = "MODEL")]
    pub from: Option<String>,
    /// Let samples leave the prior, as the paper does
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    unbounded: Option<bool>,
    /// How many steps to take [default: 20000; for bare arrays ten passes, within 1000 to 20000]
    #[arg(long, value_name = "N")]
    steps: Option<usize>,
    /// Maps in a step [default: 16, or 512 for the general network]
    #[arg(long, value_name = "N")]
    batch: Option<usize>,
    /// Weight draws for each map in a step [default: 1]
    #[arg(long, value_name = "N")]
    draws: Option<usize>,
    /// The learning rate at its peak [default: 0.004, or 0.008 for the general network]
    #[arg(long, value_name = "RATE")]
    #[serde(alias = "learning_rate")]
    learning_rate: Option<f64>,
    /// The percentage of the steps, from the first, that see a quarter of each map [default: 75, or 0 for bare arrays]
    #[arg(long, value_name = "PERCENT")]
    cropped: Option<usize>,
    /// Flip and transpose the maps at random [default: true, or false for bare arrays]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    flips: Option<bool>,
    /// The percentage of the boxes that only judge the run, and choose the weights to keep [default: 10]
    #[arg(long, value_name = "PERCENT")]
    #[serde(alias = "held_out")]
    held_out: Option<usize>,
    #[arg(skip)]
    #[serde(skip_serializing)]
    pub seed: Option<u64>,
    #[arg(skip)]
    #[serde(skip_serializing)]
    parameters: Vec<Column>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with a name, as under [[parameters]]")]
struct Column {
    name: String,
    prior: Option<Vec<f64>>,
    label: Option<String>,
    latex: Option<String>,
}

fn within<T: PartialOrd + std::fmt::Display>(name: &str, value: Option<T>, range: RangeInclusive<T>) -> Result<()> {
    ensure!(value.is_none_or(|value| range.contains(&value)), "{name} must be {} to {}", range.start(), range.end());
    Ok(())
}

impl Choices {
    /// These, with the file's for what they leave open.
    pub fn over(&self, path: &Path) -> Result<Self> {
        let read = || -> Result<Self> {
            ensure!(std::fs::metadata(path)?.len() <= 1 << 20, "a recipe is a TOML file of under 1 MiB");
            let file: Self = toml::from_str(&std::fs::read_to_string(path)?)?;
            let mut both = toml::Table::try_from(&file)?;
            both.extend(toml::Table::try_from(self)?);
            Ok(Self { seed: file.seed, parameters: file.parameters, ..both.try_into()? })
        };
        read().with_context(|| format!("can't use the recipe {}", path.display()))
    }

    pub fn is_general(&self) -> bool {
        self.architecture == Some(Kind::General)
    }

    pub fn check(&self) -> Result<()> {
        within("steps", self.steps, 1..=1_000_000_000)?;
        within("batch", self.batch, 2..=if self.is_general() { 4096 } else { 256 })?;
        within("draws", self.draws, 1..=100)?;
        within("learning-rate", self.learning_rate, 1e-9..=1.0)?;
        within("cropped", self.cropped, 0..=90)?;
        within("held-out", self.held_out, 0..=50)?;
        within("dropout", self.dropout, 0.0..=0.9)?;
        within("regulariser", self.regulariser, 0.0..=1.0)?;
        within("the number of blocks", self.channels.as_ref().map(Vec::len), 1..=8)?;
        self.channels.iter().flatten().try_for_each(|&width| within("a block's channels", Some(width), 1..=256))?;
        let shapes_trunk = self.channels.is_some() || self.dropout.is_some();
        ensure!(!(self.is_general() && shapes_trunk), "channels and dropout are for the paper's network alone");
        let shapes = shapes_trunk
            || self.is_general()
            || self.unbounded.is_some()
            || self.regulariser.is_some()
            || !self.parameters.is_empty();
        ensure!(
            self.from.is_none() || !shapes,
            "with from, the model sets the parameters, architecture, channels, dropout, regulariser and bound; leave them out"
        );
        for (Column { name, prior, .. }, parameter) in self.parameters.iter().zip(self.parameters()) {
            let ascends =
                |prior: &Vec<f64>| prior.len() == 2 && parameter.width() > 0.0 && parameter.width().is_finite();
            ensure!(prior.as_ref().is_none_or(ascends), "the prior of {name} must be [low, high]");
            ensure!(
                parameter.has_plain_names(),
                "the names of {name:?} must each be one short line; put LaTeX in 'single quotes'"
            );
        }
        Ok(())
    }

    /// Those that the recipe lists. One that has no prior takes it from the labels.
    pub fn parameters(&self) -> Vec<Parameter> {
        let parameter = |Column { name, prior, label, latex }: Column| {
            let plain = Parameter::named(&name);
            let (label, latex) = (label.unwrap_or(plain.label), latex.unwrap_or(plain.latex));
            Parameter {
                name,
                label,
                latex: latex.trim_matches('$').into(),
                prior: prior.and_then(|edges| edges.try_into().ok()).unwrap_or(plain.prior),
            }
        };
        self.parameters.iter().cloned().map(parameter).collect()
    }

    /// Fills in the defaults for this many maps of this layout.
    pub fn settle(&mut self, layout: &Layout, maps: usize, seed: u64) -> Recipe {
        let (general, bare) = (self.is_general(), layout.is_bare());
        let batch = *self.batch.get_or_insert(if general { 512 } else { 16 });
        let steps = *self.steps.get_or_insert(if bare { (10 * maps / batch).clamp(1000, 20_000) } else { 20_000 });
        let channels = self.channels.clone().unwrap_or_else(|| Architecture::channels_for(layout.cells));
        let architecture =
            if general { Architecture::general() } else { Architecture::Stack { channels, dropout: self.dropout } };
        let learning_rate = *self.learning_rate.get_or_insert(if general { 8e-3 } else { 4e-3 });
        Recipe {
            flow: self.flow,
            bound: if self.unbounded == Some(true) { Bound::None } else { Bound::Probit },
            cropped_steps: steps * *self.cropped.get_or_insert(if bare { 0 } else { 75 }) / 100,
            flips: self.flips.unwrap_or(!bare),
            draws: self.draws.unwrap_or(1),
            regulariser: self.regulariser.unwrap_or(0.0),
            held_out: *self.held_out.get_or_insert(10),
            seed,
            ..Recipe::new(architecture, steps, batch, learning_rate)
        }
    }

    /// As options of the command line.
    pub fn in_words(&self) -> String {
        let option = |(name, value): (String, toml::Value)| match value {
            toml::Value::Boolean(is) => format!(" --{name}={is}"),
            other => format!(" --{name} {}", other.to_string().replace(['"', '[', ']', ' '], "")),
        };
        toml::Table::try_from(self).expect("checked choices serialise").into_iter().map(option).collect()
    }
}
