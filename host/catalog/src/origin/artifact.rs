//! The name of a package in an OCI registry.

use std::fmt;

use anyhow::{Result, anyhow};
use cordon_policy::text;
use oci_client::Reference;

pub const SCHEME: &str = "oci://";
pub const LATEST: &str = "latest";

#[derive(Debug, Clone, PartialEq)]
pub struct Artifact {
    pub registry: String,
    pub repository: String,
    pub tag: Option<String>,
    /// The digest of its manifest. With a tag as well, the digest is fetched and updates follow the tag.
    pub digest: Option<String>,
}

impl Artifact {
    /// Reads what follows [`SCHEME`].
    pub fn parse(typed: &str) -> Result<Self> {
        let parsed: Reference = typed.parse().map_err(|why| {
            anyhow!(
                "`{}` doesn't name a package in a registry: {why}\n  \
                 write it as oci://REGISTRY/REPOSITORY[:TAG][@DIGEST], in lower case",
                text::line(typed, 200)
            )
        })?;
        let name = typed.split('@').next().unwrap_or(typed);
        Ok(Self {
            registry: parsed.registry().into(),
            repository: parsed.repository().into(),
            // The library fills in a tag that was left out.
            tag: parsed.tag().filter(|tag| name.ends_with(&format!(":{tag}"))).map(Into::into),
            digest: parsed.digest().map(Into::into),
        })
    }

    /// Its name without a tag or digest, which all its versions share.
    pub fn untagged(&self) -> String {
        format!("{SCHEME}{}/{}", self.registry, self.repository)
    }

    /// The `:TAG` or `@DIGEST` that an update follows. None stands for `latest`.
    pub fn followed(&self) -> Option<String> {
        match (&self.tag, &self.digest) {
            (Some(tag), _) => (tag != LATEST).then(|| format!(":{tag}")),
            (None, digest) => digest.as_ref().map(|digest| format!("@{digest}")),
        }
    }
}

impl fmt::Display for Artifact {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.untagged())?;
        self.tag.iter().try_for_each(|tag| write!(f, ":{tag}"))?;
        self.digest.iter().try_for_each(|digest| write!(f, "@{digest}"))
    }
}
