use serde::{Deserialize, Serialize};

/// One test of whether a map suits a model.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub passed: bool,
    pub detail: String,
}

impl Check {
    /// The `cure` is added to what was `found` only if the test failed.
    pub fn new(name: &str, passed: bool, found: String, cure: &str) -> Self {
        Self { name: name.into(), passed, detail: if passed { found } else { format!("{found}. {cure}") } }
    }
}
