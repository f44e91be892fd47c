//! An author, with the toolchains of this machine.

use std::fs;
use std::path::{Path, PathBuf};

use super::World;

pub const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

/// By these, package managers find their programs, mirrors and certificates.
const PASSED_ON: [&str; 12] = [
    "PATH",
    "CARGO_HOME",
    "RUSTUP_",
    "PIP_",
    "npm_config_",
    "NPM_CONFIG_",
    "NODE_EXTRA",
    "SSL_CERT",
    "HTTPS_PROXY",
    "https_proxy",
    "NO_PROXY",
    "no_proxy",
];

impl World {
    /// All such worlds share the toolchains, and Rust's build folder.
    pub fn of_author() -> Self {
        let mut world = Self::new();
        let shared = PathBuf::from(
            std::env::var("CORDON_TOOLCHAINS").expect("the toolchains have no place: run tests/run"),
        );
        fs::create_dir_all(world.user.join(".cache/cordon")).unwrap();
        std::os::unix::fs::symlink(&shared, world.user.join(".cache/cordon/toolchains")).unwrap();
        let real = std::env::home_dir().unwrap();
        let usual = [
            ("CARGO_HOME", ".cargo"),
            ("RUSTUP_HOME", ".rustup"),
            ("npm_config_userconfig", ".npmrc"),
            ("PIP_CONFIG_FILE", ".config/pip/pip.conf"),
        ];
        usual
            .iter()
            .filter(|(_, path)| real.join(path).exists())
            .for_each(|(name, path)| world.set(name, real.join(path)));
        world.set("CARGO_TARGET_DIR", shared.with_file_name("authors"));
        world.env.extend(
            std::env::vars().filter(|(name, _)| PASSED_ON.iter().any(|start| name.starts_with(start))),
        );
        world
    }

    /// Copies one of `tests/languages` into the project, with the probes' manifest.
    pub fn copy_probe(&self, name: &str) {
        let languages = Path::new(REPOSITORY).join("tests/languages");
        self.on_host(&format!("cp -R '{0}/{name}/.' '{0}/cordon.toml' .", languages.display()), "").ok();
    }
}
