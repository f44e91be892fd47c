//! Skills: where they came from, what the scan found, and running their scripts.

use std::collections::BTreeMap;

use cordon_policy::{ExtensionName, text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Digest;

/// The built-in tool that runs a script.
pub const RUN_TOOL: &str = "cordon_skill_run";

/// Where a skill that Cordon packed came from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    pub provider: Provider,
    /// A URL, `@OWNER/NAME` on ClawHub, or a folder.
    pub from: String,
    /// ClawHub's id for the publisher, since a handle can pass to someone else.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub publisher: Option<String>,
    /// The skill's folder in that repository, archive or folder.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub path: String,
    /// The branch, tag or version that was asked for, and that an update follows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
    /// The commit or version that was installed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    Github,
    Git,
    Clawhub,
    Folder,
}

impl Pin {
    pub fn names_publisher(&self) -> bool {
        self.provider == Provider::Clawhub && (self.publisher.is_some() || self.from.starts_with('@'))
    }

    /// What grants are bound to. `cordon skill install` takes it too.
    pub fn source(&self) -> String {
        match (self.provider, self.path.as_str()) {
            (Provider::Clawhub, _) => format!("clawhub:{}", self.from),
            (_, "") => self.from.clone(),
            (Provider::Folder, path) => format!("{}/{path}", self.from),
            (_, path) => format!("{}//{path}", self.from),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Skill {
    pub description: String,
    /// The digest of its files.
    pub tree: Digest,
    pub scripts: Vec<String>,
    #[schemars(with = "String")]
    pub installed_at: jiff::Timestamp,
}

/// What the owner is shown before a skill is installed.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Review {
    pub findings: Vec<Finding>,
    /// What assistants won't get as it was written, and why.
    pub notes: Vec<String>,
    /// The changes since the version that is installed.
    pub diff: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub severity: Severity,
    pub kind: String,
    pub file: String,
    pub line: Option<usize>,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Note,
    Warning,
    Stop,
}

impl std::fmt::Display for Finding {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        write!(f, "{}{line}: {}: {}", self.file, self.kind, self.text)
    }
}

/// Where a script runs, and why.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Placement {
    pub runtime: Runtime,
    pub reason: PlacementReason,
    /// The reason in words.
    pub why: String,
}

impl Placement {
    pub fn in_container(reason: PlacementReason, why: impl Into<String>) -> Self {
        Self { runtime: Runtime::Container, reason, why: why.into() }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PlacementReason {
    /// An interpreter in WASM has all that the script needs.
    Supported,
    /// No interpreter in WASM knows its language.
    OtherLanguage,
    /// The interpreter for its language has not been built on this machine.
    InterpreterMissing,
    /// It imports a package that is not installed.
    PackageMissing,
    /// It needs something that WASM lacks, such as processes.
    Unsupported,
    /// The interpreter failed to read it.
    Unreadable,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Runtime {
    Wasm,
    Container,
}

/// Brings the folders in `skills/` up to date.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SyncFoldersRequest {
    /// The `cordon` that stubs are to call. Giving it also repairs folders that seem up to date.
    pub program: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RunRequest {
    /// One of the skill's files. Without one, the first of `arguments` is a program.
    pub script: Option<String>,
    pub arguments: Vec<String>,
    /// Where it starts, if the skill can see that folder.
    pub directory: Option<String>,
    /// The caller's [`SESSION_VARIABLE`](crate::plugin::SESSION_VARIABLE), which only a plugin's scripts get.
    pub session: Option<String>,
}

/// Runs one of an installed skill's scripts, or any command, in that skill's container, which has its packages.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RunToolArguments {
    /// The skill's name.
    pub skill: String,
    /// The script's path in the skill, such as scripts/convert.py. For `exec` a program, such as python3. For `stop` empty.
    pub script: String,
    /// The script's arguments. No shell reads them.
    #[serde(default)]
    pub arguments: Vec<String>,
    /// The script's standard input.
    #[serde(default)]
    pub stdin: String,
    /// The folder to run in, if not the project's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    pub directory: Option<String>,
    /// What to do, as for `cordon skill`: `run` a script, `exec` any program, or `stop` the servers that those have left.
    #[serde(default)]
    pub action: RunAction,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum RunAction {
    #[default]
    Run,
    Exec,
    Stop,
}

/// Has the interpreters of the owner's shell noted, and these extensions' packages fetched.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SetUpRequest {
    pub names: Vec<ExtensionName>,
    /// That shell's variables. Only a caller on the socket may give them.
    pub environment: Option<BTreeMap<String, String>>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Stopped {
    /// Where the servers were.
    pub ports: Vec<u16>,
}

impl Stopped {
    pub fn in_words(&self, name: &ExtensionName) -> String {
        match self.ports.is_empty() {
            true => format!("{name} had no server running."),
            false => format!(
                "Stopped {name} at {}.",
                text::list(self.ports.iter().map(|port| format!("localhost:{port}")))
            ),
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Finished {
    pub code: u8,
    /// What was refused, missing or rolled back, each with its remedy.
    pub notes: Vec<String>,
}

/// After the upgrade of a run's request, each side sends frames: a kind, a length in four big-endian bytes, and data.
pub mod frame {
    pub const PROTOCOL: &str = "cordon-run";
    pub const MAX: usize = 1 << 20;

    /// How many frames of input may be on their way. With that bound, input that the job doesn't read holds up no other frame.
    pub const INPUT_AHEAD: usize = 4;

    #[derive(Debug, Clone, Copy, PartialEq, Eq)]
    pub enum FrameKind {
        /// The client sends the job's input. An empty frame ends it.
        Input,
        Output,
        Errors,
        /// The last frame holds a [`super::Finished`] or a [`crate::Error`], as a `Result` in JSON.
        End,
        /// A frame of input has been passed on.
        Taken,
        /// The client says that nobody reads the output or the errors any more. Its one byte is the kind of those frames.
        Unread,
    }

    impl FrameKind {
        pub fn of(byte: u8) -> Option<Self> {
            [Self::Input, Self::Output, Self::Errors, Self::End, Self::Taken, Self::Unread]
                .get(usize::from(byte))
                .copied()
        }
    }

    pub fn encode(kind: FrameKind, data: &[u8]) -> Vec<u8> {
        [&[kind as u8][..], &(data.len() as u32).to_be_bytes(), data].concat()
    }
}
