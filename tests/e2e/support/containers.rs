//! Each way in which a script gets the host's files, and a script that a test talks to while it runs.

use std::collections::BTreeMap;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use super::{Ran, World, eventually};

/// Runs each test once in each of the named worlds.
#[macro_export]
macro_rules! in_each {
    ([$($world:ident),+] $tests:tt) => { $($crate::in_each!($world $tests);)+ };
    ($world:ident { $($test:ident),+ $(,)? }) => {
        mod $world {
            $(#[test] fn $test() { super::$test($crate::support::World::$world()) })+
        }
    };
}

impl World {
    pub fn bubblewrap() -> Self {
        Self::with_backend("bubblewrap")
    }

    pub fn podman() -> Self {
        Self::with_backend("podman")
    }

    /// Its bubblewrap may not mount, so scripts get a copy.
    pub fn without_fuse() -> Self {
        let refusing =
            r#"[ "$2" = --cap-add ] && echo "can't open /dev/fuse" >&2 && exit 1; exec "$real" "$@""#;
        Self::bubblewrap().wrapping("bwrap", refusing)
    }

    /// Its Podman is a service, reached as one in a virtual machine is. Only a container's streams cross to it.
    pub fn remote_podman() -> Self {
        let mut world = Self::podman();
        let socket = world.base.join("podman.sock");
        let mut service = Command::new(format!("{}/podman", std::env::var("CORDON_CONTAINER_PATH").unwrap()));
        // Podman leaves a file in its working folder when a container runs out of memory.
        service.current_dir(&world.base);
        service.args(["system", "service", "--time=0", &format!("unix://{}", socket.display())]);
        world
            .services
            .push(service.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        eventually("the service listens", || socket.exists());
        world.wrapping("podman", &format!(r#"exec "$real" --remote --url unix://{} "$@""#, socket.display()))
    }

    /// Puts a shell script in a back end's place, which knows that as `$real`.
    pub fn wrapping(mut self, program: &str, script: &str) -> Self {
        let programs = std::env::var("CORDON_CONTAINER_PATH").unwrap();
        let wrapper = self.write(
            self.base.join("bin").join(program),
            &format!("#!/bin/sh\nreal={programs}/{program}\n{script}\n"),
        );
        set_mode(&wrapper, 0o755);
        self.set("PATH", format!("{}/bin:{programs}:/usr/bin:/bin", self.base.display()));
        self
    }

    /// Installs `demo` with one empty script and these grants.
    pub fn with_demo(self, grants: &str) -> Self {
        let flags: String = grants.split_whitespace().map(|grant| format!(" --grant {grant}")).collect();
        self.install_demo(&[("a.sh", "")], &flags);
        self
    }

    /// Starts a command in the container of `demo`.
    pub fn start_inside(&self, words: &[&str]) -> Running {
        let mut command = self.command(&[&["skill", "exec", "demo", "--"], words].concat());
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        Running { output: BufReader::new(child.stdout.take().unwrap()), child }
    }

    /// The command lines that name a path of this world's.
    pub fn processes(&self) -> Vec<String> {
        let lines = fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .filter_map(|process| fs::read(process.path().join("cmdline")).ok());
        let lines = lines.map(|line| String::from_utf8_lossy(&line).replace('\0', " "));
        lines.filter(|line| line.contains(self.base.to_str().unwrap())).collect()
    }

    pub fn mode(&self, path: &str) -> u32 {
        self.project.join(path).symlink_metadata().unwrap().permissions().mode() & 0o7777
    }

    /// The newest entry of the project's journal.
    pub fn newest_entry(&self) -> String {
        self.json("undo --list")[0]["id"].as_str().unwrap().into()
    }
}

pub struct Running {
    pub child: Child,
    output: BufReader<ChildStdout>,
}

impl Running {
    /// The next line that it prints.
    pub fn line(&mut self) -> String {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        line.trim_end().into()
    }

    /// Sends a line, and gives the answer.
    pub fn ask(&mut self, line: &str) -> String {
        writeln!(self.child.stdin.as_mut().unwrap(), "{line}").unwrap();
        self.line()
    }

    /// Ends its input, and waits for it.
    pub fn finish(mut self) -> Ran {
        drop(self.child.stdin.take());
        let out = std::io::read_to_string(self.output).unwrap();
        let ended = self.child.wait_with_output().unwrap();
        Ran { code: ended.status.code().unwrap_or(-1), out, err: String::from_utf8(ended.stderr).unwrap() }
    }
}

pub fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

/// Every name below a folder, with its kind and mode, and its size and a hash of its content or else its link's target.
pub fn tree(folder: &Path) -> BTreeMap<PathBuf, String> {
    let (mut found, mut waiting) = (BTreeMap::new(), vec![folder.to_owned()]);
    while let Some(next) = waiting.pop() {
        for path in fs::read_dir(next).unwrap().map(|entry| entry.unwrap().path()) {
            let about = path.symlink_metadata().unwrap();
            let content = match about.is_file() {
                true => {
                    let mut hash = DefaultHasher::new();
                    fs::read(&path).ok().hash(&mut hash);
                    format!("{} bytes, {:x}", about.len(), hash.finish())
                }
                false => format!("{:?}", fs::read_link(&path).ok()),
            };
            found.insert(
                path.strip_prefix(folder).unwrap().into(),
                format!("{:o} {content}", about.permissions().mode()),
            );
            waiting.extend(about.is_dir().then_some(path));
        }
    }
    found
}

#[track_caller]
pub fn assert_same_tree(left: &BTreeMap<PathBuf, String>, right: &BTreeMap<PathBuf, String>, when: &str) {
    let differing = left.keys().chain(right.keys()).filter(|path| left.get(*path) != right.get(*path));
    let shown: Vec<_> = differing.take(12).map(|path| (path, left.get(path), right.get(path))).collect();
    assert!(shown.is_empty(), "the trees differ {when}: {shown:#?}");
}
