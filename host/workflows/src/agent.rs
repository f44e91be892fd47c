//! One turn of an assistant, with nobody to answer it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use cordon_assistants::Assistant;
use cordon_assistants::content::Model;
use cordon_assistants::headless::{Report, UNGUARDING};
use cordon_config::ConfigFile;
use cordon_home::files::find_program;
use cordon_policy::text;
use cordon_protocol::hook::{Refused, STEP_VARIABLE};
use serde::{Deserialize, Serialize};

use crate::processes::{Exit, Job, Supervisor};
use crate::{Session, files};

#[derive(Debug, Clone, Default)]
pub struct AgentChoice {
    /// Without it, the first assistant that is connected and installed.
    pub provider: Option<String>,
    /// The user agrees that it works unasked.
    pub is_agreed: bool,
}

/// `headless.json`, in the state folder: the words that the user agreed to for each assistant.
#[derive(Default, Serialize, Deserialize)]
struct Consent {
    format: u32,
    agreed: BTreeMap<String, String>,
}

pub struct Agent {
    pub assistant: &'static dyn Assistant,
    program: PathBuf,
}

pub struct Task<'a> {
    pub prompt: &'a str,
    pub model: &'a Option<Model>,
    pub directory: &'a Path,
    /// Gets all that the assistant prints.
    pub log: &'a Path,
    pub deadline: Option<Instant>,
}

pub struct Turn {
    pub exit: Exit,
    pub answer: String,
    /// Why the assistant itself failed.
    pub failure: Option<String>,
    /// Which edits it was refused.
    pub refusal: Option<String>,
}

impl Agent {
    /// Starts nothing and asks nothing.
    pub fn find(session: &Session, provider: Option<&str>) -> Result<Self> {
        let config = ConfigFile::read(&session.home)?.config;
        let is_ready =
            |own: &&dyn Assistant| config.is_enabled(own.name()) && find_program(own.name()).is_some();
        let assistant = match provider {
            Some(name) => cordon_assistants::named(name)?,
            None => cordon_assistants::ALL.into_iter().find(is_ready).context(
                "this needs an assistant, and none is both on the PATH and connected\n  run: cordon init",
            )?,
        };
        let (name, title) = (assistant.name(), assistant.title());
        let program = find_program(name).with_context(|| {
            format!("{title} is not on the PATH\n  install it, or choose another with --provider")
        })?;
        ensure!(
            config.is_enabled(name),
            "{title} is not connected, so it would run unguarded\n  run: cordon init --{name}"
        );
        Ok(Self { assistant, program })
    }

    /// Sees that the guard answers, and that the user has agreed.
    pub fn engage(session: &Session, choice: &AgentChoice) -> Result<Self> {
        let agent = Self::find(session, choice.provider.as_deref())?;
        let (assistant, path) = (agent.assistant, session.home.state.join("headless.json"));
        let allowance = assistant.descriptor().allowance;
        let mut consent: Consent = files::read_json(&path)?.unwrap_or_default();
        if consent.agreed.get(assistant.name()).is_none_or(|words| words != allowance) {
            session.owner.say(&format!("{} will work with nobody to ask. {allowance}", assistant.title()));
            session.owner.say("Cordon's guard judges each call, and refuses those that it would ask about.");
            if !choice.is_agreed {
                ensure!(
                    session.owner.can_answer(),
                    "running an assistant unattended needs your consent, once\n  give it with --yes"
                );
                let answer = session.owner.ask("Allow that, in this and later runs? [y/N]")?.to_lowercase();
                ensure!(answer == "y" || answer == "yes", "nothing was run");
            }
            consent.agreed.insert(assistant.name().into(), allowance.into());
            session.home.create()?;
            files::write_json(&path, &Consent { format: files::FORMAT, ..consent })?;
        }
        session.owner.show(&format!("checking {}'s guard", assistant.title()));
        let checked = session.owner.check_guard(assistant);
        session.owner.show("");
        checked.map(|()| agent)
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        cordon_assistants::plain::INHERITED.iter().chain(&UNGUARDING).fold(&mut command, Command::env_remove);
        command
    }

    /// Its own interface, with its own prompts, until the user leaves it.
    pub fn converse(&self, supervisor: &Supervisor, prompt: &str, directory: &Path) -> Result<()> {
        let mut command = self.command();
        command.args(self.assistant.opening_with(prompt));
        supervisor.hand_over(command, directory)
    }

    pub fn work(
        &self,
        session: &Session,
        supervisor: &mut Supervisor,
        task: Task,
        show: impl Fn(&str),
    ) -> Result<Turn> {
        let (mut command, run) = (self.command(), self.assistant.headless_run(task.model));
        let refusals = tempfile::NamedTempFile::with_prefix("cordon-step-")?;
        command.args(run.arguments).envs(run.variables).env(STEP_VARIABLE, refusals.path());
        let (mut input, output, errors) =
            (tempfile::tempfile()?, files::create_output(task.log)?, tempfile::tempfile()?);
        input.write_all(task.prompt.as_bytes())?;
        input.rewind()?;

        let (mut printed, mut line, mut report) =
            (BufReader::new(File::open(task.log)?), Vec::new(), Report::default());
        let mut follow = |report: &mut Report| {
            while printed.read_until(b'\n', &mut line).is_ok() && line.ends_with(b"\n") {
                if let Ok(event) =
                    serde_json::from_slice(&text::without_lone_surrogates(&std::mem::take(&mut line)))
                {
                    self.assistant.follow(&event, report);
                }
            }
        };
        let job = Job {
            command,
            directory: task.directory,
            input: Some(input),
            output: &output,
            errors: &errors,
            deadline: task.deadline,
        };
        let exit = supervisor.run(job, || {
            follow(&mut report);
            show(&report.doing);
        })?;
        follow(&mut report);
        (&errors).rewind()?;
        for line in BufReader::new(&errors).split(b'\n') {
            self.assistant.follow_errors(&String::from_utf8_lossy(&line?), &mut report);
        }
        files::append_errors(&output, &errors)?;

        let title = self.assistant.title();
        let (edits, others): (Vec<_>, Vec<_>) =
            all_refused(refusals.path(), report.refused)?.into_iter().partition(|own| own.is_edit);
        let in_words =
            |own: &Refused| format!("`{}`: {}", text::line(&own.target, 200), text::line(&own.why, 300));
        for refused in &others {
            session.owner.say(&format!("note: {title} was refused {}", in_words(refused)));
        }
        let last_words = || Some(files::tail(&errors, 1)).filter(|words| !words.is_empty());
        let why = match exit {
            Exit::Code(0) => {
                report.failure.or((!report.has_ended).then(|| "it stopped before the end of its turn".into()))
            }
            Exit::Code(_) => report.failure.or_else(last_words).or(exit.fault()),
            _ => exit.fault(),
        };
        let refused: Vec<_> = edits.iter().take(3).map(in_words).collect();
        Ok(Turn {
            exit,
            answer: report.answer,
            failure: why.map(|why| format!("{title} failed: {}", text::line(&why, 600))),
            refusal: (!refused.is_empty())
                .then(|| format!("{title}'s edits were refused: {}", refused.join("; "))),
        })
    }
}

/// By hooks, and then by the assistant's own rules.
fn all_refused(by_hooks: &Path, reported: Vec<Refused>) -> Result<Vec<Refused>> {
    let mut all: Vec<Refused> = files::read_lines(by_hooks)?;
    for refused in reported {
        if !all.iter().any(|known| known.target == refused.target || refused.why.contains(&known.why)) {
            all.push(refused);
        }
    }
    Ok(all)
}

/// Text from elsewhere, for a prompt. Assistants attach the file that follows an `@` without asking the guard, so where there
/// may be one, a joiner that shows as nothing goes in between.
pub fn inert(value: &str, directory: &Path) -> String {
    let mut pieces = value.split('@');
    let mut made = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_mention = !made.ends_with(|c: char| c.is_ascii_alphanumeric());
        let (folder, path) = piece
            .strip_prefix('/')
            .map_or((directory, piece), |path| (Path::new("/"), path.trim_start_matches('/')));
        let first = path.split(|c: char| c.is_whitespace() || "/#,`".contains(c)).next().unwrap_or_default();
        let names = [first, first.trim_end_matches(|c: char| !c.is_alphanumeric())];
        let may_be_file = || {
            piece.starts_with(['~', '.', '\\'])
                || piece.starts_with('"') && !made.ends_with('$')
                || piece.split(char::is_whitespace).next().is_some_and(|word| word.contains(".."))
                || names.iter().any(|name| !name.is_empty() && folder.join(name).symlink_metadata().is_ok())
        };
        made += if is_mention && may_be_file() { "\u{2060}@\u{2060}" } else { "@" };
        made += piece;
    }
    made
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_mention_of_a_file_is_changed() {
        let inert = |text| inert(text, Path::new(env!("CARGO_MANIFEST_DIR"))).replace('\u{2060}', "_");
        let kept = "@@ -1 +1 @@ @override a@src @types/node \"$@\" '@/components/x' @";
        assert_eq!(inert(kept), kept);
        assert_eq!(
            inert("@~/a @/bin (@src/x) @Cargo.toml. @.env @a/../b"),
            "_@_~/a _@_/bin (_@_src/x) _@_Cargo.toml. _@_.env _@_a/../b"
        );
    }
}
