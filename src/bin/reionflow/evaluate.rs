use std::path::PathBuf;

use anyhow::Result;
use rayon::prelude::*;
use reionflow::diagnostics::{Evaluation, Figures, Outcome};

use crate::dataset::Folder;
use crate::files::print;
use crate::options::{Common, Draws};
use crate::outputs::table;
use crate::{infer, models, progress};

#[derive(clap::Args)]
pub struct Options {
    /// A folder of maps with a labels.csv
    dataset: PathBuf,
    #[command(flatten)]
    draws: Draws,
}

pub fn run(options: &Options, common: &Common) -> Result<()> {
    let model = models::open(&common.model)?;
    let folder = Folder::open(&options.dataset, Some(&model.header), 0)?;
    folder.check_unseen_by(&model.header)?;
    let dataset = folder.dataset;
    let (device, bar) = (common.open_device()?, progress::bar(dataset.labels.len(), "maps"));
    let score = |index: usize| {
        let map = dataset.map(index)?;
        let (inference, _) = infer::settle(&model, &map, &device, common, &options.draws, |_| ())?;
        bar.inc(1);
        Ok(Outcome::new(&inference, &dataset.labels[index], model.check(&map).iter().any(|check| !check.passed)))
    };
    // One map's draws already fill a GPU.
    let maps_per_task = if device == burn::tensor::Device::flex() { 1 } else { usize::MAX };
    let outcomes: Vec<Outcome> =
        (0..dataset.labels.len()).into_par_iter().with_min_len(maps_per_task).map(score).collect::<Result<_>>()?;
    drop(bar);
    let evaluation = Evaluation::new(&outcomes, &dataset.parameters, common.seed);
    print(if common.json { serde_json::to_string(&evaluation)? } else { describe(&evaluation) })
}

fn describe(Evaluation { maps, boxes, refused, figures, errors, calibrated }: &Evaluation) -> String {
    let with_error = |figure: &dyn Fn(&Figures) -> f64| format!("{:.3} ± {:.3}", figure(figures), figure(errors));
    let heading =
        ["", "R²", "68.3% covers", "95.5% covers", "99.7% covers", "mean z", "mean σ"].map(String::from).into();
    let rows = figures.r2.keys().enumerate().map(|(i, name)| {
        let coverage = (0..3).map(|level| with_error(&|of| of.coverage[level][i]));
        let rest = [with_error(&|of| of.mean_z[i]), format!("{:.4}", figures.mean_std[i])];
        [name.clone(), with_error(&|of| of.r2[i])].into_iter().chain(coverage).chain(rest).collect()
    });
    let verdict = match calibrated {
        Some(true) => "calibrated",
        Some(false) => "not calibrated: a coverage or a mean z is over three errors from nominal",
        None => "too few boxes to judge calibration",
    };
    let (nll, mixture, table) =
        (with_error(&|of| of.nll), with_error(&|of| of.nll_mixture), table([heading].into_iter().chain(rows)));
    format!(
        "{maps} maps from {boxes} boxes; infer would refuse {refused}\n\n{table}\nNLL {nll}; of the mixture {mixture}\n{verdict}"
    )
}
