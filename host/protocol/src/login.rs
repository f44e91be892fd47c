//! Logging in to a remote server. The command line receives the browser's redirect, and the daemon does the rest.

use serde::{Deserialize, Serialize};

/// The path on the loopback address to which the browser is sent back.
pub const CALLBACK_PATH: &str = "/callback";

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LoginQuery {
    /// One of a plugin's servers.
    pub server: Option<String>,
}

/// Has no `Debug`, so that the client's secret can't end up in a log.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BeginLogin {
    /// A client that the owner registered with the authorization server. It is remembered for later logins.
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    pub callback_port: Option<u16>,
    /// The port to use unless `callback_port` or a remembered client names another.
    pub free_port: u16,
    /// These take the place of the scopes that the server names.
    #[serde(default)]
    pub scopes: Vec<String>,
}

/// A login that waits for the owner to agree in a browser.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct BegunLogin {
    /// The page to open. It is an `https` URL, or an `http` one on this machine.
    pub url: String,
    /// The host of that page.
    pub host: String,
    pub scopes: Vec<String>,
    pub callback_port: u16,
    /// The redirect that belongs to this login has this `state` in its query.
    pub state: String,
}

/// Has no `Debug`, because the URL holds the authorization code.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FinishLogin {
    /// The URL to which the browser was sent back.
    pub redirect: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LoggedOut {
    pub notes: Vec<String>,
}
