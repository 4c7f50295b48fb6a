use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use burn::tensor::Device;
use reionflow::formats::Source;
use reionflow::link::Portrait;
use reionflow::model::{Check, Model};
use reionflow::network::Runner;
use reionflow::observation::{Cause, Observation, ReadError, Reading};
use reionflow::posterior::{Inference, Provenance};

use crate::facts::Facts;
use crate::files::print;
use crate::options::{Common, DeviceChoice, Draws};
use crate::{models, outputs, progress};

#[derive(clap::Args)]
pub struct Options {
    /// The files of one observation: 21cmFAST's own, .npy, .npz, HDF5, FITS, .cbin or raw boxes
    #[arg(required = true, value_name = "MAP")]
    maps: Vec<PathBuf>,
    /// Treat every file as its own observation, and print a line of JSON for each
    #[arg(long, conflicts_with_all = ["out", "truth"])]
    each: bool,
    #[command(flatten)]
    draws: Draws,
    /// Write the figure, the samples and the tables here
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// The true parameters, to mark on the figure [default: the file's]
    #[arg(long, value_name = "X,X,…", value_delimiter = ',', requires = "out")]
    truth: Option<Vec<f64>>,
    /// Answer even if the map fails the model's checks, and mark the outputs
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    facts: Facts,
}

/// The map is not one that the model can judge.
#[derive(Debug, thiserror::Error)]
#[error("the model can't judge this map (--force answers anyway):{}", .0.iter().map(|check| format!("\n  {}", check.detail)).collect::<String>())]
pub struct Refusal(Vec<Check>);

/// Runs an inference to its end, and names the device that finished it.
pub fn settle(
    model: &Model,
    map: &Observation,
    device: &Device,
    common: &Common,
    draws: &Draws,
    on_update: impl Fn(&Inference),
) -> Result<(Inference, &'static str)> {
    let (mut inference, mut runner) =
        (Inference::new(model, common.seed(), draws.draws), Runner::new(&model.network, map, device));
    let mut on_gpu = *device != Device::flex();
    while !inference.done() {
        match pollster::block_on(inference.advance(&mut runner)) {
            Err(error) if on_gpu && common.device == DeviceChoice::Auto => {
                eprintln!("the GPU failed ({error}); going on with the CPU");
                (runner, on_gpu) = (Runner::new(&model.network, map, &Device::flex()), false);
            }
            result => result.map(|()| on_update(&inference))?,
        }
    }
    Ok((inference, if on_gpu { "gpu" } else { "cpu" }))
}

/// Adds the options that would help.
fn advise(error: ReadError) -> anyhow::Error {
    match &error.cause {
        Cause::Missing(needs) => {
            let lines: String = needs.iter().map(|need| format!("\n  --{:<9}  {}", need.name, need.what)).collect();
            anyhow!("{}: the file doesn't say all that is needed; please give{lines}", error.file)
        }
        Cause::Whole => anyhow!("{error}; use --each for several"),
        _ => anyhow!("{error}"),
    }
}

fn read(paths: &[PathBuf], model: &Model, options: &Options) -> Result<Reading> {
    let open = |path: &PathBuf| {
        let name = path.display().to_string();
        ensure!(!path.is_dir(), "{name} is a folder; name the files in it");
        Ok((name.clone(), File::open(path).and_then(Source::new).context(name)?))
    };
    model.header.read(paths.iter().map(open).collect::<Result<_>>()?, &options.facts.given()?).map_err(advise)
}

fn infer(
    Reading { name, observation: map, mut checks, truth, .. }: Reading,
    model: &Model,
    device: &Device,
    options: &Options,
    common: &Common,
) -> Result<(Inference, Portrait)> {
    checks.extend(model.check(&map));
    let failed: Vec<Check> = checks.iter().filter(|check| !check.passed).cloned().collect();
    ensure!(failed.is_empty() || options.force, anyhow::Error::new(Refusal(failed)).context(name));
    let bar = progress::bar(1, "draws");
    let (inference, device) = settle(model, &map, device, common, &options.draws, |inference| {
        bar.set_length(inference.expected_draws() as u64);
        bar.set_position(inference.samples().draws() as u64);
    })?;

    let provenance = Provenance { device: device.into(), ..Provenance::new(name, &map, checks) };
    let portrait = Portrait::new(&inference, provenance, truth.as_deref().or(options.truth.as_deref()));
    Ok((inference, portrait))
}

/// Every file gets its line. The status is that of the worst: unusable input, then a refusal.
fn infer_each(model: &Model, device: &Device, options: &Options, common: &Common) -> Result<()> {
    let mut failures = Vec::new();
    for path in &options.maps {
        let reading = read(std::slice::from_ref(path), model, options);
        match reading.and_then(|reading| infer(reading, model, device, options, common)) {
            Ok((_, portrait)) => print(portrait.report.to_json())?,
            Err(error) => {
                print(serde_json::json!({"file": path.display().to_string(), "error": format!("{error:#}")}))?;
                failures.push(error);
            }
        }
    }
    let summary = format!("{} of {} files have no result, among them", failures.len(), options.maps.len());
    failures.into_iter().min_by_key(anyhow::Error::is::<Refusal>).map_or(Ok(()), |error| Err(error.context(summary)))
}

pub fn run(options: &Options, common: &Common) -> Result<()> {
    let model = models::open(&common.model)?;
    let device = common.open_device(&model.network)?;
    if options.each {
        return infer_each(&model, &device, options, common);
    }
    let truth = options.truth.as_deref();
    let fits = |truth: &[f64]| {
        truth.len() == model.dimension()
            && truth.iter().zip(&model.header.parameters).all(|(&value, each)| each.allows(value))
    };
    ensure!(truth.is_none_or(fits), "--truth needs {} values, each inside its prior", model.dimension());
    let reading = read(&options.maps, &model, options)?;
    if let Some((given, stated)) = truth.zip(reading.truth.as_ref()) {
        let agree = given.iter().zip(stated).all(|(given, stated)| (given / stated - 1.0).abs() < 0.005);
        ensure!(agree, "the true parameters are {stated:?} in the file, but --truth differs; leave it out");
    }
    let (inference, portrait) = infer(reading, &model, &device, options, common)?;
    if let Some(folder) = &options.out {
        outputs::write_folder(folder, &inference, &portrait)?;
    }
    print(if common.json { portrait.report.to_json() } else { outputs::describe(&portrait.report) })
}
