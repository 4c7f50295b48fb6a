//! The names of 21cmFAST v1 and v2 boxes, such as `delta_T_v3_no_halos_z006.80_nf0.651158_useTs0_256_300Mpc`.

use super::Facts;
use crate::observation::{Cause, Check};

/// How the names of its other boxes start.
const OTHER_BOXES: [&str; 6] = ["xH_", "sphere_xH_", "deltax_", "smoothed_deltax_", "updated_", "Ts_"];

pub(super) fn facts(name: &str, shape: &[usize]) -> Result<Facts, Cause> {
    let name = name.rsplit(['/', '\\']).next().unwrap_or(name);
    let stem = [".cbin", ".bin", ".dat", ".raw"].iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name);
    let words: Vec<&str> = stem.split('_').collect();
    let number = |before: &str, after: &str| {
        words
            .iter()
            .enumerate()
            .find_map(|(at, word)| Some((at, word.strip_prefix(before)?.strip_suffix(after)?.parse::<f64>().ok()?)))
    };
    // Only a name that ends in the grid and the box is taken for 21cmFAST's.
    let grid = number("", "Mpc").and_then(|(at, mpc)| Some((words[..at].last()?.parse::<usize>().ok()?, mpc)));
    let Some((cells, box_mpc)) = grid else { return Ok(Facts::default()) };
    if OTHER_BOXES.iter().any(|start| name.starts_with(start)) {
        return Err(Cause::Unusable("by its name this box is no brightness; give the delta_T box".into()));
    }
    if shape != [cells; 3] {
        return Err(Cause::Unusable(format!("the name says {cells} cells a side, but the file holds {shape:?}")));
    }
    let heated = number("useTs", "").is_some_and(|(_, flag)| flag != 0.0);
    let found = "The file's name says that spin-temperature fluctuations are on".into();
    let refusal = Check::new("physics", false, found, "Run 21cmFAST again with USE_TS_IN_21CM at 0.");
    Ok(Facts {
        redshifts: number("z", "").map(|(_, z)| vec![z]),
        cell_mpc: Some(box_mpc / cells as f64),
        checks: heated.then_some(refusal).into_iter().collect(),
        assumed: vec!["the physics of 21cmFAST v3's defaults, with a constant ζ".into()],
        ..Facts::default()
    })
}
