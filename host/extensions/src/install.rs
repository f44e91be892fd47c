//! The second step of an install, rolling back, and removing.
//!
//! Writing `extensions.json` is what makes either happen. All that an entry needs is on disk before it is
//! written, and is deleted only after it is gone, so a crash leaves the old state or the new.

use cordon_policy::{Capability, ExtensionName};
use cordon_protocol::Error;
use cordon_protocol::audit::Entry;
use cordon_protocol::extension::{Change, Extension, InstallRequest};
use cordon_store::Consent;

use crate::change::{add_grants, words};
use crate::installed::Record;
use crate::stage::Candidate;
use crate::wishes::{Release, Wishes};
use crate::{Extensions, Result};

impl Extensions {
    pub fn install(&self, request: InstallRequest) -> Result<Extension> {
        Ok(self.install_all(vec![request])?.remove(0))
    }

    /// All or none.
    pub fn install_all(&self, requests: Vec<InstallRequest>) -> Result<Vec<Extension>> {
        let candidates =
            requests.iter().map(|request| self.staging.take(request.staged)).collect::<Option<Vec<_>>>();
        let candidates = candidates
            .ok_or_else(|| Error::not_found("that install is no longer waiting; start it again"))?;
        let installed =
            self.commit(candidates, requests.iter().map(|request| request.grants.clone()).collect())?;
        let finish = |(extension, request): (Extension, InstallRequest)| match request.pre_approve {
            true => self.change(&extension.name, Change::PreApproved(true)),
            false => Ok(extension),
        };
        installed.into_iter().zip(requests).map(finish).collect()
    }

    /// Goes back to the component that the last update replaced, with the grants that it has now.
    pub fn roll_back(&self, name: &ExtensionName) -> Result<Extension> {
        let Record { identity, wish, .. } = self.installed()?.get(name)?.record.clone();
        let kept = |release: Release| {
            Some((self.store.consents().ok()?.remove(&(identity.clone(), release.digest.clone()))?, release))
        };
        let Some((Consent { contents, .. }, release)) = wish.previous.and_then(kept) else {
            return Err(Error::not_found(format!(
                "this machine has no earlier version of {name}\n  install the one that you want from its source, as by its tag"
            )));
        };
        let (digest, replaces) = (release.digest.as_str().into(), wish.replaces);
        let candidate = Candidate {
            identity,
            digest,
            release,
            contents,
            replaces,
            trusted: wish.trusted.or(wish.signer),
            limits: Default::default(),
        };
        Ok(self.commit(vec![candidate], vec![Vec::new()])?.remove(0))
    }

    /// Each with the grants that it gains.
    fn commit(&self, candidates: Vec<Candidate>, grants: Vec<Vec<Capability>>) -> Result<Vec<Extension>> {
        let done = self.edit(|installed| {
            let (mut wishes, mut agreed, mut grantable) =
                (installed.wishes.clone(), Vec::new(), (Vec::new(), Vec::new()));
            for (candidate, grants) in candidates.iter().zip(grants) {
                if grants != grantable.0 {
                    grantable = (grants.clone(), self.grantable(grants)?);
                }
                let extension = candidate.among(installed)?;
                if extension.skill().is_some() {
                    self.create_skills_folder()?;
                }
                let Record { identity, mut wish, consent, .. } = extension.record;
                let mut consent = consent.expect("a candidate is given its consent");
                add_grants(&mut wish, &mut consent, &grantable.1);
                wishes.extensions.insert(identity.name.clone(), wish);
                agreed.push((identity, &*candidate.digest, consent));
            }
            self.store.set_consents(
                agreed.iter().map(|(identity, digest, consent)| (identity, *digest, consent)),
            )?;
            wishes.write(&self.home.extensions_file())?;
            for (identity, digest, consent) in &agreed {
                let previous = wishes.extensions[&identity.name].previous.as_ref();
                self.store.narrow_consent(
                    identity,
                    digest,
                    previous.map(|previous| previous.digest.as_str()),
                )?;
                let message = format!(
                    "installed {digest} from {}, granted {}",
                    identity.source,
                    words(&consent.grants)
                );
                self.audit.record(Entry::change(Some(&identity.name), message));
            }
            self.audit.flush();
            Ok(())
        });
        let names: Vec<_> = candidates.into_iter().map(|candidate| candidate.identity.name).collect();
        self.sweep();
        let ((), installed) = done?;
        names.iter().map(|name| Ok(installed.get(name)?.describe())).collect()
    }

    pub fn remove(&self, name: &ExtensionName, keep_data: bool) -> Result<()> {
        self.edit(|installed| {
            let identity = &installed.get(name)?.record.identity;
            installed.write_wish(&self.home, name, None)?;
            self.store.withdraw_consent(identity)?;
            self.containers.forget(name);
            if !keep_data {
                self.disk.forget(name, &identity.source);
                self.store.delete_data(identity)?;
                let home = crate::strict::home_of(&self.home, identity);
                for folder in [home, self.packages_of(identity), self.unfinished_packages_of(identity)]
                    .iter()
                    .filter(|folder| folder.exists())
                {
                    cordon_container::remove_tree(folder)
                        .map_err(|error| anyhow::anyhow!("can't remove {}: {error}", folder.display()))?;
                }
            }
            self.audit.record_now(Entry::change(
                Some(name),
                if keep_data { "removed, keeping its data" } else { "removed" },
            ));
            Ok(())
        })?;
        self.sweep();
        Ok(())
    }

    /// Keeps what has consent, so that an entry which is cut from `extensions.json` and pasted back still works, and
    /// what is wished for, so that a lost database can be restored.
    pub(crate) fn sweep(&self) {
        self.staging.drop_abandoned();
        let _editing = self.editing.lock();
        let Ok(consents) = self.store.consents() else { return };
        let wishes =
            Wishes::read(&self.home.extensions_file()).map(|read| read.extensions).unwrap_or_default();
        let wished = wishes.values().map(|wish| wish.digest.as_str());
        self.programs.sweep(consents.keys().map(|(_, digest)| digest.as_str()).chain(wished));
    }
}
