//! Does one step that is no group.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Seek, Write};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use cordon_assistants::content::{self, Model};

use super::Action;
use super::template::{Part, Template, Variable};
use crate::agent::{Agent, Task, inert};
use crate::processes::{Exit, Job, Supervisor};
use crate::{Session, files};

/// Of one value in a prompt or in a tool's arguments. Neither a model nor a tool takes more.
const MAX_TEXT: u64 = 4 << 20;

const FOR_COMMANDS: &str =
    "You are one step of a workflow. Nobody can answer a question, so decide for yourself.";
const FOR_UNTIL: &str = "Change nothing. End your reply with a line that is only SATISFIED if that holds, or CONTINUE if it doesn't.";

/// What a step leaves for later ones.
#[derive(Clone)]
pub struct Outcome {
    pub file: PathBuf,
    pub exit_code: i32,
}

/// The values of the variables.
pub struct Scope<'a> {
    pub input: &'a str,
    pub previous: Option<Outcome>,
    pub steps: HashMap<&'a str, Outcome>,
    pub iteration: u32,
    pub total: u32,
}

pub struct Work<'a> {
    pub session: &'a Session<'a>,
    pub supervisor: &'a mut Supervisor,
    pub agent: Option<&'a Agent>,
    pub scope: &'a Scope<'a>,
    pub directory: &'a Path,
    pub output: &'a File,
    /// For all that an assistant prints.
    pub log: PathBuf,
    pub deadline: Instant,
    pub is_until: bool,
    pub show: &'a dyn Fn(&str),
}

impl Scope<'_> {
    fn value(&self, variable: &Variable, max: u64) -> Result<Vec<u8>> {
        let (outcome, part) = match variable {
            Variable::Input => return Ok(self.input.into()),
            Variable::Iteration => return Ok(self.iteration.to_string().into()),
            Variable::Total => return Ok(self.total.to_string().into()),
            Variable::Previous(part) => (self.previous.as_ref(), part),
            Variable::Step(name, part) => (self.steps.get(name.as_str()), part),
        };
        Ok(match (outcome, part) {
            (None, Part::File) => "/dev/null".into(),
            (None, _) => Vec::new(),
            (Some(outcome), Part::ExitCode) => outcome.exit_code.to_string().into(),
            (Some(outcome), Part::File) => outcome.file.clone().into_os_string().into_vec(),
            (Some(Outcome { file, .. }), Part::Output) => cordon_home::files::read_bounded(file, max)
                .with_context(|| {
                    format!("can't use {} as a value (pass `.file` in place of `.output`)", file.display())
                })?,
        })
    }

    fn text(&self, variable: &Variable) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.value(variable, MAX_TEXT)?).into())
    }
}

impl Work<'_> {
    /// Also gives why it failed, if it did.
    pub fn perform(&mut self, action: &Action) -> Result<(Exit, Option<String>)> {
        match action {
            Action::Run(script) => {
                let (command, _files) =
                    script.command("/bin/sh", |variable| self.scope.value(variable, u64::MAX - 1))?;
                self.run(command, None)
            }
            Action::Tool { name, input } => {
                let arguments =
                    input.fill(&mut |template| template.fill(|variable| self.scope.text(variable)))?;
                let mut file = tempfile::tempfile()?;
                file.write_all(arguments.to_string().as_bytes())?;
                file.rewind()?;
                self.run(self.session.owner.tool_call(&name.to_string()), Some(file))
            }
            Action::Prompt(template) => {
                let prompt = self.for_model(template)?;
                ensure!(
                    !prompt.trim().is_empty(),
                    "its prompt is empty; give the input after the workflow's name"
                );
                let prompt = if self.is_until { format!("{prompt}\n\n{FOR_UNTIL}") } else { prompt };
                self.ask(&template.source, &prompt, &None)
            }
            Action::Command { by_assistant, arguments } => {
                let command = &by_assistant[self.agent()?.assistant.name()];
                let prompt = expand(&command.body, &self.for_model(arguments)?);
                self.ask(&command.body, &format!("{}\n\n{FOR_COMMANDS}", prompt.trim_end()), &command.model)
            }
            Action::Group(_) => unreachable!("the runner takes groups apart"),
        }
    }

    fn agent(&self) -> Result<&Agent> {
        self.agent.context("no assistant was chosen")
    }

    fn for_model(&self, template: &Template) -> Result<String> {
        template.fill(|variable| Ok(inert(&self.scope.text(variable)?, self.directory)))
    }

    fn run(&mut self, command: Command, input: Option<File>) -> Result<(Exit, Option<String>)> {
        let (output, errors, show) = (self.output, &tempfile::tempfile()?, self.show);
        let job =
            Job { command, directory: self.directory, input, output, errors, deadline: Some(self.deadline) };
        let exit = self.supervisor.run(job, || {
            show(
                &Some(files::tail(output, 1))
                    .filter(|line| !line.is_empty())
                    .unwrap_or_else(|| files::tail(errors, 1)),
            )
        });
        files::append_errors(output, errors)?;
        exit.map(|exit| (exit, exit.fault()))
    }

    fn ask(&mut self, written: &str, prompt: &str, model: &Option<Model>) -> Result<(Exit, Option<String>)> {
        // Only the user's own text may call one of the assistant's commands.
        let is_call = |text: &str| text.trim_start().starts_with(['/', '!']);
        let prompt = if is_call(prompt) && !is_call(written) { &format!("Task: {prompt}") } else { prompt };
        let task =
            Task { prompt, model, directory: self.directory, log: &self.log, deadline: Some(self.deadline) };
        let agent = self.agent.context("no assistant was chosen")?;
        let turn = agent.work(self.session, self.supervisor, task, self.show)?;
        self.output.write_all(turn.answer.as_bytes())?;
        let failure = turn.failure.or(turn.refusal);
        Ok((if failure.is_some() && turn.exit == Exit::Code(0) { Exit::Code(1) } else { turn.exit }, failure))
    }
}

/// A command's prompt with its arguments in place, none of which is searched for more placeholders.
fn expand(body: &str, arguments: &str) -> String {
    let words = words_of(arguments);
    let word = |position: u8| match position {
        0 => "$0".into(),
        _ => words.get(usize::from(position) - 1).cloned().unwrap_or_default(),
    };
    body.split("$ARGUMENTS")
        .map(|piece| content::replace_positions(piece, word))
        .collect::<Vec<_>>()
        .join(arguments)
}

/// Split at spaces, but not inside quotes that open and close a word.
fn words_of(mut text: &str) -> Vec<String> {
    std::iter::from_fn(|| {
        text = text.trim_start();
        let first = text.chars().next()?;
        let quoted = text.strip_prefix(['"', '\'']).and_then(|rest| rest.split_once(first));
        let word;
        (word, text) = quoted.or(text.split_once(char::is_whitespace)).unwrap_or((text, ""));
        Some(word.to_owned())
    })
    .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_are_expanded_once() {
        assert_eq!(expand("$1|$2|$3|$ARGUMENTS", "'$2 a' $ARGUMENTS"), "$2 a|$ARGUMENTS||'$2 a' $ARGUMENTS");
        assert_eq!(expand("$2", "it's mine"), "mine");
        assert_eq!(expand("$1|$2", r"#12 a\b"), r"#12|a\b");
    }
}
