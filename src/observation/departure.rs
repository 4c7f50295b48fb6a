use std::fmt;

use serde::{Deserialize, Serialize};

use super::Check;

/// A setting in a header of 21cmFAST's that is not on the allow-list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Departure {
    pub name: String,
    pub value: String,
    /// The allowed value, unless the setting is unknown.
    pub wanted: Option<String>,
}

impl fmt::Display for Departure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { name, value, wanted } = self;
        match wanted {
            Some(wanted) => write!(out, "{name} is {value} and must be {wanted}"),
            None => write!(out, "{name} is {value}, and its effect is unknown to reionflow"),
        }
    }
}

impl Departure {
    pub const CHECK: &str = "physics";

    pub fn check(faults: impl Iterator<Item = String>) -> Check {
        let faults: Vec<String> = faults.take(20).collect();
        let found = match faults.is_empty() {
            true => "The file's physics settings are those that the model learnt from".into(),
            false => format!("The model didn't learn from this physics: {}", faults.join("; ")),
        };
        Check::new(Self::CHECK, faults.is_empty(), found, "Run 21cmFAST again with those changed.")
    }
}
