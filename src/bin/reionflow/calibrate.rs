use std::path::PathBuf;

use anyhow::{Result, ensure};
use reionflow::flow::FlowKind;
use reionflow::model::sha256;
use reionflow::train::Recalibration;

use crate::dataset::Folder;
use crate::files::check_writable;
use crate::options::Common;
use crate::{models, progress};

#[derive(clap::Args)]
pub struct Options {
    /// A folder of maps with a labels.csv, from boxes that the model was not trained on
    dataset: PathBuf,
    /// The kind of flow
    #[arg(long, default_value = "iaf", value_parser = ["iaf", "maf", "nvp"])]
    flow: String,
    /// The recalibrated model to write
    #[arg(long, value_name = "FILE", value_parser = models::parse_out)]
    out: PathBuf,
    /// Put the trunk in the file too, so that it needs no base
    #[arg(long)]
    whole: bool,
}

pub fn run(options: &Options, common: &Common) -> Result<()> {
    let base = models::open(if common.model == "auto" { "paper-flipout" } else { &common.model })?;
    let folder = Folder::open(&options.dataset, Some(&base.header), 0)?;
    check_writable(&options.out)?;
    let trunk = base.header.base.as_ref().unwrap_or(&base.sha256);
    let replaces_trunk = std::fs::read(&options.out).is_ok_and(|bytes| sha256(&bytes) == *trunk);
    ensure!(
        !replaces_trunk,
        "{} holds the trunk that the recalibration needs; choose another file",
        options.out.display()
    );
    folder.check_unseen_by(&base.header)?;

    let kind: FlowKind = serde_json::from_value(options.flow.as_str().into())?;
    let bar = progress::bar(folder.dataset.labels.len(), "maps");
    let mut recalibration = Recalibration::new(&base, &folder.dataset, kind, common.seed, || bar.inc(1))?;
    drop(bar);
    let bar = progress::bar(Recalibration::ROUNDS, "rounds");
    for nll in bar.wrap_iter(&mut recalibration) {
        bar.set_message(format!("(held-out NLL {nll:.3})"));
    }
    drop(bar);

    let command = format!(
        "calibrate {} --model {} --flow {}{}",
        models::file_name(&options.dataset),
        base.header.name,
        options.flow,
        if options.whole { " --whole" } else { "" }
    );
    let scores = serde_json::json!({"held_out_nll_mixture": {"before": recalibration.initial_nll, "after": recalibration.best_nll}});
    let mut model = recalibration.model();
    model.header.base.take_if(|_| options.whole);
    models::save(model, &options.out, &command, &folder, scores, common)
}
