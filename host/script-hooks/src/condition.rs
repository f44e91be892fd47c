//! A hook's `if`: one of Claude Code's permission rules, such as `Bash(git push:*)` or `Edit(*.ts)`.
//!
//! It only saves starting a script, so where a rule can't be decided, it holds.

use std::path::Path;

use cordon_protocol::Object;
use cordon_shell::syntax::{Command, Kind, List, Part, Redirect, Word};
use gix_glob::wildmatch::Mode;
use serde_json::Value;

/// The folders at which a rule's path may start.
#[derive(Clone, Copy)]
pub struct Folders<'a> {
    pub directory: &'a Path,
    pub project: &'a Path,
    pub user: &'a Path,
}

/// `Task` is the older name of `Agent`.
pub fn is_same_tool(written: &str, tool: &str) -> bool {
    written == tool || (written, tool) == ("Task", "Agent")
}

pub fn holds(rule: &str, payload: &Object, folders: Folders) -> bool {
    let rule = rule.trim();
    let (written, pattern) =
        rule.strip_suffix(')').and_then(|rule| rule.split_once('(')).unwrap_or((rule, "*"));
    let tool = payload.get("tool_name").and_then(Value::as_str).unwrap_or_default();
    let is_of_server = written.starts_with("mcp__") && tool.starts_with(&format!("{written}__"));
    if !is_same_tool(written, tool) && !is_of_server && !fits(written, tool) {
        return false;
    }
    let argument = |name: &str| payload.get("tool_input")?.get(name)?.as_str();
    let decided = match tool {
        _ if pattern == "*" || pattern.is_empty() => None,
        "Bash" => argument("command").and_then(|command| runs(command, pattern)),
        "Read" | "Write" | "Edit" | "MultiEdit" | "NotebookEdit" => {
            argument("file_path").or(argument("notebook_path")).map(|path| covers(pattern, path, folders))
        }
        "WebFetch" => pattern
            .strip_prefix("domain:")
            .and_then(|domain| Some(fits(domain, url::Url::parse(argument("url")?).ok()?.host_str()?))),
        "Agent" => argument("subagent_type").map(|agent| fits(pattern, agent)),
        "Skill" => argument("skill").map(|skill| starts_as(pattern, skill)),
        _ => None,
    };
    decided.unwrap_or(true)
}

/// Whether the whole text fits a pattern in which `*` stands for anything.
fn fits(pattern: &str, text: &str) -> bool {
    let escaped = pattern.replace('\\', r"\\").replace('?', r"\?").replace('[', r"\[");
    gix_glob::wildmatch(escaped.as_str().into(), text.into(), Mode::empty())
}

/// As [`fits`], but `:*` or ` *` at the end stands for any further words, or for none.
fn starts_as(pattern: &str, line: &str) -> bool {
    match pattern.strip_suffix(":*").or(pattern.strip_suffix(" *")) {
        Some(start) => fits(start, line) || fits(&format!("{start} *"), line),
        None => fits(pattern, line),
    }
}

/// A path's pattern is read as in `.gitignore`, but that `//` starts at the root and `/` at the project.
fn covers(pattern: &str, path: &str, folders: Folders) -> bool {
    let starts =
        [("//", Path::new("/")), ("~/", folders.user), ("/", folders.project), ("./", folders.directory)];
    let anchored =
        starts.into_iter().find_map(|(start, base)| Some((base, pattern.strip_prefix(start)?.to_owned())));
    let (base, pattern) = anchored.unwrap_or_else(|| match pattern.trim_end_matches('/').contains('/') {
        true if !pattern.starts_with("**/") => (folders.directory, pattern.into()),
        _ => (Path::new("/"), format!("**/{pattern}")),
    });
    let is_match = |path: &Path| {
        let path = path.as_os_str().as_encoded_bytes();
        gix_glob::wildmatch(pattern.trim_end_matches('/').into(), path.into(), Mode::NO_MATCH_SLASH_LITERAL)
    };
    Path::new(path).strip_prefix(base).is_ok_and(|below| below.ancestors().any(is_match))
}

/// Whether any command of a script fits the pattern. None if that can't be told.
fn runs(script: &str, pattern: &str) -> Option<bool> {
    let parsed = cordon_shell::parse(script);
    let mut commands = Commands { lines: Vec::new(), is_certain: parsed.fault.is_none() };
    commands.add_list(&parsed.list);
    let is_match =
        commands.lines.iter().any(|line| starts_as(pattern, line)) || starts_as(pattern, script.trim());
    (is_match || commands.is_certain).then_some(is_match)
}

/// The simple commands of a script, without their leading assignments and their quotes.
struct Commands {
    lines: Vec<String>,
    /// False if the script doesn't parse, or a command's words are known only when it runs.
    is_certain: bool,
}

impl Commands {
    fn add_list(&mut self, list: &List) {
        let pipelines = list.iter().flat_map(|chain| &chain.pipelines);
        pipelines.flat_map(|pipeline| &pipeline.commands).for_each(|command| self.add_command(command));
    }

    fn add_command(&mut self, Command { kind, redirects }: &Command) {
        match kind {
            Kind::Simple(words) => {
                let texts: Vec<Option<String>> = words.iter().map(|word| self.text_of(word)).collect();
                let start = words.iter().take_while(|word| is_assignment(word)).count();
                // The program and its subcommand are what a rule names.
                self.is_certain &= texts[start..].iter().take(2).all(Option::is_some);
                let texts: Vec<&str> =
                    texts[start..].iter().map(|text| text.as_deref().unwrap_or("$")).collect();
                self.lines.push(texts.join(" "));
            }
            Kind::Group(list) | Kind::Subshell(list) => self.add_list(list),
            Kind::Choice { conditions, arms } => {
                arms.iter().chain([conditions]).for_each(|list| self.add_list(list))
            }
            Kind::While { condition, body } => {
                [condition, body].into_iter().for_each(|list| self.add_list(list))
            }
            Kind::For { values, body, .. } => {
                values.iter().flatten().for_each(|word| drop(self.text_of(word)));
                self.add_list(body);
            }
            Kind::Function { body, .. } => self.add_command(body),
            Kind::Test(words) => words.iter().for_each(|word| drop(self.text_of(word))),
        }
        for redirect in redirects {
            let word = match redirect {
                Redirect::Read(word) | Redirect::Text(word) | Redirect::Write { target: word, .. } => {
                    Some(word)
                }
                Redirect::Heredoc(body) => body.get(),
            };
            word.into_iter().for_each(|word| drop(self.text_of(word)));
        }
    }

    /// None for a word that is expanded. The commands inside it are added.
    fn text_of(&mut self, word: &Word) -> Option<String> {
        let mut text = Some(String::new());
        for part in word {
            match part {
                Part::Bare(piece) | Part::Quoted(piece) => {
                    text = text.map(|text| text + piece);
                    continue;
                }
                Part::Substitution { script, .. } | Part::Process(script) => self.add_list(script),
                Part::Parameter { parameter, .. } => drop(self.text_of(&parameter.operand)),
                Part::Arithmetic(word) => drop(self.text_of(word)),
                Part::Array(words) => words.iter().for_each(|word| drop(self.text_of(word))),
            }
            text = None;
        }
        text
    }
}

fn is_assignment(word: &Word) -> bool {
    let is_name =
        |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    matches!(word.first(), Some(Part::Bare(text)) if text.split_once('=').is_some_and(|(name, _)| is_name(name)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_rule_holds_for_the_calls_that_it_names() {
        let folders =
            Folders { directory: "/u/app/src".as_ref(), project: "/u/app".as_ref(), user: "/u".as_ref() };
        for (rule, tool, argument, expected) in [
            ("Bash", "Bash", "ls", true),
            ("Bash", "Read", "/a", false),
            ("Bash(git push:*)", "Bash", "git push", true),
            ("Bash(git push:*)", "Bash", "git pushy", false),
            ("Bash(git push *)", "Bash", "make && A=$b git 'push' origin", true),
            ("Bash(git push *)", "Bash", "echo \"$(git push)\"", true),
            ("Bash(git push *)", "Bash", "echo 'git push'; git status $x", false),
            ("Bash(git push *)", "Bash", "$tool push", true),
            ("Bash(git push *)", "Bash", "echo 'open", true),
            ("Bash(git * main)", "Bash", "git pull origin/x main", true),
            ("Bash(ls)", "Bash", "ls -l", false),
            ("Edit(*.ts)", "Edit", "/u/app/lib/a.ts", true),
            ("Edit(*.ts)", "Edit", "/u/app/a.tsx", false),
            ("Edit(*.ts)", "Write", "/u/app/a.ts", false),
            ("Write(/docs/**)", "Write", "/u/app/docs/a/b.md", true),
            ("Write(/docs/*.md)", "Write", "/u/app/docs/a/b.md", false),
            ("Read(gen/out)", "Read", "/u/app/src/gen/out/a", true),
            ("Read(~/.npmrc)", "Read", "/u/.npmrc", true),
            ("Read(//etc/**)", "Read", "/u/etc/a", false),
            ("WebFetch(domain:*.example.com)", "WebFetch", "https://a.example.com/x", true),
            ("WebFetch(domain:example.com)", "WebFetch", "https://other.org/example.com", false),
            ("Task(plan)", "Agent", "plan", true),
            ("mcp__db", "mcp__db__query", "", true),
            ("mcp__db__*", "mcp__dbx__query", "", false),
        ] {
            let input = json!({ "command": argument, "file_path": argument, "url": argument, "subagent_type": argument });
            let payload = json!({ "tool_name": tool, "tool_input": input });
            assert_eq!(holds(rule, payload.as_object().unwrap(), folders), expected, "{rule} for {argument}");
        }
    }
}
