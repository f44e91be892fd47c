//! Workflows and the optimise loop. They run in the owner's own process: the daemon has no way to start one, and so no
//! extension has.

mod agent;
mod files;
pub mod optimize;
mod processes;
pub mod workflow;

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use cordon_git::Checkout;
use cordon_home::Home;
use cordon_policy::text;

pub use crate::agent::AgentChoice;
pub use crate::processes::Interrupted;

/// Whoever started the work.
pub trait Owner {
    /// A line that stays.
    fn say(&self, line: &str);

    /// What is happening now, in place of the last such text. Empty while nothing is.
    fn show(&self, doing: &str);

    fn can_answer(&self) -> bool;

    fn ask(&self, question: &str) -> Result<String>;

    /// Fails unless the guard would judge this assistant's calls.
    fn check_guard(&self, assistant: &'static dyn cordon_assistants::Assistant) -> Result<()>;

    fn tools(&self) -> Result<Vec<String>>;

    /// A process that calls this sandboxed tool with its input as the arguments, in its working folder's project.
    fn tool_call(&self, name: &str) -> Command;
}

#[derive(Clone)]
pub struct Session<'a> {
    pub home: Home,
    /// The working folder, free of links.
    pub folder: PathBuf,
    pub owner: &'a dyn Owner,
}

impl Session<'_> {
    /// The main checkout of the working folder's repository, and the one that it is in.
    fn repository(&self) -> Result<(PathBuf, Checkout)> {
        let project = cordon_home::project::find(&self.folder, &self.home.user);
        project.and_then(|own| Some((own.root, Checkout::at(&own.checkout)?))).with_context(|| {
            format!(
                "this needs a git branch, and {} is not in a git repository\n  run it in one",
                self.folder.display()
            )
        })
    }
}

/// A bare number is in seconds.
pub fn parse_timeout(given: &str) -> Result<Duration> {
    let with_unit = if given.parse::<f64>().is_ok() { format!("{given}s") } else { given.into() };
    let parsed = with_unit.parse::<jiff::SignedDuration>().ok().and_then(|own| Duration::try_from(own).ok());
    parsed.filter(|own| !own.is_zero() && own.as_secs() <= 7 * 24 * 3600).with_context(|| {
        format!(
            "`{}` is not a valid timeout; use at most 168h, as in 90s, 10m or 1h30m",
            text::line(given, 40)
        )
    })
}

pub fn in_words(time: Duration) -> String {
    match time.as_secs() {
        0 => format!("{}ms", time.as_millis()),
        1..60 => format!("{:.1}s", time.as_secs_f64()).replace(".0s", "s"),
        all @ 60..3600 => format!("{}m {}s", all / 60, all % 60).replace(" 0s", ""),
        all => format!("{}h {}m", all / 3600, all / 60 % 60).replace(" 0m", ""),
    }
}
