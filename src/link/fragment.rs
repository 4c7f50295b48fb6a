use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use super::LinkError;

/// Addresses and lists stay legible.
const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b':').remove(b'/').remove(b',');

/// The keys and values after the `#` of an address.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Fragment(Vec<(String, String)>);

impl Fragment {
    /// From a whole link, or from its fragment alone.
    pub fn parse(link: &str) -> Self {
        let text = link.split_once('#').map_or(link, |(_, fragment)| fragment);
        let decode = |text: &str| percent_decode_str(text).decode_utf8_lossy().trim().to_owned();
        let pairs = text.split('&').map(|pair| pair.split_once('=').unwrap_or((pair, "")));
        Self(pairs.map(|(key, value)| (decode(key), decode(value))).filter(|pair| !pair.0.is_empty()).collect())
    }

    pub fn all(&self, key: &str) -> impl DoubleEndedIterator<Item = &str> {
        self.0.iter().filter(move |pair| pair.0 == key).map(|pair| pair.1.as_str())
    }

    /// Keys can be appended to a link, so the last of a name counts.
    pub fn get(&self, key: &str) -> Option<&str> {
        self.all(key).next_back().filter(|value| !value.is_empty())
    }

    #[must_use]
    pub fn without(mut self, keys: &[&str]) -> Self {
        self.0.retain(|pair| !keys.contains(&pair.0.as_str()));
        self
    }

    /// With one more pair, unless `value` is empty.
    #[must_use]
    pub fn and(mut self, key: &str, value: &str) -> Self {
        self.0.extend((!value.is_empty()).then(|| (key.into(), value.into())));
        self
    }
}

/// With its `#`.
impl fmt::Display for Fragment {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let pairs = self
            .0
            .iter()
            .map(|(key, value)| [key, value].map(|text| utf8_percent_encode(text, ESCAPED).to_string()).join("="));
        write!(out, "#{}", pairs.collect::<Vec<_>>().join("&"))
    }
}

/// An address that may be fetched, with any character that a request can't hold escaped.
pub fn check_address(address: &str) -> Result<String, LinkError> {
    const UNSENDABLE: &AsciiSet = &percent_encoding::CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');
    let escaped = utf8_percent_encode(address, UNSENDABLE).to_string();
    let allowed = escaped.parse::<http::Uri>().is_ok_and(|uri| match (uri.scheme_str(), uri.authority()) {
        (_, Some(authority)) if authority.as_str().contains('@') => false,
        (Some("https"), Some(_)) => true,
        (Some("http"), Some(authority)) => matches!(authority.host(), "localhost" | "127.0.0.1"),
        _ => false,
    });
    if allowed { Ok(escaped) } else { Err(LinkError::Address(address.into())) }
}
