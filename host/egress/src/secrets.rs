//! `secret:NAME`: the host adds the header, and the guest never sees the value.

use std::collections::BTreeMap;

use cordon_policy::{Capability, Destination, Invalid, SecretName};
use cordon_protocol::secret::Secret;
use http::header::{ACCEPT_ENCODING, HeaderMap, HeaderName, HeaderValue, IF_RANGE, RANGE, TE};

use crate::{Scrubber, Sender};

/// The secrets that an extension asks for or was granted, as far as they are set. The gate decides which are sent.
pub type Secrets = BTreeMap<SecretName, Secret>;

/// These belong to the connection, and a proxy or the client would drop or replace them.
const CONNECTION_HEADERS: [&str; 9] = [
    "connection",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "transfer-encoding",
    "upgrade",
    "host",
    "http2-settings",
];

/// The header that a secret travels in.
pub fn secret_header(secret: &Secret) -> Result<(HeaderName, HeaderValue), Invalid> {
    let malformed =
        || Invalid("the header needs a name and a `{}` for the value, as in 'X-Api-Key: {}'".into());
    let (name, template) =
        secret.header.split_once(':').filter(|(_, rest)| rest.contains("{}")).ok_or_else(malformed)?;
    let name = HeaderName::try_from(name.trim()).map_err(|_| malformed())?;
    if CONNECTION_HEADERS.contains(&name.as_str()) {
        return Err(Invalid(format!("a secret can't travel in the {name} header")));
    }
    let mut value = HeaderValue::try_from(template.trim().replace("{}", &secret.value)).map_err(|_| {
        Invalid("a secret travels in a header, so it must be one line with no control characters".into())
    })?;
    value.set_sensitive(true);
    Ok((name, value))
}

/// Adds each secret that belongs with this destination, and says whether there was any.
pub fn add(sender: &Sender, destination: &Destination, headers: &mut HeaderMap) -> bool {
    let gate = sender.gate;
    let mut added = false;
    for (name, secret) in sender.secrets.iter().filter(|(_, secret)| secret.host.covers(destination)) {
        let tried = format!("use the secret `{name}` at {destination}");
        if let Err(refusal) = gate.require(Capability::Secret(name.clone()), &tried) {
            (sender.refused)(refusal);
        } else if !gate.sends_secret(name, &secret.host, destination) {
            (sender.refused)(gate.refuse(&tried, "a secret is sent only over https, or to this machine"));
        } else if let Ok((header, value)) = secret_header(secret) {
            headers.insert(header, value);
            added = true;
        }
    }
    if added {
        // An echo that is compressed, or fetched a few bytes at a time, would pass the scrubber.
        headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        for name in [RANGE, IF_RANGE, TE] {
            headers.remove(name);
        }
    }
    added
}

pub fn scrub_headers(scrubber: &Scrubber, headers: &mut HeaderMap) {
    if scrubber.is_idle() {
        return;
    }
    for value in headers.values_mut() {
        let mut bytes = value.as_bytes().to_vec();
        scrubber.bytes(&mut bytes);
        *value = HeaderValue::from_bytes(&bytes).expect("masking keeps a header valid");
    }
}
