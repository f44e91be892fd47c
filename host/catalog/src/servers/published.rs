//! A plugin that a marketplace has from npm, or as an archive.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use cordon_home::files;
use cordon_protocol::Digest;

use super::workshop::Workshop;
use super::{bundle, npm};
use crate::origin::Origin;

impl Workshop<'_> {
    /// Gives the package's folder in the tree, and its version. None of its scripts is run.
    pub async fn fetch_package(
        &self,
        package: &str,
        version: Option<&str>,
    ) -> Result<(PathBuf, Option<String>)> {
        npm::download_all(self, &BTreeMap::from([(package.into(), version.unwrap_or("*").into())])).await?;
        let folder = format!("node_modules/{package}");
        let about: serde_json::Value = serde_json::from_str(&self.read(&format!("{folder}/package.json"))?)?;
        Ok((self.tree.join(folder), about["version"].as_str().map(Into::into)))
    }

    /// Gives the folder in the tree that holds the archive's files.
    pub async fn fetch_archive(&self, url: &str, sha256: Option<&str>) -> Result<PathBuf> {
        ensure!(url.starts_with("https://"), "its archive is not at an https URL");
        let archive = self.download(&Origin::of_file(url, "".as_ref())?).await?;
        let is_stated = sha256.is_none_or(|sha256| sha256.eq_ignore_ascii_case(&Digest::of(&archive).hex()));
        ensure!(is_stated, "its archive has another digest than the marketplace states");
        let folder = self.tree.clone();
        tokio::task::spawn_blocking(move || bundle::unpack(&archive, &folder)).await??;
        // Most archives have all their files in one folder.
        let tops: Vec<_> = files::entries(&self.tree).map(|entry| entry.path()).collect();
        let is_wrapper = |top: &PathBuf| {
            top.is_dir()
                && !cordon_skills::plugin::definition::USUAL_PARTS.iter().any(|part| top.ends_with(part))
        };
        Ok(match &tops[..] {
            [only] if is_wrapper(only) => only.clone(),
            _ => self.tree.clone(),
        })
    }
}
