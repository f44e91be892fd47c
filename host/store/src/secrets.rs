//! The owner's secrets.

use std::collections::BTreeMap;

use anyhow::Result;
use cordon_policy::SecretName;
use cordon_protocol::secret::Secret;
use cordon_redaction::Redactor;
use rusqlite::Connection;

use crate::Store;

impl Store {
    pub fn secrets(&self) -> Result<BTreeMap<SecretName, Secret>> {
        let connection = self.connection.lock();
        let mut query = connection.prepare_cached("SELECT name, host, header, value, (SELECT value FROM notes WHERE name = 'placeholder-key') FROM secrets")?;
        let rows = query.query_and_then([], |row| {
            let secret = Secret {
                host: row.get_ref(1)?.as_str()?.parse()?,
                header: row.get(2)?,
                value: row.get(3)?,
                placeholder_key: row.get(4)?,
            };
            anyhow::Ok((row.get_ref(0)?.as_str()?.parse()?, secret))
        });
        rows?.collect()
    }

    /// It knows the owner's stored secrets.
    pub fn redactor(&self) -> Result<Redactor> {
        redactor(&self.connection.lock())
    }

    pub fn set_secret(&self, name: &SecretName, secret: &Secret) -> Result<()> {
        let row = [name.as_str(), &secret.host.to_string(), &secret.header, &secret.value];
        self.connection.lock().execute("REPLACE INTO secrets VALUES (?, ?, ?, ?)", row)?;
        Ok(())
    }

    /// Says whether there was one.
    pub fn remove_secret(&self, name: &SecretName) -> Result<bool> {
        Ok(self.connection.lock().execute("DELETE FROM secrets WHERE name = ?", [name.as_str()])? > 0)
    }
}

pub fn redactor(connection: &Connection) -> Result<Redactor> {
    let mut query = connection.prepare_cached("SELECT value FROM secrets")?;
    let values: Vec<String> = query.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<_>>()?;
    Ok(Redactor::new(values.into_iter()))
}
