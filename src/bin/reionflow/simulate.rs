use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use half::f16;
use half::vec::HalfFloatVecExt;
use rayon::prelude::*;
use reionflow::cosmology::Version;
use reionflow::formats::labels::{self, Label};
use reionflow::formats::npy;
use reionflow::parameters::Parameter;
use reionflow::simulate::{BoxPlan, Settings, Simulator};
use serde::{Deserialize, Serialize};

use crate::files::{print, write_whole};
use crate::options::Common;
use crate::progress;

/// The file in a dataset that says how it was simulated.
pub const RECORD: &str = "simulation.json";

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
    /// Cells along a side of a box
    #[arg(long, value_name = "N", default_value_t = Settings::default().cells)]
    cells: usize,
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
    set: Vec<Setting>,
    /// Store float16, which halves the dataset and rounds to 0.05%
    #[arg(long)]
    half: bool,
}

#[derive(Clone, Copy)]
enum Setting {
    Hubble(f64),
    Baryons(f64),
    Tilt(f64),
    Version(Version),
    Gradient(bool),
}

fn parse_setting(text: &str) -> Result<Setting> {
    Ok(match text.split_once('=').unwrap_or_default() {
        ("h", value) => Setting::Hubble(value.parse()?),
        ("omega_b_h2", value) => Setting::Baryons(value.parse()?),
        ("n_s", value) => Setting::Tilt(value.parse()?),
        ("version", "3") => Setting::Version(Version::V3),
        ("version", "4") => Setting::Version(Version::V4),
        ("gradient", value @ ("on" | "off")) => Setting::Gradient(value == "on"),
        _ => anyhow::bail!("expected h=X, omega_b_h2=X, n_s=X, version=3|4 or gradient=on|off"),
    })
}

/// All that decides the contents of a dataset's files.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub settings: Settings,
    pub seed: u64,
    pub maps_per_box: usize,
    pub half: bool,
}

impl Options {
    fn settings(&self) -> Settings {
        let mut settings = Settings {
            cells: self.cells,
            refinement: self.refinement,
            cell_mpc: self.cell_size,
            ..Settings::default()
        };
        if !self.redshifts.is_empty() {
            settings.redshifts.clone_from(&self.redshifts);
        }
        for setting in &self.set {
            match *setting {
                Setting::Hubble(h) => settings.h = h,
                Setting::Baryons(omega) => settings.omega_b_h2 = omega,
                Setting::Tilt(n_s) => settings.n_s = n_s,
                Setting::Version(version) => settings.version = version,
                Setting::Gradient(on) => settings.gradient = on,
            }
        }
        settings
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
    let settings = options.settings();
    settings.check()?;
    let per_box = settings.cells.min(options.maps_per_box as usize);
    let record = Record { settings: settings.clone(), seed: common.seed, maps_per_box: per_box, half: options.half };
    claim(&options.out, &record)?;

    let shape = settings.layout().shape();
    let mut simulator = Simulator::new(settings)?;
    let mut table: Vec<Label> = Vec::new();
    let bar = progress::bar(options.maps as usize, "maps");
    for number in 0.. {
        let mut plan = BoxPlan::draw(common.seed, number as u64, per_box, shape[0]);
        let name = |slice: usize| format!("{number:05}-{slice:03}.npy");
        // Maps that an earlier, longer run left stay in the table.
        let wanted =
            |&slice: &usize| table.len() + slice < options.maps as usize || options.out.join(name(slice)).exists();
        plan.slices.truncate((0..per_box).take_while(wanted).count());
        if plan.slices.is_empty() {
            break;
        }
        let paths: Vec<PathBuf> = (0..plan.slices.len()).map(|slice| options.out.join(name(slice))).collect();
        let missing = !paths.iter().all(|path| path.exists());
        if missing {
            simulator.run(&plan).into_par_iter().zip(&paths).try_for_each(|(stack, path)| {
                let bytes = if options.half {
                    npy::write(&shape, &Vec::<f16>::from_f32_slice(&stack))
                } else {
                    npy::write(&shape, &stack)
                };
                write_whole(path, &bytes)
            })?;
        }
        table.extend((0..plan.slices.len()).map(|i| Label {
            file: name(i),
            values: plan.parameters(i),
            box_index: number,
        }));
        // The table keeps up with the run, at a cost that stays in proportion to its length.
        if missing && (number + 1).is_multiple_of(1 + number / 50) {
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
