//! Where a container has the machine's own programs.

use std::path::{Path, PathBuf};

/// With bubblewrap a container has these as they are.
const SHARED: [&str; 9] =
    ["/usr", "/etc", "/opt", "/bin", "/sbin", "/lib", "/lib64", "/nix/store", "/cordon"];

/// The prefix under which a container is shown a toolchain that is anywhere else, such as in the home folder.
pub const TOOLCHAIN: &str = "/cordon";

pub fn is_in_system(path: &Path) -> bool {
    SHARED.iter().any(|folder| path.starts_with(folder))
}

/// The path at which a container finds one of the user's interpreters.
pub fn place_of(program: &Path) -> PathBuf {
    match is_in_system(program) {
        true => program.into(),
        false => Path::new(TOOLCHAIN).join("bin").join(program.file_name().unwrap_or_default()),
    }
}
