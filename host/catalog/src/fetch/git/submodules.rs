//! Puts the files of a commit's submodules among its own.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use cordon_home::files;
use cordon_policy::text;
use cordon_skills::contents::{MAX_SIZE, Node};
use cordon_skills::discover::{self, is_within};
use url::Url;

use super::process::{MAX_LISTING, run};
use super::{Commit, Remote};

/// With those inside others. Each is a download of its own.
const MAX_SUBMODULES: usize = 64;

/// A submodule as its parent lists it.
pub struct Submodule {
    pub path: String,
    pub revision: String,
}

impl Commit {
    /// Fetches those that have a part of `folder`. Gives a note on each, since the user never named its address.
    pub(super) async fn add_submodules(&mut self, mut waiting: Vec<Submodule>, folder: &str) -> Vec<String> {
        let mut notes = Vec::new();
        while let Some(index) = waiting.iter().position(|submodule| self.is_needed(&submodule.path, folder)) {
            let submodule = waiting.remove(index);
            let path = text::line(&submodule.path, 200);
            if notes.len() == MAX_SUBMODULES {
                notes.push(format!(
                    "the submodule {path} and {} more were not looked at: there are too many",
                    waiting.len()
                ));
                break;
            }
            notes.push(match self.add_submodule(&submodule).await {
                Ok((url, inner)) => {
                    waiting.extend(inner);
                    format!("the submodule {path} was fetched from {}", text::line(&url, 200))
                }
                Err(why) => format!("the submodule {path} was not looked at: {why:#}"),
            });
        }
        notes
    }

    fn is_needed(&self, submodule: &str, folder: &str) -> bool {
        let overlaps = |path: &str| is_within(path, submodule) || is_within(submodule, path);
        let links =
            self.nodes.iter().filter(|(path, node)| matches!(node, Node::Link(_)) && is_within(path, folder));
        overlaps(folder)
            || links.filter_map(|(path, _)| discover::follow(self, path).ok()).any(|real| overlaps(&real))
    }

    /// Gives its address, and the submodules that it has itself.
    async fn add_submodule(&mut self, submodule: &Submodule) -> Result<(String, Vec<Submodule>)> {
        let packs = files::entries(&self.repository.path().join("objects/pack"));
        let size: u64 = packs.filter_map(|pack| Some(pack.metadata().ok()?.len())).sum();
        ensure!(size < MAX_SIZE, "the source has {}MiB already", MAX_SIZE >> 20);
        let parent = self.remote_of(&submodule.path);
        let listed = self.addresses_in(&parent.folder).await.context("its .gitmodules can't be read")?;
        let written = listed.get(&submodule.path).context(".gitmodules gives no address for it")?;
        let remote = Remote { folder: submodule.path.clone(), url: resolve(&parent.url, written)? };
        self.download(&remote, &submodule.revision).await?;
        let inner = self.list(&submodule.revision, &submodule.path).await?;
        self.nodes.remove(&submodule.path);
        Ok((self.remotes.push_mut(remote).url.clone(), inner))
    }

    /// What the `.gitmodules` in a folder gives as each submodule's address, by its path in the whole source.
    async fn addresses_in(&self, folder: &str) -> Result<BTreeMap<String, String>> {
        let file = discover::join(folder, ".gitmodules").and_then(|file| self.objects.get(&file));
        let Some(file) = file else { return Ok(BTreeMap::new()) };
        let mut list = self.git(&["config", "--no-includes", "--null", "--list", "--blob", file]);
        let listed = run(&mut list, b"", MAX_LISTING).await?;
        let listed = String::from_utf8_lossy(&listed);
        let settings: BTreeMap<_, _> = listed.split('\0').filter_map(|line| line.split_once('\n')).collect();
        let address = |(key, path): (&&str, &&str)| {
            let url = settings.get(&*format!("{}.url", key.strip_suffix(".path")?))?;
            Some((discover::join(folder, path)?, url.to_string()))
        };
        Ok(settings.iter().filter_map(address).collect())
    }
}

/// The address to fetch. A stranger wrote it, so it may lead only to an https server, or to where its parent is.
fn resolve(parent: &str, written: &str) -> Result<String> {
    let shown = text::line(written, 200);
    let parent_url = as_url(parent).context("its parent has no address")?;
    let is_relative = written.starts_with("./") || written.starts_with("../");
    let url = match is_relative {
        true => Url::parse(&format!("{}/", parent_url.as_str().trim_end_matches('/')))?.join(written).ok(),
        false => as_url(written),
    };
    let url = url.filter(|url| text::is_plain(written) && url.password().is_none());
    let url = url.with_context(|| format!("`{shown}` is not an address without a login"))?;
    let is_beside_parent = url.scheme() == parent_url.scheme() && url.authority() == parent_url.authority();
    match (url.scheme(), url.host_str()) {
        // In the short form for SSH, a path starts in the user's home.
        _ if is_beside_parent && !parent.contains("://") && url.scheme() == "ssh" => {
            Ok(format!("{}:{}", url.authority(), url.path().trim_start_matches('/')))
        }
        _ if is_beside_parent => Ok(url.into()),
        ("https", _) => Ok(url.into()),
        // Authors list their own way in, which takes a key that only they have.
        ("ssh" | "git", Some(host)) if parent_url.host_str() == Some(host) || host == "github.com" => {
            Ok(format!("https://{host}{}", url.path()))
        }
        _ => bail!("{shown} is neither an https address nor where its parent is\n  install that by itself"),
    }
}

/// Also reads a path, and the short form for SSH, `USER@HOST:PATH`.
fn as_url(address: &str) -> Option<Url> {
    match address.split_once(':') {
        _ if address.starts_with('/') => Url::from_file_path(address).ok(),
        Some((host, path)) if !path.starts_with("//") => Url::parse(&format!("ssh://{host}/{path}")).ok(),
        _ => Url::parse(address).ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_leads_only_to_https_or_beside_its_parent() {
        let https = "https://example.com/a/b";
        for (parent, written, expected) in [
            (https, "../c.git", Some("https://example.com/a/c.git")),
            (https, "https://example.org/c", Some("https://example.org/c")),
            (https, "git@example.com:a/c.git", Some("https://example.com/a/c.git")),
            ("git@example.com:a/b.git", "../c.git", Some("git@example.com:a/c.git")),
            ("ssh://git@example.com/a/b", "git@example.com:a/c", Some("ssh://git@example.com/a/c")),
            ("file:///srv/b", "/srv/c", Some("file:///srv/c")),
            (https, "/srv/c", None),
            (https, "file:///srv/c", None),
            (https, "http://example.org/c", None),
            (https, "git@example.org:c", None),
            (https, "https://user:secret@example.com/c", None),
            (https, "ext::sh -c x", None),
            (https, "--upload-pack=x", None),
        ] {
            assert_eq!(resolve(parent, written).ok().as_deref(), expected, "{written}");
        }
    }
}
