//! Keeps a skill from ClawHub with the publisher from whom it was installed.

use std::sync::Arc;

use anyhow::ensure;
use cordon_protocol::install::{Credentials, StageRequest};
use cordon_protocol::skill::Pin;
use cordon_protocol::{Error, Result};

use super::installer::Installer;
use super::skill_package::{repack, tree_of};
use crate::catalog::blocking;
use crate::extension::InstalledExtension;
use crate::fetch::clawhub;
use crate::fetch::download::Download;
use crate::origin::Origin;

impl Installer {
    /// Release 0.1.0 pinned no publisher. Such a skill's is the one who serves the very files that were installed,
    /// since ClawHub writes the publisher's id into each archive. Any other origin is given back as it is.
    pub(super) async fn with_publisher(
        self: &Arc<Self>,
        origin: Origin,
        extension: &InstalledExtension,
        credentials: &Credentials,
    ) -> Result<Origin> {
        let release = &extension.entry.release;
        let (Origin::ClawHub { listing, version }, Some(pin)) = (&origin, &release.pin) else {
            return Ok(origin);
        };
        if listing.owner.is_some() {
            return Ok(origin);
        }
        let namesakes = clawhub::namesakes(listing, &credentials.environment).await;
        let namesakes = namesakes.map_err(|why| Error::invalid(format!("can't read {origin}: {why:#}")))?;
        let mut faults = String::new();
        for listing in &namesakes {
            let installed =
                Origin::ClawHub { listing: listing.clone(), version: pin.revision.clone() }.checked()?;
            let files = match self.download(&installed, credentials, &StageRequest::default()).await {
                Ok(Download::Files(files)) => files,
                Ok(Download::Package(_)) => continue,
                Err(why) => {
                    faults += &format!("\n  {why}");
                    continue;
                }
            };
            let pin = pin.clone();
            let name = extension.name().clone();
            let listed = release.tree;
            let served =
                blocking(move || Ok(tree_of(&repack(&files, &installed, pin, &name, listed)?))).await;
            if listed.is_some() && served.is_ok_and(|served| served == listed) {
                return Ok(Origin::ClawHub { listing: listing.clone(), version: version.clone() });
            }
        }
        Err(Error::conflict(format!(
            "it was installed without its publisher's name, and {} doesn't have the version that you installed{faults}\n  \
             to choose a publisher, run: cordon skill remove {}; cordon skill install @OWNER/{}",
            cordon_policy::text::list(&namesakes),
            extension.name(),
            listing.slug
        )))
    }
}

/// A handle that was given up can be taken by someone else, whose id differs.
pub fn check_publisher(earlier: &InstalledExtension, new: Option<&Pin>) -> anyhow::Result<()> {
    let pinned = earlier.entry.release.pin.as_ref().and_then(|pin| pin.publisher.as_ref());
    ensure!(
        pinned.is_none() || pinned == new.and_then(|pin| pin.publisher.as_ref()),
        "its publisher's handle now belongs to another account\n  if you trust that one, first run: cordon skill remove {}",
        earlier.name()
    );
    Ok(())
}
