//! One lifetime of one pane, and commands that reach no other.

use std::os::unix::fs::MetadataExt;
use std::sync::{Arc, Weak};
use std::time::Duration;

use cordon_protocol::automation::panes::Class;
use cordon_protocol::automation::wait::Outcome;
use cordon_protocol::automation::{Code, Endpoint, EndpointKind, Fault};
use parking_lot::Mutex;
use rustix::process::{Pid, test_kill_process};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};
use uuid::Uuid;

use crate::contained::Record;
use crate::facts::{CREDENTIAL_OPTION, Facts, label};
use crate::link::{Link, ServerGone};
use crate::output::Stream;
use crate::tmux::quote;
use crate::{Result, identity, observe, shell};

/// Respawning a pane keeps its id and changes its process.
const PROCESS: &str = "#{pane_id}.#{pane_pid}";

/// The lines before the screen that a read takes.
pub const HISTORY: usize = 2000;

const STATUS_TRIES: u32 = 5;
const NAMES_KEPT: usize = 8;

/// Why a pane can't be used.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Gone {
    Program(Option<i32>),
    Pane,
    /// Another program was started in it.
    Replaced,
    Server,
}

impl Gone {
    pub fn or_fault(error: anyhow::Error) -> Fault {
        if error.is::<ServerGone>() { Self::Server.into() } else { error.into() }
    }

    pub fn outcome(self) -> Outcome {
        match self {
            Self::Program(_) => Outcome::ProgramExited,
            Self::Pane | Self::Replaced => Outcome::PaneGone,
            Self::Server => Outcome::ServerGone,
        }
    }
}

impl From<Gone> for Fault {
    fn from(gone: Gone) -> Self {
        let cause = match gone {
            Gone::Program(Some(status)) => format!("the pane's program has exited, with status {status}"),
            Gone::Program(None) => "the pane's program has exited".into(),
            Gone::Pane => "the pane is gone".into(),
            Gone::Replaced => "the pane is gone: another program was started in its place".into(),
            Gone::Server => "the pane's tmux server is gone, or was started again".into(),
        };
        Code::InvalidTarget.because(cause + "\n  list the panes again")
    }
}

/// What is remembered of a pane between requests.
pub struct Known {
    pub lifetime: Uuid,
    pub id: String,
    pid: String,
    /// Its terminal, as it was when the pane was first listed.
    device: (String, Option<(i64, i64)>),
    /// Those under which its session was listed, the latest last. An endpoint outlives a change of name.
    pub names: Mutex<Vec<String>>,
    /// Held while anything is typed. It holds what was typed since the last Enter.
    pub typing: Arc<tokio::sync::Mutex<String>>,
    pub stream: Mutex<Weak<Stream>>,
}

fn device_stamp(path: &str) -> Option<(i64, i64)> {
    std::fs::metadata(path).ok().map(|device| (device.ctime(), device.ctime_nsec()))
}

impl Link {
    pub fn lifetime_of(&self, process: &str) -> Uuid {
        self.shared.id("pane", &[self.scope.generation.as_bytes(), process.as_bytes()])
    }

    pub fn endpoint(&self, known: &Known) -> Endpoint {
        Endpoint {
            kind: EndpointKind::Pane,
            environment_id: self.shared.store.environment,
            server_scope: self.scope.clone(),
            pane_lifetime_id: known.lifetime,
            workspace_name: known.names.lock().last().cloned().unwrap_or_default(),
            semantic_pane_id: identity::semantic_id(known.lifetime),
        }
    }

    /// Each pane once, though its window may be in several sessions.
    pub async fn list(self: &Arc<Self>, is_detailed: bool) -> Result<Vec<(Arc<Known>, Facts)>> {
        let (format, end) = Facts::format(is_detailed);
        let replies = self.query(format!("list-panes -a -F {format}")).await.map_err(Gone::or_fault)?;
        let listed = replies.into_iter().next().and_then(Result::ok).unwrap_or_default();
        let fields: Vec<&str> = listed.split(&end).collect();
        let (mut known, mut panes) = (self.known.lock(), Vec::new());
        let mut earlier = std::mem::take(&mut *known);
        for facts in fields.chunks_exact(Facts::count(is_detailed)).map(Facts::parse) {
            let lifetime = self.lifetime_of(&format!("{}.{}", facts.id, facts.pid));
            if known.contains_key(&lifetime) {
                continue;
            }
            let pane = earlier.remove(&lifetime).unwrap_or_else(|| {
                let (id, pid) = (facts.id.clone(), facts.pid.clone());
                Arc::new(Known {
                    lifetime,
                    id,
                    pid,
                    device: (facts.tty.clone(), device_stamp(&facts.tty).filter(|_| !facts.is_dead)),
                    names: Mutex::default(),
                    typing: Arc::default(),
                    stream: Mutex::default(),
                })
            });
            let mut names = pane.names.lock();
            names.retain(|name| *name != facts.session);
            names.push(facts.session.clone());
            if names.len() > NAMES_KEPT {
                names.remove(0);
            }
            known.insert(lifetime, pane.clone());
            panes.push((pane.clone(), facts));
        }
        Ok(panes)
    }

    /// Puts each pane's credential where a program in it can read it.
    pub async fn stamp(self: &Arc<Self>, panes: &[(Arc<Known>, Facts)]) {
        let command = |(known, facts): &(Arc<Known>, Facts)| {
            let credential = self.shared.credential(known.lifetime);
            (credential != facts.credential).then(|| {
                format!("set-option -p -t {} {CREDENTIAL_OPTION} {}", quote(&known.id), quote(&credential))
            })
        };
        let commands: Vec<String> = panes.iter().filter_map(command).collect();
        if !commands.is_empty() {
            let _ = self.query(commands.join("\n")).await;
        }
    }
}

#[derive(Clone)]
pub struct Pane {
    pub link: Arc<Link>,
    pub known: Arc<Known>,
    pub record: Option<Arc<Record>>,
}

/// A pane's facts, and its cursor's row up to the cursor.
pub struct Look {
    pub facts: Facts,
    pub prompt: String,
    pub is_blank: bool,
}

impl Look {
    /// With the spaces before the cursor.
    pub fn line(&self) -> String {
        self.prompt.clone() + &" ".repeat(self.facts.cursor.0.saturating_sub(self.prompt.width()))
    }
}

impl Pane {
    pub fn target(&self) -> String {
        quote(&self.known.id)
    }

    pub fn title(&self, facts: &Facts) -> Option<String> {
        label(self.record.as_ref().map_or(&facts.title, |record| &record.title))
    }

    pub fn class(&self, facts: &Facts) -> Class {
        if shell::is_shell(&facts.command) && facts.command != crate::facts::RELAYED {
            return Class::Idle;
        }
        let is_named = self
            .link
            .shared
            .assistants
            .iter()
            .any(|name| facts.command.split(['.', '-']).next() == Some(name));
        let has_spoken =
            !facts.agent_state.is_empty() && facts.command.starts_with(|c: char| c.is_ascii_digit());
        if is_named || has_spoken || facts.command == "node" && !facts.agent_state.is_empty() {
            Class::Agent
        } else {
            Class::Busy
        }
    }

    /// A format that is true while the pane has the same process. A process's id can come again, and a key can't.
    pub fn is_same(&self) -> String {
        let same = format!("#{{==:{PROCESS},{}.{}}}", self.known.id, self.known.pid);
        match &self.record {
            Some(record) => format!("#{{&&:{same},#{{m:*{}*,#{{pane_start_command}}}}}}", record.key),
            None => same,
        }
    }

    /// Runs commands that change nothing, if the pane has the same process, and gives what each printed.
    async fn query(&self, commands: &str) -> Result<Result<Vec<String>, Gone>> {
        let (target, same) = (self.target(), quote(&self.is_same()));
        let gone = format!("{:x}", Uuid::new_v4().as_u64_pair().1);
        let otherwise = format!("display-message -p -t {target} \"{gone}#{{pane_id}}\"");
        let replies = match self
            .link
            .query(format!("if-shell -F -t {target} {same} {{ {commands} }} {{ {otherwise} }}"))
            .await
        {
            Err(error) if error.is::<ServerGone>() => return Ok(Err(Gone::Server)),
            replies => replies?.into_iter().skip(1).collect::<Result<Vec<_>, _>>().unwrap_or_default(),
        };
        Ok(match replies.first().map(|said| said.strip_prefix(&gone)) {
            Some(None) => Ok(replies),
            Some(Some(id)) if id == self.known.id => Err(Gone::Replaced),
            _ => Err(Gone::Pane),
        })
    }

    /// Tells without tmux, whose every answer takes longer the more panes it has. Closing or respawning a pane removes its
    /// terminal's device. If this is false, the pane may still be there.
    pub fn seems_alive(&self) -> bool {
        let (path, stamp) = &self.known.device;
        let is_running = || {
            self.known
                .pid
                .parse()
                .ok()
                .and_then(Pid::from_raw)
                .is_some_and(|pid| test_kill_process(pid).is_ok())
        };
        cfg!(target_os = "linux") && stamp.is_some() && *stamp == device_stamp(path) && is_running()
    }

    /// The inner error is for a pane that isn't there. One whose program has ended still is.
    pub async fn facts(&self, is_detailed: bool) -> Result<Result<Facts, Gone>> {
        let ((format, end), mut tries) = (Facts::format(is_detailed), 0);
        loop {
            let said = self.query(&format!("display-message -p -t {} {format}", self.target())).await?;
            let facts = said.map(|said| Facts::parse(&said.concat().split(&end).collect::<Vec<_>>()));
            if !facts.as_ref().is_ok_and(|facts| facts.is_dead && facts.exit_status.is_none())
                || tries == STATUS_TRIES
            {
                return Ok(facts);
            }
            // tmux learns a status after the pane has died, and can miss that signal. Any child's end makes it look.
            let _ = self.link.query("run-shell -b true".into()).await;
            tries += 1;
            tokio::time::sleep(Duration::from_millis(5 << tries)).await;
        }
    }

    pub async fn look(&self) -> Result<Result<Look, Gone>> {
        let ((format, end), target) = (Facts::format(true), self.target());
        let capture = observe::own_capture(&self.link);
        let said =
            self.query(&format!("display-message -p -t {target} {format} ; {capture} -t {target}")).await?;
        Ok(said.and_then(|said| {
            let [facts, screen] = said.as_slice() else { return Err(Gone::Pane) };
            let facts = Facts::parse(&facts.split(&end).collect::<Vec<_>>());
            let (row, mut column) = (screen.split('\n').nth(facts.cursor.1).unwrap_or_default(), 0);
            let before = row.chars().take_while(|c| {
                column += c.width().unwrap_or(0);
                column <= facts.cursor.0
            });
            let prompt = before.collect::<String>().trim_end().into();
            Ok(Look { prompt, is_blank: screen.trim().is_empty(), facts })
        }))
    }

    pub async fn is_on_alternate_screen(&self) -> Result<Result<bool, Gone>> {
        let said = self
            .query(&format!("display-message -p -t {} {}", self.target(), quote("#{alternate_on}")))
            .await?;
        Ok(said.map(|said| said.concat().trim() == "1"))
    }

    /// The last rows that aren't blank, as they are shown.
    pub async fn rows(&self, count: usize) -> Result<Result<String, Gone>> {
        let capture = observe::own_capture(&self.link);
        let said = self.query(&format!("{capture} -S -{count} -t {}", self.target())).await?;
        Ok(said.map(|said| {
            let screen = said.concat();
            let rows: Vec<_> = screen.trim_end().lines().map(str::trim_end).collect();
            rows[rows.len().saturating_sub(count)..].join("\n")
        }))
    }

    /// The screen, and this many lines before it, with wrapped lines joined.
    pub async fn capture(&self, history: usize, with_escapes: bool) -> Result<Result<String, Gone>> {
        let (capture, escapes) = (observe::own_capture(&self.link), if with_escapes { "-e" } else { "" });
        let said = self.query(&format!("{capture} {escapes} -J -S -{history} -t {}", self.target())).await?;
        Ok(said.map(|said| said.concat() + "\n"))
    }
}

/// At most the last `max` bytes, from the start of a character.
pub fn tail(text: &str, max: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(max))..]
}
