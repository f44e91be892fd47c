//! Checks a workflow whole, with all that it refers to, and reports every fault with its file and line.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Result, anyhow, bail};
use cordon_config::ConfigFile;
use cordon_home::{files, project};
use cordon_library::{self as library, CommandFile, Entry, Library};
use cordon_policy::{ToolName, text};

use super::catalog::Catalog;
use super::fields::{Document, Fields};
use super::shell::Script;
use super::template::{Earlier, Template};
use super::yaml::{self, Node, Value};
use super::{Action, Argument, Group, Step, Workflow};
use crate::Session;

const WORKFLOW_KEYS: [&str; 7] = ["name", "description", "steps", "state", "loop", "until", "cwd"];
const ACTIONS: [&str; 6] = ["command", "prompt", "run", "tool", "steps", "workflow"];
const STEP_KEYS: [&str; 13] = [
    "name",
    "description",
    "command",
    "prompt",
    "run",
    "tool",
    "input",
    "steps",
    "workflow",
    "loop",
    "until",
    "allow-failure",
    "timeout",
];

/// With references written out, which can multiply them.
const MAX_STEPS: usize = 100_000;

/// Each level is a folder among the artifacts, and a path has a limit.
const MAX_DEPTH: usize = 10;

const MAX_FAULTS_SHOWN: usize = 20;

pub struct Loader<'a> {
    session: &'a Session<'a>,
    catalog: &'a Catalog,
    commands: OnceCell<Result<Vec<Entry<CommandFile>>>>,
    tools: OnceCell<Result<Vec<String>>>,
    /// None for one with faults.
    referred: HashMap<String, Option<Group>>,
    /// The workflows being read, the outermost first.
    chain: Vec<String>,
    faults: Vec<String>,
}

impl<'a> Loader<'a> {
    pub fn new(session: &'a Session, catalog: &'a Catalog) -> Self {
        let (commands, tools) = (OnceCell::new(), OnceCell::new());
        Self {
            session,
            catalog,
            commands,
            tools,
            referred: HashMap::new(),
            chain: Vec::new(),
            faults: Vec::new(),
        }
    }

    pub fn load(mut self, name: &str) -> Result<Workflow> {
        let folder = self.session.home.abbreviate(&self.session.home.root.join("customizations/workflows"));
        let unknown = |error| {
            anyhow!("{error}\n  see them with `cordon run --list`; yours are the .yaml files in {folder}")
        };
        let loaded = self.file(name).map_err(unknown)?;
        match (loaded, self.faults.len()) {
            (Some(workflow), 0) => Ok(workflow),
            (_, 1) => bail!("{}", self.faults[0]),
            (_, count) => {
                self.faults.truncate(MAX_FAULTS_SHOWN);
                bail!("{name} has {count} faults\n  {}", self.faults.join("\n  "))
            }
        }
    }

    /// Fails if there is none of that name. Its faults are noted.
    fn file(&mut self, name: &str) -> Result<Option<Workflow>> {
        let source = self.catalog.find(name)?;
        let shown = self.session.home.abbreviate(&source.path);
        let text = match source.text(name) {
            Ok(text) => text,
            Err(error) => {
                self.faults.push(format!("{shown}: {error:#}"));
                return Ok(None);
            }
        };
        let document = Document::new(&text);
        self.chain.push(name.into());
        let root = yaml::parse(&text).map_or_else(|(line, why)| document.fault(line, why), Some);
        let workflow = root.and_then(|root| {
            self.workflow(name, &source.path, &document.fields(&root, "a workflow", &WORKFLOW_KEYS)?)
        });
        self.chain.pop();
        let mut faults = document.faults.take();
        faults.sort();
        faults.dedup();
        self.faults.extend(faults.iter().map(|(line, why)| format!("{shown}:{line}: {why}")));
        Ok(workflow)
    }

    fn workflow(&mut self, name: &str, file: &std::path::Path, fields: &Fields) -> Option<Workflow> {
        if fields.text("name").is_some_and(|given| given != name) {
            fields.refuse::<()>(
                "name",
                format!("a workflow is named after its file, so this one is `{name}`; drop `name`"),
            );
        }
        let has_branch = match fields.text("state") {
            None | Some("git-branch") => true,
            Some("none") => false,
            Some(_) => fields.refuse("state", "`state` is git-branch or none").unwrap_or(true),
        };
        match library::projects(&self.session.home, &fields.texts("cwd").unwrap_or_default(), &mut Vec::new())
        {
            Ok(projects) if self.is_in(&projects) => None::<()>,
            Ok(_) => fields.refuse(
                "cwd",
                format!(
                    "`cwd` limits this workflow to other projects, so it can't run in {}",
                    self.session.folder.display()
                ),
            ),
            Err(error) => fields.refuse("cwd", error.to_string()),
        };
        let description = fields.optional_text("description").trim().into();
        Some(Workflow {
            name: name.into(),
            file: file.into(),
            description,
            has_branch,
            body: self.group(fields)?,
        })
    }

    fn is_in(&self, projects: &Option<Vec<PathBuf>>) -> bool {
        let root =
            || project::find(&self.session.folder, &self.session.home.user).map(|project| project.root);
        let holds = |folder: PathBuf| self.session.folder.starts_with(&folder) || root() == Some(folder);
        projects.as_ref().is_none_or(|all| all.iter().map(|folder| files::resolve(folder)).any(holds))
    }

    fn group(&mut self, fields: &Fields) -> Option<Group> {
        let listed = match fields.get("steps").map(|entry| &*entry.node.value) {
            Some(Value::List(listed)) if !listed.is_empty() => listed,
            _ => {
                return fields
                    .refuse("steps", "it needs `steps`, a list in which each starts with `- name:`");
            }
        };
        let (mut steps, mut earlier, mut taken) = (Vec::new(), Earlier::new(), HashSet::new());
        for own in listed.iter().filter_map(|node| fields.document.fields(node, "a step", &STEP_KEYS)) {
            let name = step_name(&own);
            steps.extend(self.step(&own, name.unwrap_or_default(), &earlier));
            // Some file systems don't tell letter case apart.
            if let Some(name) = name.filter(|name| !taken.insert(name.to_lowercase())) {
                own.refuse::<()>("name", format!("an earlier step is also named `{name}`"));
            }
            earlier.extend(name.map(String::from));
        }
        let inner = steps
            .iter()
            .filter_map(|step| if let Action::Group(group) = &step.action { Some(group) } else { None });
        let (size, depth) =
            inner.fold((steps.len(), 1), |(size, depth), own| (size + own.size, depth.max(own.depth + 1)));
        if size > MAX_STEPS || depth > MAX_DEPTH {
            return fields.refuse(
                "steps",
                format!("with its references, a workflow may have {MAX_STEPS} steps in {MAX_DEPTH} levels"),
            );
        }
        Some(self.looping(
            fields,
            Group { steps: steps.into(), loops: 1, until: None, size, depth },
            &earlier,
        ))
    }

    fn looping(&mut self, fields: &Fields, mut group: Group, steps: &Earlier) -> Group {
        group.loops = fields.loops().unwrap_or(group.loops);
        let Some(until) = fields.get("until") else { return group };
        if group.loops == 1 && fields.get("loop").is_none() {
            fields.refuse::<()>("until", "`until` needs `loop`, the most passes to make");
        } else if steps.iter().any(|name| name.eq_ignore_ascii_case("until")) {
            fields.refuse::<()>("until", "a loop that has `until` can't also have a step named `until`");
        }
        let step =
            fields.document.fields(&until.node, "`until`", &["run", "prompt", "timeout"]).and_then(|own| {
                let action = self.action(&own, own.one_of("`until`", &["run", "prompt"])?, steps)?;
                Some(Step { name: "until".into(), allows_failure: false, timeout: own.timeout(), action })
            });
        Group { until: step.map(Rc::new), ..group }
    }

    fn step(&mut self, fields: &Fields, name: &str, earlier: &Earlier) -> Option<Step> {
        let (allows_failure, timeout) = (fields.flag("allow-failure").unwrap_or(false), fields.timeout());
        let kind = fields.one_of("a step", &ACTIONS)?;
        for (key, kinds) in
            [("input", &["tool"][..]), ("loop", &["steps", "workflow"]), ("until", &["steps", "workflow"])]
        {
            if fields.get(key).is_some() && !kinds.contains(&kind) {
                fields.refuse::<()>(
                    key,
                    format!("`{key}` goes with `{}`, and this step has `{kind}`", kinds.join("` or `")),
                );
            }
        }
        Some(Step { name: name.into(), allows_failure, timeout, action: self.action(fields, kind, earlier)? })
    }

    fn action(&mut self, fields: &Fields, kind: &str, earlier: &Earlier) -> Option<Action> {
        if kind == "steps" {
            return self.group(fields).map(Action::Group);
        }
        let (source, node, document) = (fields.text(kind)?, &fields.get(kind)?.node, fields.document);
        let template = |source| {
            document.with_placeholders(node, source, |faults| Template::parse(source, earlier, faults))
        };
        let refuse = |error: anyhow::Error| fields.refuse(kind, format!("{error:#}"));
        match kind {
            "prompt" => Some(Action::Prompt(template(source))),
            "run" => Some(Action::Run(
                document.with_placeholders(node, source, |faults| Script::parse(source, earlier, faults)),
            )),
            "command" => {
                let (name, arguments) =
                    source.trim().split_once(char::is_whitespace).unwrap_or((source.trim(), ""));
                let arguments = template(arguments.trim_start());
                let found = self.command(name.trim_start_matches('/'));
                found.map_or_else(refuse, |file| {
                    Some(Action::Command { by_assistant: file.by_assistant.clone(), arguments })
                })
            }
            "tool" => {
                let input = match fields.get("input").map(|entry| &entry.node) {
                    Some(node) if matches!(*node.value, Value::Map(_)) => argument(document, node, earlier),
                    Some(_) => {
                        fields.refuse("input", "`input` holds the tool's arguments, each as `name: value`")?
                    }
                    None => Argument::Object(Vec::new()),
                };
                self.tool(source.trim()).map_or_else(refuse, |name| Some(Action::Tool { name, input }))
            }
            _ => self.reference(source.trim()).map_or_else(refuse, |group| {
                let group = group?;
                let names = group.steps.iter().map(|step| step.name.clone()).collect();
                Some(Action::Group(self.looping(fields, group, &names)))
            }),
        }
    }

    fn command(&self, name: &str) -> Result<&CommandFile> {
        let home = &self.session.home;
        let all =
            self.commands.get_or_init(|| Ok(Library::load_commands(home, &ConfigFile::read(home)?.config)));
        let (all, shown) = (all.as_ref().map_err(|error| anyhow!("{error:#}"))?, text::line(name, 80));
        match all.iter().find(|entry| entry.name == name) {
            Some(Entry { enabled: false, .. }) => {
                bail!("/{shown} is disabled; run: cordon commands enable {shown}")
            }
            Some(Entry { loaded: Ok(file), .. }) if self.is_in(&file.projects) => Ok(file),
            Some(Entry { loaded: Ok(_), .. }) => bail!("the `cwd` of /{shown} limits it to other projects"),
            Some(Entry { loaded: Err(why), file, .. }) => bail!("{file} can't be used: {why}"),
            None => bail!(
                "Cordon has no command `/{shown}`{}; for a skill or an assistant's own command, use a `prompt` step",
                text::did_you_mean(name, all.iter().map(|entry| entry.name.as_str()))
            ),
        }
    }

    fn tool(&self, given: &str) -> Result<ToolName> {
        let all = self
            .tools
            .get_or_init(|| self.session.owner.tools())
            .as_ref()
            .map_err(|error| anyhow!("{error:#}"))?;
        let name = given.replace('-', "_");
        if !all.contains(&name) {
            let hint = text::did_you_mean(&name, all.iter().map(String::as_str));
            bail!("there is no tool `{}`{hint}; see them with: cordon tool --list", text::line(given, 80));
        }
        Ok(name.parse()?)
    }

    fn reference(&mut self, name: &str) -> Result<Option<Group>> {
        if let Some(first) = self.chain.iter().position(|outer| outer == name) {
            bail!("these refer to each other without end: {} → {name}", self.chain[first..].join(" → "));
        } else if self.chain.len() > MAX_DEPTH {
            bail!("references may go {MAX_DEPTH} levels deep");
        } else if !self.referred.contains_key(name) {
            let body = self.file(name)?.map(|workflow| workflow.body);
            self.referred.insert(name.into(), body);
        }
        Ok(self.referred[name].clone())
    }
}

/// It names a file among the artifacts.
fn step_name<'a>(fields: &Fields<'a>) -> Option<&'a str> {
    if fields.get("name").is_none() {
        return fields.refuse("name", "a step needs a `name`");
    }
    let name = fields.text("name")?.trim();
    let is_allowed = name.len() <= 64
        && !name.contains(|c: char| "./\\{}".contains(c) || c.is_control() || text::is_invisible(c));
    if is_allowed {
        Some(name)
    } else {
        fields.refuse("name", "a step's name has up to 64 bytes, and no dot, slash or brace")
    }
}

fn argument(document: &Document, node: &Node, earlier: &Earlier) -> Argument {
    let inner = |node| argument(document, node, earlier);
    match &*node.value {
        Value::Null => Argument::Plain(serde_json::Value::Null),
        Value::Text { text, is_plain } => match serde_json::from_str(text) {
            Ok(plain @ (serde_json::Value::Bool(_) | serde_json::Value::Number(_))) if *is_plain => {
                Argument::Plain(plain)
            }
            _ => Argument::Text(
                document.with_placeholders(node, text, |faults| Template::parse(text, earlier, faults)),
            ),
        },
        Value::List(items) => Argument::List(items.iter().map(inner).collect()),
        Value::Map(entries) => {
            Argument::Object(entries.iter().map(|entry| (entry.key.clone(), inner(&entry.node))).collect())
        }
    }
}
