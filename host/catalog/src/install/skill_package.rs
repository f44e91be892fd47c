//! Packs the skills that were found in a source, each with what it needs from elsewhere in that source.

use anyhow::{Context, Result, bail};
use cordon_policy::{ExtensionName, text};
use cordon_protocol::Digest;
use cordon_protocol::skill::Pin;
use cordon_skills::contents::Committed;
use cordon_skills::discover::{self, Found, Gathered};
use cordon_skills::linked;

use super::stage::Incoming;
use crate::fetch::download::{FilesDownload, PackageDownload};
use crate::origin::Origin;
use crate::package::file::{self, PackageFile};
use crate::package::pack::pack_skill;

/// A skill with its files. It is packed only when it is staged, so that not all of a source's packages are in memory at once.
pub struct Unpacked {
    found: Found,
    gathered: Result<Gathered>,
    pin: Pin,
}

/// A fault in one skill spoils no other, and is given when that skill is packed.
pub fn gather_skills(files: &FilesDownload, chosen: Vec<Found>) -> Result<Vec<Unpacked>> {
    let folders: Vec<&str> = chosen.iter().map(|found| found.path.as_str()).collect();
    let gathered = discover::gather_each(&*files.contents, &folders)?;
    let with_linked = |(found, mut gathered): (Found, Result<Gathered>)| {
        if let Ok((own, notes)) = &mut gathered {
            notes.extend(linked::bring(&*files.contents, &found.path, own));
        }
        Unpacked { found, gathered, pin: files.pin.clone() }
    };
    Ok(chosen.into_iter().zip(gathered).map(with_linked).collect())
}

impl Unpacked {
    /// `name` serves for a skill that has no usable name of its own.
    pub fn pack(self, name: Option<&ExtensionName>) -> Result<Incoming> {
        let Found { path, skill, fault, .. } = self.found;
        let place = format!("./{}", text::line(&path, 200));
        if let Some(fault) = fault {
            bail!("{place}: {fault}");
        }
        let (files, left_out) = self.gathered?;
        let name = skill.name.parse().ok().or(name.cloned());
        let name = name
            .with_context(|| format!("the skill at {place} has no usable name\n  give it one with --name"))?;
        let pin = Pin { path, ..self.pin };
        let fallback_name = name.to_string();
        let download =
            PackageDownload { file: pack_skill(name, &files).context(place)?.file, ..Default::default() };
        let notes = [skill.notes, left_out].concat();
        Ok(Incoming { source: pin.source(), download, pin: Some(pin), fallback_name, notes })
    }
}

/// Packs an installed skill again. With `listed`, the digest of the files that were installed, it tries to pack those very files.
///
/// The pin keeps its reference, since a sync fetches by commit and updates are still to follow the branch.
pub fn repack(
    files: &FilesDownload,
    origin: &Origin,
    pin: Pin,
    name: &ExtensionName,
    listed: Option<Digest>,
) -> Result<Incoming> {
    let source = pin.source();
    // ClawHub says each time which folder of a repository is the skill's.
    let path = if matches!(origin, Origin::ClawHub { .. }) && !files.pin.path.is_empty() {
        &files.pin.path
    } else {
        &pin.path
    };
    let find = || {
        let found = discover::find(&*files.contents, path, &origin.base_name())?;
        found.into_iter().find(|skill| skill.path == *path).with_context(|| {
            format!("{source} has no skill any more\n  remove it, and install it from its new place")
        })
    };
    let mut packed = gather_skills(files, vec![find()?])?.remove(0).pack(Some(name))?;
    if listed.is_some() && tree_of(&packed) != listed {
        // Release 0.1.0 pinned a skill without anything from outside its own folder and commit.
        let gathered = discover::gather_each(&Committed::of(&*files.contents), &[path])?.remove(0);
        let own = Unpacked { found: find()?, gathered, pin: files.pin.clone() }.pack(Some(name)).ok();
        packed = own.filter(|own| tree_of(own) == listed).unwrap_or(packed);
    }
    let publisher = pin.publisher.as_ref().and(files.pin.publisher.clone());
    let pin = Pin { revision: files.pin.revision.clone(), path: path.clone(), publisher, ..pin };
    Ok(Incoming { source, pin: Some(pin), ..packed })
}

/// The digest of a packed skill's files.
pub fn tree_of(packed: &Incoming) -> Option<Digest> {
    let archive = PackageFile::parse(&packed.download.file).ok()?.custom(file::FILES).ok()??;
    Some(Digest::of(archive))
}
