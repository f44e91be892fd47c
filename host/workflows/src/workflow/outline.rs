//! What a workflow would do, for `--dry-run`.

use std::fmt::{self, Display, Formatter};
use std::path::PathBuf;

use cordon_policy::text;
use serde::Serialize;

use super::{Action, Group, Step, Workflow};

#[derive(Serialize)]
pub struct Outline {
    workflow: String,
    file: PathBuf,
    description: String,
    state: &'static str,
    provider: Option<&'static str>,
    #[serde(flatten)]
    body: Passes,
}

#[derive(Serialize)]
struct Passes {
    #[serde(rename = "loop")]
    loops: u32,
    steps: Vec<Line>,
    until: Option<Box<Line>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Line {
    name: String,
    #[serde(rename = "type")]
    kind: &'static str,
    text: String,
    allow_failure: bool,
    timeout: Option<String>,
    #[serde(flatten)]
    group: Option<Passes>,
}

impl Outline {
    pub(super) fn of(workflow: &Workflow, provider: Option<&'static str>) -> Self {
        Self {
            workflow: workflow.name.clone(),
            file: workflow.file.clone(),
            description: workflow.description.clone(),
            state: if workflow.has_branch { "git-branch" } else { "none" },
            provider,
            body: Passes::of(&workflow.body),
        }
    }
}

impl Passes {
    fn of(group: &Group) -> Self {
        let until = group.until.as_deref().map(Line::of).map(Box::new);
        Self { loops: group.loops, steps: group.steps.iter().map(Line::of).collect(), until }
    }

    fn count(&self) -> String {
        match (self.loops, &self.until) {
            (1, _) => "once".into(),
            (count, None) => format!("{count} times"),
            (count, Some(_)) => format!("up to {count} times"),
        }
    }

    fn write(&self, out: &mut Formatter, indent: usize) -> fmt::Result {
        for line in self.steps.iter().chain(self.until.as_deref()) {
            let remarks = [
                line.group.as_ref().map(Self::count),
                line.allow_failure.then(|| "may fail".into()),
                line.timeout.as_ref().map(|time| format!("within {time}")),
            ];
            let remarks: String = remarks.iter().flatten().map(|remark| format!(", {remark}")).collect();
            writeln!(out, "{:indent$}{} ({}{remarks})", "", line.name, line.kind)?;
            line.text
                .lines()
                .try_for_each(|own| writeln!(out, "{:indent$}  | {}", "", text::visible(own)))?;
            line.group.iter().try_for_each(|group| group.write(out, indent + 2))?;
        }
        Ok(())
    }
}

impl Line {
    fn of(step: &Step) -> Self {
        let text = match &step.action {
            Action::Command { by_assistant, arguments } => {
                format!(
                    "/{} {}",
                    by_assistant.values().next().map_or("", |command| &command.name),
                    arguments.source
                )
            }
            Action::Prompt(template) => template.source.clone(),
            Action::Run(script) => script.source.clone(),
            Action::Tool { name, input } => {
                format!(
                    "{name} {}",
                    input.fill(&mut |template| Ok(template.source.clone())).unwrap_or_default()
                )
            }
            Action::Group(_) => String::new(),
        };
        Self {
            name: step.name.clone(),
            kind: step.action.kind(),
            text: text.trim_end().into(),
            allow_failure: step.allows_failure,
            timeout: step.timeout.map(crate::in_words),
            group: if let Action::Group(group) = &step.action { Some(Passes::of(group)) } else { None },
        }
    }
}

impl Display for Outline {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let place = if self.state == "none" { "in this folder" } else { "in a worktree on a new branch" };
        let with = self.provider.map(|name| format!(", with {name}")).unwrap_or_default();
        writeln!(out, "{} would run {}, {place}{with}:", self.workflow, self.body.count())?;
        self.body.write(out, 2)
    }
}
