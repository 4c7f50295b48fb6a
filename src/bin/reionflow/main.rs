//! The `reionflow` command.

mod calibrate;
mod dataset;
mod download;
mod evaluate;
mod facts;
mod files;
mod infer;
mod models;
mod options;
mod outputs;
mod progress;
mod recipe;
mod share;
mod simulate;
mod train;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Training frees and takes tens of megabytes at every layer. The system's allocator would hand
/// them back to the kernel each time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: options::Common,
}

#[derive(Subcommand)]
enum Command {
    /// Constrain the parameters from a map
    Infer(infer::Options),
    /// Measure a model's accuracy and calibration on labelled maps
    Evaluate(evaluate::Options),
    /// Make a dataset of labelled stacks
    Simulate(simulate::Options),
    /// Train the Bayesian network on a dataset
    Train(train::Options),
    /// Refit a model's last layer, with a flow, on maps that it was not trained on
    Calibrate(calibrate::Options),
    /// Print a link to a model or a result
    Share(share::Options),
}

/// Wrong options, of a kind that clap doesn't check.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Usage(anyhow::Error);

fn run(Cli { command, common }: Cli) -> anyhow::Result<()> {
    rayon::ThreadPoolBuilder::new()
        .num_threads(common.threads.map_or(0, usize::from))
        .use_current_thread()
        .build_global()?;
    match command {
        Command::Infer(options) => infer::run(&options, &common),
        Command::Evaluate(options) => evaluate::run(&options, &common),
        Command::Simulate(options) => simulate::run(&options, &common),
        Command::Train(options) => train::run(&options, &common),
        Command::Calibrate(options) => calibrate::run(&options, &common),
        Command::Share(options) => share::run(&options, &common),
    }
}

fn main() -> ExitCode {
    // burn loads a checkpoint's optimiser state onto its default device, which would be a GPU that may not exist.
    // SAFETY: no other thread has started.
    unsafe { std::env::set_var("BURN_DEVICE", "flex") };
    let Err(error) = run(Cli::parse()) else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::from(match error {
        _ if error.is::<infer::Refusal>() => 3,
        _ if error.is::<Usage>() => 2,
        _ => 1,
    })
}
