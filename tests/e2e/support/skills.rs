//! Skills to install, and the back ends that run them.

use std::path::PathBuf;
use std::process::Command;

use super::{Ran, World, json};

pub const HOME: &str = "../.config/cordon";

/// A `SKILL.md`.
pub fn named(name: &str) -> String {
    format!("---\nname: {name}\ndescription: About {name}\n---\nDo {name}.\n")
}

impl World {
    /// With the tests' own bubblewrap and Podman on its `PATH`, and one of them chosen.
    pub fn with_backend(backend: &str) -> Self {
        let mut world = Self::new();
        let programs =
            std::env::var("CORDON_CONTAINER_PATH").expect("the back ends are not set up: run tests/run");
        world.set("PATH", format!("{programs}:/usr/bin:/bin"));
        world.write(
            format!("{HOME}/config.json"),
            &json!({ "container": { "backend": backend, "image": "cordon-test" } }).to_string(),
        );
        world
    }

    /// Writes files below a folder outside the user's, and gives that folder.
    pub fn source(&self, name: &str, files: &[(&str, &str)]) -> PathBuf {
        let folder = self.base.join("sources").join(name);
        files.iter().for_each(|(path, content)| drop(self.write(folder.join(path), content)));
        folder
    }

    /// Commits all that is in a source, and gives its URL.
    pub fn commit(&self, name: &str) -> String {
        let folder = self.source(name, &[]);
        for line in ["init -b main", "add .", "commit --allow-empty -m change"] {
            self.git(&format!("-C {} {line}", folder.display()));
        }
        format!("file://{}", folder.display())
    }

    /// Installs the skill `demo` with these files beside its `SKILL.md`.
    pub fn install_demo(&self, files: &[(&str, &str)], flags: &str) -> Ran {
        self.source("demo", &[("SKILL.md", &named("demo"))]);
        self.run(&format!("skill install {} --yes {flags}", self.source("demo", files).display())).ok()
    }

    /// A shell's line in the container of `demo`.
    pub fn inside(&self, line: &str) -> Ran {
        Ran::of(self.command(&["skill", "exec", "demo", "--", "sh", "-c", line]), "")
    }

    /// A shell's line on the host, as an assistant would run it, with `$S` for the folder of `demo`.
    pub fn on_host(&self, line: &str, input: &str) -> Ran {
        let mut shell = Command::new("/bin/bash");
        shell
            .args(["-c", line])
            .env_clear()
            .env("HOME", &self.user)
            .env("PATH", std::env::var("PATH").unwrap());
        shell.env("S", self.project.join(HOME).join("skills/demo")).current_dir(&self.project);
        Ran::of(shell, input)
    }

    /// The installed skills' names.
    pub fn skills(&self) -> Vec<String> {
        let listed = self.json("skill list");
        let installed = listed.as_array().unwrap().iter().filter(|skill| skill["source"] != "system");
        installed.map(|skill| skill["name"].as_str().unwrap().into()).collect()
    }
}

pub fn generated(world: &World, path: &str) -> String {
    world.read(format!("{HOME}/skills/{path}"))
}
