//! `secret:NAME`: the host adds the header, and the guest never sees the value.

use std::collections::BTreeMap;

use cordon_policy::{Capability, Destination, Gate, Invalid, Refusal, SecretName};
use cordon_protocol::secret::Secret;
use http::header::{ACCEPT_ENCODING, HeaderMap, HeaderName, HeaderValue, IF_RANGE, RANGE, TE};

use crate::{Scrubber, Sender};

/// The secrets that an extension asks for or was granted, as far as they are set. The gate decides which are sent.
pub type Secrets = BTreeMap<SecretName, Secret>;

/// These belong to the connection, and a proxy or the client would drop or replace them.
pub const CONNECTION_HEADERS: [&str; 9] = [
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

/// Whether a secret that the extension holds is bound to this destination.
pub fn is_bound(gate: &Gate, secrets: &Secrets, destination: &Destination) -> bool {
    secrets.iter().any(|(name, secret)| gate.holds_secret(name) && secret.host.covers(destination))
}

/// For a secret that is held, and bound to this destination.
pub fn check_sent(
    gate: &Gate,
    name: &SecretName,
    secret: &Secret,
    destination: &Destination,
) -> Result<(), Refusal> {
    if gate.sends_secret(name, &secret.host, destination) {
        return Ok(());
    }
    Err(gate.refuse(&using(name, destination), "a secret is sent only over https, or to this machine"))
}

pub fn not_set(gate: &Gate, name: &SecretName) -> Refusal {
    let why = format!("the secret is not set; set it with: {}", gate.secret_set_line(name));
    gate.refuse(&format!("use the secret `{name}`"), &why)
}

fn using(name: &SecretName, destination: &Destination) -> String {
    format!("use the secret `{name}` at {destination}")
}

/// Adds the header of each secret that belongs with this destination, and says whether there was any.
pub fn add(sender: &Sender, destination: &Destination, headers: &mut HeaderMap) -> bool {
    let gate = sender.gate;
    let mut added = false;
    for (name, secret) in sender.secrets.iter().filter(|(_, secret)| secret.host.covers(destination)) {
        let granted = gate.require(Capability::Secret(name.clone()), &using(name, destination));
        if granted.is_err() && gate.holds_secret(name) {
            // The extension has a placeholder for it, and puts that where it wants the secret.
            continue;
        }
        if let Err(refusal) = granted.and_then(|()| check_sent(gate, name, secret, destination)) {
            (sender.refused)(refusal);
        } else if let Ok((header, value)) = secret_header(secret) {
            headers.insert(header, value);
            added = true;
        }
    }
    added
}

/// An echo that is compressed, or fetched a few bytes at a time, would pass the scrubber.
pub fn ask_for_whole_plain_reply(headers: &mut HeaderMap) {
    headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
    for name in [RANGE, IF_RANGE, TE] {
        headers.remove(name);
    }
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
