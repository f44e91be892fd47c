//! The skill part of a package: its review before an install, the copy that assistants load, and its real files.

mod folders;
mod plugins;
mod review;
mod unpacked;

pub use self::folders::SkillFolders;
pub(crate) use self::review::check_findings;
pub use self::unpacked::UnpackedSkill;
