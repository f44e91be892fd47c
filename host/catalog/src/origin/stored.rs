//! An origin as `extensions.json` holds it. Anyone may have edited that file, so what is read is checked again.

use std::path::Path;

use anyhow::Result;
use cordon_home::{Home, files};
use cordon_protocol::skill::{Pin, Provider};

use super::Origin;
use super::server::ServerOrigin;
use crate::extensions_file::ExtensionEntry;

/// Which version of an installed extension is wanted.
#[derive(Clone, Copy, PartialEq)]
pub enum Version {
    /// What its branch or tag has now.
    Newest,
    /// The one that the entry lists.
    Listed,
}

impl Origin {
    /// The source of a package from here, to which its grants and data are bound.
    pub(crate) fn stored_source(&self, home: &Home) -> String {
        match self {
            Self::File(path) => {
                let folder = files::resolve(path.parent().unwrap_or(path));
                home.abbreviate(&folder.join(path.file_name().unwrap_or_default()))
            }
            Self::Registry(artifact) => artifact.untagged(),
            Self::Server(ServerOrigin::Bundle(file) | ServerOrigin::Description(file)) => {
                file.stored_source(home)
            }
            Self::Server(ServerOrigin::Program(path)) => format!("exec:{}", home.abbreviate(path.as_ref())),
            Self::Server(server) => server.without_version(),
            other => other.to_string(),
        }
    }

    /// For a skill, this is its whole repository or folder, in which the entry's pin has the skill's path.
    pub(crate) fn of_entry(entry: &ExtensionEntry, version: Version, home: &Home) -> Result<Self> {
        let release = &entry.release;
        if let Some(pin) = &release.pin {
            let reference = if version == Version::Listed { &pin.revision } else { &pin.reference };
            return Self::of_pin(pin, reference.clone(), home);
        }
        let source = entry.source.clone() + release.reference.as_deref().unwrap_or_default();
        let mut origin = Self::of_package(&source, Path::new(""))?;
        match &mut origin {
            Self::File(path) => *path = home.expand(path),
            Self::Server(ServerOrigin::Bundle(file) | ServerOrigin::Description(file)) => {
                if let Self::File(path) = &mut **file {
                    *path = home.expand(path);
                }
            }
            Self::Registry(artifact) if version == Version::Listed && release.revision.is_some() => {
                // Without a tag, later updates would follow this digest.
                if artifact.digest.is_none() {
                    artifact.tag.get_or_insert(super::artifact::LATEST.into());
                }
                artifact.digest = release.revision.clone();
            }
            _ => {}
        }
        Ok(origin)
    }

    fn of_pin(pin: &Pin, reference: Option<String>, home: &Home) -> Result<Self> {
        if !pin.path.is_empty() {
            cordon_skills::tree::check_path(&pin.path)?;
        }
        let origin = match pin.provider {
            Provider::Folder => return Ok(Self::Folder(home.expand(Path::new(&pin.from)))),
            Provider::Clawhub => Self::of_skills(&pin.from, Some(Provider::Clawhub), Path::new("/"))?,
            Provider::Github | Provider::Git => Self::of_skills(&pin.from, None, Path::new("/"))?,
        };
        match origin {
            Self::Git { url, .. } => Self::Git { url, reference, path: String::new() }.checked(),
            Self::ClawHub { listing, .. } => Self::ClawHub { listing, version: reference }.checked(),
            other => anyhow::bail!("its pin names {other}, which is not a repository"),
        }
    }
}
