//! The `reionflow` command.

mod files;
mod progress;
mod simulate;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

#[derive(Subcommand)]
enum Command {
    /// Make a dataset of labelled stacks
    Simulate(simulate::Options),
}

#[derive(clap::Args)]
#[command(next_help_heading = "Common options")]
struct Common {
    /// The seed of every random number
    #[arg(long, global = true, default_value_t = 0)]
    seed: u64,
    /// How many threads to use [default: one a core]
    #[arg(long, global = true, value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

fn run(Cli { command, common }: Cli) -> anyhow::Result<()> {
    rayon::ThreadPoolBuilder::new().num_threads(common.threads.map_or(0, usize::from)).build_global()?;
    match command {
        Command::Simulate(options) => simulate::run(&options, &common),
    }
}

fn main() -> ExitCode {
    match run(Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
