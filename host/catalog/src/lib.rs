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
mod lock;
mod origin;
mod package;
mod parallel;
mod secrets;
mod servers;
pub mod signature;
mod skills;
mod system;
mod wanted;

pub use cordon_store::Identity;

pub use crate::catalog::{Catalog, blocking};
pub use crate::extension::InstalledExtension;
pub use crate::fetch::registry;
pub use crate::install::{BuildStep, Host, Inspection, Installer, Trial, TrialFailure, Tried};
pub use crate::installed_set::InstalledSet;
pub use crate::origin::Origin;
pub use crate::package::{PackageLease, PackageStore, pack};
pub use crate::servers::pins::scan_descriptions;
pub use crate::servers::{Profile, arguments, names_token, secrets_named_in, source_of_command};
pub use crate::skills::{SkillFolders, UnpackedSkill};
pub use crate::system::{TOOLCHAIN, is_in_system, place_of};

/// In a server's folder, the folder that the server itself sees.
pub const SERVER_TREE: &str = "tree";
