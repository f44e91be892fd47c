//! The components that are part of Cordon. They run in the same sandbox as any other, with what they ask for.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Context;
use cordon_policy::Limits;
use cordon_protocol::Object;
use cordon_store::{Consent, Identity};

use crate::installed::{InstalledExtension, Record};
use crate::programs::digest_of;
use crate::wishes::Wish;
use crate::{Extensions, Result};

const COMPONENTS: [&[u8]; 1] = [include_bytes!("../../../guests/prebuilt/guard.wasm")];

/// No path or URL is stored in this form.
const SOURCE: &str = "built-in";

impl Extensions {
    /// The first use after an upgrade compiles them.
    pub(crate) async fn built_ins(&self) -> Result<&[Arc<InstalledExtension>]> {
        let prepare = async || {
            let mut prepared = Vec::new();
            for component in COMPONENTS {
                prepared.push(Arc::new(Box::pin(self.prepare_built_in(component)).await?));
            }
            Ok(prepared)
        };
        self.built_ins.get_or_try_init(prepare).await.map(Vec::as_slice)
    }

    async fn prepare_built_in(&self, component: &[u8]) -> Result<InstalledExtension> {
        let manifest = self.read_sections(component)?.0.context("a built-in component has no manifest")?;
        let identity = Identity { name: manifest.name.clone(), source: SOURCE.into() };
        let (digest, grants): (_, Vec<_>) =
            (digest_of(component), manifest.capabilities.keys().cloned().collect());
        let known = self.store.consents()?.remove(&(identity.clone(), digest.clone()));
        // Stored again if it doesn't load, since the owner has no file to install it from.
        let consent = match known {
            Some(consent) if self.programs.get(&digest).await.is_ok() => consent,
            _ => {
                let held = self.programs.add(component)?;
                let contents =
                    self.find_contents(&identity, &held, Some(manifest), None, Limits::default()).await?;
                let consent = Consent { grants: grants.clone(), contents };
                let _editing = self.editing.lock();
                self.store.set_consent(&identity, &digest, &consent)?;
                self.store.withdraw_consent(&identity, Some(&digest))?;
                consent
            }
        };
        let (settings, limits) = (Object::new(), Limits::default());
        let wish =
            Wish { source: SOURCE.into(), version: None, digest, enabled: true, grants, settings, limits };
        let record = Record { identity, wish, consent: Some(consent), variables: BTreeMap::new() };
        InstalledExtension::new(record, &BTreeMap::new())
    }
}
