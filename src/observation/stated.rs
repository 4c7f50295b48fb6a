//! The simulation settings that a file or its user states. A model marginalises over the rest.

use serde::{Deserialize, Serialize};

use crate::cosmology::Version;
use crate::numerics::random::{Key, Purpose};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stated {
    pub h: Option<f64>,
    pub omega_b_h2: Option<f64>,
    pub n_s: Option<f64>,
    pub version: Option<Version>,
    /// Whether brightness carries the velocity-gradient factor.
    pub gradient: Option<bool>,
    /// 21cmFAST's `DIM / HII_DIM`.
    pub refinement: Option<f64>,
    /// The step in 1 + z between the boxes that a lightcone is interpolated from: 0.02 by default in
    /// 21cmFAST, and 0 for slices of coeval boxes.
    pub node_step: Option<f64>,
}

#[derive(Debug, thiserror::Error)]
pub enum StatedError {
    #[error("there is no setting {0}; the settings are {names}", names = Stated::NAMES.join(", "))]
    Name(String),
    #[error("{name} is \"{text}\"; it must be {allowed}")]
    Value { name: String, text: String, allowed: &'static str },
}

impl Stated {
    pub const NAMES: [&str; 7] = ["h", "omega_b_h2", "n_s", "version", "gradient", "refinement", "node_step"];

    /// Sets one of `NAMES` from text as a user types it.
    pub fn set(&mut self, name: &str, text: &str) -> Result<(), StatedError> {
        let wrong = |allowed| StatedError::Value { name: name.into(), text: text.into(), allowed };
        let number = || {
            let value = text.trim().parse().ok().filter(|value: &f64| value.is_finite() && *value >= 0.0);
            value.map(Some).ok_or_else(|| wrong("a number with a decimal point, not below 0"))
        };
        match (name, text.trim().to_lowercase().as_str()) {
            ("h", _) => self.h = number()?,
            ("omega_b_h2", _) => self.omega_b_h2 = number()?,
            ("n_s", _) => self.n_s = number()?,
            ("refinement", _) => self.refinement = number()?,
            ("node_step", _) => self.node_step = number()?,
            ("version", "3" | "3.0" | "v3") => self.version = Some(Version::V3),
            ("version", "4" | "4.0" | "v4") => self.version = Some(Version::V4),
            ("version", _) => return Err(wrong("3 or 4")),
            ("gradient", "on" | "true") => self.gradient = Some(true),
            ("gradient", "off" | "false") => self.gradient = Some(false),
            ("gradient", _) => return Err(wrong("on or off")),
            _ => return Err(StatedError::Name(name.into())),
        }
        Ok(())
    }

    /// Each of `NAMES` as a number: a version is 3 or 4, and the gradient factor 0 or 1.
    pub fn numbers(&self) -> [Option<f64>; 7] {
        let version = self.version.map(|version| if version == Version::V3 { 3.0 } else { 4.0 });
        [self.h, self.omega_b_h2, self.n_s, version, self.gradient.map(f64::from), self.refinement, self.node_step]
    }

    /// The inverse of `numbers`.
    pub fn from_numbers([h, omega_b_h2, n_s, version, gradient, refinement, node_step]: [Option<f64>; 7]) -> Self {
        let version = version.map(|number| if number < 3.5 { Version::V3 } else { Version::V4 });
        Self { h, omega_b_h2, n_s, version, gradient: gradient.map(|number| number > 0.5), refinement, node_step }
    }

    /// One of `numbers` as `set` reads it.
    pub fn text(name: &str, number: f64) -> String {
        match name {
            "gradient" => if number > 0.5 { "on" } else { "off" }.into(),
            _ => (number as f32).to_string(),
        }
    }

    /// What a model is told of training map `index`. Some settings are withheld, so that it learns to marginalise.
    #[must_use]
    pub fn in_lesson(&self, index: usize) -> Self {
        let key = Key::new(0, Purpose::Withholding).child(index as u64);
        // A 21cmFAST file states all, and a bare array none. A user who is asked knows the commonest four.
        let told = |i: usize| match key.below(0, 100) {
            0..45 => true,
            45..70 => false,
            70..82 => ["h", "omega_b_h2", "version", "gradient"].contains(&Self::NAMES[i]),
            _ => key.bits(1 + i as u32) & 1 == 1,
        };
        Self::from_numbers(std::array::from_fn(|i| self.numbers()[i].filter(|_| told(i))))
    }

    /// These settings, with `other`'s where they are silent.
    #[must_use]
    pub fn or(&self, other: &Self) -> Self {
        let (own, other) = (self.numbers(), other.numbers());
        Self::from_numbers(std::array::from_fn(|i| own[i].or(other[i])))
    }
}
