//! Agent tokens, one for each checkout.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use rusqlite::params;

use crate::Store;

pub fn new_token() -> Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|error| anyhow!("the system gives no random bytes: {error}"))?;
    Ok(format!("cordon_{}", hex::encode(bytes)))
}

impl Store {
    pub fn project_tokens(&self) -> Result<Vec<(PathBuf, String)>> {
        let connection = self.connection.lock();
        let mut query = connection.prepare_cached("SELECT checkout, token FROM project_tokens")?;
        let rows =
            query.query_and_then([], |row| anyhow::Ok((OsString::from_vec(row.get(0)?).into(), row.get(1)?)));
        rows?.collect()
    }

    pub fn set_project_token(&self, checkout: &Path, token: &str) -> Result<()> {
        let row = params![checkout.as_os_str().as_bytes(), token];
        self.connection.lock().execute("REPLACE INTO project_tokens VALUES (?, ?)", row)?;
        Ok(())
    }
}
