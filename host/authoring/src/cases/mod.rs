//! The file of cases that `cordon ext test` runs.

mod expectation;
mod memory;
mod model;

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use cordon_home::files;
use cordon_policy::{Capability, SecretName};
use cordon_protocol::Object;
use cordon_protocol::hook::Trial;
use serde::Deserialize;
use serde_json::Value;

pub use self::expectation::Seen;
use self::memory::Learning;
pub use self::memory::remembered;
pub use self::model::Model;

pub const FILE: &str = "cases.toml";
const FORMAT: u32 = 1;
const MAX_SIZE: u64 = 4 << 20;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cases {
    format: Option<u32>,
    /// Made-up ones, for a server of the author's own.
    #[serde(default)]
    pub secrets: BTreeMap<SecretName, Object>,
    #[serde(default, rename = "case")]
    pub cases: Vec<Case>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Case {
    name: Option<String>,

    tool: Option<String>,
    #[serde(default)]
    input: Object,
    shell: Option<String>,
    read: Option<String>,
    write: Option<String>,
    delete: Option<String>,
    /// With one of those four, what the call printed, which makes the event `tool.after`. With
    /// `session_end`, what the user had said.
    output: Option<String>,
    prompt: Option<String>,
    turn_end: Option<String>,
    /// With `turn_end`, how many times hooks have had the assistant go on since the prompt.
    continued: Option<u32>,
    session_start: Option<String>,
    session_end: Option<String>,

    pub grants: Option<Vec<Capability>>,
    #[serde(default)]
    pub files: BTreeMap<PathBuf, String>,
    /// As for `cordon ext config`.
    #[serde(default)]
    pub settings: Object,
    /// What the made-up model answers, in turn.
    #[serde(default)]
    pub model: Vec<String>,
    #[serde(default)]
    pub no_model: bool,
    #[serde(default)]
    learnings: Vec<Learning>,

    result: Option<String>,
    contains: Option<String>,
    structured: Option<Value>,
    error: Option<String>,
    refusal: Option<String>,
    answer: Option<Answer>,
    log: Option<String>,
    asked: Option<String>,
    remembered: Option<String>,
    #[serde(default)]
    files_after: BTreeMap<PathBuf, String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Answer {
    Pass,
    Context,
    Ask,
    Deny,
}

pub enum Input<'a> {
    Tool(&'a str, &'a Object),
    Event(Trial),
}

impl Cases {
    pub fn read(file: &Path) -> Result<Self> {
        ensure!(
            file.exists(),
            "there is no {}\n  write one with a [[case]] that has a `tool`, an `input` and a `result`",
            file.display()
        );
        let read = || Self::parse(&files::decode_text(&files::read_bounded(file, MAX_SIZE)?)?);
        read().with_context(|| format!("can't use {}", file.display()))
    }

    fn parse(text: &str) -> Result<Self> {
        let read: Self = toml::from_str(&text.replace("\r\n", "\n"))?;
        ensure!(read.format.is_none_or(|format| format == FORMAT), "this Cordon reads only format {FORMAT}");
        ensure!(!read.cases.is_empty(), "it has no [[case]]");
        for (at, case) in read.cases.iter().enumerate() {
            case.check().with_context(|| format!("case {}", at + 1))?;
        }
        Ok(read)
    }
}

impl Case {
    fn inputs(&self) -> Vec<Input<'_>> {
        let events = [
            ("shell", &self.shell),
            ("read", &self.read),
            ("write", &self.write),
            ("delete", &self.delete),
            ("prompt", &self.prompt),
            ("turn-end", &self.turn_end),
            ("session-start", &self.session_start),
            ("session-end", &self.session_end),
        ];
        let event = |(kind, text): (&str, &Option<String>)| {
            Some(Input::Event(Trial {
                kind: kind.into(),
                text: text.clone()?,
                output: self.output.clone(),
                continued: self.continued.unwrap_or_default(),
            }))
        };
        self.tool
            .iter()
            .map(|tool| Input::Tool(tool, &self.input))
            .chain(events.into_iter().filter_map(event))
            .collect()
    }

    pub fn input(&self) -> Input<'_> {
        self.inputs().remove(0)
    }

    pub fn title(&self) -> String {
        self.name.clone().unwrap_or_else(|| match self.input() {
            Input::Tool(tool, input) => format!("{tool} {}", Value::from(input.clone())),
            Input::Event(Trial { kind, text, .. }) => format!("{kind} {text}"),
        })
    }

    fn check(&self) -> Result<()> {
        match self.inputs().as_slice() {
            [Input::Tool(..)] if self.answer.is_some() || self.output.is_some() => {
                bail!("`answer` and `output` are for a hook")
            }
            [Input::Event(_)]
                if !self.input.is_empty() || self.structured.is_some() || self.error.is_some() =>
            {
                bail!("`input`, `structured` and `error` are for a tool")
            }
            [_] if self.continued.is_some() && self.turn_end.is_none() => {
                bail!("`continued` is for `turn-end`")
            }
            [_] => {}
            _ => bail!(
                "it needs exactly one of tool, shell, read, write, delete, prompt, turn-end, session-start and session-end"
            ),
        }
        let texts = [
            &self.result,
            &self.contains,
            &self.error,
            &self.refusal,
            &self.log,
            &self.asked,
            &self.remembered,
        ];
        ensure!(
            texts.iter().any(|text| text.is_some())
                || self.structured.is_some()
                || self.answer.is_some()
                || !self.files_after.is_empty(),
            "it expects nothing\n  add one of result, contains, structured, error, refusal, answer, log, asked, remembered and files-after"
        );
        ensure!(!self.no_model || self.model.is_empty(), "it has both `model` and `no-model`");
        self.learnings.iter().try_for_each(Learning::check)?;
        for path in self.files.keys().chain(self.files_after.keys()) {
            let is_inside = path.components().all(|part| matches!(part, Component::Normal(_)));
            ensure!(is_inside, "`{}` must be a path in the project, without `..`", path.display());
        }
        Ok(())
    }
}

/// Whether a capability reaches nothing but a test's own project, home and model. Others are granted only where a case says so.
pub fn is_harmless(capability: &Capability) -> bool {
    let written = capability.to_string();
    match written.split_once(':') {
        Some(("read" | "write", path)) => path.starts_with("project"),
        _ => matches!(
            capability,
            Capability::Kv
                | Capability::Hook(_)
                | Capability::Env(_)
                | Capability::Secret(_)
                | Capability::SecretVariable(..)
                | Capability::Profile
                | Capability::Paths
                | Capability::Panes
                | Capability::Inference
                | Capability::Transcript
                | Capability::MemoryRead
                | Capability::MemoryReadAll
                | Capability::MemoryWrite
                | Capability::Ui
                | Capability::Undo
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_case_that_could_not_fail_or_run_is_refused() {
        for (text, cause) in [
            ("", "no [[case]]"),
            ("format = 2", "only format 1"),
            ("[[case]]\ntool = 'a'", "case 1: it expects nothing"),
            ("[[case]]\ntool = 'a'\nreslt = 'b'", "unknown field `reslt`"),
            ("[[case]]\ntool = 'a'\nshell = 'b'\nresult = ''", "exactly one of"),
            ("[[case]]\ntool = 'a'\nanswer = 'ask'", "for a hook"),
            ("[[case]]\nshell = 'a'\nerror = 'b'", "for a tool"),
            ("[[case]]\ntool = 'a'\nresult = ''\nfiles = { '../a' = '' }", "in the project"),
            ("[[case]]\ntool = 'a'\nasked = ''\nmodel = ['b']\nno-model = true", "both"),
            ("[[case]]\ntool = 'a'\nresult = ''\nlearnings = [{ title = ' ' }]", "needs a title"),
            (
                "[[case]]\ntool = 'a'\nresult = ''\nlearnings = [{ title = 'b', category = 'c' }]",
                "categories",
            ),
        ] {
            let error = format!("{:#}", Cases::parse(text).err().unwrap());
            assert!(error.contains(cause), "{text}: {error}");
        }
    }

    #[test]
    fn a_text_of_several_lines_means_the_same_with_any_line_endings() {
        let read = Cases::parse("[[case]]\r\ntool = 'a'\r\nresult = '''\r\nb\r\nc'''").unwrap();
        assert_eq!(read.cases[0].result.as_deref(), Some("b\nc"));
    }

    #[test]
    fn only_what_stays_in_the_test_is_granted_unasked() {
        for (capability, expected) in [
            ("write:project/a", true),
            ("kv", true),
            ("inference", true),
            ("memory:read-all", true),
            ("read:~", false),
            ("read:/project", false),
            ("net:example.com", false),
            ("packages", false),
        ] {
            assert_eq!(is_harmless(&capability.parse().unwrap()), expected, "{capability}");
        }
    }
}
