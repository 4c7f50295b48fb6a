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
pub const RELEASES: [Release; 7] = [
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
        name: "paper-maf",
        sha256: "752f8a34ff0e898cb45b458d79bec7925c23791ad7c3be756c8b08a77b2a6e98",
        current: true,
    },
    Release {
        name: "paper-nvp",
        sha256: "921b3c07d5b6de90c472b173889ad2f24386da08e2cf505b9c75ec1faa6d0133",
        current: true,
    },
    Release {
        name: "paper-flipout",
        sha256: "17f02e71ef6c229fdea3c67257bae48d325ce5521f367656661f0071a72f57b6",
        current: true,
    },
    Release {
        name: "paper-dropout",
        sha256: "0b86b84f319505ee1b57dc63a6e06507349266dd36f3d55f4ee01869e63af72d",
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
