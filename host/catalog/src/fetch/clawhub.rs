//! The ClawHub registry. A skill's name there is unique only among its publisher's, so every request names both.

use anyhow::{Context, Result, bail, ensure};
use cordon_policy::text;
use cordon_protocol::skill::{Pin, Provider};
use cordon_skills::tree;
use serde_json::Value;
use url::Url;

use super::archive::Archive;
use super::download::FilesDownload;
use super::git::{self, Environment};
use super::http;
use crate::origin::clawhub::Listing;
use crate::origin::{GITHUB, Origin};

const REGISTRY: &str = "https://clawhub.ai";
const REGISTRY_VARIABLE: &str = "CLAWHUB_REGISTRY";
const MAX_DESCRIPTION: u64 = 1 << 20;

/// ClawHub itself looks at no more skills of one name than this.
const MAX_NAMESAKES: usize = 25;

const NO_SKILL: &str =
    "ClawHub has no skill of that name\n  a repository is written OWNER/REPOSITORY, and a folder ./NAME";

/// Several publishers have a skill of the name, and the request named none.
#[derive(Debug, thiserror::Error)]
#[error("several publishers on ClawHub have a skill of that name\n  choose one: {}", text::list(.0))]
struct Ambiguous(Vec<Listing>);

/// A repository is kept below `downloads` until the result is dropped.
pub async fn fetch(
    asked: Listing,
    reference: Option<String>,
    environment: &Environment,
    downloads: &std::path::Path,
) -> Result<FilesDownload> {
    let registry = Registry::of(environment);
    let (listing, about) = registry.look_up(&asked).await?;
    let moderation = &about["moderation"];
    ensure!(moderation["isMalwareBlocked"] != true, "ClawHub has blocked it as malware");
    let summary = text::line(moderation["summary"].as_str().unwrap_or("no reason is given"), 200);
    let is_suspicious = moderation["isSuspicious"] == true;
    let mut warnings =
        Vec::from_iter(is_suspicious.then(|| format!("ClawHub marks it as suspicious: {summary}")));
    let mut pin = Pin {
        provider: Provider::Clawhub,
        from: listing.to_string(),
        publisher: about["owner"]["userId"].as_str().map(|id| text::line(id, 100)),
        path: String::new(),
        reference: reference.clone(),
        revision: None,
    };
    let latest = about["latestVersion"]["version"].as_str();
    if latest.is_none() && reference.as_deref().is_none_or(is_commit) {
        let (url, commit, path) = registry.place_on_github(&listing).await?;
        warnings.push(format!("ClawHub has {listing} from {url}"));
        let found = git::fetch(url, reference.or(Some(commit)), path, environment.clone(), downloads).await?;
        warnings.extend(found.warnings);
        let pin = Pin { path: found.pin.path, revision: found.pin.revision, ..pin };
        return Ok(FilesDownload { contents: found.contents, pin, warnings });
    }
    let version = text::line(reference.as_deref().or(latest).unwrap_or_default(), 64);
    let missing =
        format!("it has no version {version}; the latest is {}", text::line(latest.unwrap_or("none"), 64));
    let zip = get(&registry.download(&listing, Some(&version))?, tree::MAX_SIZE, &missing).await?;
    let archive =
        tokio::task::spawn_blocking(move || Archive::open(&zip)).await?.context("its archive is refused")?;
    pin.revision = Some(version);
    Ok(FilesDownload { contents: Box::new(archive), pin, warnings })
}

/// The skills that a name without a publisher may mean.
pub async fn namesakes(listing: &Listing, environment: &Environment) -> Result<Vec<Listing>> {
    match Registry::of(environment).look_up(listing).await {
        Ok((only, _)) => Ok(vec![only]),
        Err(error) => error.downcast().map(|Ambiguous(all)| all),
    }
}

struct Registry(String);

impl Registry {
    fn of(environment: &Environment) -> Self {
        let named = match environment {
            Some(variables) => variables.get(REGISTRY_VARIABLE).cloned(),
            None => std::env::var(REGISTRY_VARIABLE).ok(),
        };
        Self(named.filter(|named| !named.is_empty()).unwrap_or(REGISTRY.into()))
    }

    fn address(&self, route: &str, query: &[(&str, Option<&str>)]) -> Result<Url> {
        let mut url = Url::parse(&format!("{}/api/v1/{route}", self.0.trim_end_matches('/')))
            .context("CLAWHUB_REGISTRY is not a URL")?;
        for (key, value) in query.iter().filter_map(|(key, value)| Some((key, (*value)?))) {
            url.query_pairs_mut().append_pair(key, value);
        }
        Ok(url)
    }

    fn download(&self, Listing { owner, slug }: &Listing, version: Option<&str>) -> Result<Url> {
        self.address(
            "download",
            &[("slug", Some(slug)), ("version", version), ("ownerHandle", owner.as_deref())],
        )
    }

    /// Gives the listing with its publisher, and what ClawHub says about it.
    async fn look_up(&self, asked: &Listing) -> Result<(Listing, Value)> {
        let address =
            self.address(&format!("skills/{}", asked.slug), &[("ownerHandle", asked.owner.as_deref())])?;
        let about = get(&address, MAX_DESCRIPTION, NO_SKILL).await?;
        let about: Value = serde_json::from_slice(&about).context("ClawHub's answer is not JSON")?;
        let found = Listing::new(about["owner"]["handle"].as_str(), &asked.slug)?;
        // The old name of a skill that was handed over leads to its new publisher's.
        match (&asked.owner, &found.owner) {
            (Some(asked), Some(owner)) if asked != owner => bail!(
                "ClawHub answers with a skill of @{owner}, and not of @{asked}\n  \
                 if you trust that publisher, install it with: cordon skill install {found}"
            ),
            (Some(_), None) => bail!("ClawHub doesn't say who publishes it"),
            _ => Ok((found, about)),
        }
    }

    /// For a skill that has no versions, ClawHub gives the repository, the commit that it has checked, and the folder.
    async fn place_on_github(&self, listing: &Listing) -> Result<(String, String, String)> {
        let answer =
            get(&self.download(listing, None)?, MAX_DESCRIPTION, "it has no published version").await?;
        let answer: Value = serde_json::from_slice(&answer).context("ClawHub's answer is not JSON")?;
        let [repository, commit, path] =
            ["repo", "commit", "path"].map(|key| answer[key].as_str().unwrap_or_default());
        let path = cordon_skills::discover::join("", path).filter(|_| is_commit(commit));
        match (Origin::of_skills(&format!("{GITHUB}{repository}"), None, "/".as_ref()), path) {
            (Ok(Origin::Git { url, .. }), Some(path)) if url.starts_with(GITHUB) => {
                Ok((url, commit.into(), path))
            }
            _ => bail!("ClawHub's answer names no commit on GitHub"),
        }
    }
}

fn is_commit(reference: &str) -> bool {
    reference.len() == 40 && reference.bytes().all(|c| c.is_ascii_hexdigit())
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
            let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
            let listing =
                |one: &Value| Listing::new(Some(one["ownerHandle"].as_str()?), one["slug"].as_str()?).ok();
            let matches = answer["matches"].as_array().into_iter().flatten().filter_map(listing);
            let matches: Vec<_> = matches.take(MAX_NAMESAKES).collect();
            ensure!(matches.is_empty(), Ambiguous(matches));
            bail!("ClawHub answered {status}: {}", text::line(&String::from_utf8_lossy(&body), 200))
        }
    }
}
