//! Where extensions come from, the owner's consent to them, and the installed set. Nothing here runs an extension.

pub mod built_in;
mod catalog;
mod change;
mod describe;
mod extension;
mod extensions_file;
mod fetch;
mod install;
mod installed_set;
mod origin;
mod package;
mod secrets;
pub mod signature;
mod skills;

pub use cordon_store::Identity;

pub use crate::catalog::{Catalog, blocking};
pub use crate::extension::InstalledExtension;
pub use crate::fetch::registry;
pub use crate::install::{Host, Inspection, Installer};
pub use crate::installed_set::InstalledSet;
pub use crate::origin::Origin;
pub use crate::package::{PackageStore, pack};
pub use crate::skills::{SkillFolders, UnpackedSkill};
