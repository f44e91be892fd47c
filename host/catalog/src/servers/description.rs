//! Installs the server that a `server.json` describes.

use anyhow::{Result, bail};
use cordon_home::files;
use cordon_policy::text;

use super::fetched::Fetched;
use super::profile::name_for;
use super::server_json::{Package, parse};
use super::workshop::Workshop;
use super::{bundle, npm, pypi};
use crate::origin::Origin;
use crate::origin::server::ServerOrigin;

pub async fn install(workshop: &Workshop<'_>, file: &Origin) -> Result<Fetched> {
    let about = parse(&files::decode_text(&workshop.download(file).await?)?)?;
    let is_usable = |package: &&Package| {
        ["npm", "pypi", "mcpb"].contains(&package.registry_type.as_str())
            && package.transport.as_ref().is_none_or(|transport| transport.kind == "stdio")
    };
    let mut fetched = match (about.packages.iter().find(is_usable), about.remotes.first()) {
        (Some(package), _) => install_package(package, workshop).await?,
        (None, Some(remote)) => {
            let (url, headers, profile) = remote.needs()?;
            ServerOrigin::remote(&url)?;
            Fetched { profile, ..Fetched::remote(&url, headers) }
        }
        (None, None) => bail!(
            "it has no remote address, and no package that speaks stdio and whose `registryType` is \"npm\", \"pypi\" or \"mcpb\"; it has [{}]\n  \
             correct that, or install the server yourself and then: cordon ext install exec:PROGRAM",
            text::line(
                &text::list(about.packages.iter().map(|package| format!("{:?}", package.registry_type))),
                200
            )
        ),
    };
    fetched.profile.name = fetched.profile.name.or(name_for(&about.name));
    Ok(Fetched { version: fetched.version.or(about.version), description: about.description, ..fetched })
}

async fn install_package(listed: &Package, workshop: &Workshop<'_>) -> Result<Fetched> {
    let version = listed.version.as_deref().filter(|version| !version.is_empty());
    let spelled = |between: &str| {
        version
            .map_or(listed.identifier.clone(), |version| format!("{}{between}{version}", listed.identifier))
    };
    let origin = match listed.registry_type.as_str() {
        "npm" => ServerOrigin::npm(&spelled("@"))?,
        "pypi" => ServerOrigin::pypi(&spelled("=="))?,
        _ => {
            let file @ Origin::Https(_) = Origin::of_file(&listed.identifier, "/".as_ref())? else {
                bail!("its bundle is not at an https URL");
            };
            return bundle::install(workshop, &file, listed.file_sha256.as_deref()).await;
        }
    };
    let mut fetched = match origin {
        ServerOrigin::Npm { package, version } => {
            npm::install(workshop, &package, version.as_deref()).await?
        }
        ServerOrigin::PyPi { package, version } => {
            pypi::install(workshop, &package, version.as_deref()).await?
        }
        _ => unreachable!("it was parsed as one of those"),
    };
    if !fetched.profile.is_shipped {
        fetched.profile = listed.needs()?;
    }
    Ok(fetched)
}
