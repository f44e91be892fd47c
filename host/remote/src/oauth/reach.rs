//! Requests to the hosts that a server names for its login. The owner granted none of them, so each is opened for
//! one request, and only on the kind of network that the server itself may be on.

use std::collections::BTreeMap;
use std::time::Duration;

use cordon_policy::{Destination, Gate, Reach, Refusal, text};
use http::StatusCode;
use url::Url;

use crate::Remote;
use crate::fault::{Fault, Result};
use crate::web::{self, Request};

/// Metadata and tokens take a few kilobytes.
const MAX_DOCUMENT: usize = 1 << 20;
/// No call can cancel a refresh, and the others wait for it, so it needs a limit of its own.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// Reads a URL that a server named, and refuses one that neither Cordon nor the browser should be sent to.
pub fn admit(remote: &Remote, url: &str) -> Result<Url> {
    let parsed = Url::parse(url).ok().filter(is_secure).ok_or_else(|| {
        Fault::new(format!("the login would use {}, which is not an https URL", text::line(url, 200)))
            .advise("a login is made only over https, or on this machine")
    })?;
    gate_for(remote, &parsed)?;
    Ok(parsed)
}

/// Whether a credential may go there. A user name is refused because it disguises the host in a link.
pub fn is_secure(url: &Url) -> bool {
    let has_user = !url.username().is_empty() || url.password().is_some();
    !has_user
        && web::destination_of(url)
            .is_some_and(|destination| destination.tls || web::is_loopback(&destination))
}

/// Sends none of the extension's secrets or headers.
pub async fn fetch(remote: &Remote, request: Request) -> Result<(StatusCode, String)> {
    let gate = gate_for(remote, &request.url)?;
    let url = request.url.clone();
    let fetched = async {
        let mut response = web::send(remote, &gate, &BTreeMap::new(), request).await?;
        let body = response.text(MAX_DOCUMENT).await?;
        let too_large =
            || Fault::new(format!("{} sent more than a login's document can hold", response.host));
        Ok((response.status, body.ok_or_else(too_large)?))
    };
    web::within(PATIENCE, &url, fetched).await
}

fn gate_for(remote: &Remote, url: &Url) -> Result<Gate> {
    let (Some(server), Some(named)) = (web::destination_of(&remote.url), web::destination_of(url)) else {
        return Err(Fault::new("a login needs http or https URLs"));
    };
    widen(&remote.gate, &server, &named, remote.daemon_port).map_err(|refusal| {
        let fault = Fault::new(refusal.to_string());
        (remote.refused)(refusal);
        fault
    })
}

/// The extension's gate, with the named host added. The owner's own grants still count, so one can open a private
/// authorization server to a public server.
fn widen(
    gate: &Gate,
    server: &Destination,
    named: &Destination,
    daemon_port: u16,
) -> std::result::Result<Gate, Refusal> {
    let kind = match gate.host(server, daemon_port)? {
        Reach::Loopback => "net-private",
        Reach::Private if !web::is_loopback(named) => "net-private",
        Reach::Private | Reach::Public => "net",
    };
    // An address that this kind of grant can't name doesn't parse, and so stays closed.
    let added = format!("{kind}:{named}").parse().ok();
    let widened = Gate::new(gate.extension().clone(), gate.grants().iter().cloned().chain(added).collect());
    widened.host(named, daemon_port)?;
    Ok(widened)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_named_host_is_reached_only_as_far_as_the_server_is() {
        const DAEMON_PORT: u16 = 7000;
        let public = ("net:mcp.test", "https://mcp.test");
        let private = ("net-private:mcp.test", "https://mcp.test");
        let local = ("net-private:127.0.0.1:81", "http://localhost:81");
        for ((grants, server), named, expected) in [
            (public, "https://login.test", Some(Reach::Public)),
            (public, "https://10.0.0.5", None),
            (public, "http://127.0.0.1:82", None),
            (public, "http://localhost:82", None),
            (public, "https://a.localhost", None),
            (("net:mcp.test net-private:login.test", public.1), "https://login.test", Some(Reach::Private)),
            (("", public.1), "https://login.test", None),
            (private, "https://login.test", Some(Reach::Private)),
            (private, "https://10.0.0.5", Some(Reach::Private)),
            (private, "http://[::ffff:127.0.0.1]:82", None),
            (local, "http://localhost:82", Some(Reach::Loopback)),
            (local, "https://login.test", Some(Reach::Private)),
            (local, "http://127.0.0.1:7000", None),
            (local, "http://localhost:7000", None),
            (local, "https://169.254.169.254", None),
        ] {
            let granted = grants.split_whitespace().map(|grant| grant.parse().unwrap()).collect();
            let gate = Gate::new("x".parse().unwrap(), granted);
            let [server, destination] =
                [server, named].map(|url| web::destination_of(&url.parse().unwrap()).unwrap());
            let reach = widen(&gate, &server, &destination, DAEMON_PORT)
                .and_then(|gate| gate.host(&destination, DAEMON_PORT));
            assert_eq!(reach.ok(), expected, "{named} with {grants}");
        }
    }

    #[test]
    fn only_https_and_this_machine_are_secure() {
        for (url, expected) in [
            ("https://a.test/x", true),
            ("http://localhost:81", true),
            ("http://[::1]:81", true),
            ("http://a.test", false),
            ("http://10.0.0.5", false),
            ("https://bank.test@a.test", false),
            ("file:///etc/passwd", false),
            ("javascript:alert(1)", false),
        ] {
            assert_eq!(is_secure(&url.parse().unwrap()), expected, "{url}");
        }
    }
}
