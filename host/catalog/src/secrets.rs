//! Setting and removing secrets.

use cordon_policy::{SecretName, text};
use cordon_protocol::audit::Entry;
use cordon_protocol::secret::{Secret, SecretInfo};
use cordon_protocol::{Error, Result};

use crate::catalog::Catalog;

/// A shorter secret turns up in replies by chance, and masking it would garble them. Servers take no longer header.
const LENGTH: std::ops::RangeInclusive<usize> = 4..=8192;

impl Catalog {
    pub fn secrets(&self) -> Result<Vec<SecretInfo>> {
        let secrets = self.store.secrets()?.into_iter();
        Ok(secrets.map(|(name, Secret { host, header, .. })| SecretInfo { name, host, header }).collect())
    }

    pub fn set_secret(&self, name: &SecretName, secret: &Secret) -> Result<()> {
        if !LENGTH.contains(&secret.value.len()) {
            return Err(Error::invalid(format!("a secret has {} to {} bytes", LENGTH.start(), LENGTH.end())));
        }
        cordon_egress::secret_header(secret)?;
        secret.host.0.iter().try_for_each(|host| host.clone().for_private().map(drop))?;
        self.edit(|_| Ok(self.store.set_secret(name, secret)?))?;
        self.audit.record_now(Entry::change(None, format!("set the secret `{name}` for {}", secret.host)));
        Ok(())
    }

    pub fn remove_secret(&self, name: &SecretName) -> Result<()> {
        self.edit(|set| {
            if self.store.remove_secret(name)? {
                return Ok(());
            }
            let close = text::did_you_mean(name.as_str(), set.secrets.keys().map(SecretName::as_str));
            Err(Error::not_found(format!(
                "there is no secret `{name}`{close}\n  see them with: cordon secret list"
            )))
        })?;
        self.audit.record_now(Entry::change(None, format!("removed the secret `{name}`")));
        Ok(())
    }
}
