//! The quantities that a model infers.

use serde::{Deserialize, Serialize};

/// How far a file's value may lie from a frozen one, as a share of it.
pub(crate) const ROUNDING: f64 = 2e-3;

/// Whether `value` is `exact`, as a file or a person would round it.
pub(crate) fn is_rounded(exact: f64, value: f64) -> bool {
    (value - exact).abs() <= ROUNDING * exact.abs()
}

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

/// A name in LaTeX.
fn upright(name: &str) -> String {
    const GREEK: &str = "αalpha βbeta γgamma δdelta εepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu νnu ξxi πpi ρrho σsigma \
        τtau φphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΦPhi ΨPsi ΩOmega";
    let spelt = |letter: char| match GREEK.split(' ').find_map(|entry| entry.strip_prefix(letter)) {
        Some(command) => format!(r"{{\{command}}}"),
        None if letter.is_ascii_alphanumeric() => letter.into(),
        None => r"\_".into(),
    };
    format!(r"\mathrm{{{}}}", name.chars().map(spelt).collect::<String>())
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

    /// One that has no prior yet. It has the symbols of the paper's parameter of that name, or else its name.
    pub fn named(name: &str) -> Self {
        let papers = Self::of_the_paper().into_iter().find(|each| each.name == name);
        let (label, latex) = papers.map_or((name.into(), upright(name)), |each| (each.label, each.latex));
        Self { name: name.into(), label, latex, prior: [f64::NAN; 2] }
    }

    pub fn prior_in_words(&self) -> String {
        format!("{} {} to {}", self.label, self.prior[0] as f32, self.prior[1] as f32)
    }

    /// Whether each name is one short line, as the exports need.
    pub fn has_plain_names(&self) -> bool {
        let plain = |text: &String| text.len() <= 255 && !text.contains(char::is_control);
        [&self.name, &self.label, &self.latex].into_iter().all(plain) && !self.name.is_empty()
    }

    /// Its LaTeX, if that is only a symbol. A model can come from anyone, so anything else gives way to its name.
    pub fn safe_latex(&self) -> String {
        const COMMANDS: &str = "alpha beta gamma delta epsilon varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma \
            tau phi varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega log ln exp mathrm mathcal mathbf \
            rm star ast odot ell bar hat tilde times frac sqrt min max";
        let known = |rest: &str| {
            COMMANDS
                .split(' ')
                .any(|command| rest.split(|letter: char| !letter.is_ascii_alphabetic()).next() == Some(command))
        };
        let depths = self.latex.chars().scan(0, |depth, letter| {
            *depth += i32::from(letter == '{') - i32::from(letter == '}');
            Some(*depth)
        });
        let plain =
            self.latex.chars().all(|letter| letter.is_ascii_alphanumeric() || r" _^{}\()/+-*.,'".contains(letter));
        let balanced = depths.clone().all(|depth| depth >= 0) && depths.last() == Some(0);
        if plain && balanced && !self.latex.contains("^^") && self.latex.split('\\').skip(1).all(known) {
            return self.latex.clone();
        }
        upright(&self.name)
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
