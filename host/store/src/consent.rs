//! What the owner agreed to on this machine, and the variables that they set.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use cordon_policy::{Capability, EnvName, ExtensionName};
use rusqlite::params;

use crate::{Store, begin};

/// Whose grants and data these are. Another source under the same name is someone else.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Identity {
    pub name: ExtensionName,
    pub source: String,
}

impl Identity {
    pub(crate) fn columns(&self) -> [&str; 2] {
        [self.name.as_str(), &self.source]
    }
}

/// Consent to run one component with these grants.
#[derive(Debug, Clone, PartialEq)]
pub struct Consent {
    pub grants: Vec<Capability>,
    /// What the component offers, in a form that the caller chooses.
    pub contents: String,
}

impl Store {
    /// By identity and digest.
    pub fn consents(&self) -> Result<HashMap<(Identity, String), Consent>> {
        let connection = self.connection.lock();
        let mut query =
            connection.prepare_cached("SELECT name, source, digest, grants, contents FROM consent")?;
        let rows = query.query_and_then([], |row| {
            let identity = Identity { name: row.get_ref(0)?.as_str()?.parse()?, source: row.get(1)? };
            let consent =
                Consent { grants: serde_json::from_str(row.get_ref(3)?.as_str()?)?, contents: row.get(4)? };
            anyhow::Ok(((identity, row.get(2)?), consent))
        });
        rows?.collect()
    }

    pub fn set_consent(&self, identity: &Identity, digest: &str, consent: &Consent) -> Result<()> {
        self.set_consents([(identity, digest, consent)])
    }

    /// All or none.
    pub fn set_consents<'a>(
        &self,
        consents: impl IntoIterator<Item = (&'a Identity, &'a str, &'a Consent)>,
    ) -> Result<()> {
        let mut connection = self.connection.lock();
        let transaction = begin(&mut connection)?;
        for (identity, digest, consent) in consents {
            let ([name, source], grants) = (identity.columns(), serde_json::to_string(&consent.grants)?);
            transaction.prepare_cached("REPLACE INTO consent VALUES (?, ?, ?, ?, ?)")?.execute([
                name,
                source,
                digest,
                &grants,
                &consent.contents,
            ])?;
        }
        Ok(transaction.commit()?)
    }

    pub fn withdraw_consent(&self, identity: &Identity) -> Result<()> {
        let mut connection = self.connection.lock();
        let transaction = begin(&mut connection)?;
        for table in ["consent", "pre_approvals"] {
            transaction
                .execute(&format!("DELETE FROM {table} WHERE name = ? AND source = ?"), identity.columns())?;
        }
        Ok(transaction.commit()?)
    }

    /// For each extension, the grants despite which its tools run without an assistant's prompt.
    pub fn pre_approvals(&self) -> Result<HashMap<Identity, Vec<Capability>>> {
        let connection = self.connection.lock();
        let mut query = connection.prepare_cached("SELECT name, source, grants FROM pre_approvals")?;
        let rows = query.query_and_then([], |row| {
            let identity = Identity { name: row.get_ref(0)?.as_str()?.parse()?, source: row.get(1)? };
            anyhow::Ok((identity, serde_json::from_str(row.get_ref(2)?.as_str()?)?))
        });
        rows?.collect()
    }

    pub fn set_pre_approval(&self, identity: &Identity, grants: &[Capability]) -> Result<()> {
        let ([name, source], grants) = (identity.columns(), serde_json::to_string(grants)?);
        self.connection
            .lock()
            .execute("REPLACE INTO pre_approvals VALUES (?, ?, ?)", [name, source, &grants])?;
        Ok(())
    }

    /// Withdraws consent for all components of this identity but two. The `previous` one loses its grants, so that
    /// going back to it can't undo a later revoke.
    pub fn narrow_consent(&self, identity: &Identity, current: &str, previous: Option<&str>) -> Result<()> {
        let ([name, source], connection) = (identity.columns(), self.connection.lock());
        let others = "WHERE name = ?1 AND source = ?2 AND digest != ?3";
        connection.execute(
            &format!("DELETE FROM consent {others} AND digest IS NOT ?4"),
            params![name, source, current, previous],
        )?;
        connection.execute(&format!("UPDATE consent SET grants = '[]' {others}"), [name, source, current])?;
        Ok(())
    }

    /// Deletes its keys and variables.
    pub fn delete_data(&self, identity: &Identity) -> Result<()> {
        let mut connection = self.connection.lock();
        let transaction = begin(&mut connection)?;
        for table in ["kv", "kv_usage", "variables"] {
            transaction
                .execute(&format!("DELETE FROM {table} WHERE name = ? AND source = ?"), identity.columns())?;
        }
        Ok(transaction.commit()?)
    }

    pub fn variables(&self) -> Result<HashMap<Identity, BTreeMap<EnvName, String>>> {
        let connection = self.connection.lock();
        let mut query = connection.prepare_cached("SELECT name, source, variable, value FROM variables")?;
        let mut rows = query.query([])?;
        let mut variables: HashMap<_, BTreeMap<_, _>> = HashMap::new();
        while let Some(row) = rows.next()? {
            let identity = Identity { name: row.get_ref(0)?.as_str()?.parse()?, source: row.get(1)? };
            variables.entry(identity).or_default().insert(row.get_ref(2)?.as_str()?.parse()?, row.get(3)?);
        }
        Ok(variables)
    }

    /// Sets each variable, or unsets it for none.
    pub fn set_variables(&self, identity: &Identity, values: &[(EnvName, Option<String>)]) -> Result<()> {
        let [name, source] = identity.columns();
        let mut connection = self.connection.lock();
        let transaction = begin(&mut connection)?;
        for (variable, value) in values {
            match value {
                Some(value) => transaction.execute(
                    "REPLACE INTO variables VALUES (?, ?, ?, ?)",
                    [name, source, variable.as_str(), value],
                )?,
                None => transaction.execute(
                    "DELETE FROM variables WHERE name = ? AND source = ? AND variable = ?",
                    [name, source, variable.as_str()],
                )?,
            };
        }
        Ok(transaction.commit()?)
    }
}
