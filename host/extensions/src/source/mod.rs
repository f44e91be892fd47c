//! Where a component comes from.

pub mod registry;
pub mod signature;

use std::fmt;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use cordon_home::{Home, files};
use cordon_policy::{Limit, text};
use cordon_protocol::extension::Login;
use cordon_protocol::{Error, ErrorCode};
use cordon_skills::source::Reply;
use url::Url;

use self::registry::Artifact;
use crate::Result;

/// The examples that travel inside `cordon`.
const BUNDLED: [(&str, &[u8]); 2] = [
    ("github", include_bytes!("../../../../guests/prebuilt/github.wasm")),
    ("search", include_bytes!("../../../../guests/prebuilt/search.wasm")),
];

/// A download may be slow, but not silent for longer than this.
const SILENCE: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, PartialEq)]
pub enum Source {
    File(PathBuf),
    Https(Url),
    Registry(Artifact),
    Bundled(&'static str),
}

pub(crate) struct Download {
    pub component: Vec<u8>,
    pub signature: Option<String>,
    /// The digest of a registry's manifest.
    pub revision: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("it is too large")]
struct TooLarge;

impl Source {
    /// Reads what a user typed. A relative path is below `folder`.
    pub fn parse(source: &str, folder: &Path) -> Result<Self> {
        if let Some(name) = source.strip_prefix("bundled:") {
            let names = BUNDLED.map(|(name, _)| name);
            return names.into_iter().find(|known| *known == name).map(Self::Bundled).ok_or_else(|| {
                Error::not_found(format!("nothing is bundled as `{name}`; there are {}", names.join(" and ")))
            });
        }
        if let Some(artifact) = source.strip_prefix(registry::SCHEME) {
            return Artifact::parse(artifact)
                .map(Self::Registry)
                .map_err(|why| Error::invalid(why.to_string()));
        }
        if !source.contains("://") {
            return Ok(Self::File(folder.join(source)));
        }
        let url = Url::parse(source)
            .map_err(|error| Error::invalid(format!("`{source}` is not a URL: {error}")))?;
        match url.scheme() {
            "https" if url.username().is_empty() && url.password().is_none() => Ok(Self::Https(url)),
            "https" => Err(Error::invalid(
                "the URL holds a login, which would be written to extensions.json\n  download the file, and install that",
            )),
            "http" => {
                Err(Error::invalid("anyone on the way can change a download over http\n  use an https URL"))
            }
            _ => {
                url.to_file_path().ok().filter(|_| url.scheme() == "file").map(Self::File).ok_or_else(|| {
                    Error::invalid(format!(
                        "can't install from `{source}`\n  use a .wasm file, an https URL or oci://REGISTRY/REPOSITORY"
                    ))
                })
            }
        }
    }

    /// The form that is stored, and that grants are bound to.
    pub(crate) fn stored(&self, home: &Home) -> String {
        match self {
            Self::File(path) => {
                let folder = files::resolve(path.parent().unwrap_or(path));
                home.abbreviate(&folder.join(path.file_name().unwrap_or_default()))
            }
            // Another tag is another version of the same extension.
            Self::Registry(artifact) => format!("{}{}", registry::SCHEME, artifact.repository),
            other => other.to_string(),
        }
    }

    /// A name for a component that has no manifest.
    pub(crate) fn suggested_name(&self) -> String {
        let path = match self {
            Self::File(path) => path,
            Self::Https(url) => Path::new(url.path()),
            Self::Registry(artifact) => Path::new(&artifact.repository),
            Self::Bundled(name) => Path::new(name),
        };
        path.file_stem().unwrap_or_default().to_string_lossy().to_lowercase().replace(['.', ' '], "-")
    }

    pub(crate) async fn fetch(&self, login: Option<Login>, max: u64) -> Result<Download> {
        let fetched = match self {
            Self::File(path) => {
                let path = path.clone();
                let read = move || {
                    let signature =
                        files::read_bounded(&path.with_added_extension("sig"), signature::MAX_SIZE).ok();
                    Ok((files::read_bounded(&path, max)?, signature))
                };
                tokio::task::spawn_blocking(read).await.map_err(anyhow::Error::from)?
            }
            Self::Https(url) => download_signed(url, max).await,
            Self::Registry(artifact) => match artifact.pull(login, max).await {
                Ok(download) => return Ok(download),
                Err(error) if error.is::<TooLarge>() => Err(ErrorKind::FileTooLarge.into()),
                Err(error) => Err(std::io::Error::other(format!("{error:#}"))),
            },
            Self::Bundled(name) => {
                let bundled =
                    BUNDLED.iter().find(|(known, _)| known == name).expect("it was parsed from there");
                Ok((bundled.1.to_vec(), None))
            }
        };
        let fetched = fetched.map(|(component, signature)| Download {
            signature: signature.map(|signature| String::from_utf8_lossy(&signature).into()),
            revision: None,
            component,
        });
        fetched.map_err(|error| match (error.kind(), self) {
            (ErrorKind::FileTooLarge, _) => Error::new(
                ErrorCode::TooLarge,
                format!(
                    "{self} is larger than the component limit of {}\n  raise it with: --limit component={}",
                    Limit::Component.format(max),
                    Limit::Component.format(max * 2)
                ),
            ),
            (_, Self::File(path)) if path.is_dir() => Error::invalid(format!(
                "{self} is a folder, not a component\n  if it is your own source, build it with: cordon ext build {0}\n  if it is a skill, run: cordon skill install {0}",
                text::shell_word(&self.to_string())
            )),
            _ => Error::invalid(format!("can't read {self}: {error}")),
        })
    }
}

/// Its signature is beside it, if it has one.
async fn download_signed(url: &Url, max: u64) -> std::io::Result<(Vec<u8>, Option<Vec<u8>>)> {
    let (component, mut beside) = (download(url, max).await?, url.clone());
    beside.set_path(&format!("{}.sig", url.path()));
    // Some servers answer any path with a page.
    let found = download(&beside, signature::MAX_SIZE).await.ok();
    Ok((component, found.filter(|found| found.starts_with(signature::START.as_bytes()))))
}

fn is_local(url: &Url) -> bool {
    matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"))
}

async fn download(url: &Url, max: u64) -> std::io::Result<Vec<u8>> {
    let response = request(url).await?;
    body(response.error_for_status().map_err(failed)?, max).await
}

/// For a client, which has no runtime. Only this machine may be asked without TLS.
pub fn get(url: &Url, max: u64) -> anyhow::Result<Reply> {
    anyhow::ensure!(
        url.scheme() == "https" || is_local(url),
        "anyone on the way can change a download over http\n  use an https URL"
    );
    let reply = tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let response = request(url).await?;
        let retry_after =
            response.headers().get("retry-after").and_then(|after| after.to_str().ok()).map(Into::into);
        std::io::Result::Ok(Reply {
            status: response.status().as_u16(),
            retry_after,
            body: body(response, max).await?,
        })
    });
    reply.map_err(|error| match error.kind() {
        ErrorKind::FileTooLarge => anyhow::anyhow!("it is larger than {}MiB", max >> 20),
        _ => anyhow::anyhow!("can't reach {}: {error}", url.host_str().unwrap_or_default()),
    })
}

async fn request(url: &Url) -> std::io::Result<reqwest::Response> {
    let client = cordon_egress::http_client()
        .https_only(url.scheme() == "https")
        .connect_timeout(SILENCE)
        .read_timeout(SILENCE);
    client.build().map_err(failed)?.get(url.clone()).send().await.map_err(failed)
}

fn failed(error: reqwest::Error) -> std::io::Error {
    std::io::Error::other(format!("{:#}", anyhow::Error::from(error.without_url())))
}

async fn body(mut response: reqwest::Response, max: u64) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    while response.content_length().unwrap_or(0).max(bytes.len() as u64) <= max {
        match response.chunk().await {
            Ok(Some(chunk)) => bytes.extend_from_slice(&chunk),
            Ok(None) => return Ok(bytes),
            Err(_) => {
                return Err(std::io::Error::other(format!(
                    "the download broke off after {} bytes\n  try again",
                    bytes.len()
                )));
            }
        }
    }
    Err(ErrorKind::FileTooLarge.into())
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Https(url) => url.fmt(f),
            Self::Registry(artifact) => artifact.fmt(f),
            Self::Bundled(name) => write!(f, "bundled:{name}"),
        }
    }
}
