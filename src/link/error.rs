use crate::model::ModelError;

#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    #[error(
        "the link is cut short, as mail and chat programs sometimes do. Copy all of it, or ask for it in a text file"
    )]
    Cut,
    #[error("the link is damaged: some of its characters have changed. Copy it again")]
    Damaged,
    #[error("the link is of a newer kind than this release reads; update reionflow, or reload the page")]
    Newer,
    #[error("the link unpacks to more than {} KiB, which no real one does", .0 >> 10)]
    Swollen(usize),
    #[error("“{0:.200}” is not an https address, nor an http one on this computer")]
    Address(String),
    #[error("the model “{0:.100}” is not one of {1}, nor an address or a link")]
    Name(String, String),
    #[error("the file's SHA-256 is {found}, and the link names {wanted}; the file has changed since the link was made")]
    Hash { found: String, wanted: String },
    #[error("there is no file at that address (HTTP {0}); it may have moved, or the link may be cut short")]
    NotFound(u16),
    #[error("the server refused the request (HTTP {0}); the file must be public")]
    Refused(u16),
    #[error(transparent)]
    Model(#[from] ModelError),
}

impl LinkError {
    pub fn of_status(status: u16) -> Self {
        if matches!(status, 404 | 410) { Self::NotFound(status) } else { Self::Refused(status) }
    }
}
