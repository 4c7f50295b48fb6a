//! Bytes ⇄ `KIND.LENGTH.TEXT`, where the text is zlib in URL-safe base64. The length shows a cut, and zlib's checksum any change.

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use flate2::Compression;
use flate2::bufread::{ZlibDecoder, ZlibEncoder};

use super::LinkError;

pub(super) fn pack(kind: &str, bytes: &[u8]) -> String {
    let mut packed = Vec::new();
    ZlibEncoder::new(bytes, Compression::best()).read_to_end(&mut packed).expect("reading from memory succeeds");
    let text = URL_SAFE_NO_PAD.encode(packed);
    format!("{kind}.{}.{text}", text.len())
}

/// A kind is a letter and a version. Mail programs fold long lines, quote them and add punctuation, and all that is passed over.
pub(super) fn unpack(kind: &str, value: &str, most_bytes: usize) -> Result<Vec<u8>, LinkError> {
    let value: String = value.chars().filter(|letter| !letter.is_whitespace() && *letter != '>').collect();
    let (found, length, text) = match value.splitn(3, '.').collect::<Vec<_>>()[..] {
        [found, length, text] => (found, length.parse::<usize>().map_err(|_| LinkError::Damaged)?, text),
        _ => return Err(LinkError::Cut),
    };
    if found != kind {
        return Err(if found.starts_with(&kind[..1]) { LinkError::Newer } else { LinkError::Damaged });
    }
    let packed =
        URL_SAFE_NO_PAD.decode(text.as_bytes().get(..length).ok_or(LinkError::Cut)?).map_err(|_| LinkError::Damaged)?;
    let mut bytes = Vec::new();
    ZlibDecoder::new(&packed[..])
        .take(most_bytes as u64 + 1)
        .read_to_end(&mut bytes)
        .map_err(|_| LinkError::Damaged)?;
    if bytes.len() > most_bytes { Err(LinkError::Swollen(most_bytes)) } else { Ok(bytes) }
}
