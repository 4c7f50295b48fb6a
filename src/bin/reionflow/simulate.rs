use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use half::f16;
use half::vec::HalfFloatVecExt;
use rayon::prelude::*;
use reionflow::formats::labels::{self, Label};
use reionflow::formats::npy;
use reionflow::observation::{Given, Stated};
use reionflow::parameters::Parameter;
use reionflow::simulate::{BoxPlan, Boxes, RECORD, Record, Settings, Simulator, VariedBox};

use crate::files::{print, write_quickly, write_whole};
use crate::options::Common;
use crate::{facts, progress};

#[derive(clap::Args)]
pub struct Options {
    /// The dataset's folder. A run that was interrupted there is resumed
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// How many maps to make
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
    maps: u32,
    /// How many slices to take from each box, each with its own ζ and Tvir
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = clap::value_parser!(u32).range(1..))]
    maps_per_box: u32,
    /// Draw from the general model's prior, and vary the settings, redshifts and sizes as users do
    #[arg(long, conflicts_with_all = ["refinement", "cell_size", "redshifts", "set"])]
    vary: bool,
    /// Rescale each map to a cosmology of its own, as a training set needs
    #[arg(long, requires = "vary")]
    twins: bool,
    /// Cells along a side of a box [default: 128, or 64 to 128 with --vary]
    #[arg(long, value_name = "N")]
    cells: Option<usize>,
    /// Cells of the initial grid along one cell
    #[arg(long, value_name = "N", default_value_t = Settings::default().refinement)]
    refinement: usize,
    /// The size of a cell
    #[arg(long, value_name = "MPC", default_value_t = Settings::default().cell_mpc)]
    cell_size: f64,
    /// Ascending redshifts [default: 20 from 6 to 12]
    #[arg(long, value_name = "Z,Z,…", value_delimiter = ',')]
    redshifts: Vec<f64>,
    /// One of h, omega_b_h2, n_s, version=3|4 and gradient=on|off
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_setting)]
    set: Vec<Stated>,
    /// Store float16, which halves the dataset and rounds to 0.05%
    #[arg(long)]
    half: bool,
}

fn parse_setting(text: &str) -> Result<Stated> {
    let stated = facts::parse_setting(text)?;
    ensure!(stated.refinement.or(stated.node_step).is_none(), "expected h, omega_b_h2, n_s, version or gradient");
    Ok(stated)
}

impl Options {
    fn record(&self, seed: u64) -> Result<Record> {
        let paper = Settings::default().with(&facts::together(&self.set));
        let settings = Settings {
            cells: self.cells.unwrap_or(paper.cells),
            refinement: if self.vary { 4 } else { self.refinement },
            cell_mpc: self.cell_size,
            redshifts: if self.redshifts.is_empty() { paper.redshifts.clone() } else { self.redshifts.clone() },
            ..paper
        };
        settings.check()?;
        let (maps_per_box, half) = (self.maps_per_box as usize, self.half);
        Ok(if self.vary {
            Record { boxes: Boxes::Varied { cells: self.cells, twins: self.twins }, seed, maps_per_box, half }
        } else {
            Record { maps_per_box: maps_per_box.min(settings.cells), boxes: Boxes::Settings(settings), seed, half }
        })
    }
}

/// A map that is still to be made: its parameters, what its label says, and its shape.
type Planned = (Vec<f64>, Given, [usize; 3]);

enum Plan<'a> {
    Fixed(BoxPlan, &'a Settings),
    Varied(Box<VariedBox>),
}

impl<'a> Plan<'a> {
    fn draw(Record { boxes, seed, maps_per_box, .. }: &'a Record, number: u64) -> Self {
        match boxes {
            Boxes::Settings(settings) => {
                Self::Fixed(BoxPlan::draw(*seed, number, *maps_per_box, settings.cells), settings)
            }
            Boxes::Varied { cells, twins } => {
                Self::Varied(VariedBox::draw(*seed, number, *maps_per_box, *cells, *twins).into())
            }
        }
    }

    fn maps(&self) -> Vec<Planned> {
        match self {
            Self::Fixed(plan, settings) => (0..plan.slices.len())
                .map(|i| (plan.parameters(i), Given::default(), settings.layout().shape()))
                .collect(),
            Self::Varied(plan) => plan
                .maps
                .iter()
                .map(|map| (map.parameters.clone(), map.given.clone(), [map.side, map.side, map.given.redshifts.len()]))
                .collect(),
        }
    }

    /// The first `count` maps. Boxes with fixed settings share one `simulator`.
    fn run(self, count: usize, simulator: &mut Option<Simulator>) -> Result<Vec<Vec<f32>>> {
        Ok(match (self, simulator) {
            (Self::Fixed(mut plan, _), Some(simulator)) => {
                plan.slices.truncate(count);
                simulator.run(&plan)
            }
            (plan @ Self::Fixed(_, settings), simulator) => {
                *simulator = Some(Simulator::new(settings.clone())?);
                plan.run(count, simulator)?
            }
            (Self::Varied(mut plan), _) => {
                plan.maps.truncate(count);
                plan.run()?
            }
        })
    }
}

/// Makes `folder` this run's, unless it holds other data.
fn claim(folder: &Path, record: &Record) -> Result<()> {
    fs::create_dir_all(folder).with_context(|| format!("can't create {}", folder.display()))?;
    let path = folder.join(RECORD);
    if path.exists() {
        let same = serde_json::from_slice::<Record>(&fs::read(&path)?).is_ok_and(|earlier| earlier == *record);
        ensure!(
            same,
            "{} holds a run with another seed or other settings (see its {RECORD}); choose another folder",
            folder.display()
        );
        return Ok(());
    }
    ensure!(!folder.join("labels.csv").exists(), "{} already holds a dataset; choose another folder", folder.display());
    write_whole(&path, &serde_json::to_vec_pretty(record)?)
}

pub fn run(options: &Options, common: &Common) -> Result<()> {
    let record = options.record(common.seed())?;
    claim(&options.out, &record)?;

    let (mut table, mut simulator) = (Vec::<Label>::new(), None);
    let bar = progress::bar(options.maps as usize, "maps");
    for number in 0.. {
        let plan = Plan::draw(&record, number as u64);
        let name = |slice: usize| format!("{number:05}-{slice:03}.npy");
        let exists = |slice: usize| options.out.join(name(slice)).exists();
        // Maps that an earlier, longer run left stay in the table.
        let wanted = |&(slice, _): &(usize, Planned)| table.len() + slice < options.maps as usize || exists(slice);
        let maps: Vec<(usize, Planned)> = plan.maps().into_iter().enumerate().take_while(wanted).collect();
        if maps.is_empty() {
            break;
        }
        let missing = !(0..maps.len()).all(exists);
        if missing {
            let stacks = plan.run(maps.len(), &mut simulator)?;
            stacks.into_par_iter().zip(&maps).try_for_each(|(stack, (slice, (_, _, shape)))| {
                let bytes = if options.half {
                    npy::write(shape, &Vec::<f16>::from_f32_slice(&stack))
                } else {
                    npy::write(shape, &stack)
                };
                write_quickly(&options.out.join(name(*slice)), &bytes)
            })?;
        }
        let label = |(slice, (values, given, _))| Label {
            others: Vec::new(),
            file: name(slice),
            values,
            box_index: number,
            given,
        };
        table.extend(maps.into_iter().map(label));
        // The table keeps up with the run, at a cost that stays in proportion to its length.
        if missing && (number + 1).is_multiple_of(1 + number / 25) {
            write_table(&options.out, &table)?;
        }
        bar.set_position(table.len() as u64);
    }
    write_table(&options.out, &table)?;
    drop(bar);
    let (maps, boxes) = (table.len(), table.last().map_or(0, |label| label.box_index + 1));
    if common.json {
        print(serde_json::json!({"dataset": options.out.display().to_string(), "maps": maps, "boxes": boxes}))
    } else {
        print(format_args!("{maps} maps from {boxes} boxes in {}", options.out.display()))
    }
}

fn write_table(folder: &Path, table: &[Label]) -> Result<()> {
    write_whole(&folder.join("labels.csv"), &labels::write(table, &Parameter::of_the_paper()))
}
