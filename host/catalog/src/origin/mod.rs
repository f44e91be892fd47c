//! Where a package comes from. `typed` reads an origin from the command line, and `stored` from `extensions.json`.

pub mod artifact;
pub mod clawhub;
pub mod server;
pub mod stored;
mod typed;

use std::fmt;
use std::path::PathBuf;

use url::Url;

use self::artifact::Artifact;
use self::clawhub::Listing;
use self::server::ServerOrigin;

pub const GITHUB: &str = "https://github.com/";

/// The examples that travel inside `cordon`.
pub const BUNDLED: [(&str, &[u8]); 2] = [
    ("github", include_bytes!("../../../../guests/prebuilt/github.wasm")),
    ("search", include_bytes!("../../../../guests/prebuilt/search.wasm")),
];

/// The first four give a package, and the fifth an MCP server. The others give files, from which Cordon packs each skill.
#[derive(Debug, Clone, PartialEq)]
pub enum Origin {
    /// An index into [`BUNDLED`].
    Bundled(usize),
    File(PathBuf),
    Https(Url),
    Registry(Artifact),
    Server(ServerOrigin),
    Folder(PathBuf),
    /// `reference` is a branch, tag or commit, and `path` a folder in the repository.
    Git {
        url: String,
        reference: Option<String>,
        path: String,
    },
    /// On GitHub and GitLab, a page's address runs the reference and the path together, and only the server can tell them apart.
    GitPage {
        url: String,
        reference_and_path: String,
    },
    ClawHub {
        listing: Listing,
        version: Option<String>,
    },
}

impl Origin {
    /// The last part of its address, which names a package that doesn't name itself.
    pub(crate) fn base_name(&self) -> String {
        let path = match self {
            Self::Bundled(index) => BUNDLED[*index].0.into(),
            Self::File(path) | Self::Folder(path) => path.to_string_lossy(),
            Self::Https(url) => url.path().into(),
            Self::Registry(artifact) => artifact.repository.as_str().into(),
            Self::Server(server) => server.base_name().into(),
            Self::Git { url, .. } | Self::GitPage { url, .. } => url.trim_end_matches(".git").into(),
            Self::ClawHub { listing, .. } => listing.slug.as_str().into(),
        };
        cordon_skills::tree::name_of(&path).into()
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Bundled(index) => write!(f, "bundled:{}", BUNDLED[*index].0),
            Self::File(path) | Self::Folder(path) => path.display().fmt(f),
            Self::Https(url) => url.fmt(f),
            Self::Registry(artifact) => artifact.fmt(f),
            Self::Server(server) => server.fmt(f),
            Self::Git { url, .. } | Self::GitPage { url, .. } => url.fmt(f),
            Self::ClawHub { listing, .. } => write!(f, "clawhub:{listing}"),
        }
    }
}
