//! The ClawHub registry, which serves each version of a skill as a ZIP archive.

use std::collections::BTreeMap;
use std::io::{Cursor, Read};

use anyhow::{Context, Result, bail, ensure};
use cordon_policy::text;
use serde_json::Value;
use url::Url;

use super::{Contents, Fetched, Node, Place, Source};
use crate::tree;

const REGISTRY: &str = "https://clawhub.ai";
const MAX_DESCRIPTION: u64 = 1 << 20;

pub struct Reply {
    pub status: u16,
    pub retry_after: Option<String>,
    pub body: Vec<u8>,
}

/// Fetches a URL, with a limit on the body's size.
pub type Get<'a> = &'a dyn Fn(&Url, u64) -> Result<Reply>;

struct Archive {
    nodes: BTreeMap<String, Node>,
    files: BTreeMap<String, Vec<u8>>,
}

/// `[OWNER/]SLUG[@VERSION]`.
pub fn parse(typed: &str) -> Result<Source> {
    let named = tree::name_of(typed.trim_end_matches('/'));
    let (slug, version) =
        named.split_once('@').map_or((named, None), |(slug, version)| (slug, Some(version)));
    let is_slug = slug.starts_with(char::is_alphanumeric)
        && slug.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    ensure!(is_slug, "`{}` is no folder, repository or name on ClawHub", text::line(typed, 100));
    let reference = version.filter(|version| *version != "latest").map(Into::into);
    Ok(Source { place: Place::ClawHub(slug.to_lowercase()), reference, path: String::new() })
}

pub fn fetch(source: &Source, slug: &str, get: Get) -> Result<Fetched> {
    let registry =
        std::env::var("CLAWHUB_REGISTRY").ok().filter(|set| !set.is_empty()).unwrap_or(REGISTRY.into());
    let address = |route: &str| {
        Url::parse(&format!("{}/api/v1/{route}", registry.trim_end_matches('/')))
            .context("CLAWHUB_REGISTRY is not a URL")
    };
    let missing =
        "ClawHub has no skill of that name\n  a repository is written OWNER/REPOSITORY, and a folder ./NAME";
    let about = body(get(&address(&format!("skills/{slug}"))?, MAX_DESCRIPTION)?, missing)?;
    let about: Value = serde_json::from_slice(&about).context("ClawHub's answer is not JSON")?;
    let moderation = &about["moderation"];
    ensure!(moderation["isMalwareBlocked"] != true, "ClawHub has blocked it as malware");
    let summary = text::line(moderation["summary"].as_str().unwrap_or("no reason is given"), 200);
    let warnings = Vec::from_iter(
        (moderation["isSuspicious"] == true).then(|| format!("ClawHub marks it as suspicious: {summary}")),
    );
    let latest = about["latestVersion"]["version"].as_str();
    let version =
        text::line(source.reference.as_deref().or(latest).context("it has no published version")?, 64);

    let mut download = address("download")?;
    download.query_pairs_mut().append_pair("slug", slug).append_pair("version", &version);
    let missing =
        format!("it has no version {version}; the latest is {}", text::line(latest.unwrap_or("none"), 64));
    let archive =
        Archive::open(&body(get(&download, tree::MAX_SIZE)?, &missing)?).context("its archive is refused")?;
    Ok(Fetched { contents: Box::new(archive), source: source.clone(), revision: Some(version), warnings })
}

fn body(Reply { status, retry_after, body }: Reply, missing: &str) -> Result<Vec<u8>> {
    match status {
        200 => Ok(body),
        404 | 410 => bail!("{missing}"),
        429 => bail!(
            "ClawHub has had too many requests\n  try again in {} seconds",
            text::line(&retry_after.unwrap_or("60".into()), 20)
        ),
        _ => bail!("ClawHub answered {status}: {}", text::line(&String::from_utf8_lossy(&body), 200)),
    }
}

impl Archive {
    fn open(bytes: &[u8]) -> Result<Self> {
        let mut zip = zip::ZipArchive::new(Cursor::new(bytes))?;
        tree::check_size(zip.len() / 2, 0)?;
        let (mut archive, mut total) = (Self { nodes: BTreeMap::new(), files: BTreeMap::new() }, 0);
        for index in 0..zip.len() {
            let mut entry = zip.by_index(index)?;
            let path = String::from_utf8_lossy(entry.name_raw())
                .replace('\\', "/")
                .trim_start_matches("./")
                .to_owned();
            if entry.is_dir() && !tree::leaves_folder(path.trim_end_matches('/'))
                || path.is_empty()
                || path.starts_with("__MACOSX/")
            {
                continue;
            }
            // The size that it states may be false.
            let mut content = Vec::new();
            total += entry.by_ref().take(tree::MAX_SIZE + 1 - total).read_to_end(&mut content)? as u64;
            tree::check_size(archive.nodes.len() + 1, total)?;
            let node = match entry.is_symlink() {
                true => Node::Link(String::from_utf8_lossy(&content).into()),
                false => Node::File {
                    size: content.len() as u64,
                    executable: entry.unix_mode().is_some_and(|mode| mode & 0o111 != 0),
                },
            };
            archive.nodes.insert(path.clone(), node);
            archive.files.insert(path, content);
        }
        Ok(archive)
    }
}

impl Contents for Archive {
    fn nodes(&self) -> &BTreeMap<String, Node> {
        &self.nodes
    }

    fn read(&self, files: &[&str]) -> Result<Vec<Vec<u8>>> {
        Ok(files.iter().map(|file| self.files[*file].clone()).collect())
    }
}
