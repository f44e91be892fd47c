//! Packages as files: their format, packing one, and keeping the installed ones.

pub mod file;
pub mod manifest;
pub mod pack;
mod store;

pub use self::file::PackageFile;
pub use self::store::{PackageLease, PackageStore};
