use std::path::PathBuf;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use reionflow::diagnostics::{Score, Validation, refusals};
use reionflow::formats::Named;
use reionflow::formats::labels::Label;
use reionflow::model::Model;
use reionflow::numerics::random::{Key, Purpose};
use reionflow::observation::{Layout, Observation, Stated};
use reionflow::train::Dataset;

use crate::facts::{parse_setting, together};
use crate::files::{check_writable, print, write_whole};
use crate::options::{Common, Draws};
use crate::outputs::table;
use crate::{dataset, infer, models, progress};

#[derive(clap::Args)]
pub struct Options {
    /// A folder or zip of labelled maps
    dataset: PathBuf,
    #[command(flatten)]
    draws: Draws,
    /// State a setting for the maps whose labels don't
    #[arg(long, value_name = "NAME=VALUE", value_delimiter = ',', value_parser = parse_setting)]
    set: Vec<Stated>,
    /// Score only the maps whose labels state this setting
    #[arg(long, value_name = "NAME=VALUE", value_delimiter = ',', value_parser = parse_setting)]
    only: Vec<Stated>,
    /// Don't tell the model any setting
    #[arg(long, conflicts_with = "set")]
    unstated: bool,
    /// Keep only the slice that is nearest to each of these
    #[arg(long, value_name = "Z,Z,…", value_delimiter = ',')]
    redshifts: Vec<f64>,
    /// Keep only this many cells a side
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    crop: Option<u16>,
    /// In place of scores, count how often the checks refuse the maps, as they are and spoilt
    #[arg(long, conflicts_with = "draws")]
    refusals: bool,
    /// Write the scores, the diagnostics and their figures to one HTML file
    #[arg(long, value_name = "FILE", conflicts_with = "refusals")]
    report: Option<PathBuf>,
}

impl Options {
    fn chooses(&self, label: &Label) -> bool {
        self.only.iter().all(|wanted| wanted.or(&label.given.stated) == label.given.stated)
    }

    /// Those that change the scores, as they would be typed.
    fn in_words(&self) -> String {
        let settings = |stated: &[Stated]| {
            let numbers = Stated::NAMES.into_iter().zip(together(stated).numbers());
            numbers
                .filter_map(|(name, number)| Some(format!("{name}={}", Stated::text(name, number?))))
                .collect::<Vec<_>>()
        };
        let lists = [
            ("set", settings(&self.set)),
            ("only", settings(&self.only)),
            ("redshifts", self.redshifts.iter().map(f64::to_string).collect()),
            ("crop", self.crop.iter().map(u16::to_string).collect()),
            ("draws", self.draws.draws.iter().map(usize::to_string).collect()),
        ];
        let given = lists
            .into_iter()
            .filter(|(_, list)| !list.is_empty())
            .map(|(name, list)| format!(", --{name} {}", list.join(",")));
        given.chain(self.unstated.then(|| ", --unstated".into())).collect()
    }

    /// The part of a map that the model is shown.
    fn view(&self, model: &Model, map: Observation) -> Observation {
        let stated = map.stated.or(&together(&self.set));
        let map = Observation {
            stated: model.header.domain.tell(&if self.unstated { Stated::default() } else { stated }),
            ..map
        };
        if self.redshifts.is_empty() && self.crop.is_none() {
            return map;
        }
        let Layout { cells: all, cell_mpc, redshifts } = &map.layout;
        let nearest = |z: &f64| {
            (0..redshifts.len()).min_by(|&a, &b| (redshifts[a] - z).abs().total_cmp(&(redshifts[b] - z).abs()))
        };
        let wanted =
            |&slice: &usize| self.redshifts.is_empty() || self.redshifts.iter().any(|z| nearest(z) == Some(slice));
        let (slices, cells): (Vec<usize>, _) =
            ((0..redshifts.len()).filter(wanted).collect(), self.crop.map_or(*all, usize::from).min(*all));
        let pixels = map
            .brightness_mk
            .chunks(all * redshifts.len())
            .take(cells)
            .flat_map(|row| row.chunks(redshifts.len()).take(cells));
        Observation {
            brightness_mk: pixels.flat_map(|pixel| slices.iter().map(|&slice| pixel[slice])).collect(),
            layout: Layout {
                cells,
                cell_mpc: *cell_mpc,
                redshifts: slices.iter().map(|&slice| redshifts[slice]).collect(),
            },
            ..map
        }
    }
}

fn count_refusals(model: &Model, dataset: &Dataset, options: &Options, common: &Common) -> Result<()> {
    let (key, bar) = (Key::new(common.seed(), Purpose::Spoiling), progress::bar(dataset.labels.len(), "maps"));
    let judge = |index: usize| {
        bar.inc(1);
        Ok(refusals(model, &options.view(model, dataset.map(index)?), key.child(index as u64)))
    };
    let maps: Vec<_> = (0..dataset.labels.len()).into_par_iter().map(judge).collect::<Result<_>>()?;
    drop(bar);
    let count = |(kind, name): (usize, &String)| {
        let verdicts = maps.iter().filter_map(|map| map[kind]);
        (name.clone(), [verdicts.clone().filter(|&refused| refused).count(), verdicts.count()])
    };
    let counts: Named<[usize; 2]> = maps[0].keys().enumerate().map(count).collect();
    if common.json {
        let entry = |(name, [refused, maps]): (&String, &[usize; 2])| {
            (name.clone(), serde_json::json!({"refused": refused, "maps": maps}))
        };
        return print(serde_json::Value::Object(counts.iter().map(entry).collect()));
    }
    let rows = counts.iter().map(|(name, &[refused, maps])| {
        vec![name.clone(), maps.to_string(), format!("{:.1}%", 100.0 * refused as f64 / maps.max(1) as f64)]
    });
    print(table([["", "maps", "refused"].map(String::from).into()].into_iter().chain(rows)))
}

pub fn run(options: &Options, common: &Common) -> Result<()> {
    let model = models::open(&common.model)?;
    let mut dataset = dataset::open(&options.dataset, &model.header, &[])?.into_dataset();
    dataset.check_labels_suit(&model.header)?.inspect(|note| eprintln!("{note}"));
    dataset.labels.retain(|label| options.chooses(label));
    ensure!(!dataset.labels.is_empty(), "no map's label states what --only asks for");
    if options.refusals {
        return count_refusals(&model, &dataset, options, common);
    }
    options.report.as_deref().map(check_writable).transpose()?;
    let (device, bar) = (common.open_device(&model.network)?, progress::bar(dataset.labels.len(), "maps"));
    let score = |index: usize| {
        let map = options.view(&model, dataset.map(index)?);
        let (inference, _) = infer::settle(&model, &map, &device, common, &options.draws, |_| ())?;
        bar.inc(1);
        Ok(Score::new(&inference, &map, &dataset.labels[index], index))
    };
    // One map's draws already fill a GPU.
    let maps_per_task = if device == burn::tensor::Device::flex() { 1 } else { usize::MAX };
    let scores =
        (0..dataset.labels.len()).into_par_iter().with_min_len(maps_per_task).map(score).collect::<Result<_>>()?;
    drop(bar);
    let validation @ Validation { evaluation, diagnosis, .. } =
        &Validation::new(scores, &dataset.parameters, common.seed());
    if let Some(path) = &options.report {
        let (set, name, hash) = (models::file_name(&options.dataset), &model.header.name, &model.sha256);
        let subject = format!(
            "The model {name} (SHA-256 {hash}) on {set}, with the seed {}{}.",
            common.seed(),
            options.in_words()
        );
        write_whole(path, validation.to_html(&subject).as_bytes())?;
    }
    if common.json {
        return print(serde_json::to_string(validation)?);
    }
    let ([counts, nll, verdict], scores) = (evaluation.lines(), table(evaluation.table()));
    let verdicts = table(diagnosis.verdicts().map(|(title, _, verdict)| vec![title.into(), verdict.into()]));
    print(format_args!("{counts}\n\n{scores}\n{verdicts}\n{nll}\n{verdict}"))
}
