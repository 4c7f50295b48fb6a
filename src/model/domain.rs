//! The grids and the stated settings that a model was trained for.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::Habits;
use crate::observation::{Check, Layout, Stated};
use crate::summary::MOST_CELLS;

/// A setting or a cell size may miss its range by this share, since people and files round them.
const TOLERANCE: f64 = 2e-3;
const REDSHIFT_TOLERANCE: f64 = 0.01;

/// The layouts that a model of any set of slices takes. Each pair is the lowest and the highest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Geometry {
    /// A larger slice is cropped.
    pub cells: [usize; 2],
    pub cell_mpc: [f64; 2],
    pub slices: [usize; 2],
    pub redshifts: [f64; 2],
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Domain {
    /// Without it, the model takes its `input` alone.
    pub geometry: Option<Geometry>,
    /// The range of each of `Stated::NAMES` that the training maps stated.
    pub settings: IndexMap<String, [f64; 2]>,
    #[serde(default, skip_serializing_if = "Habits::is_empty")]
    pub habits: Habits,
}

fn range(values: impl Iterator<Item = f64>) -> Option<[f64; 2]> {
    values.map(|value| [value; 2]).reduce(|[low, high], [value, _]| [low.min(value), high.max(value)])
}

fn within(value: f64, [low, high]: [f64; 2]) -> bool {
    (low * (1.0 - TOLERANCE)..=high * (1.0 + TOLERANCE)).contains(&value)
}

fn words([low, high]: [String; 2]) -> String {
    if low == high { low } else { format!("{low} to {high}") }
}

fn last_redshift(layout: &Layout) -> f64 {
    layout.redshifts[layout.redshifts.len() - 1]
}

impl Geometry {
    /// The smallest that holds the layouts, of which there must be one.
    pub fn of(layouts: &[Layout]) -> Self {
        let span = |part: &dyn Fn(&Layout) -> f64| range(layouts.iter().map(part)).expect("there is a layout");
        let hundredths = |value: f64| (value * 100.0).round() / 100.0;
        Self {
            cells: span(&|layout| layout.cells.min(MOST_CELLS) as f64).map(|cells| cells as usize),
            cell_mpc: span(&|layout| hundredths(layout.cell_mpc)),
            slices: span(&|layout| layout.redshifts.len() as f64).map(|count| count as usize),
            redshifts: [span(&|layout| layout.redshifts[0])[0], span(&last_redshift)[1]].map(hundredths),
        }
    }

    fn judge(&self, map: &Layout) -> (bool, String) {
        let [low, high] = self.redshifts;
        let fits = (self.cells[0]..=self.cells[1]).contains(&map.cells.min(MOST_CELLS))
            && (self.cell_mpc[0] - 0.005..=self.cell_mpc[1] + 0.005).contains(&map.cell_mpc)
            && (self.slices[0]..=self.slices[1]).contains(&map.redshifts.len())
            && map.redshifts.iter().all(|z| (low - REDSHIFT_TOLERANCE..=high + REDSHIFT_TOLERANCE).contains(z));
        let (slices, cell_mpc) =
            (words(self.slices.map(|n| n.to_string())), words(self.cell_mpc.map(|mpc| mpc.to_string())));
        (
            fits,
            format!(
                "{slices} slices at z = {low} to {high}, with {} or more cells of {cell_mpc} Mpc a side",
                self.cells[0]
            ),
        )
    }
}

fn describe(layout: &Layout) -> String {
    let Layout { cells, cell_mpc, redshifts } = layout;
    let (span, count) = (words([redshifts[0], last_redshift(layout)].map(|z| format!("{z:.2}"))), redshifts.len());
    let plural = if count == 1 { "" } else { "s" };
    format!("{count} slice{plural} at z = {span}, with {cells} cells of {} Mpc a side", *cell_mpc as f32)
}

impl Domain {
    pub fn new(geometry: Option<Geometry>, stated: &[Stated]) -> Self {
        let setting =
            |(i, name): (usize, &str)| Some((name.into(), range(stated.iter().filter_map(|each| each.numbers()[i]))?));
        let settings = Stated::NAMES.into_iter().enumerate().filter_map(setting).collect();
        Self { geometry, settings, habits: Habits::default() }
    }

    /// What is left after a recalibration on maps with these settings and layouts. It holds only for maps like them,
    /// so their sizes and whatever they all share are demanded. The rest keeps its range, or grows to theirs.
    #[must_use]
    pub fn narrowed(&self, stated: &[Stated], layouts: &[Layout], habits: Habits) -> Self {
        let mut settings = self.settings.clone();
        for (name, [low, high]) in Self::new(None, stated).settings {
            let range = settings.entry(name).or_insert([low, high]);
            *range = if low == high { [low, high] } else { [range[0].min(low), range[1].max(high)] };
        }
        let geometry = self.geometry.as_ref().map(|old| {
            let new = Geometry::of(layouts);
            let shared = |part: fn(&Layout) -> &[f64]| layouts.iter().all(|layout| part(layout) == part(&layouts[0]));
            Geometry {
                cells: new.cells,
                cell_mpc: if new.cell_mpc[0] == new.cell_mpc[1] { new.cell_mpc } else { old.cell_mpc },
                slices: new.slices,
                redshifts: if shared(|layout| &layout.redshifts) { new.redshifts } else { old.redshifts },
            }
        });
        Self { geometry, settings, habits }
    }

    /// What the network should be told of a map that states this. A setting that will fail its check is left as it is.
    pub fn tell(&self, stated: &Stated) -> Stated {
        let told = |i: usize| {
            let (name, own) = (Stated::NAMES[i], stated.numbers()[i]);
            let fails = own.zip(self.settings.get(name)).is_some_and(|(own, &known)| !within(own, known));
            self.habits.told.get(name).copied().filter(|_| !fails).unwrap_or(own)
        };
        Stated::from_numbers(std::array::from_fn(told))
    }

    pub fn check_grid(&self, map: &Layout, input: &Layout) -> Check {
        let (fits, takes) = self.geometry.as_ref().map(|geometry| geometry.judge(map)).unwrap_or_else(|| {
            let near = map.redshifts.iter().zip(&input.redshifts).all(|(a, b)| (a - b).abs() <= REDSHIFT_TOLERANCE);
            let fits = near && map.shape() == input.shape() && within(map.cell_mpc, [input.cell_mpc; 2]);
            (fits, format!("only the redshifts and the grid that it was trained on: {}", describe(input)))
        });
        Check::new("grid", fits, format!("The map has {}", describe(map)), &format!("The model takes {takes}."))
    }

    pub fn check_settings(&self, stated: &Stated) -> Check {
        let (mut found, mut cures, mut silent) = (Vec::new(), Vec::new(), Vec::new());
        for (name, number) in Stated::NAMES.into_iter().zip(stated.numbers()) {
            let (Some(number), known) = (number, self.settings.get(name)) else {
                silent.push(name);
                continue;
            };
            found.push(format!("{name} = {}", Stated::text(name, number)));
            // 21cmFAST takes a fractional DIM/HII_DIM, which leaves a pattern on the grid.
            let whole = name != "refinement" || number.fract() == 0.0;
            if let Some(known) = known.filter(|&&known| !(whole && within(number, known))) {
                let kind = if whole { "" } else { ", in whole numbers" };
                cures.push(format!("{name} = {}{kind}", words(known.map(|number| Stated::text(name, number)))));
            }
        }
        let unstated = if self.geometry.is_some() { "are marginalised over" } else { "are taken to be the model's" };
        let found = match (found.join(", "), silent.is_empty()) {
            (all, true) => format!("The map states {all}"),
            (none, _) if none.is_empty() => format!("The map states no settings, so they {unstated}"),
            (some, _) => format!("The map states {some}; the other settings {unstated}"),
        };
        Check::new("settings", cures.is_empty(), found, &format!("The model was trained for {}.", cures.join(" and ")))
    }
}
