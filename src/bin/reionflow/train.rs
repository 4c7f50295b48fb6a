use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use burn::tensor::Device;
use reionflow::model::Card;
use reionflow::network::Architecture;
use reionflow::train::{Recipe, Trainer};

use crate::files::{check_writable, write_whole};
use crate::options::{Common, DeviceChoice};
use crate::{dataset, models, progress};

const CHECKPOINT_INTERVAL: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Options {
    /// A folder of maps with a labels.csv
    dataset: PathBuf,
    /// The model to write. An interrupted run resumes from FILE.checkpoint
    #[arg(long, value_name = "FILE", value_parser = models::parse_out)]
    out: PathBuf,
    /// The paper's network, for one layout, or the general one, for any slices
    #[arg(long, default_value = "paper", value_parser = ["paper", "general"])]
    architecture: String,
    /// How many steps to take
    #[arg(long, value_name = "N", default_value_t = 20_000, value_parser = clap::value_parser!(u32).range(1..))]
    steps: u32,
    /// The percentage of the steps, from the first, that see a quarter of each map
    #[arg(long, value_name = "PERCENT", default_value_t = 75, value_parser = clap::value_parser!(u8).range(0..=90))]
    cropped: u8,
    /// Maps in a step [default: 16, or 512 for the general network]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(2..=4096))]
    batch: Option<u16>,
    /// The learning rate at its peak [default: 0.004, or 0.008 for the general network]
    #[arg(long, value_name = "RATE", value_parser = parse_rate)]
    learning_rate: Option<f64>,
    /// Keep this much of the dataset in memory; the rest is read at every use
    #[arg(long, value_name = "GB", default_value_t = 2)]
    cache: u16,
}

fn parse_rate(text: &str) -> Result<f64> {
    text.parse().ok().filter(|rate| *rate > 0.0 && *rate <= 1.0).context("expected a number above 0 and at most 1")
}

pub fn run(options: &Options, common: &Common) -> Result<()> {
    let Options { steps, cropped, .. } = *options;
    // The general network reads each map once.
    let (architecture, batch, learning_rate, cache) = match options.architecture.as_str() {
        "general" => (Architecture::general(), 512, 8e-3, 0),
        _ => (Architecture::of_the_paper(), 16, 4e-3, options.cache),
    };
    let (batch, learning_rate) = (options.batch.unwrap_or(batch), options.learning_rate.unwrap_or(learning_rate));
    ensure!(batch <= 256 || options.architecture == "general", "the paper's network takes batches of at most 256 maps");
    let suite = dataset::open(&options.dataset, None, &[], u64::from(cache) * 1_000_000_000)?;
    let (data, dataset) = (suite.description(), suite.into_dataset());
    check_writable(&options.out)?;
    let steps = steps as usize;
    let recipe = Recipe {
        architecture,
        steps,
        cropped_steps: steps * usize::from(cropped) / 100,
        batch: batch.into(),
        learning_rate,
        seed: common.seed,
    };
    let device = if common.device == DeviceChoice::Gpu { common.open_any_device()? } else { Device::flex() };
    let bar = progress::bar(dataset.labels.len(), "maps");
    let mut trainer = Trainer::new(&dataset, recipe, &device, || bar.inc(1))?;
    drop(bar);
    let checkpoint = options.out.with_added_extension("checkpoint");
    if checkpoint.exists() {
        trainer.resume(&fs::read(&checkpoint)?).with_context(|| checkpoint.display().to_string())?;
        eprintln!("resuming at step {}", trainer.steps_done());
    }

    let (bar, mut saved) = (progress::bar(steps, "steps"), Instant::now());
    while trainer.steps_done() < steps {
        trainer.step()?;
        bar.set_position(trainer.steps_done() as u64);
        if saved.elapsed() > CHECKPOINT_INTERVAL || trainer.steps_done() == steps {
            write_whole(&checkpoint, &trainer.checkpoint())?;
            bar.suspend(|| eprintln!("step {} of {steps}: NLL {:.2}", trainer.steps_done(), trainer.recent_nll()));
            saved = Instant::now();
        }
    }
    drop(bar);
    let command = format!(
        "reionflow train {} --architecture {} --steps {steps} --cropped {cropped} --batch {batch} --learning-rate {learning_rate} --seed {} --out {}",
        models::file_name(&options.dataset),
        options.architecture,
        common.seed,
        models::file_name(&options.out)
    );
    let (mut model, nll) = (trainer.model()?, trainer.recent_nll());
    let scores = serde_json::json!({"training_nll": nll});
    model.sign(&models::name_of(&options.out), Card { command, seed: common.seed, data, scores });
    models::save(&model, &options.out, &format!("The training NLL is {nll:.3}."), common)?;
    Ok(fs::remove_file(checkpoint)?)
}
