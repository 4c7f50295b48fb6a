//! The HDF5 files of 21cmFAST v3 and v4: coeval boxes, lightcones and the cache.

use std::collections::BTreeMap;

use super::{Facts, allowed, last_part};
use crate::cosmology::Version;
use crate::formats::{Contents, Value};
use crate::observation::distance::Distances;
use crate::observation::{Cause, Check, Departure, Stated, Unit};

const LIGHTCONE: &str = "lightcones/brightness_temp";
const BRIGHTNESS: [&str; 3] =
    [LIGHTCONE, "BrightnessTemp/brightness_temp", "BrightnessTemp/OutputFields/brightness_temp"];
const V3_GROUPS: [&str; 6] =
    ["user_params", "cosmo_params", "astro_params", "flag_options", "_globals", "global_params"];

pub(super) struct Header<'a> {
    contents: &'a Contents,
    version: Version,
    /// The path of the group that holds the groups of settings.
    root: &'a str,
    settings: BTreeMap<&'a str, &'a Value>,
}

impl<'a> Header<'a> {
    pub fn find(contents: &'a Contents) -> Option<Self> {
        // Each struct of a v4 coeval file has a copy of the inputs. The brightness's is first in the alphabet.
        let v4_root = contents.attributes.keys().find_map(|path| path.strip_suffix("simulation_options/HII_DIM"));
        let (version, root) = match v4_root {
            Some(root) => (Version::V4, root),
            None => (Version::V3, contents.attributes.get("user_params/HII_DIM").map(|_| "")?),
        };
        let settings = contents.attributes.iter().filter_map(|(path, value)| {
            let (group, name) = path.strip_prefix(root)?.split_once('/')?;
            let holds_inputs =
                if version == Version::V3 { V3_GROUPS.contains(&group) } else { group != "cosmo_tables" };
            // v3's cache writes "none" for a setting left at its default.
            (holds_inputs && *value != Value::Text("none".into())).then_some((name, value))
        });
        Some(Self { contents, version, root, settings: settings.collect() })
    }

    pub fn brightness(&self) -> Result<&'static str, Cause> {
        BRIGHTNESS.into_iter().find(|path| self.contents.arrays.contains_key(*path)).ok_or(Cause::NoBrightness)
    }

    fn setting(&self, name: &str) -> Option<f64> {
        self.settings.get(name)?.number()
    }

    fn required(&self, name: &str) -> Result<f64, Cause> {
        let value = self.setting(name).filter(|value| value.is_finite() && *value > 0.0);
        value.ok_or_else(|| Cause::Unusable(format!("the 21cmFAST header's {name} is missing or is not above 0")))
    }

    /// `path` is the map's.
    pub fn facts(&self, path: &str) -> Result<Facts, Cause> {
        let (contents, cells, h) = (self.contents, self.required("HII_DIM")?, self.required("hlittle")?);
        let shape = &contents.arrays[path].shape;
        if shape.len() != 3 {
            let cure = "if it is an angular lightcone, make a rectilinear one";
            return Err(Cause::Unusable(format!("{path} has the shape {shape:?}, which is no box; {cure}")));
        }
        // v4 derives these from ratios where they are not set, and rounds them down.
        let derived = |name, ratio, default| {
            self.setting(name).unwrap_or_else(|| (cells * self.setting(ratio).unwrap_or(default)).floor())
        };
        // With A_s in its place, v4 keeps σ₈ with the tables.
        let normalisation = contents.number(&format!("{}cosmo_tables/ps_norm", self.root));
        let truth = [
            ("sigma8", self.setting("SIGMA_8").or(normalisation)),
            ("omega_m", self.setting("OMm")),
            ("zeta", self.setting("HII_EFF_FACTOR")),
            ("log10_tvir", self.setting("ION_Tvir_MIN")),
        ];
        // Each thread has its own random numbers.
        let seed = contents.number(&format!("{}random_seed", self.root));
        let identity = [("random_seed", seed), ("N_THREADS", self.setting("N_THREADS"))];
        // v3.4 added the first flag and ignores the second. v4 applies the factor to lightcones only.
        let gradient = match self.version {
            Version::V3 => self.setting("APPLY_RSDS").or(self.setting("T_USE_VELOCITIES")).map(|flag| flag != 0.0),
            Version::V4 => Some(false),
        };
        let known = |(name, value): (&'static str, Option<f64>)| Some((name, value?));
        let departures = allowed::departures(&self.settings);
        let mut facts = Facts {
            simulated: true,
            sight: Some(2),
            cell_mpc: Some(derived("BOX_LEN", "LOWRES_CELL_SIZE_MPC", 1.5) / cells),
            unit: Some(Unit::Millikelvin),
            stated: Stated {
                h: Some(h),
                omega_b_h2: Some(self.required("OMb")? * h * h),
                n_s: self.setting("POWER_INDEX"),
                version: Some(self.version),
                gradient,
                refinement: Some(derived("DIM", "HIRES_TO_LOWRES_FACTOR", 3.0) / cells),
                node_step: Some(0.0),
            },
            truth: truth.into_iter().filter_map(known).collect(),
            identity: identity.into_iter().filter_map(known).collect(),
            checks: vec![Departure::check(departures.iter().map(Departure::to_string))],
            departures,
            ..Facts::default()
        };
        if last_part(path) != "brightness_temp" {
            let cure = "The model knows only brightness_temp.";
            facts.checks.push(Check::new("quantity", false, format!("The array is 21cmFAST's {path}"), cure));
        }
        if path.starts_with("lightcones/") {
            self.lightcone(shape[2], &mut facts)?;
        } else {
            facts.redshifts =
                contents.number("BrightnessTemp/redshift").or(contents.number("redshift")).map(|z| vec![z]);
        }
        Ok(facts)
    }

    fn lightcone(&self, planes: usize, facts: &mut Facts) -> Result<(), Cause> {
        let (contents, table) = (self.contents, Distances::new(self.required("hlittle")?, self.required("OMm")?));
        if contents.attributes.contains_key("current_index") {
            let cure = "finish the run, and save the lightcone with its save method";
            return Err(Cause::Unusable(format!("this is a checkpoint of 21cmFAST v3; {cure}")));
        }
        let mut distances =
            contents.numbers(if self.version == Version::V3 { "distances" } else { "lightcone_distances" })?;
        if let (true, Some((z, cell))) = (distances.is_empty(), contents.number("redshift").zip(facts.cell_mpc)) {
            distances = (0..planes).map(|plane| table.mpc(z) + plane as f64 * cell).collect();
        }
        if distances.len() != planes {
            return Err(Cause::Unusable(format!(
                "the lightcone has {planes} planes and {} distances",
                distances.len()
            )));
        }
        let redshifts: Vec<f64> = distances.into_iter().map(|mpc| table.redshift(mpc)).collect();

        // v4 fills its planes from the far end, and marks with −1 a lightcone that had no checkpoints.
        let count = |name| contents.number(name).unwrap_or(0.0) as usize;
        let first = count("lowz_buffer_pixels").max(count("last_completed_lcidx"));
        facts.finished = Some(first..planes.saturating_sub(count("highz_buffer_pixels")));

        let nodes = contents.numbers(&format!("{}node_redshifts", self.root))?;
        let steps = nodes.windows(2).map(|pair| [pair[0].min(pair[1]), pair[0].max(pair[1])]);
        let steps = steps.filter(|[low, high]| *high > redshifts[0] && *low < redshifts[planes - 1]);
        let widest = steps.map(|[low, high]| (high - low) / (1.0 + low)).reduce(f64::max);
        facts.stated.node_step = widest.map(|step| (step * 1e6).round() / 1e6);
        facts.redshifts = Some(redshifts);

        // v4 doesn't record the factor, but keeps the velocities whenever it applies it or shifts cells. It does so
        // after the last checkpoint, so a file that had checkpoints can hold either brightness.
        let holds = |name: &str| contents.arrays.contains_key(&format!("lightcones/{name}"));
        if self.version == Version::V4 && holds("los_velocity") {
            facts.stated.gradient = None;
            let checkpointed = contents.number("last_completed_node").is_some_and(|node| node >= 0.0);
            facts.likely_gradient = (!checkpointed && !holds("brightness_temp_with_rsds")).then_some(true);
        }
        Ok(())
    }
}
