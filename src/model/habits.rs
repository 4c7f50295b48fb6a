//! What the maps of a recalibration have in common, and a later map must share.

use indexmap::{IndexMap, IndexSet};
use serde::{Deserialize, Serialize};

use crate::observation::{Check, Departure, Stated};

/// The values that one of 21cmFAST's settings had.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum Values {
    Range([f64; 2]),
    /// None stands for the value that the shipped models learnt from.
    Few(Vec<Option<String>>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Habits {
    /// The settings that didn't vary. The network is told their value, or nothing if no map stated one.
    pub told: IndexMap<String, Option<f64>>,
    /// The settings in which the maps' headers departed from the allow-list.
    physics: IndexMap<String, Values>,
    /// The checks that need no model, and that these maps fail by their nature.
    pub waived: Vec<String>,
}

impl Values {
    fn new(seen: IndexSet<Option<&String>>) -> Self {
        let numbers: Option<Vec<f64>> =
            seen.iter().flatten().map(|text| text.parse().ok().filter(|x: &f64| x.is_finite())).collect();
        match numbers.filter(|numbers| numbers.len() > 3) {
            Some(numbers) => {
                Self::Range([f64::min, f64::max].map(|extreme| numbers.iter().copied().fold(numbers[0], extreme)))
            }
            None => Self::Few(seen.into_iter().take(16).map(Option::<&String>::cloned).collect()),
        }
    }

    fn hold(&self, value: Option<&String>) -> bool {
        match self {
            Self::Few(values) => values.contains(&value.cloned()),
            Self::Range([low, high]) => {
                value.is_none_or(|text| text.parse().is_ok_and(|x: f64| (*low..=*high).contains(&x)))
            }
        }
    }

    fn words(&self) -> String {
        match self {
            Self::Range([low, high]) => format!("{low} to {high}"),
            Self::Few(values) => {
                values.iter().map(|value| value.as_deref().unwrap_or("the usual")).collect::<Vec<_>>().join(" or ")
            }
        }
    }
}

fn value_of<'a>(name: &str, departures: &'a [Departure]) -> Option<&'a String> {
    departures.iter().find(|each| each.name == name).map(|each| &each.value)
}

impl Habits {
    /// From what each map stated, and from the departures of each that has a header of 21cmFAST's.
    pub fn new(stated: &[Stated], headers: &[&[Departure]], waived: Vec<String>) -> Self {
        let constant = |(i, name): (usize, &str)| {
            let first = stated.first()?.numbers()[i];
            stated.iter().all(|each| each.numbers()[i] == first).then(|| (name.into(), first))
        };
        let names: IndexSet<&String> = headers.iter().copied().flatten().map(|each| &each.name).collect();
        let seen =
            |name: &String| (name.clone(), Values::new(headers.iter().map(|header| value_of(name, header)).collect()));
        let told = Stated::NAMES.into_iter().enumerate().filter_map(constant).collect();
        Self { told, physics: names.into_iter().map(seen).collect(), waived }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn has_other_physics(&self) -> bool {
        !self.physics.is_empty()
    }

    /// Brings the checks of a map's files into line. `header` is absent unless 21cmFAST wrote one.
    pub(crate) fn review(&self, checks: &mut Vec<Check>, header: Option<&[Departure]>) {
        checks.retain(|check| !self.waived.contains(&check.name));
        let Some(header) = header.filter(|_| self.has_other_physics()) else { return };
        let unknown = header.iter().filter(|each| !self.physics.contains_key(&each.name)).map(Departure::to_string);
        let wrong = self.physics.iter().filter(|(name, values)| !values.hold(value_of(name, header)));
        let faults = unknown.chain(wrong.map(|(name, values)| format!("{name} must be {}", values.words())));
        checks.retain(|check| check.name != Departure::CHECK);
        checks.insert(0, Departure::check(faults));
    }
}
