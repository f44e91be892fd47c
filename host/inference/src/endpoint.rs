//! A model behind an OpenAI-compatible URL.

use anyhow::{Context, Result, bail, ensure};
use cordon_config::Config;
use cordon_policy::{Destination, SecretName};
use reqwest::RequestBuilder;
use serde_json::{Value, json};
use url::Url;

use crate::{Inference, MAX_ANSWER, Question};

/// Without any login that it holds.
pub fn describe(url: &str) -> String {
    Url::parse(url).map_or("inference.url".into(), |url| url.origin().ascii_serialization())
}

impl Inference {
    pub(crate) fn request(&self, base: &str, config: &Config, question: &Question) -> Result<RequestBuilder> {
        let malformed = "inference.url in config.json must be like http://127.0.0.1:11434/v1";
        let mut url = Url::parse(base).context(malformed)?;
        let destination = Destination::of(&url).context(malformed)?;
        let path = url.path().trim_end_matches('/').trim_end_matches("/chat/completions").to_owned();
        url.set_path(&format!("{}/chat/completions", if path.is_empty() { "/v1" } else { &path }));
        let is_local = url.host_str() == Some("localhost")
            || destination.literal().is_some_and(|address| address.is_loopback());

        let system = question.system.iter().map(|system| json!({ "role": "system", "content": system }));
        let messages: Vec<Value> =
            system.chain([json!({ "role": "user", "content": question.prompt })]).collect();
        let mut body = json!({ "messages": messages, "stream": false });
        config.inference.model.iter().for_each(|model| body["model"] = model.as_str().into());

        let client = cordon_egress::http_client().redirect(reqwest::redirect::Policy::none());
        let client = if is_local { client.no_proxy() } else { client }.build()?;
        let request =
            client.post(url.clone()).header("content-type", "application/json").body(body.to_string());
        let Some(name) = &config.inference.secret else { return Ok(request) };
        let secret = self
            .store
            .secrets()?
            .remove(&name.parse::<SecretName>()?)
            .filter(|secret| secret.host.covers(&destination));
        let secret = secret.with_context(|| {
            format!("no secret `{name}` is bound to it\n  set it with: cordon secret set {name} --host {destination}")
        })?;
        ensure!(is_local || url.scheme() == "https", "a secret is sent only over TLS, or to this machine");
        let (header, value) = cordon_egress::secret_header(&secret)?;
        Ok(request.header(header, value))
    }
}

pub async fn ask(request: RequestBuilder) -> Result<String> {
    let (mut response, mut body) = (request.send().await.map_err(reqwest::Error::without_url)?, Vec::new());
    while let Some(piece) = response.chunk().await? {
        body.extend_from_slice(&piece);
        ensure!(body.len() <= MAX_ANSWER, "its answer is larger than 4MiB");
    }
    if !response.status().is_success() {
        bail!("it answered {}: {}", response.status(), String::from_utf8_lossy(&body));
    }
    let reply: Value = serde_json::from_slice(&body).context("its answer is not JSON")?;
    let answer = reply["choices"][0]["message"]["content"].as_str().context("its answer has no message")?;
    // Some local models think aloud first.
    let thought = answer.trim_start().strip_prefix("<think>").and_then(|rest| rest.split_once("</think>"));
    Ok(thought.map_or(answer, |(_, rest)| rest).into())
}
