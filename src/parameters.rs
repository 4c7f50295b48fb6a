//! The quantities that a model infers.

use serde::{Deserialize, Serialize};

/// A parameter with a uniform prior.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Parameter {
    /// Its name in JSON and in a labels table.
    pub name: String,
    /// Its symbol as plain text.
    pub label: String,
    /// Its symbol in LaTeX, without dollar signs.
    pub latex: String,
    pub prior: [f64; 2],
}

impl Parameter {
    /// The four parameters of Hortúa, Malagò & Volpi (2020), with their priors.
    pub fn of_the_paper() -> Vec<Self> {
        let table = [
            ("sigma8", "σ₈", r"\sigma_8", [0.6, 0.8]),
            ("omega_m", "Ωₘ", r"\Omega_\mathrm{m}", [0.2, 0.4]),
            ("zeta", "ζ", r"\zeta", [10.0, 100.0]),
            ("log10_tvir", "log₁₀ Tvir", r"\log_{10} T_\mathrm{vir}", [4.6, 5.6]),
        ];
        table
            .map(|(name, label, latex, prior)| Self {
                name: name.into(),
                label: label.into(),
                latex: latex.into(),
                prior,
            })
            .into()
    }

    /// The same, with priors wide enough to hold 21cmFAST's defaults.
    pub fn general() -> Vec<Self> {
        let mut parameters = Self::of_the_paper();
        (parameters[0].prior, parameters[3].prior) = ([0.6, 0.9], [4.4, 5.6]);
        parameters
    }

    pub fn allows(&self, value: f64) -> bool {
        (self.prior[0]..=self.prior[1]).contains(&value)
    }

    pub fn width(&self) -> f64 {
        self.prior[1] - self.prior[0]
    }

    /// Where `value` lies in the prior, from 0 to 1.
    pub fn fraction_of(&self, value: f64) -> f64 {
        (value - self.prior[0]) / self.width()
    }

    pub fn value_at(&self, fraction: f64) -> f64 {
        self.prior[0] + fraction * self.width()
    }
}
