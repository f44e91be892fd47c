//! An origin as a user types it. A bare name is a file for `ext install`, and a skill on ClawHub for `skill install`.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use cordon_policy::text;
use cordon_protocol::skill::Provider;
use cordon_skills::{SKILL_FILE, tree};
use url::Url;

use super::artifact::{self, Artifact};
use super::server::ServerOrigin;
use super::{BUNDLED, GITHUB, Origin, clawhub};

const BUNDLED_PREFIX: &str = "bundled:";

impl Origin {
    /// Reads the source of `cordon ext install`. A relative path is below `folder`.
    pub fn of_package(typed: &str, folder: &Path) -> Result<Self> {
        if let Some(name) = typed.strip_prefix(BUNDLED_PREFIX) {
            let names = BUNDLED.map(|(name, _)| name);
            return names.iter().position(|known| *known == name).map(Self::Bundled).with_context(|| {
                format!("nothing is bundled as `{name}`; there are {}", names.join(" and "))
            });
        }
        if let Some(artifact) = typed.strip_prefix(artifact::SCHEME) {
            return Artifact::parse(artifact).map(Self::Registry);
        }
        if let Some(server) = ServerOrigin::parse(typed, folder) {
            return server.map(Self::Server);
        }
        Self::of_file(typed, folder).map(ServerOrigin::or_package)
    }

    /// Reads a path or a URL.
    pub(crate) fn of_file(typed: &str, folder: &Path) -> Result<Self> {
        if !typed.contains("://") {
            return Ok(Self::File(folder.join(typed)));
        }
        let url = Url::parse(typed).map_err(|error| anyhow!("`{typed}` is not a URL: {error}"))?;
        match (url.scheme(), url.to_file_path()) {
            ("https", _) if url.username().is_empty() && url.password().is_none() => Ok(Self::Https(url)),
            ("https", _) => bail!(
                "the URL holds a login, which would be written to extensions.json\n  download the file, and install that"
            ),
            ("http", _) => bail!("anyone on the way can change a download over http\n  use an https URL"),
            ("file", Ok(path)) => Ok(Self::File(path)),
            _ => bail!(
                "can't install from `{typed}`\n  use a .wasm file, an https URL or oci://REGISTRY/REPOSITORY, or for a remote MCP server mcp:URL"
            ),
        }
    }

    /// Reads the source of `cordon skill install`. A relative path is below `folder`.
    pub fn of_skills(typed: &str, provider: Option<Provider>, folder: &Path) -> Result<Self> {
        let has_package_prefix = typed.starts_with(BUNDLED_PREFIX) || typed.starts_with(artifact::SCHEME);
        if has_package_prefix || typed.ends_with(".wasm") {
            return Self::of_package(typed, folder);
        }
        let shown = text::line(typed, 200);
        let is_source = text::is_plain(typed) && !typed.starts_with('-') && !typed.is_empty();
        ensure!(is_source, "`{shown}` is not a source");
        let (provider, typed) = match typed.split_once(':') {
            Some(("clawhub", slug)) => (Some(Provider::Clawhub), slug),
            Some(("github", repository)) => (Some(Provider::Github), repository),
            _ => (provider, typed),
        };
        let (address, reference) = match typed.rsplit_once('#') {
            Some((address, reference)) if !folder.join(typed).exists() => (address, Some(reference)),
            _ => (typed, None),
        };
        let is_path = || address.starts_with(['/', '.', '~']) || folder.join(address).is_dir();
        // No owner on GitHub has a dot in their name.
        let has_host =
            address.split_once('/').is_some_and(|(host, _)| host.contains('.') && !host.contains([':', '@']));
        let is_on_clawhub = provider == Some(Provider::Clawhub);
        let is_clawhub_name = address.starts_with('@') || !address.contains(['/', ':']);
        let origin = if address.contains("://") {
            of_url(address, reference, is_on_clawhub)?
        } else if provider.is_none() && is_path() {
            of_path(address, reference, folder)?
        } else if has_host && (!is_on_clawhub || address.starts_with(clawhub::HOST)) {
            of_url(&format!("https://{address}"), reference, is_on_clawhub)?
        } else if is_on_clawhub || provider.is_none() && is_clawhub_name {
            clawhub::of_name(address)?
        } else if address.split('/').next().is_some_and(|host| host.contains(':')) {
            ensure!(!address.contains("::"), "`{shown}` names a program for git to run, and no repository");
            let (url, path) = address.split_once("//").unwrap_or((address, ""));
            in_git(url, reference, path)
        } else {
            let has_owner = address.contains('/') && !address.starts_with('@');
            ensure!(has_owner, "`{shown}` is not a GitHub repository; write it as OWNER/REPOSITORY");
            of_url(&format!("{GITHUB}{address}"), reference, false)?
        };
        origin.checked()
    }

    /// Refuses a reference that git would take for an option or a refspec, and a path that leaves its repository.
    pub(crate) fn checked(self) -> Result<Self> {
        if let Self::Git { reference: Some(name), .. } | Self::ClawHub { version: Some(name), .. } = &self {
            let is_plain =
                !name.is_empty() && !name.starts_with(['-', '+']) && !name.contains([':', ' ', '*']);
            ensure!(is_plain, "`{}` is not a branch, tag, commit or version", text::line(name, 100));
        }
        if let Self::Git { path, .. } = &self
            && !path.is_empty()
        {
            tree::check_path(path)?;
        }
        Ok(self)
    }
}

fn in_git(url: &str, reference: Option<&str>, path: &str) -> Origin {
    Origin::Git { url: url.into(), reference: reference.map(Into::into), path: path.trim_matches('/').into() }
}

/// A folder is taken as it is, unless it is a bare repository or a reference is named.
fn of_path(typed: &str, reference: Option<&str>, folder: &Path) -> Result<Origin> {
    let shown = text::line(typed, 200);
    let is_repository = |(top, _): &(&str, &str)| folder.join(top).join("HEAD").is_file();
    let (top, below) = typed.split_once("//").filter(is_repository).unwrap_or((typed, ""));
    let Ok(mut top) = folder.join(top).canonicalize() else { bail!("there is no folder {shown}") };
    if top.is_file() && top.ends_with(SKILL_FILE) {
        top.pop();
    }
    ensure!(top.is_dir(), "{shown} is neither a folder nor a .wasm file");
    let is_bare = top.join("HEAD").is_file() && top.join("objects").is_dir();
    Ok(match Url::from_file_path(&top) {
        Ok(url) if is_bare || reference.is_some() => in_git(url.as_str(), reference, below),
        _ => Origin::Folder(top),
    })
}

fn of_url(typed: &str, reference: Option<&str>, is_on_clawhub: bool) -> Result<Origin> {
    let mut url = Url::parse(typed).map_err(|error| anyhow!("it is not a URL: {error}"))?;
    let has_login =
        url.password().is_some() || url.scheme().starts_with("http") && !url.username().is_empty();
    ensure!(
        !has_login,
        "the URL holds a login, which would be written to extensions.json\n  use git's credential helper"
    );
    let scheme = url.scheme();
    ensure!(["https", "http", "ssh", "git", "file"].contains(&scheme), "git can't fetch a {scheme}: URL");
    url.set_query(None);
    let path = percent_encoding::percent_decode_str(url.path()).decode_utf8_lossy().into_owned();
    let parts: Vec<&str> = path.split('/').filter(|part| !part.is_empty()).collect();

    match (url.host_str().map(|host| host.trim_start_matches("www.")), parts.as_slice()) {
        (host, parts) if is_on_clawhub || host == Some(clawhub::HOST) => clawhub::of_page(parts),
        (Some("github.com"), [owner, name, rest @ ..]) if url.scheme().starts_with("http") => {
            let url = format!("{GITHUB}{owner}/{}", name.trim_end_matches(".git"));
            Ok(match rest {
                ["tree" | "blob", rest @ ..] if !rest.is_empty() => {
                    Origin::GitPage { url, reference_and_path: rest.join("/") }
                }
                rest => in_git(&url, reference, &rest.join("/")),
            })
        }
        _ if url.scheme().starts_with("http")
            && let Some((project, page)) = path.split_once("/-/") =>
        {
            of_gitlab_page(url.clone(), project, page)
        }
        _ => {
            let whole = url.path().to_owned();
            let (repository, below) = whole.split_once("//").unwrap_or((&whole, ""));
            url.set_path(repository);
            Ok(in_git(url.as_str().trim_end_matches('/'), reference, below))
        }
    }
}

/// GitLab puts `/-/` between a project, which may be in nested groups, and the rest of a page's address.
fn of_gitlab_page(mut url: Url, project: &str, page: &str) -> Result<Origin> {
    let Some(("tree" | "blob" | "raw", rest)) = page.trim_end_matches('/').split_once('/') else {
        bail!("that page shows no folder or file\n  use the address of the project, or of a folder in it")
    };
    url.set_path(&format!("{}.git", project.trim_end_matches(".git")));
    Ok(Origin::GitPage { url: url.into(), reference_and_path: rest.into() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_a_skills_source() {
        let lab = |rest: &str| Origin::GitPage {
            url: "https://example.com/a/b/c.git".into(),
            reference_and_path: rest.into(),
        };
        let hub = |owner: Option<&str>, version: Option<&str>| Origin::ClawHub {
            listing: clawhub::Listing { owner: owner.map(Into::into), slug: "sonos".into() },
            version: version.map(Into::into),
        };
        let github = "https://github.com/a/b";
        let page = Origin::GitPage { url: github.into(), reference_and_path: "x/y z".into() };
        for (typed, provider, expected) in [
            ("a/b", None, in_git(github, None, "")),
            ("a/b#v1.0", None, in_git(github, Some("v1.0"), "")),
            ("github.com/a/b/skills/c/", None, in_git(github, None, "skills/c")),
            ("https://www.github.com/a/b.git?tab=x", Some(Provider::Github), in_git(github, None, "")),
            ("https://github.com/a/b//c#d/e", None, in_git(github, Some("d/e"), "c")),
            ("https://github.com/a/b/tree/x/y%20z", None, page),
            ("git@example.com:a/b.git//c", None, in_git("git@example.com:a/b.git", None, "c")),
            ("ssh://git@example.com/a/b//c#d", None, in_git("ssh://git@example.com/a/b", Some("d"), "c")),
            ("Sonos", None, hub(None, None)),
            ("sonos@1.2.0", None, hub(None, Some("1.2.0"))),
            ("owner/sonos", Some(Provider::Clawhub), hub(Some("owner"), None)),
            ("@Owner/sonos@1.2.0", None, hub(Some("owner"), Some("1.2.0"))),
            ("clawhub:@own.er/sonos", None, hub(Some("own.er"), None)),
            ("clawhub.ai/owner/sonos", None, hub(Some("owner"), None)),
            (
                "https://clawhub.ai/owner/skills/sonos/security-audit",
                Some(Provider::Clawhub),
                hub(Some("owner"), None),
            ),
            ("https://example.com/a/b/c/-/tree/x/y/z?ref_type=heads", None, lab("x/y/z")),
            ("example.com/a/b/c/-/blob/x/SKILL.md#L3", None, lab("x/SKILL.md")),
            ("https://clawhub.ai/owner/skills/sonos", None, hub(Some("owner"), None)),
            ("a.wasm", None, Origin::File("/nowhere/a.wasm".into())),
        ] {
            let origin = Origin::of_skills(typed, provider, Path::new("/nowhere")).unwrap();
            assert_eq!(origin, expected, "{typed}");
        }
        for (typed, provider, cause) in [
            ("sonos", Some(Provider::Github), "OWNER/REPOSITORY"),
            ("https://token@example.com/a", None, "login"),
            ("ext::sh -c x", None, "no repository"),
            ("--upload-pack=x", None, "not a source"),
            ("a/b#--upload-pack=x", None, "not a branch"),
            ("git@example.com:a//../c", None, "leaves its folder"),
            ("./missing", None, "no folder"),
            ("a?b", None, "ClawHub"),
            ("https://clawhub.ai/owner", None, "not a skill's page"),
            ("https://example.com/a/b/-/issues/1", None, "no folder or file"),
        ] {
            let error = Origin::of_skills(typed, provider, Path::new("/nowhere")).unwrap_err().to_string();
            assert!(error.contains(cause), "{typed}: {error}");
        }
    }
}
