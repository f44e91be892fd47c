//! What fetching an origin gives.

use cordon_protocol::skill::Pin;
use cordon_skills::contents::Contents;

pub enum Download {
    Package(PackageDownload),
    Files(FilesDownload),
}

#[derive(Default)]
pub struct PackageDownload {
    pub file: Vec<u8>,
    pub signature: Option<String>,
    /// In a registry, the `:TAG` or `@DIGEST` that an update follows.
    pub reference: Option<String>,
    /// In a registry, the digest of its manifest.
    pub revision: Option<String>,
}

/// A repository, archive or folder that may have skills in it.
pub struct FilesDownload {
    pub contents: Box<dyn Contents>,
    /// Its path is the folder that was asked for.
    pub pin: Pin,
    pub warnings: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("it is larger than {}MiB", .0 >> 20)]
pub struct TooLarge(pub u64);
