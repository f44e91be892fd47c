//! A user with a home folder and a project, who runs `cordon`.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;

use super::{Value, assert_has, json};

pub struct World {
    _scratch: tempfile::TempDir,
    pub base: PathBuf,
    pub user: PathBuf,
    pub project: PathBuf,
    pub program: PathBuf,
    pub env: Vec<(String, String)>,
    /// They end with the world.
    pub services: Vec<Child>,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

/// A packed component from `tests/guests`.
pub fn guest(name: &str) -> String {
    let folder = std::env::var("CORDON_GUESTS").expect("the test components are not built: run tests/run");
    format!("{folder}/{name}.wasm")
}

impl World {
    pub fn new() -> Self {
        let scratch = tempfile::Builder::new().prefix("cordon-test-").tempdir().unwrap();
        let base = scratch.path().canonicalize().unwrap();
        let (user, project) = (base.join("user"), base.join("user/app"));
        fs::create_dir_all(&project).unwrap();
        let env = vec![
            ("HOME".into(), user.display().to_string()),
            ("PATH".into(), "/usr/bin:/bin".into()),
            ("TMUX_TMPDIR".into(), base.display().to_string()),
        ];
        Self {
            _scratch: scratch,
            base,
            user,
            project,
            program: env!("CARGO_BIN_EXE_cordon").into(),
            env,
            services: Vec::new(),
        }
    }

    pub fn with_built_ins() -> Self {
        Self::new().with_compiled_built_ins()
    }

    pub fn with_compiled_built_ins(self) -> Self {
        self.reuse_built_ins();
        self
    }

    /// Saves compiling the built-in hooks: the first world does that for all.
    pub fn reuse_built_ins(&self) {
        static COMPILED: OnceLock<PathBuf> = OnceLock::new();
        let shared = COMPILED.get_or_init(|| {
            let (first, shared) =
                (Self::new(), Path::new(env!("CARGO_TARGET_TMPDIR")).join("compiled/built-in"));
            first.run("ext list --built-in").ok();
            let _ = fs::remove_dir_all(&shared);
            copy_tree(&first.user.join(".cache/cordon/compiled"), &shared);
            shared
        });
        copy_tree(shared, &self.user.join(".cache/cordon/compiled"));
    }

    /// A world with the `probe` component installed.
    pub fn with_probe(grants: &str) -> Self {
        let world = Self::new();
        world.install(&guest("probe"), grants);
        world
    }

    pub fn set(&mut self, name: &str, value: impl AsRef<Path>) {
        self.env.push((name.into(), value.as_ref().display().to_string()));
    }

    pub fn state(&self) -> PathBuf {
        self.user.join(".local/state/cordon")
    }

    pub fn extensions_file(&self) -> PathBuf {
        self.user.join(".config/cordon/extensions.json")
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        command.args(arguments).env_clear().envs(self.env.clone()).current_dir(&self.project);
        command
    }

    /// The line is split at spaces.
    pub fn run(&self, line: &str) -> Ran {
        self.run_with(line, "")
    }

    pub fn run_with(&self, line: &str, input: &str) -> Ran {
        Ran::of(self.command(&line.split_whitespace().collect::<Vec<_>>()), input)
    }

    pub fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{line} --json")).ok().out).unwrap()
    }

    /// Installs with exactly these grants. Compiled code is passed on between tests, as between runs of a daemon.
    pub fn install(&self, source: &str, grants: &str) {
        let shared = Path::new(env!("CARGO_TARGET_TMPDIR"))
            .join("compiled")
            .join(source.rsplit(['/', ':']).next().unwrap());
        let cache = self.user.join(".cache/cordon/compiled");
        copy_tree(&shared, &cache);
        let flags: String = grants.split_whitespace().map(|grant| format!(" --grant {grant}")).collect();
        let installed = self
            .json(&format!("ext install {source} {}", if flags.is_empty() { "--no-grants" } else { &flags }));
        let own = format!("{}.cwasm", installed["digest"].as_str().unwrap().trim_start_matches("sha256:"));
        for engine in fs::read_dir(&cache)
            .into_iter()
            .flatten()
            .flatten()
            .filter(|_| !source.starts_with(self.base.to_str().unwrap()))
        {
            let folder = shared.join(engine.file_name());
            fs::create_dir_all(&folder).unwrap();
            let copy = tempfile::NamedTempFile::new_in(&shared).unwrap();
            fs::copy(engine.path().join(&own), &copy).unwrap();
            copy.persist(folder.join(&own)).unwrap();
        }
    }

    /// A test component with another manifest: `rest` follows its name and version.
    pub fn repack(&self, guest_name: &str, name: &str, rest: &str) -> String {
        let folder = self.base.join(format!("source-{name}"));
        self.write(
            folder.join("cordon.toml"),
            &format!("format = 1\nname = \"{name}\"\nversion = \"1.0.0\"\n{rest}"),
        );
        let built = self.run(&format!("ext build {} --component {}", folder.display(), guest(guest_name)));
        built.ok().out.trim().into()
    }

    /// The `scripted` component, offering these tools.
    pub fn scripted(&self, name: &str, tools: Value) -> String {
        self.repack("scripted", name, &format!("[settings]\ntools = {}", Value::from(tools.to_string())))
    }

    /// A component from the text format.
    pub fn assemble(&self, name: &str, text: &str) -> String {
        let file = self.base.join(format!("{name}.wasm"));
        fs::write(&file, wat::parse_str(text).unwrap()).unwrap();
        file.display().to_string()
    }

    pub fn tool(&self, name: &str, arguments: Value) -> Ran {
        self.run_with(&format!("tool {name}"), &arguments.to_string())
    }

    /// The names of the tools that aren't built in.
    pub fn installed_tools(&self) -> Vec<String> {
        let listed = self.json("tool --list");
        let names = listed.as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap());
        names
            .filter(|name| !["cordon_", "tmux_", "ui_"].iter().any(|own| name.starts_with(own)))
            .filter(|name| !["inference", "memory_search"].contains(name))
            .map(Into::into)
            .collect()
    }

    /// One of the `probe` component's tools.
    pub fn probe(&self, tool: &str, op: &str, a: impl AsRef<Path>, b: impl AsRef<Path>) -> Ran {
        self.tool(&format!("probe_{tool}"), json!({ "op": op, "a": a.as_ref(), "b": b.as_ref() }))
    }

    /// Writes a file, relative to the project, with the folders above it.
    pub fn write(&self, path: impl AsRef<Path>, content: &str) -> PathBuf {
        let path = self.project.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.project.join(path)).unwrap()
    }

    pub fn git(&self, line: &str) {
        let mut git = Command::new("git");
        git.env("HOME", &self.user).args(["-c", "user.name=t", "-c", "user.email=t@example.com"]);
        git.args(line.split(' ')).current_dir(&self.project);
        Ran::of(git, "").ok();
    }

    pub fn daemon(&self) -> u32 {
        self.json("daemon start")["pid"].as_u64().unwrap() as u32
    }

    /// The audit log's messages of one kind.
    pub fn audited(&self, kind: &str) -> Vec<String> {
        let entries = self.json(&format!("audit --kind {kind} --limit 100000"));
        entries.as_array().unwrap().iter().map(|entry| entry["message"].as_str().unwrap().into()).collect()
    }
}

impl Drop for World {
    fn drop(&mut self) {
        let _ = self.command(&["daemon", "stop"]).current_dir("/").output();
        self.end_tmux();
        for mut service in self.services.drain(..) {
            let _ = rustix::process::kill_process(
                rustix::process::Pid::from_child(&service),
                rustix::process::Signal::TERM,
            );
            let _ = service.wait();
        }
        // A test may leave folders that their owner can't write.
        let _ = cordon_home::files::remove_tree(&self.base);
    }
}

fn copy_tree(from: &Path, to: &Path) {
    for engine in fs::read_dir(from).into_iter().flatten().flatten().filter(|entry| entry.path().is_dir()) {
        let folder = to.join(engine.file_name());
        fs::create_dir_all(&folder).unwrap();
        for file in fs::read_dir(engine.path())
            .unwrap()
            .flatten()
            .filter(|file| !folder.join(file.file_name()).exists())
        {
            fs::copy(file.path(), folder.join(file.file_name())).unwrap();
        }
    }
}

impl Ran {
    pub fn of(mut command: Command, input: &str) -> Self {
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.to_owned());
        std::thread::spawn(move || stdin.write_all(input.as_bytes()));
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code().unwrap_or(-1), out: text(output.stdout), err: text(output.stderr) }
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, 0, "{}{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn gives(self, expected: &str) {
        assert_eq!(self.ok().out.trim_end_matches('\n'), expected);
    }

    #[track_caller]
    pub fn fails(self, cause: impl AsRef<str>) -> Self {
        assert_eq!(
            (self.code, self.out.as_str()),
            (1, ""),
            "expected {:?}, got: {}",
            cause.as_ref(),
            self.err
        );
        assert_has(&self.err, cause);
        self
    }

    #[track_caller]
    pub fn misuses(self, cause: &str) {
        assert_eq!(self.code, 2, "{}", self.err);
        assert_has(&self.err, cause);
    }
}
