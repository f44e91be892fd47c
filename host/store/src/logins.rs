//! The owner's OAuth logins to remote servers. No type here that holds a credential has `Debug`, so none can end up in a log.

use anyhow::{Result, anyhow};
use rusqlite::OptionalExtension;
use serde::{Deserialize, Serialize};

use crate::{Identity, Store};

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Login {
    /// The URL of the server, which alone is sent the access token.
    pub server: String,
    /// The server's name for itself, which each token request repeats.
    pub resource: String,
    pub issuer: String,
    pub token_endpoint: String,
    pub revocation_endpoint: Option<String>,
    pub client: OAuthClient,
    /// The scopes that the login asked for.
    pub scopes: Vec<String>,
    /// There are none once the authorization server has ended the login.
    pub tokens: Option<Tokens>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct OAuthClient {
    pub id: String,
    pub authentication: ClientAuthentication,
    pub callback_port: u16,
    /// Whether the owner registered it. Cordon registers the others, one for each login.
    pub is_pre_registered: bool,
}

/// How a client's secret is sent to the token endpoint.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClientAuthentication {
    None,
    Basic(String),
    Post(String),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Tokens {
    pub access: String,
    pub refresh: Option<String>,
    /// A little before the access token expires, if the authorization server said when it does.
    pub refresh_at: Option<jiff::Timestamp>,
}

impl Store {
    pub fn login(&self, identity: &Identity) -> Result<Option<Login>> {
        let connection = self.connection.lock();
        let mut query =
            connection.prepare_cached("SELECT login FROM logins WHERE name = ? AND source = ?")?;
        let stored: Option<String> = query.query_row(identity.columns(), |row| row.get(0)).optional()?;
        // The parser's own message is left out, because it may quote a token.
        let name = &identity.name;
        let damaged =
            |_| anyhow!("the login of {name} is damaged\n  delete it with: cordon ext login {name} --logout");
        stored.map(|json| serde_json::from_str(&json).map_err(damaged)).transpose()
    }

    pub fn set_login(&self, identity: &Identity, login: &Login) -> Result<()> {
        self.write_login("REPLACE INTO logins VALUES (?1, ?2, ?3)", identity, login)
    }

    /// Changes a login only if it is still there, so that a late refresh can't bring back a removed extension's.
    pub fn update_login(&self, identity: &Identity, login: &Login) -> Result<()> {
        self.write_login("UPDATE logins SET login = ?3 WHERE name = ?1 AND source = ?2", identity, login)
    }

    /// Says whether there was one.
    pub fn remove_login(&self, identity: &Identity) -> Result<bool> {
        let statement = "DELETE FROM logins WHERE name = ? AND source = ?";
        Ok(self.connection.lock().execute(statement, identity.columns())? > 0)
    }

    fn write_login(&self, statement: &str, identity: &Identity, login: &Login) -> Result<()> {
        let [name, source] = identity.columns();
        self.connection.lock().execute(statement, [name, source, &serde_json::to_string(login)?])?;
        Ok(())
    }
}
