//! Fetches an origin, with the credentials of whoever asked for it.

mod archive;
pub mod clawhub;
pub mod download;
mod git;
mod http;
pub mod registry;

use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use cordon_home::{Home, files};
use cordon_policy::text;
use cordon_protocol::install::Credentials;
use cordon_protocol::skill::{Pin, Provider};
use cordon_skills::contents::Folder;
use cordon_skills::tree;
use tokio::task::spawn_blocking;
use url::Url;

use self::download::{Download, FilesDownload, PackageDownload, TooLarge};
use crate::origin::{BUNDLED, Origin};
use crate::signature;

/// The folder in the cache that holds repositories while their skills are read.
pub const DOWNLOADS: &str = "downloads";

/// It fails with [`TooLarge`] for a package of more than `max` bytes.
pub async fn fetch(origin: &Origin, credentials: &Credentials, max: u64, home: &Home) -> Result<Download> {
    let environment = &credentials.environment;
    let downloads = home.cache.join(DOWNLOADS);
    Ok(match origin.clone() {
        Origin::Bundled(index) => {
            Download::Package(PackageDownload { file: BUNDLED[index].1.into(), ..PackageDownload::default() })
        }
        Origin::File(path) => Download::Package(spawn_blocking(move || read_signed(&path, max)).await??),
        Origin::Https(url) => Download::Package(download_signed(&url, max).await?),
        Origin::Registry(artifact) => {
            let login = credentials.logins.get(&artifact.registry).cloned();
            Download::Package(registry::pull(&artifact, login, max).await?)
        }
        Origin::Server(server) => {
            bail!("it is an MCP server\n  install it with: cordon ext install {server}")
        }
        Origin::Folder(folder) => {
            let from = home.abbreviate(&folder);
            let provider = Provider::Folder;
            let pin =
                Pin { provider, from, publisher: None, path: String::new(), reference: None, revision: None };
            let contents = Box::new(spawn_blocking(move || Folder::read(&folder)).await??);
            let warning = |path: &String| {
                format!(
                    "the submodule {} is empty; fetch it with: git submodule update --init",
                    text::line(path, 200)
                )
            };
            let warnings = contents.empty_submodules().iter().map(warning).collect();
            Download::Files(FilesDownload { contents, pin, warnings })
        }
        Origin::Git { url, reference, path } => {
            contained(git::fetch(url, reference, path, environment.clone(), &downloads).await?)?
        }
        Origin::GitPage { url, reference_and_path } => {
            let origin = git::resolve_page(url, &reference_and_path, environment).await?.checked()?;
            Box::pin(fetch(&origin, credentials, max, home)).await?
        }
        Origin::ClawHub { listing, version } => {
            contained(clawhub::fetch(listing, version, environment, &downloads).await?)?
        }
    })
}

/// Refuses a stranger's files if a path leads out of them. A link that does is refused when it is followed.
fn contained(download: FilesDownload) -> Result<Download> {
    if let Some(path) = download.contents.nodes().keys().find(|path| tree::leaves_folder(path)) {
        bail!("the path `{}` leads out of it", text::line(path, 200));
    }
    Ok(Download::Files(download))
}

/// A file's signature is beside it, if it has one.
fn read_signed(path: &Path, max: u64) -> Result<PackageDownload> {
    ensure!(
        !path.is_dir(),
        "it is a folder, not a component\n  if it is your own source, build it with: cordon ext build {0}\n  \
         if it is a skill, run: cordon skill install {0}",
        text::shell_word(&path.to_string_lossy())
    );
    let file = match files::read_bounded(path, max) {
        Err(error) if error.kind() == ErrorKind::FileTooLarge => return Err(TooLarge(max).into()),
        read => read?,
    };
    Ok(signed(file, files::read_bounded(&path.with_added_extension("sig"), signature::MAX_SIZE).ok()))
}

async fn download_signed(url: &Url, max: u64) -> Result<PackageDownload> {
    let file = http::download(url, max).await?;
    let mut beside = url.clone();
    beside.set_path(&format!("{}.sig", url.path()));
    let found = http::download(&beside, signature::MAX_SIZE).await.ok();
    // Some servers answer any path with a page.
    Ok(signed(file, found.filter(|found| found.starts_with(signature::START.as_bytes()))))
}

fn signed(file: Vec<u8>, signature: Option<Vec<u8>>) -> PackageDownload {
    let signature = signature.map(|signature| String::from_utf8_lossy(&signature).into());
    PackageDownload { file, signature, ..PackageDownload::default() }
}
