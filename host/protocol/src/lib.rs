//! The types that cross Cordon's sockets. Nothing here does I/O.

pub mod audit;
pub mod automation;
pub mod channel;
pub mod chat;
pub mod container;
pub mod daemon;
pub mod extension;
pub mod hook;
pub mod install;
pub mod login;
pub mod manifest;
pub mod memory;
pub mod package;
pub mod plugin;
pub mod project;
pub mod script_hook;
pub mod secret;
pub mod server;
pub mod skill;
pub mod tool;
pub mod transcript;
pub mod ui;
pub mod undo;
pub mod window;

mod digest;
mod error;

pub use digest::Digest;
pub use error::{Error, ErrorBody, ErrorCode, Result};

/// A JSON object.
pub type Object = serde_json::Map<String, serde_json::Value>;

/// The first JSON object of this type in a model's answer. Models put prose or a fence around it.
pub fn json_in<T: serde::de::DeserializeOwned>(answer: &str) -> Option<T> {
    let mut starts = answer.match_indices('{').take(20);
    starts.find_map(|(at, _)| serde_json::Deserializer::from_str(&answer[at..]).into_iter().next()?.ok())
}

/// How this build names itself, in `User-Agent` and `Server` headers.
pub static PRODUCT: &str = concat!("cordon/", env!("CARGO_PKG_VERSION"));

/// The version in a header that Cordon wrote, or none for any other program's.
pub fn version_in(product: &str) -> Option<semver::Version> {
    product.strip_prefix("cordon/")?.parse().ok()
}

pub fn version() -> semver::Version {
    version_in(std::hint::black_box(PRODUCT)).expect("cargo checks the package's version")
}
