//! Writing workflows, and looking at what they leave.

use std::path::PathBuf;
use std::process::Command;

use super::{Ran, World};

impl World {
    /// Its project has one commit, of `a.txt`.
    pub fn with_repository() -> Self {
        let world = Self::new();
        world.write("a.txt", "committed\n");
        ["init -q -b main", "add .", "commit -qm first"].into_iter().for_each(|line| world.git(line));
        world
    }

    pub fn workflow(&self, name: &str, text: &str) {
        self.write(self.user.join(format!(".config/cordon/customizations/workflows/{name}.yaml")), text);
    }

    /// Runs these steps as the workflow `w`, in the project's own folder.
    pub fn steps(&self, steps: &str, arguments: &str) -> Ran {
        self.workflow("w", &format!("state: none\nsteps:{steps}"));
        self.run(&format!("run w {arguments}"))
    }

    /// The folders of the runs, by name.
    pub fn runs(&self) -> Vec<PathBuf> {
        let entries =
            std::fs::read_dir(self.user.join(".config/cordon/runs")).into_iter().flatten().flatten();
        let mut runs: Vec<_> = entries.map(|entry| entry.path()).filter(|path| path.is_dir()).collect();
        runs.sort();
        runs
    }

    pub fn git_says(&self, line: &str) -> String {
        let mut git = Command::new("git");
        git.env("HOME", &self.user)
            .env("GIT_OPTIONAL_LOCKS", "0")
            .args(line.split(' '))
            .current_dir(&self.project);
        Ran::of(git, "").ok().out
    }
}
