//! The ClawHub registry, which serves each version of a skill as a ZIP archive.

use std::collections::BTreeMap;
use std::io::{Cursor, Read};

use anyhow::{Context, Result, bail, ensure};
use cordon_policy::text;
use cordon_protocol::skill::{Pin, Provider};
use cordon_skills::contents::{Contents, Node};
use cordon_skills::tree;
use serde_json::Value;
use url::Url;

use super::download::FilesDownload;
use super::git::Environment;
use super::http;

const REGISTRY: &str = "https://clawhub.ai";
const REGISTRY_VARIABLE: &str = "CLAWHUB_REGISTRY";
const MAX_DESCRIPTION: u64 = 1 << 20;

struct Archive {
    nodes: BTreeMap<String, Node>,
    files: BTreeMap<String, Vec<u8>>,
}

pub async fn fetch(
    slug: String,
    reference: Option<String>,
    environment: &Environment,
) -> Result<FilesDownload> {
    let registry = match environment {
        Some(variables) => variables.get(REGISTRY_VARIABLE).cloned(),
        None => std::env::var(REGISTRY_VARIABLE).ok(),
    };
    let registry = registry.filter(|set| !set.is_empty()).unwrap_or(REGISTRY.into());
    let address = |route: &str| {
        Url::parse(&format!("{}/api/v1/{route}", registry.trim_end_matches('/')))
            .context("CLAWHUB_REGISTRY is not a URL")
    };
    let missing =
        "ClawHub has no skill of that name\n  a repository is written OWNER/REPOSITORY, and a folder ./NAME";
    let about = get(&address(&format!("skills/{slug}"))?, MAX_DESCRIPTION, missing).await?;
    let about: Value = serde_json::from_slice(&about).context("ClawHub's answer is not JSON")?;
    let moderation = &about["moderation"];
    ensure!(moderation["isMalwareBlocked"] != true, "ClawHub has blocked it as malware");
    let summary = text::line(moderation["summary"].as_str().unwrap_or("no reason is given"), 200);
    let is_suspicious = moderation["isSuspicious"] == true;
    let warnings =
        Vec::from_iter(is_suspicious.then(|| format!("ClawHub marks it as suspicious: {summary}")));
    let latest = about["latestVersion"]["version"].as_str();
    let version = text::line(reference.as_deref().or(latest).context("it has no published version")?, 64);

    let mut download = address("download")?;
    download.query_pairs_mut().append_pair("slug", &slug).append_pair("version", &version);
    let missing =
        format!("it has no version {version}; the latest is {}", text::line(latest.unwrap_or("none"), 64));
    let zip = get(&download, tree::MAX_SIZE, &missing).await?;
    let archive =
        tokio::task::spawn_blocking(move || Archive::open(&zip)).await?.context("its archive is refused")?;
    let revision = Some(version);
    let pin = Pin { provider: Provider::Clawhub, from: slug, path: String::new(), reference, revision };
    Ok(FilesDownload { contents: Box::new(archive), pin, warnings })
}

/// `missing` is the error if the server has no such thing.
async fn get(url: &Url, max: u64, missing: &str) -> Result<Vec<u8>> {
    let response = http::get(url).await?;
    match response.status().as_u16() {
        200 => http::body(response, max).await,
        404 | 410 => bail!("{missing}"),
        429 => {
            let wait = response.headers().get("retry-after").and_then(|seconds| seconds.to_str().ok());
            let seconds = text::line(wait.unwrap_or("60"), 20);
            bail!("ClawHub has had too many requests\n  try again in {seconds} seconds")
        }
        status => {
            let body = http::body(response, max).await?;
            bail!("ClawHub answered {status}: {}", text::line(&String::from_utf8_lossy(&body), 200))
        }
    }
}

impl Archive {
    fn open(bytes: &[u8]) -> Result<Self> {
        let mut zip = zip::ZipArchive::new(Cursor::new(bytes))?;
        tree::check_size(zip.len() / 2, 0)?;
        let mut archive = Self { nodes: BTreeMap::new(), files: BTreeMap::new() };
        let mut total = 0;
        for index in 0..zip.len() {
            let mut entry = zip.by_index(index)?;
            let name = String::from_utf8_lossy(entry.name_raw()).replace('\\', "/");
            let path = name.trim_start_matches("./").to_owned();
            let is_inner_folder = entry.is_dir() && !tree::leaves_folder(path.trim_end_matches('/'));
            if is_inner_folder || path.is_empty() || path.starts_with("__MACOSX/") {
                continue;
            }
            // The size that it states may be false.
            let mut content = Vec::new();
            total += entry.by_ref().take(tree::MAX_SIZE + 1 - total).read_to_end(&mut content)? as u64;
            tree::check_size(archive.nodes.len() + 1, total)?;
            let executable = entry.unix_mode().is_some_and(|mode| mode & 0o111 != 0);
            let node = match entry.is_symlink() {
                true => Node::Link(String::from_utf8_lossy(&content).into()),
                false => Node::File { size: content.len() as u64, executable },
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
