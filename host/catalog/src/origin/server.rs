//! Where an MCP server comes from.

use std::fmt;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use cordon_policy::{is_loopback_name, text};
use cordon_redaction::Redactor;
use url::Url;

use super::Origin;

#[derive(Debug, Clone, PartialEq)]
pub enum ServerOrigin {
    /// `version` may also be a tag or a range.
    Npm {
        package: String,
        version: Option<String>,
    },
    /// `package` may end in extras, as in `name[cli]`.
    PyPi {
        package: String,
        version: Option<String>,
    },
    /// A path, or a name to look for on the `PATH`.
    Program(String),
    Remote(String),
    /// An `.mcpb` file, on this machine or at a URL.
    Bundle(Box<Origin>),
    /// A `server.json`, likewise.
    Description(Box<Origin>),
}

impl ServerOrigin {
    /// Gives none if the source has no prefix of a server's.
    pub(super) fn parse(typed: &str, folder: &Path) -> Option<Result<Self>> {
        let (prefix, rest) = typed.split_once(':')?;
        Some(match prefix {
            "npm" => Self::npm(rest),
            "pypi" => Self::pypi(rest),
            "exec" => Self::program(rest, folder),
            "mcp" => Self::remote(rest),
            _ => return None,
        })
    }

    /// A file is a server's by the ending of its name.
    pub(super) fn or_package(file: Origin) -> Origin {
        match cordon_skills::tree::extension_of(&file.base_name()).as_str() {
            "mcpb" | "dxt" => Origin::Server(Self::Bundle(file.into())),
            "json" => Origin::Server(Self::Description(file.into())),
            _ => file,
        }
    }

    /// npm would take other words for an option, a folder, a URL or a repository.
    pub(crate) fn npm(typed: &str) -> Result<Self> {
        let (package, version) = match typed.rsplit_once('@') {
            Some((package, version)) if !package.is_empty() => (package, Some(version)),
            _ => (typed, None),
        };
        let parts = match package.strip_prefix('@').and_then(|scoped| scoped.split_once('/')) {
            Some((scope, name)) => vec![scope, name],
            None => vec![package],
        };
        let is_archive = [".tgz", ".tar", ".tar.gz"].iter().any(|ending| typed.ends_with(ending));
        let is_range =
            |version: &str| !version.starts_with(['.', '-']) && is_made_of(version, "._-+^~<>=*| ");
        ensure!(
            parts.iter().all(|part| is_name(part)) && version.is_none_or(is_range) && !is_archive,
            "`{}` is not a package on npm\n  write it as npm:PACKAGE or npm:@SCOPE/PACKAGE@VERSION",
            text::line(typed, 200)
        );
        Ok(Self::Npm {
            package: package.into(),
            version: version.filter(|tag| *tag != "latest").map(Into::into),
        })
    }

    /// `uvx` takes `@VERSION` too.
    pub(crate) fn pypi(typed: &str) -> Result<Self> {
        let (package, version) = typed.split_once("==").or(typed.split_once('@')).unzip();
        let package = package.unwrap_or(typed);
        let (name, extras) = package.strip_suffix(']').and_then(|open| open.split_once('[')).unzip();
        let is_plain = is_name(name.unwrap_or(package))
            && extras.is_none_or(|extras| extras.split(',').all(is_name))
            && version.is_none_or(|version| is_made_of(version, "._-+!*"));
        ensure!(
            is_plain,
            "`{}` is not a package on PyPI\n  write it as pypi:PACKAGE or pypi:PACKAGE==VERSION",
            text::line(typed, 200)
        );
        let package = package.to_lowercase().replace(['_', '.'], "-");
        Ok(Self::PyPi { package, version: version.filter(|tag| *tag != "latest").map(Into::into) })
    }

    fn program(typed: &str, folder: &Path) -> Result<Self> {
        ensure!(text::is_plain(typed) && !typed.is_empty(), "`exec:` needs a program's name or path");
        if !typed.contains('/') || typed.starts_with('~') {
            return Ok(Self::Program(typed.into()));
        }
        let path: std::path::PathBuf = folder.join(typed).components().collect();
        Ok(Self::Program(path.to_string_lossy().into()))
    }

    pub(crate) fn remote(typed: &str) -> Result<Self> {
        let shown = Redactor::default().redact(&text::line(typed, 200));
        let url = Url::parse(typed).ok().filter(|url| url.has_host() && url.scheme().starts_with("http"));
        let url =
            url.with_context(|| format!("`{shown}` is not a URL\n  write it as mcp:https://HOST/PATH"))?;
        if url.scheme() != "https" && !is_loopback_name(url.host_str().unwrap_or_default()) {
            bail!("anyone on the way can read and change what is sent over http\n  use an https URL");
        }
        let without_variables = typed.split("${").next().unwrap_or(typed);
        ensure!(
            url.username().is_empty() && Redactor::default().redact(without_variables) == without_variables,
            "the URL holds a login or a key, which would be written to extensions.json\n  \
             put '${{KEY}}' in its place, and add: --env KEY=VALUE"
        );
        Ok(Self::Remote(typed.into()))
    }

    /// The version that was asked for, as it follows the source.
    pub(crate) fn reference(&self) -> Option<String> {
        match self {
            Self::Npm { version: Some(version), .. } => Some(format!("@{version}")),
            Self::PyPi { version: Some(version), .. } => Some(format!("=={version}")),
            _ => None,
        }
    }

    pub(crate) fn without_version(&self) -> String {
        let whole = self.to_string();
        whole[..whole.len() - self.reference().map_or(0, |reference| reference.len())].into()
    }

    /// The last part of its address, from which a name is made.
    pub(super) fn base_name(&self) -> String {
        match self {
            Self::Npm { package, .. } | Self::Program(package) => package.clone(),
            Self::PyPi { package, .. } => package.split('[').next().unwrap_or(package).into(),
            Self::Remote(url) => {
                Url::parse(url).ok().and_then(|url| url.host_str().map(Into::into)).unwrap_or_default()
            }
            Self::Bundle(file) | Self::Description(file) => file.base_name(),
        }
    }
}

fn is_name(word: &str) -> bool {
    word.len() <= 214 && word.starts_with(|c: char| c.is_ascii_alphanumeric()) && is_made_of(word, "._-")
}

fn is_made_of(word: &str, others: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c))
}

impl fmt::Display for ServerOrigin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let reference = self.reference().unwrap_or_default();
        match self {
            Self::Npm { package, .. } => write!(f, "npm:{package}{reference}"),
            Self::PyPi { package, .. } => write!(f, "pypi:{package}{reference}"),
            Self::Program(program) => write!(f, "exec:{program}"),
            Self::Remote(url) => write!(f, "mcp:{url}"),
            Self::Bundle(file) | Self::Description(file) => file.fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(typed: &str) -> Result<String> {
        Origin::of_package(typed, Path::new("/work")).map(|origin| origin.to_string())
    }

    #[test]
    fn each_source_has_one_spelling() {
        for (typed, expected) in [
            ("npm:@a/b", "npm:@a/b"),
            ("npm:@a/b@latest", "npm:@a/b"),
            ("npm:b@^1.2", "npm:b@^1.2"),
            ("pypi:My_Server[cli]@1.0b1", "pypi:my-server[cli]==1.0b1"),
            ("exec:./bin/server", "exec:/work/bin/server"),
            ("exec:server", "exec:server"),
            ("mcp:https://example.com/mcp?key=${KEY}", "mcp:https://example.com/mcp?key=${KEY}"),
            ("a.mcpb", "/work/a.mcpb"),
        ] {
            assert_eq!(read(typed).unwrap(), expected);
        }
    }

    #[test]
    fn a_package_manager_is_given_nothing_but_a_package() {
        for (typed, cause) in [
            ("npm:", "not a package"),
            ("npm:--global", "not a package"),
            ("npm:a/b", "not a package"),
            ("npm:../a", "not a package"),
            ("npm:a@file:../b", "not a package"),
            ("npm:a@..", "not a package"),
            ("npm:a.tgz", "not a package"),
            ("pypi:-e", "not a package"),
            ("pypi:a @ https://example.com/a.whl", "not a package"),
            ("pypi:a==1\n--index-url=x", "not a package"),
            ("mcp:example.com", "not a URL"),
            ("mcp:http://example.com", "https"),
            ("mcp:https://ada:word@example.com", "holds a login"),
            ("mcp:https://example.com/?api_key=0123456789abcdef0123", "holds a login"),
        ] {
            let error = read(typed).unwrap_err().to_string();
            assert!(error.contains(cause), "{typed}: {error}");
        }
    }
}
