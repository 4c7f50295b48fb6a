use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use burn::tensor::Device;
use indicatif::HumanDuration;
use reionflow::flow::prior_nll;
use reionflow::model::Card;
use reionflow::parameters::Parameter;
use reionflow::plot::LossPlot;
use reionflow::train::{Dataset, Look, Recipe, Trainer};

use crate::files::{check_writable, write_whole};
use crate::options::{Common, DeviceChoice};
use crate::recipe::Choices;
use crate::{Usage, dataset, models, progress};

const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Options {
    /// A folder or zip of .npy maps with a labels.csv
    dataset: PathBuf,
    /// The model to write. An interrupted run resumes from FILE.checkpoint
    #[arg(long, value_name = "FILE", value_parser = models::parse_out)]
    out: PathBuf,
    /// A TOML file with the parameters, the seed and any of the options below. The command line's come first
    #[arg(long, value_name = "FILE")]
    recipe: Option<PathBuf>,
    #[command(flatten)]
    choices: Choices,
    /// Keep this much of the dataset in memory; the rest is read at every use
    #[arg(long, value_name = "GB", default_value_t = 2)]
    cache: u16,
}

/// Says how the set was understood, while there is time to stop.
fn announce(dataset: &Dataset, recipe: &Recipe, unused: &[String]) {
    let (count, shape) = (dataset.labels.len(), dataset.layout.shape());
    let kind =
        if dataset.layout.is_bare() { format!("bare arrays of shape {shape:?}") } else { "21-cm stacks in mK".into() };
    let priors: Vec<String> = dataset.parameters.iter().map(Parameter::prior_in_words).collect();
    eprintln!("{count} {kind}{}; {}", if recipe.flips { ", flipped at random" } else { "" }, priors.join(", "));
    if !unused.is_empty() {
        eprintln!("these columns are not used, unless a recipe lists them as parameters: {}", unused.join(", "));
    }
    for Parameter { name, .. } in dataset.uneven_parameters() {
        eprintln!("{name} is not spread evenly, and the model takes its spread as the prior; would its logarithm be?");
    }
}

fn describe(look: &Look) -> String {
    format!("NLL {:.2}{}", look.fitted, look.held_out.map(|nll| format!(", held out {nll:.2}")).unwrap_or_default())
}

fn loss_plot(looks: &[Look], steps: usize) -> LossPlot {
    let point = |look: &Look| (look.step, [look.fitted, look.held_out.unwrap_or(f64::NAN)]);
    LossPlot { unit: "step", length: steps, original: None, points: looks.iter().map(point).collect() }
}

fn take_steps(trainer: &mut Trainer, steps: usize, checkpoint: &Path, figure: &Path) -> Result<()> {
    let (bar, start, work) = (progress::counter(steps, "steps"), Instant::now(), trainer.work_left());
    let mut saved = start;
    while trainer.progress().step < steps {
        let (looked, progress) = (trainer.step()?, trainer.progress());
        let left = HumanDuration(start.elapsed().mul_f64(trainer.work_left() / (work - trainer.work_left())));
        let state: String = progress.looks.last().map(|look| format!("{}; ", describe(look))).unwrap_or_default();
        bar.set_position(progress.step as u64);
        bar.set_message(format!("{state}{left} left"));
        if looked || saved.elapsed() > CHECKPOINT_INTERVAL {
            write_whole(checkpoint, &trainer.checkpoint())?;
            write_whole(figure, loss_plot(&progress.looks, steps).to_svg().as_bytes())?;
            if bar.is_hidden() {
                eprintln!("step {} of {steps}: {}", progress.step, bar.message());
            }
            saved = Instant::now();
        }
    }
    Ok(())
}

pub fn run(options: &Options, common: &Common) -> Result<()> {
    options.choices.check().map_err(Usage)?;
    let mut choices = options.recipe.as_ref().map_or(Ok(options.choices.clone()), |path| options.choices.over(path))?;
    choices.check()?;
    let base = choices.from.as_deref().map(models::open).transpose()?;
    let parameters = base.as_ref().map_or_else(|| choices.parameters(), |base| base.header.parameters.clone());
    // The general network reads each map once.
    let cache_bytes = if choices.is_general() { 0 } else { u64::from(options.cache) * 1_000_000_000 };
    let suite = dataset::open_to_train(&options.dataset, parameters, choices.is_general(), cache_bytes)?;
    let (data, unused, dataset) = (suite.description(), suite.unused_columns()?, suite.into_dataset());
    let (checkpoint, figure) = (options.out.with_added_extension("checkpoint"), options.out.with_extension("loss.svg"));
    check_writable(&options.out)?;
    base.iter().try_for_each(|base| models::check_keeps_base(base, &options.out))?;
    let seed = common.given_seed.or(choices.seed).unwrap_or(0);
    let recipe = choices.settle(&dataset.layout, dataset.labels.len(), seed);
    let steps = recipe.steps;
    announce(&dataset, &recipe, &unused);

    let device = if common.device == DeviceChoice::Gpu { common.open_any_device()? } else { Device::flex() };
    let bar = progress::bar(dataset.labels.len(), "maps");
    let mut trainer = match &base {
        Some(base) => Trainer::after(base, &dataset, recipe, &device, || bar.inc(1))?,
        None => Trainer::new(&dataset, recipe, &device, || bar.inc(1))?,
    };
    drop(bar);
    if checkpoint.exists() {
        trainer.resume(&fs::read(&checkpoint)?).with_context(|| checkpoint.display().to_string())?;
        eprintln!("resuming at step {}", trainer.progress().step);
    }
    take_steps(&mut trainer, steps, &checkpoint, &figure)?;

    choices.from = base.map(|base| base.header.name);
    let command = format!(
        "reionflow train {}{}{} --seed {seed} --out {}",
        models::file_name(&options.dataset),
        options.recipe.as_deref().map(|path| format!(" --recipe {}", models::file_name(path))).unwrap_or_default(),
        choices.in_words(),
        models::file_name(&options.out)
    );
    let (mut model, look) = (trainer.model()?, trainer.progress().kept().expect("a run ends with a look"));
    if look.held_out.unwrap_or(look.fitted) > prior_nll(&dataset.parameters) - 0.05 {
        eprintln!("the model does no better than the prior; try more steps, or a lower learning rate");
    }
    let scores = serde_json::json!({"step": look.step, "training_nll": look.fitted, "held_out_nll": look.held_out});
    model.sign(&models::name_of(&options.out), Card { command, seed, data, scores });
    let details = format!("It has the weights of step {}: {}. See {}.", look.step, describe(look), figure.display());
    models::save(&model, &options.out, &details, common)?;
    Ok(fs::remove_file(checkpoint)?)
}
