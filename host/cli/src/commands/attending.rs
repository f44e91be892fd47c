//! What `cordon run` and `cordon optimize` share: the user at the terminal, and the choice of an assistant.

use std::cell::OnceCell;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use cordon_assistants::Assistant;
use cordon_home::Home;
use cordon_policy::{Principal, text};
use cordon_protocol::tool::Tool;
use cordon_workflows::{AgentChoice, Interrupted, Owner, Session};
use indicatif::{ProgressBar, ProgressStyle};

use crate::output::{self, Reported};

/// The exit code with which a shell reports Ctrl+C.
pub const INTERRUPTED: u8 = 130;

#[derive(clap::Args)]
pub struct AgentFlags {
    /// The assistant to use; by default the first that is connected
    #[arg(long, value_name = "ASSISTANT", value_parser = cordon_assistants::ALL.map(|assistant| assistant.name()))]
    provider: Option<String>,
    /// Agree that the assistant edits and runs commands unasked, in this and later runs
    #[arg(short, long)]
    yes: bool,
}

impl From<AgentFlags> for AgentChoice {
    fn from(AgentFlags { provider, yes }: AgentFlags) -> Self {
        Self { provider, is_agreed: yes }
    }
}

struct Terminal {
    program: PathBuf,
    spinner: OnceCell<ProgressBar>,
}

pub fn attend<T>(work: impl FnOnce(&Session) -> Result<T>) -> Result<T> {
    let terminal = Terminal { program: std::env::current_exe()?, spinner: OnceCell::new() };
    let folder = std::env::current_dir()
        .and_then(|folder| folder.canonicalize())
        .context("the working folder is gone")?;
    let done = work(&Session { home: Home::from_env()?, folder, owner: &terminal });
    terminal.show("");
    done.map_err(|error| if error.is::<Interrupted>() { Reported(INTERRUPTED).into() } else { error })
}

impl Owner for Terminal {
    fn say(&self, line: &str) {
        self.show("");
        output::note(line);
    }

    fn show(&self, doing: &str) {
        if !doing.is_empty() {
            let style = || ProgressStyle::with_template("{spinner} {wide_msg}").expect("it is a template");
            let spinner = self.spinner.get_or_init(|| ProgressBar::new_spinner().with_style(style()));
            if spinner.is_finished() {
                spinner.reset();
            }
            spinner.set_message(text::line(doing, 300));
            if !spinner.is_hidden() {
                spinner.enable_steady_tick(Duration::from_millis(100));
            }
        } else if let Some(spinner) = self.spinner.get() {
            spinner.disable_steady_tick();
            spinner.finish_and_clear();
        }
    }

    fn can_answer(&self) -> bool {
        output::can_ask()
    }

    fn ask(&self, question: &str) -> Result<String> {
        self.show("");
        output::ask(question)
    }

    fn check_guard(&self, assistant: &'static dyn Assistant) -> Result<()> {
        super::setup::look()?.check_guard(assistant)
    }

    fn tools(&self) -> Result<Vec<String>> {
        let tools = crate::connect::client(Principal::Agent)?.get::<Vec<Tool>>("/api/tools")?;
        Ok(tools.iter().map(|tool| tool.name.to_string()).collect())
    }

    fn tool_call(&self, name: &str) -> Command {
        let mut command = Command::new(&self.program);
        command.args(["tool", name]);
        command
    }
}
