//! Installing what is staged, rolling back, and removing.
//!
//! Writing `extensions.json` is what makes each happen. All that an entry needs is on disk before it is
//! written, and is deleted only after it is gone, so a crash leaves the old state or the new.

use std::collections::HashMap;
use std::sync::Arc;

use cordon_policy::{Capability, ExtensionName, text};
use cordon_protocol::audit::Entry;
use cordon_protocol::extension::{Change, Extension};
use cordon_protocol::install::InstallRequest;
use cordon_protocol::{Error, Result};

use super::candidate::Candidate;
use super::installer::Installer;
use crate::catalog::{Catalog, blocking};
use crate::installed_set::InstalledSet;

impl Installer {
    /// Installs all of them, or none. An MCP server is first tried with its grants.
    pub async fn install(self: &Arc<Self>, requests: Vec<InstallRequest>) -> Result<Vec<Extension>> {
        let take = |request: &InstallRequest| {
            let candidate = self.staged.lock().remove(&request.staged)?;
            Some((Candidate { on_hold: request.on_hold, ..candidate }, request.grants.clone()))
        };
        let candidates = requests.iter().map(take).collect::<Option<Vec<_>>>();
        let mut candidates = candidates
            .ok_or_else(|| Error::not_found("that install is no longer waiting; start it again"))?;
        let mut notes = Vec::new();
        for (candidate, grants) in &mut candidates {
            match self.try_with_grants(candidate, grants).await {
                Ok(of_this) => notes.push(of_this),
                Err(error) => {
                    drop(candidates);
                    self.discard_async(Vec::new()).await;
                    return Err(error);
                }
            }
        }
        let installer = Arc::clone(self);
        blocking(move || {
            let finish = |((mut extension, request), notes): ((Extension, InstallRequest), Vec<String>)| {
                if request.pre_approve {
                    extension =
                        installer.catalog.change(&extension.name, Change::PreApproved(true), Vec::new())?;
                }
                extension.notes.splice(..0, notes);
                Ok(extension)
            };
            installer.commit(candidates)?.into_iter().zip(requests).zip(notes).map(finish).collect()
        })
        .await
    }

    /// Goes back to the package that the last update replaced, with the grants that the extension has now.
    pub fn roll_back(&self, name: &ExtensionName) -> Result<Extension> {
        let set = self.catalog.installed()?;
        let extension = set.get(name)?;
        let entry = extension.entry.clone();
        let mut consents = self.catalog.store.consents()?;
        let previous = entry.previous.as_ref();
        let consent = previous.and_then(|old| consents.remove(&(extension.identity.clone(), old.digest)));
        let Some((release, consent)) = entry.previous.zip(consent) else {
            return Err(Error::not_found(format!(
                "this machine has no earlier version of {name}\n  install the one that you want from its source, as by its tag"
            )));
        };
        let lease = self.catalog.packages.lease(release.digest);
        let candidate = Candidate {
            replaces: extension.replaces().cloned(),
            trusted: entry.trusted.or(entry.release.signer),
            ..Candidate::new(extension.identity.clone(), release, consent.package, lease)
        };
        Ok(self.commit(vec![(candidate, Vec::new())])?.remove(0))
    }

    /// Each candidate comes with the grants that it gains.
    fn commit(&self, candidates: Vec<(Candidate, Vec<Capability>)>) -> Result<Vec<Extension>> {
        let edited = self.catalog.edit(|set| self.write(set, &candidates));
        let names: Vec<_> = candidates.into_iter().map(|(candidate, _)| candidate.identity.name).collect();
        self.sweep();
        let set = edited?;
        names.iter().map(|name| Ok(set.get(name)?.describe())).collect()
    }

    fn write(&self, set: &InstalledSet, candidates: &[(Candidate, Vec<Capability>)]) -> Result<()> {
        let Catalog { home, store, audit, .. } = &*self.catalog;
        let mut file = set.file.clone();
        let mut consents = Vec::new();
        // The skills of one source mostly have the same grants, which are then checked once.
        let mut checked = HashMap::new();
        let mut has_skills = false;
        for (candidate, grants) in candidates {
            if !checked.contains_key(grants) {
                checked.insert(grants, self.catalog.grantable(grants.clone(), self.host.protections())?);
            }
            let extension = candidate.preview_with(set, &checked[grants])?;
            has_skills |= extension.skill().is_some() || extension.plugin().is_some();
            let consent = extension.require_consent()?.clone();
            file.extensions.insert(candidate.identity.name.clone(), extension.entry);
            let locks = candidate.server.iter().flat_map(|terms| &terms.locks);
            file.locks.extend(locks.filter_map(|lock| Some((lock.digest()?, lock.clone()))));
            if !candidate.variables.is_empty() {
                let values =
                    candidate.variables.iter().map(|(name, value)| (name.clone(), Some(value.clone())));
                store.set_variables(&candidate.identity, &Vec::from_iter(values))?;
            }
            consents.push((&candidate.identity, candidate.release.digest, consent));
        }
        if has_skills {
            self.skills.create_root()?;
        }
        self.catalog.packages.flush(candidates.iter().map(|(candidate, _)| candidate.release.digest))?;
        store
            .set_consents(consents.iter().map(|(identity, digest, consent)| (*identity, *digest, consent)))?;
        file.write(&home.extensions_file())?;
        for (identity, digest, consent) in consents {
            let previous = file.extensions[&identity.name].previous.as_ref();
            store.narrow_consent(identity, digest, previous.map(|previous| previous.digest))?;
            let granted = text::list(&consent.grants);
            let message = format!("installed {digest} from {}, granted {granted}", identity.source);
            audit.record(Entry::change(Some(&identity.name), message));
        }
        audit.flush();
        Ok(())
    }

    pub fn remove(&self, name: &ExtensionName, keep_data: bool) -> Result<()> {
        let Catalog { home, store, audit, .. } = &*self.catalog;
        let mut removed = None;
        self.catalog.edit(|set| {
            let identity = removed.insert(set.get(name)?.identity.clone());
            let mut file = set.file.clone();
            file.extensions.remove(name);
            file.write(&home.extensions_file())?;
            store.withdraw_consent(identity)?;
            if !keep_data {
                store.delete_data(identity)?;
            }
            let message = if keep_data { "removed, keeping its data" } else { "removed" };
            audit.record_now(Entry::change(Some(name), message));
            Ok(())
        })?;
        // This waits for its server to end, which may be waiting to read the set. So the edit must be over.
        let forgotten = removed.map_or(Ok(()), |identity| self.host.forget(&identity, keep_data));
        self.sweep();
        Ok(forgotten?)
    }
}
