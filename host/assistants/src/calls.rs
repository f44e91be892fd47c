//! What a call of one of an assistant's tools does.

use std::path::{Path, PathBuf};

use cordon_protocol::Error;
use cordon_protocol::hook::{Action, Event, ToolCall};
use serde_json::Value;

use crate::{patch, required};

/// Each case names the argument that matters.
#[derive(Clone, Copy)]
pub enum Does {
    /// A command, and perhaps a folder to run it in.
    Shell(&'static str, Option<&'static str>),
    /// Runs a command only if it is given one.
    MayRun(&'static str),
    Read(&'static str),
    /// Reads the working folder unless it is given a `path`, and perhaps only the files that fit a glob.
    Search(&'static str),
    Write(&'static str),
    Patch(&'static str),
}

pub struct Tools {
    pub table: &'static [(&'static str, Does)],
    /// A path as the assistant will take it, given the user's folder.
    pub spell: fn(&str, &Path) -> PathBuf,
}

pub struct Calls(pub Vec<ToolCall>);

impl Tools {
    /// None for a tool that is not in the table.
    pub fn does(&self, name: &str) -> Option<Does> {
        self.table.iter().find(|(tool, _)| *tool == name).map(|(_, does)| *does)
    }

    pub fn calls(&self, name: &str, input: &Value, directory: &str, user: &Path) -> Result<Calls, Error> {
        let absolute =
            |path: &str| Path::new(directory).join((self.spell)(path, user)).to_string_lossy().into_owned();
        let shell = |command: &str, folder: Option<&str>| Action::Shell {
            command: command.into(),
            directory: folder.map_or(directory.into(), absolute),
        };
        let actions = match self.does(name) {
            Some(Does::Shell(command, folder)) => {
                vec![shell(required(input, command)?, folder.and_then(|folder| input[folder].as_str()))]
            }
            Some(Does::MayRun(command)) => {
                Vec::from_iter(input[command].as_str().map(|command| shell(command, None)))
            }
            Some(Does::Read(path)) => vec![Action::Read(absolute(required(input, path)?))],
            Some(Does::Search(glob)) => {
                let folder = input["path"].as_str().map_or(directory.into(), absolute);
                let globs = input[glob].as_str().map(alternatives).unwrap_or_default().into_iter();
                let narrowed: Vec<_> =
                    globs.map(|glob| format!("{folder}/**/{}", glob.trim_start_matches("**/"))).collect();
                [folder].into_iter().chain(narrowed).map(Action::Read).collect()
            }
            Some(Does::Write(path)) => vec![Action::Write(absolute(required(input, path)?))],
            Some(Does::Patch(text)) => patch::actions(required(input, text)?, absolute),
            None => Vec::new(),
        };
        let actions = if actions.is_empty() { vec![Action::Other(input.to_string())] } else { actions };
        Ok(Calls(actions.into_iter().map(|action| ToolCall { name: name.into(), action }).collect()))
    }
}

impl Calls {
    pub fn before(self) -> Vec<Event> {
        self.0.into_iter().map(Event::ToolBefore).collect()
    }

    pub fn after(self, output: &str, failed: bool) -> Vec<Event> {
        self.0.into_iter().map(|call| Event::ToolAfter { call, output: output.into(), failed }).collect()
    }
}

/// `*.{a,b}` is `*.a` and `*.b`.
fn alternatives(glob: &str) -> Vec<String> {
    match glob.split_once('{').and_then(|(start, rest)| Some((start, rest.split_once('}')?))) {
        Some((start, (choices, end))) => {
            choices.split(',').take(32).map(|choice| format!("{start}{choice}{end}")).collect()
        }
        None => vec![glob.into()],
    }
}
