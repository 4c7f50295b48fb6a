//! Every model that has been released. Files and links name their bases by hash, so no entry is ever removed.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Release {
    /// Its file is `models/NAME.safetensors`. A model that is replaced gets a name that ends in `-v` and a number.
    pub name: &'static str,
    pub sha256: &'static str,
    /// Whether it is offered, or only kept for what builds on it.
    pub current: bool,
}

/// The first is the default.
pub const RELEASES: [Release; 4] = [
    Release {
        name: "general",
        sha256: "398316468e40105573571ae3fef109e7b6fdce2fe911fee15d2848352f458d81",
        current: true,
    },
    Release {
        name: "paper",
        sha256: "0284be3bbc244da772a87669952baca5acf713d18523f62323ffb0c9aa9c2a41",
        current: true,
    },
    Release {
        name: "paper-flipout",
        sha256: "17f02e71ef6c229fdea3c67257bae48d325ce5521f367656661f0071a72f57b6",
        current: true,
    },
    Release {
        name: "general-v1",
        sha256: "3a917ac2258716afbae5703af27ec8c825cf94a2f6f7d6ccf9555e6ba0801abf",
        current: false,
    },
];

impl Release {
    pub fn named(name: &str) -> Option<Self> {
        if name == "auto" { Some(RELEASES[0]) } else { RELEASES.into_iter().find(|release| release.name == name) }
    }

    pub fn with_hash(sha256: &str) -> Option<Self> {
        RELEASES.into_iter().find(|release| release.sha256 == sha256)
    }

    pub fn offered() -> impl Iterator<Item = Self> {
        RELEASES.into_iter().filter(|release| release.current)
    }
}
