//! Puts secrets in the place of their placeholders in one request.

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use cordon_policy::{Destination, Gate, Refusal};
use futures::{StreamExt, stream};
use http::header::{CONTENT_LENGTH, HeaderMap, HeaderValue};
use http_body_util::BodyExt;
use reqwest::Body;
use url::Url;

use crate::placeholder::{marker, placeholder};
use crate::spelling::Spelling;
use crate::{Secrets, secrets};

/// A body is held in memory until its new length is known. A longer one is an upload, and is sent as it is.
const MAX_BODY: usize = 1 << 20;

pub struct Swap<'a> {
    finder: AhoCorasick,
    /// For each of the finder's patterns: the secret, or why a request that has the pattern can't be sent.
    values: Vec<Result<&'a str, Refusal>>,
    pub has_swapped: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum NotSwapped {
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("the request's body broke off")]
    BodyBrokeOff,
}

impl<'a> Swap<'a> {
    /// None if no placeholder has a meaning at this destination. One that is bound to another host stays as it is.
    pub fn at(destination: &Destination, gate: &Gate, secrets: &'a Secrets) -> Option<Self> {
        let mut patterns = Vec::new();
        let mut values = Vec::new();
        for (name, _) in gate.secret_variables() {
            let secret = secrets.get(name);
            let value = match secret {
                None => Err(secrets::not_set(gate, name)),
                Some(secret) if !secret.host.covers(destination) => continue,
                Some(secret) => secrets::check_sent(gate, name, secret, destination).map(|()| &*secret.value),
            };
            // What a program saved under an earlier value may have had no prefix.
            patterns.extend([
                placeholder(gate.extension(), name, secret),
                marker(gate.extension(), name, secret),
            ]);
            values.extend([value.clone(), value]);
        }
        if patterns.is_empty() {
            return None;
        }
        let mut builder = AhoCorasick::builder();
        // This kind is the quickest to build, and it serves only one request.
        builder.kind(Some(AhoCorasickKind::NoncontiguousNFA)).match_kind(MatchKind::LeftmostLongest);
        Some(Self {
            finder: builder.build(patterns).expect("placeholders are small"),
            values,
            has_swapped: false,
        })
    }

    pub async fn request(
        &mut self,
        url: &mut Url,
        headers: &mut HeaderMap,
        body: Option<Body>,
    ) -> Result<Option<Body>, NotSwapped> {
        if let Some(path) = self.replace(url.path().as_bytes(), Spelling::Url)? {
            url.set_path(&String::from_utf8_lossy(&path));
        }
        if let Some(query) = self.replace(url.query().unwrap_or_default().as_bytes(), Spelling::Url)? {
            url.set_query(Some(&String::from_utf8_lossy(&query)));
        }
        for value in headers.values_mut() {
            if let Some(swapped) = self.header(value.as_bytes())? {
                *value = HeaderValue::from_bytes(&swapped).expect("a secret is checked to fit in a header");
                value.set_sensitive(true);
            }
        }
        match body {
            Some(body) => self.body(headers, body).await.map(Some),
            None => Ok(None),
        }
    }

    fn header(&mut self, value: &[u8]) -> Result<Option<Vec<u8>>, Refusal> {
        const BASIC: &[u8] = b"Basic ";
        let basic =
            value.split_at_checked(BASIC.len()).filter(|(scheme, _)| scheme.eq_ignore_ascii_case(BASIC));
        if let Some(login) = basic.and_then(|(_, encoded)| STANDARD.decode(encoded.trim_ascii()).ok())
            && let Some(login) = self.replace(&login, Spelling::Plain)?
        {
            return Ok(Some([BASIC, STANDARD.encode(login).as_bytes()].concat()));
        }
        self.replace(value, Spelling::Plain)
    }

    async fn body(&mut self, headers: &mut HeaderMap, mut body: Body) -> Result<Body, NotSwapped> {
        let mut read = Vec::new();
        while let Some(frame) = body.frame().await {
            read.extend_from_slice(
                &frame.map_err(|_| NotSwapped::BodyBrokeOff)?.into_data().unwrap_or_default(),
            );
            if read.len() > MAX_BODY {
                let start = stream::iter([Ok(Bytes::from(read))]);
                return Ok(Body::wrap_stream(start.chain(body.into_data_stream())));
            }
        }
        let whole = self.replace(&read, Spelling::of_body(headers))?.unwrap_or(read);
        headers.insert(CONTENT_LENGTH, whole.len().into());
        Ok(whole.into())
    }

    /// None if the text has no placeholder.
    fn replace(&mut self, text: &[u8], spelling: Spelling) -> Result<Option<Vec<u8>>, Refusal> {
        let mut swapped = Vec::new();
        let mut copied = 0;
        for found in self.finder.find_iter(text) {
            swapped.extend_from_slice(&text[copied..found.start()]);
            swapped.extend(spelling.write(self.values[found.pattern().as_usize()].clone()?).bytes());
            copied = found.end();
        }
        self.has_swapped |= copied > 0;
        Ok((copied > 0).then(|| [&swapped, &text[copied..]].concat()))
    }
}
