//! The name of a skill on ClawHub.

use std::fmt;

use anyhow::{Result, bail, ensure};
use cordon_policy::text;

use super::Origin;

pub const HOST: &str = "clawhub.ai";

/// It is written as `@OWNER/SLUG`, or as the slug alone.
#[derive(Debug, Clone, PartialEq)]
pub struct Listing {
    /// The publisher's handle. Without one, ClawHub picks among those who use the slug.
    pub owner: Option<String>,
    pub slug: String,
}

impl Listing {
    pub fn new(owner: Option<&str>, slug: &str) -> Result<Self> {
        let checked = |word: &str| {
            let is_name = word.starts_with(|c: char| c.is_ascii_alphanumeric())
                && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
            ensure!(
                is_name,
                "`{}` is not a folder, a repository or a name on ClawHub",
                text::line(word, 100)
            );
            Ok(word.to_lowercase())
        };
        let owner = owner.map(|owner| checked(owner.trim_start_matches('@'))).transpose()?;
        Ok(Self { owner, slug: checked(slug)? })
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.owner.iter().try_for_each(|owner| write!(f, "@{owner}/"))?;
        f.write_str(&self.slug)
    }
}

/// Reads `[[@]OWNER/]SLUG[@VERSION]`.
pub fn of_name(typed: &str) -> Result<Origin> {
    match typed.trim_end_matches('/').split_once('/') {
        Some((owner, named)) => with_version(Some(owner), named),
        None => with_version(None, typed.trim_end_matches('/')),
    }
}

/// Reads the parts of a page's path. A page with only one part is a publisher's.
pub fn of_page(parts: &[&str]) -> Result<Origin> {
    match parts {
        [owner, "skills", slug, ..] | [owner, slug] => with_version(Some(owner), slug),
        _ => bail!("that is not a skill's page on ClawHub\n  write it as @OWNER/NAME"),
    }
}

fn with_version(owner: Option<&str>, named: &str) -> Result<Origin> {
    let (slug, version) =
        named.split_once('@').filter(|(slug, _)| !slug.is_empty()).unwrap_or((named, "latest"));
    Ok(Origin::ClawHub {
        listing: Listing::new(owner, slug)?,
        version: (version != "latest").then(|| version.into()),
    })
}
