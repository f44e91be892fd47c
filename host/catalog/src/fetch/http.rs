//! Downloads over HTTP.

use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use reqwest::Response;
use url::Url;

use super::download::TooLarge;

/// A download may be slow, but not silent for longer than this.
pub const SILENCE: Duration = Duration::from_secs(30);

/// Only this machine is asked without TLS.
pub async fn get(url: &Url) -> Result<Response> {
    let is_https = url.scheme() == "https";
    let host = url.host_str().unwrap_or_default();
    ensure!(
        is_https || cordon_policy::is_loopback_name(host),
        "anyone on the way can change a download over http\n  use an https URL"
    );
    let client =
        cordon_egress::http_client().https_only(is_https).connect_timeout(SILENCE).read_timeout(SILENCE);
    let response = client.build()?.get(url.clone()).send().await;
    response.map_err(|error| anyhow!("can't reach {host}: {}", describe(error)))
}

pub async fn download(url: &Url, max: u64) -> Result<Vec<u8>> {
    body(get(url).await?.error_for_status().map_err(reqwest::Error::without_url)?, max).await
}

pub async fn body(mut response: Response, max: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    while response.content_length().unwrap_or(0).max(bytes.len() as u64) <= max {
        match response.chunk().await {
            Ok(Some(chunk)) => bytes.extend_from_slice(&chunk),
            Ok(None) => return Ok(bytes),
            Err(_) => bail!("the download broke off after {} bytes\n  try again", bytes.len()),
        }
    }
    Err(TooLarge(max).into())
}

/// The error with its causes. The URL is left out, since it may hold a token.
pub fn describe(error: reqwest::Error) -> String {
    format!("{:#}", anyhow::Error::from(error.without_url()))
}
