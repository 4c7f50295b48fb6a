//! Fetching a hosted model.

use std::time::Duration;

use anyhow::{Context, Result};
use reionflow::link::{LinkError, check_download};
use reionflow::model::{MAX_MODEL_BYTES, ModelError};

/// `address` must have passed `check_address`. An https one is never left for a plain one.
pub fn model(address: &str, sha256: Option<&str>) -> Result<Vec<u8>> {
    let secure = address.to_lowercase().starts_with("https:");
    let mut config = ureq::Agent::config_builder().https_only(secure).timeout_global(Some(Duration::from_secs(600)));
    config = config.timeout_connect(Some(Duration::from_secs(20))).timeout_recv_response(Some(Duration::from_secs(60)));
    if !secure {
        config = config.proxy(None).max_redirects(0);
    }
    let fetch = || {
        let mut response = ureq::Agent::from(config.build()).get(address).call()?;
        match response.status().as_u16() {
            200 if response.body().content_length() > Some(MAX_MODEL_BYTES) => {
                Err(ureq::Error::BodyExceedsLimit(MAX_MODEL_BYTES))
            }
            200 => response.body_mut().with_config().limit(MAX_MODEL_BYTES).read_to_vec(),
            status => Err(ureq::Error::StatusCode(status)),
        }
    };
    let checked = match fetch() {
        Ok(bytes) => check_download(&bytes, sha256).map(|()| bytes).map_err(Into::into),
        Err(ureq::Error::StatusCode(status)) => Err(LinkError::of_status(status).into()),
        Err(ureq::Error::BodyExceedsLimit(_)) => Err(ModelError::TooLarge.into()),
        Err(error) => Err(anyhow::Error::from(error).context("the server can't be reached")),
    };
    checked.with_context(|| format!("can't use the model at {address}"))
}
