//! The options that say what a map's files don't.

use anyhow::{Context, Result};
use reionflow::observation::{Given, Stated};

#[derive(clap::Args)]
#[command(next_help_heading = "What a file doesn't say")]
pub struct Facts {
    /// One for each file, or for each plane of one file, or the first and last of a lightcone
    #[arg(long, value_name = "Z,Z,…", value_parser = checked("redshifts"))]
    redshifts: Option<String>,
    /// The side of a cell, in comoving Mpc
    #[arg(long, value_name = "MPC", value_parser = checked("cell-size"))]
    cell_size: Option<String>,
    /// The unit of brightness [default: mK, unless the map is too faint for that]
    #[arg(long, value_name = "mK|K", value_parser = checked("unit"))]
    unit: Option<String>,
    /// A setting of the simulation: h, omega_b_h2, n_s, version=3|4, gradient=on|off, refinement or node_step
    #[arg(long, value_name = "NAME=VALUE", value_delimiter = ',', value_parser = parse_setting)]
    set: Vec<Stated>,
    /// The plane of a coeval box, or how many planes deeper to cut a lightcone [default: 0]
    #[arg(long, value_name = "N", value_parser = checked("slice"))]
    slice: Option<String>,
    /// The axis of the line of sight, counted from 0 as NumPy does [default: worked out]
    #[arg(long, value_name = "N", value_parser = checked("axis"))]
    axis: Option<String>,
    /// The array to read, in a file that holds several
    #[arg(long, value_name = "NAME")]
    dataset: Option<String>,
}

/// Makes a value that can't be read a mistake of usage.
fn checked(name: &'static str) -> impl Fn(&str) -> Result<String> + Clone {
    move |text| Ok(Given::default().set(name, text).map(|()| text.into())?)
}

pub fn parse_setting(text: &str) -> Result<Stated> {
    let (name, value) = text.split_once('=').context("write NAME=VALUE, with a decimal point in a number")?;
    let mut stated = Stated::default();
    stated.set(name.trim(), value)?;
    Ok(stated)
}

/// The settings together. The last to state one counts.
pub fn together(settings: &[Stated]) -> Stated {
    settings.iter().rfold(Stated::default(), |all, one| all.or(one))
}

impl Facts {
    pub fn given(&self) -> Result<Given> {
        let Self { redshifts, cell_size, unit, set, slice, axis, dataset } = self;
        let names = ["redshifts", "cell-size", "unit", "slice", "axis", "dataset"];
        let options = names.into_iter().zip([redshifts, cell_size, unit, slice, axis, dataset]);
        let mut options = options.filter_map(|(name, text)| Some((name, text.as_ref()?)));
        let mut given = Given { stated: together(set), ..Given::default() };
        options.try_for_each(|(name, text)| given.set(name, text))?;
        Ok(given)
    }
}
