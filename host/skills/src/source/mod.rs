//! Where skills come from.

mod clawhub;
mod folder;
mod git;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use cordon_home::Home;
use cordon_policy::text;
use cordon_protocol::skill::{Pin, Provider};
use url::Url;

pub use self::clawhub::{Get, Reply};
pub use self::folder::Folder;
use crate::tree;

/// For a whole repository or archive.
const MAX_SIZE: u64 = 512 << 20;
const MAX_ENTRIES: usize = 200_000;

const GITHUB: &str = "https://github.com/";

#[derive(Debug, Clone, PartialEq)]
pub struct Source {
    pub place: Place,
    /// A branch, tag, commit or version.
    pub reference: Option<String>,
    /// A folder in it.
    pub path: String,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Place {
    Git(String),
    /// A page's address, which runs the reference and the path together.
    GitTree {
        url: String,
        rest: String,
    },
    ClawHub(String),
    Folder(PathBuf),
}

pub enum Node {
    File {
        size: u64,
        executable: bool,
    },
    Link(String),
    /// Completes "it is …".
    Other(&'static str),
}

/// A source's files, which are read only when they are wanted.
pub trait Contents {
    fn nodes(&self) -> &BTreeMap<String, Node>;
    fn read(&self, files: &[&str]) -> Result<Vec<Vec<u8>>>;
}

pub struct Fetched {
    pub contents: Box<dyn Contents>,
    /// With its reference and path settled.
    pub source: Source,
    /// The commit or version.
    pub revision: Option<String>,
    pub warnings: Vec<String>,
}

pub(crate) fn check_total(size: u64) -> Result<()> {
    ensure!(size <= MAX_SIZE, "it is larger than {}MiB, which is the most for one install", MAX_SIZE >> 20);
    Ok(())
}

impl Source {
    /// Reads what a user typed. A relative path is below `folder`.
    pub fn parse(typed: &str, provider: Option<Provider>, folder: &Path) -> Result<Self> {
        let shown = text::line(typed, 200);
        ensure!(
            text::is_plain(typed) && !typed.starts_with('-') && !typed.is_empty(),
            "`{shown}` is not a source"
        );
        let (provider, typed) = match typed.split_once(':') {
            Some(("clawhub", slug)) => (Some(Provider::Clawhub), slug),
            Some(("github", repository)) => (Some(Provider::Github), repository),
            _ => (provider, typed),
        };
        let (whole, reference) = match typed.rsplit_once('#') {
            Some((whole, reference)) if !folder.join(typed).exists() => (whole, Some(reference.to_owned())),
            _ => (typed, None),
        };
        let at = |place, path: &str| Self {
            place,
            reference: reference.clone(),
            path: path.trim_matches('/').into(),
        };
        let (local, is_path) = (folder.join(whole), whole.starts_with(['/', '.', '~']));
        let source = if whole.contains("://") && provider != Some(Provider::Clawhub) {
            Self::of_url(whole, at)?
        } else if provider.is_none() && (is_path || local.is_dir()) {
            let is_repository = |(top, _): &(&str, &str)| folder.join(top).join("HEAD").is_file();
            let (local, below) = whole
                .split_once("//")
                .filter(is_repository)
                .map_or((local, ""), |(top, below)| (folder.join(top), below));
            let Ok(local) = local.canonicalize() else { bail!("there is no folder {shown}") };
            let local = if local.is_file() && local.ends_with(crate::SKILL_FILE) {
                local.with_file_name("")
            } else {
                local
            };
            ensure!(local.is_dir(), "{shown} is neither a folder nor a .wasm file");
            let is_bare = local.join("HEAD").is_file() && local.join("objects").is_dir();
            match Url::from_file_path(&local) {
                Ok(url) if is_bare || reference.is_some() => at(Place::Git(url.into()), below),
                _ => at(Place::Folder(local.components().collect()), ""),
            }
        } else if provider == Some(Provider::Clawhub) || provider.is_none() && !whole.contains(['/', ':']) {
            clawhub::parse(whole)?
        } else if whole.split('/').next().is_some_and(|host| host.contains(':')) {
            ensure!(!whole.contains("::"), "`{shown}` names a program for git to run, and no repository");
            let (url, path) = whole.split_once("//").unwrap_or((whole, ""));
            at(Place::Git(url.into()), path)
        } else {
            let whole = whole.trim_start_matches("github.com/");
            ensure!(whole.contains('/'), "`{shown}` is no GitHub repository; write it as OWNER/REPOSITORY");
            Self::of_url(&format!("{GITHUB}{whole}"), at)?
        };
        source.checked()
    }

    fn of_url(typed: &str, at: impl Fn(Place, &str) -> Self) -> Result<Self> {
        let mut url = Url::parse(typed).map_err(|error| anyhow::anyhow!("it is not a URL: {error}"))?;
        let has_login =
            url.password().is_some() || url.scheme().starts_with("http") && !url.username().is_empty();
        ensure!(
            !has_login,
            "the URL holds a login, which would be written to extensions.json\n  use git's credential helper"
        );
        ensure!(
            ["https", "http", "ssh", "git", "file"].contains(&url.scheme()),
            "git can't fetch a {}: URL",
            url.scheme()
        );
        url.set_query(None);
        let path = percent_encoding::percent_decode_str(url.path()).decode_utf8_lossy().into_owned();
        let parts: Vec<&str> = path.split('/').filter(|part| !part.is_empty()).collect();
        match (url.host_str().map(|host| host.trim_start_matches("www.")), parts.as_slice()) {
            (Some("clawhub.ai"), [.., slug]) => clawhub::parse(slug),
            (Some("github.com"), [owner, name, rest @ ..]) if url.scheme().starts_with("http") => {
                let url = format!("{GITHUB}{owner}/{}", name.trim_end_matches(".git"));
                Ok(match rest {
                    ["tree" | "blob", rest @ ..] if !rest.is_empty() => {
                        at(Place::GitTree { url, rest: rest.join("/") }, "")
                    }
                    rest => at(Place::Git(url), &rest.join("/")),
                })
            }
            _ => {
                let (repository, below) = url.path().split_once("//").unwrap_or((url.path(), ""));
                let (repository, below) = (repository.to_owned(), below.to_owned());
                url.set_path(&repository);
                Ok(at(Place::Git(url.as_str().trim_end_matches('/').into()), &below))
            }
        }
    }

    /// Where an installed skill came from. `extensions.json` is a file like any other, so it is checked again.
    pub fn of_pin(pin: &Pin, home: &Home) -> Result<Self> {
        let place = match pin.provider {
            Provider::Folder => Place::Folder(home.expand(Path::new(&pin.from))),
            Provider::Clawhub => clawhub::parse(&pin.from)?.place,
            Provider::Github | Provider::Git => Self::parse(&pin.from, None, Path::new("/"))?.place,
        };
        Self { place, reference: pin.reference.clone(), path: pin.path.clone() }.checked()
    }

    fn checked(self) -> Result<Self> {
        if let Some(reference) = &self.reference {
            let is_plain = !reference.is_empty()
                && !reference.starts_with(['-', '+'])
                && !reference.contains([':', ' ', '*']);
            ensure!(is_plain, "`{}` is no branch, tag, commit or version", text::line(reference, 100));
        }
        if !self.path.is_empty() {
            tree::check_path(&self.path)?;
        }
        Ok(self)
    }

    /// `scratch` is an empty folder that outlives the result.
    pub fn fetch(&self, scratch: &Path, get: Get) -> Result<Fetched> {
        let fetched = match &self.place {
            Place::Folder(folder) => {
                let contents = Box::new(Folder::read(folder)?);
                return Ok(Fetched { contents, source: self.clone(), revision: None, warnings: Vec::new() });
            }
            Place::GitTree { url, rest } => return git::settle(url, rest)?.checked()?.fetch(scratch, get),
            Place::Git(url) => git::fetch(self, url, scratch)?,
            Place::ClawHub(slug) => clawhub::fetch(self, slug, get)?,
        };
        for path in fetched.contents.nodes().keys() {
            ensure!(!tree::leaves_folder(path), "the path `{}` leads out of it", text::line(path, 200));
            crate::discover::follow(fetched.contents.as_ref(), path)?;
        }
        Ok(fetched)
    }

    /// What a skill at its top is called if it gives no name.
    pub fn top_name(&self) -> String {
        match &self.place {
            Place::Git(url) | Place::GitTree { url, .. } => {
                tree::name_of(url).trim_end_matches(".git").into()
            }
            Place::ClawHub(slug) => slug.clone(),
            Place::Folder(folder) => folder.file_name().unwrap_or_default().to_string_lossy().into(),
        }
    }
}

impl Fetched {
    pub fn pin(&self, path: &str, home: &Home) -> Pin {
        let (provider, from) = match &self.source.place {
            Place::Git(url) | Place::GitTree { url, .. } if url.starts_with(GITHUB) => {
                (Provider::Github, url.clone())
            }
            Place::Git(url) | Place::GitTree { url, .. } => (Provider::Git, url.clone()),
            Place::ClawHub(slug) => (Provider::Clawhub, slug.clone()),
            Place::Folder(folder) => (Provider::Folder, home.abbreviate(folder)),
        };
        Pin {
            provider,
            from,
            path: path.into(),
            reference: self.source.reference.clone(),
            revision: self.revision.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_source() {
        let git = |url: &str| Place::Git(url.into());
        let (hub, own) = (|| Place::ClawHub("sonos".into()), "https://github.com/a/b");
        for (typed, provider, place, reference, path) in [
            ("a/b", None, git(own), None, ""),
            ("a/b#v1.0", None, git(own), Some("v1.0"), ""),
            ("github.com/a/b/skills/c/", None, git(own), None, "skills/c"),
            ("https://www.github.com/a/b.git?tab=x", Some(Provider::Github), git(own), None, ""),
            ("https://github.com/a/b//c#d/e", None, git(own), Some("d/e"), "c"),
            (
                "https://github.com/a/b/tree/x/y%20z",
                None,
                Place::GitTree { url: own.into(), rest: "x/y z".into() },
                None,
                "",
            ),
            ("git@example.com:a/b.git//c", None, git("git@example.com:a/b.git"), None, "c"),
            ("ssh://git@example.com/a/b//c#d", None, git("ssh://git@example.com/a/b"), Some("d"), "c"),
            ("Sonos", None, hub(), None, ""),
            ("sonos@1.2.0", None, hub(), Some("1.2.0"), ""),
            ("owner/sonos", Some(Provider::Clawhub), hub(), None, ""),
            ("https://clawhub.ai/owner/skills/sonos", None, hub(), None, ""),
        ] {
            let expected = Source { place, reference: reference.map(Into::into), path: path.into() };
            assert_eq!(Source::parse(typed, provider, Path::new("/nowhere")).unwrap(), expected, "{typed}");
        }
        for (typed, provider, cause) in [
            ("sonos", Some(Provider::Github), "OWNER/REPOSITORY"),
            ("https://token@example.com/a", None, "login"),
            ("ext::sh -c x", None, "no repository"),
            ("--upload-pack=x", None, "not a source"),
            ("a/b#--upload-pack=x", None, "no branch"),
            ("git@example.com:a//../c", None, "leaves its folder"),
            ("./missing", None, "no folder"),
            ("a?b", None, "ClawHub"),
        ] {
            let error = Source::parse(typed, provider, Path::new("/nowhere")).unwrap_err().to_string();
            assert!(error.contains(cause), "{typed}: {error}");
        }
    }
}
