//! What the owner agreed to on this machine, and the variables that they set.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use anyhow::{Context, Result};
use cordon_policy::{Capability, EnvName, ExtensionName};
use cordon_protocol::Digest;
use cordon_protocol::package::Package;
use rusqlite::{Row, params};

use crate::{Store, begin};

/// Whose grants and data these are. Another source under the same name is someone else.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Identity {
    pub name: ExtensionName,
    pub source: String,
}

impl Identity {
    /// Each of a plugin's servers has a login of its own. No source has a line break.
    pub fn for_login(&self, server: Option<&str>) -> Self {
        let source = server.map_or(self.source.clone(), |server| format!("{}\n{server}", self.source));
        Self { name: self.name.clone(), source }
    }

    pub(crate) fn columns(&self) -> [&str; 2] {
        [self.name.as_str(), &self.source]
    }

    fn in_row(row: &Row) -> Result<Self> {
        Ok(Self { name: row.get_ref(0)?.as_str()?.parse()?, source: row.get(1)? })
    }
}

/// Consent to run one package with these grants.
#[derive(Debug, Clone, PartialEq)]
pub struct Consent {
    pub package: Arc<Package>,
    pub grants: Vec<Capability>,
    /// The built-in whose place it may take.
    pub replaces: Option<ExtensionName>,
}

impl Store {
    pub fn consents(&self) -> Result<HashMap<(Identity, Digest), Consent>> {
        let connection = self.connection.lock();
        let mut query = connection
            .prepare_cached("SELECT name, source, digest, grants, package, replaces FROM consent")?;
        let rows = query.query_and_then([], |row| {
            let identity = Identity::in_row(row)?;
            let package = serde_json::from_str(row.get_ref(4)?.as_str()?);
            let consent = Consent {
                package: package.with_context(|| format!("the record of {} is damaged", identity.name))?,
                grants: serde_json::from_str(row.get_ref(3)?.as_str()?)?,
                replaces: row.get_ref(5)?.as_str_or_null()?.map(str::parse).transpose()?,
            };
            Ok(((identity, row.get_ref(2)?.as_str()?.parse()?), consent))
        });
        rows?.collect()
    }

    /// Stores all of them, or none.
    pub fn set_consents<'a>(
        &self,
        consents: impl IntoIterator<Item = (&'a Identity, Digest, &'a Consent)>,
    ) -> Result<()> {
        let mut connection = self.connection.lock();
        let transaction = begin(&mut connection)?;
        for (identity, digest, consent) in consents {
            transaction.prepare_cached("REPLACE INTO consent VALUES (?, ?, ?, ?, ?, ?)")?.execute(
                params![
                    identity.name.as_str(),
                    identity.source,
                    digest.to_string(),
                    serde_json::to_string(&consent.grants)?,
                    serde_json::to_string(&consent.package)?,
                    consent.replaces.as_ref().map(ExtensionName::as_str),
                ],
            )?;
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
        let logins =
            "DELETE FROM logins WHERE name = ?1 AND (source = ?2 OR instr(source, ?2 || char(10)) = 1)";
        transaction.execute(logins, identity.columns())?;
        Ok(transaction.commit()?)
    }

    /// For each extension, the grants despite which its tools run without an assistant's prompt.
    pub fn pre_approvals(&self) -> Result<HashMap<Identity, Vec<Capability>>> {
        let connection = self.connection.lock();
        let mut query = connection.prepare_cached("SELECT name, source, grants FROM pre_approvals")?;
        let rows = query.query_and_then([], |row| {
            let identity = Identity::in_row(row)?;
            anyhow::Ok((identity, serde_json::from_str(row.get_ref(2)?.as_str()?)?))
        });
        rows?.collect()
    }

    pub fn set_pre_approval(&self, identity: &Identity, grants: &[Capability]) -> Result<()> {
        let [name, source] = identity.columns();
        let grants = serde_json::to_string(grants)?;
        self.connection
            .lock()
            .execute("REPLACE INTO pre_approvals VALUES (?, ?, ?)", [name, source, &grants])?;
        Ok(())
    }

    /// Withdraws consent for all packages of this identity but two. The `previous` one loses its grants, so that
    /// going back to it can't undo a later revoke.
    pub fn narrow_consent(
        &self,
        identity: &Identity,
        current: Digest,
        previous: Option<Digest>,
    ) -> Result<()> {
        let [name, source] = identity.columns();
        let current = &current.to_string();
        let connection = self.connection.lock();
        let others = "WHERE name = ?1 AND source = ?2 AND digest != ?3";
        connection
            .prepare_cached(&format!("DELETE FROM consent {others} AND digest IS NOT ?4"))?
            .execute(params![name, source, current, previous.map(|digest| digest.to_string())])?;
        connection
            .prepare_cached(&format!("UPDATE consent SET grants = '[]' {others}"))?
            .execute([name, source, current])?;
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
            let identity = Identity::in_row(row)?;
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
