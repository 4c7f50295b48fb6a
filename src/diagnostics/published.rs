//! The scores in Tables 1, 3 and 5 of Hortúa, Malagò & Volpi (2020), which are on its own data.

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Published {
    pub method: &'static str,
    pub nll: f64,
    /// In the order of the paper's parameters.
    pub r2: [f64; 4],
    /// In per cent, for the 68.3%, 95.5% and 99.7% intervals.
    pub coverage: [[f64; 4]; 3],
}

impl Published {
    pub const FLIPOUT: Self = Self {
        method: "Flipout",
        nll: -2.94,
        r2: [0.94, 0.98, 0.87, 0.97],
        coverage: [[69.6, 73.6, 72.8, 76.1], [96.0, 97.1, 97.4, 96.7], [99.6, 99.9, 99.7, 99.7]],
    };
    pub const DROPOUT: Self = Self {
        method: "Dropout",
        nll: -0.74,
        r2: [0.87, 0.94, 0.65, 0.92],
        coverage: [[70.4, 67.3, 58.5, 76.1], [95.7, 96.3, 91.7, 98.5], [99.6, 99.8, 99.8, 99.9]],
    };
    /// In the order of `FlowKind::ALL`.
    pub const WITH_THE_NETWORK: [Self; 3] = [
        Self {
            method: "IAF",
            nll: -3.63,
            r2: [0.93, 0.97, 0.86, 0.97],
            coverage: [[65.6, 69.8, 64.0, 66.8], [94.0, 95.2, 93.0, 94.0], [99.1, 99.7, 98.7, 99.3]],
        },
        Self {
            method: "MAF",
            nll: -3.19,
            r2: [0.93, 0.98, 0.86, 0.97],
            coverage: [[65.6, 66.0, 60.3, 67.7], [95.2, 94.0, 90.0, 94.3], [99.4, 99.2, 97.8, 99.3]],
        },
        Self {
            method: "NVP",
            nll: -2.00,
            r2: [0.93, 0.96, 0.86, 0.97],
            coverage: [[56.6, 71.1, 67.1, 68.9], [86.1, 96.4, 94.6, 95.2], [96.4, 99.6, 99.5, 99.4]],
        },
    ];
    pub const AFTERWARDS: [Self; 3] = [
        Self {
            method: "IAF afterwards",
            nll: -3.80,
            r2: [0.94, 0.98, 0.87, 0.98],
            coverage: [[66.0, 64.0, 69.2, 65.4], [94.0, 94.0, 95.0, 94.0], [99.2, 99.2, 99.5, 99.6]],
        },
        Self {
            method: "MAF afterwards",
            nll: -3.73,
            r2: [0.94, 0.98, 0.87, 0.98],
            coverage: [[64.7, 63.7, 69.1, 65.0], [93.3, 94.2, 95.1, 94.0], [99.0, 99.3, 99.3, 99.4]],
        },
        Self {
            method: "NVP afterwards",
            nll: -3.44,
            r2: [0.94, 0.98, 0.87, 0.98],
            coverage: [[65.9, 64.8, 68.8, 66.0], [93.0, 94.0, 94.0, 93.0], [99.0, 99.2, 99.0, 99.0]],
        },
    ];

    /// What the shipped model of this name answers to: its own method, or else the paper's best.
    pub fn for_release(name: &str) -> Self {
        match name {
            "paper-flipout" => Self::FLIPOUT,
            "paper-dropout" => Self::DROPOUT,
            "paper-maf" => Self::AFTERWARDS[1],
            "paper-nvp" => Self::AFTERWARDS[2],
            _ => Self::AFTERWARDS[0],
        }
    }
}
