//! How a fragment names a model.

use super::packing::{pack, unpack};
use super::{Fragment, LinkError, check_address};
use crate::model::{Header, RELEASES, Release, sha256};

const KIND: &str = "m1";
/// The longest link that holds a model, with room for a site's address and other keys.
const MOST_CHARACTERS: usize = 63_500;
const MOST_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, PartialEq)]
pub enum ModelLink {
    /// A released model, or one that the device has.
    Known {
        sha256: String,
    },
    Hosted {
        address: String,
        sha256: Option<String>,
    },
    /// The file itself.
    Inline(Vec<u8>),
}

fn parse_hash(text: &str) -> Result<String, LinkError> {
    let digits: String = text.chars().take_while(char::is_ascii_hexdigit).collect();
    match digits.len() {
        64 => Ok(digits.to_lowercase()),
        count if count < 64 && count + 1 >= text.len() => Err(LinkError::Cut),
        _ => Err(LinkError::Damaged),
    }
}

/// Refuses a fetched file that is not the model which a link names.
pub fn check_download(bytes: &[u8], wanted: Option<&str>) -> Result<(), LinkError> {
    let (found, header) = (sha256(bytes), Header::of_file(bytes));
    match (wanted.filter(|wanted| *wanted != found), header) {
        (_, Err(error @ crate::model::ModelError::WebPage)) | (None, Err(error)) => Err(error.into()),
        (Some(wanted), _) => Err(LinkError::Hash { found, wanted: wanted.into() }),
        (None, Ok(_)) => Ok(()),
    }
}

impl ModelLink {
    pub const KEYS: [&str; 2] = ["model", "sha256"];

    pub fn read(fragment: &Fragment) -> Result<Self, LinkError> {
        let value = fragment.get("model").unwrap_or("auto");
        let numbered = |start: &str| start.strip_prefix('m').is_some_and(|version| version.parse::<u32>().is_ok());
        if let Some(release) = Release::named(value) {
            Ok(Self::Known { sha256: release.sha256.into() })
        } else if let Some(hash) = value.strip_prefix("sha256:") {
            Ok(Self::Known { sha256: parse_hash(hash)? })
        } else if value.contains(':') {
            let sha256 = fragment.all("sha256").next_back().map(parse_hash).transpose()?;
            Ok(Self::Hosted { address: check_address(value)?, sha256 })
        } else if value.split('.').next().is_some_and(numbered) {
            unpack(KIND, value, MOST_BYTES).map(Self::Inline)
        } else {
            Err(LinkError::Name(value.into(), Release::offered().map(|each| each.name).collect::<Vec<_>>().join(", ")))
        }
    }

    /// A link that needs no host, if the file is a released model, or is small and builds on one.
    pub fn of_file(bytes: &[u8]) -> Option<Self> {
        let sha256 = sha256(bytes);
        if RELEASES.iter().any(|release| release.sha256 == sha256) {
            return Some(Self::Known { sha256 });
        }
        let stands = Header::of_file(bytes).ok()?.base.is_none_or(|base| Release::with_hash(&base).is_some());
        (stands && bytes.len() <= MOST_BYTES / 4 && pack(KIND, bytes).len() <= MOST_CHARACTERS)
            .then(|| Self::Inline(bytes.into()))
    }

    /// `fragment`, naming this model.
    pub fn write(&self, fragment: Fragment) -> Fragment {
        let fragment = fragment.without(&Self::KEYS);
        match self {
            Self::Known { sha256 } => fragment.and("model", &format!("sha256:{sha256}")),
            Self::Hosted { address, sha256 } => {
                fragment.and("model", address).and("sha256", sha256.as_deref().unwrap_or_default())
            }
            Self::Inline(bytes) => fragment.and("model", &pack(KIND, bytes)),
        }
    }
}
