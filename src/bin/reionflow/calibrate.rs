use std::path::PathBuf;

use anyhow::{Result, anyhow};
use burn::tensor::Device;
use pollster::block_on;
use rayon::prelude::*;
use reionflow::flow::FlowKind;
use reionflow::model::Model;
use reionflow::train::Suite;
use reionflow::train::recalibration::{
    Choices, Measured, Plan, Recalibration, RecalibrationError, Verdict, parse_frozen,
};

use crate::files::check_writable;
use crate::options::{Common, DeviceChoice};
use crate::outputs::table;
use crate::{dataset, models, progress};

#[derive(clap::Args)]
pub struct Options {
    /// A folder or zip of labelled maps, from boxes that the model was not trained on
    dataset: PathBuf,
    /// The kind of flow
    #[arg(long, default_value = "iaf", value_parser = FlowKind::ALL.map(FlowKind::name))]
    flow: String,
    /// The recalibrated model to write
    #[arg(long, value_name = "FILE", value_parser = models::parse_out)]
    out: PathBuf,
    /// Parameters that the set doesn't vary, with their values if the labels lack them
    #[arg(long, value_name = "NAME[=VALUE],…", value_parser = |text: &str| parse_frozen(text).map(|_| text.to_owned()))]
    freeze: Vec<String>,
    /// Put the trunk in the file too, so that it needs no base
    #[arg(long)]
    whole: bool,
}

/// `auto` is the paper's network if it takes the set's first map, and otherwise `general`.
fn open(options: &Options, choices: &Choices, name: &str) -> Result<(Model, Suite)> {
    let with = |name: &str| -> Result<_> {
        let model = models::open(name)?;
        Ok((dataset::open(&options.dataset, &model.header, &choices.fixed())?, model))
    };
    let (suite, model) = with(name)?;
    if name == "auto" {
        let (paper, first) = (models::open("paper-flipout")?.header, suite.reading(&suite.labels[0])?);
        if paper.domain.check_grid(&first.observation.layout, &paper.input).passed {
            return open(options, choices, "paper-flipout");
        }
    }
    Ok((model, suite))
}

fn measure(plan: &Plan, suite: &Suite, device: &Device) -> Result<Vec<Measured>> {
    let bar = progress::bar(suite.labels.len(), "maps");
    let measure = |index: usize| {
        let measured = block_on(plan.measure(index, suite.reading(&suite.labels[index])?, device))?;
        bar.inc(1);
        Ok(measured)
    };
    // One map's draws already fill a GPU.
    let maps_per_task = if *device == Device::flex() { 1 } else { usize::MAX };
    (0..suite.labels.len()).into_par_iter().with_min_len(maps_per_task).map(measure).collect()
}

fn describe(verdict: &Verdict) -> String {
    let heading = ["", "68.3% covers, before", "after", "95.5% covers, before", "after"].map(String::from).into();
    let scores = verdict.labels.iter().zip(verdict.before.coverage.iter().zip(&verdict.after.coverage));
    let rows = scores.map(|(label, (before, after))| {
        [label.clone()]
            .into_iter()
            .chain([before[0], after[0], before[1], after[1]].map(|share| format!("{share:.2}")))
            .collect()
    });
    let priors = verdict.model.header.priors_in_words().join(", ");
    format!("{}\n\n{}\nThe prior is {priors}.", verdict.summary(), table([heading].into_iter().chain(rows)))
}

pub fn run(options: &Options, common: &Common) -> Result<()> {
    let (flow, freeze) = (FlowKind::named(&options.flow).expect("clap has checked it"), options.freeze.join(","));
    let choices = Choices { flow, seed: common.seed(), frozen: parse_frozen(&freeze).expect("clap has checked it") };
    let (base, suite) = open(options, &choices, &common.model)?;
    check_writable(&options.out)?;
    models::check_keeps_base(&base, &options.out)?;
    let command = choices.command(
        &models::file_name(&options.dataset),
        &base.header.name,
        options.whole,
        &models::file_name(&options.out),
    );
    let plan = Plan::new(&base, &suite.labels, choices).map_err(|error| match &error {
        RecalibrationError::Constant(names) => anyhow!("{error}: --freeze {}", names.join(",")),
        _ => error.into(),
    })?;

    // A step is hundreds of tiny operations, so training goes to the GPU only on demand.
    let trainer = if common.device == DeviceChoice::Gpu { common.open_any_device()? } else { Device::flex() };
    let trunk = match base.network.suits_gpu() {
        true if common.device == DeviceChoice::Gpu => trainer.clone(),
        true => common.open_any_device()?,
        false => Device::flex(),
    };
    let maps = measure(&plan, &suite, &trunk)?;
    let (mut recalibration, bar) = (block_on(Recalibration::new(plan, maps, &trainer))?, progress::bar(1, "rounds"));
    while let Some(round) = block_on(recalibration.round())? {
        bar.inc_length(1);
        bar.inc(1);
        bar.set_message(format!("(held-out NLL {:.3})", round.held_out));
    }
    let mut verdict = block_on(recalibration.finish())?;
    drop(bar);

    if let Some(first) = verdict.left_out.first() {
        eprintln!("maps left out, for failing a check: {}. The first is {first}", verdict.left_out.len());
    }
    verdict.sign(&models::name_of(&options.out), command, suite.description());
    verdict.model.header.base.take_if(|_| options.whole);
    models::save(&verdict.model, &options.out, &describe(&verdict), common)
}
