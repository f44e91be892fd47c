//! What the bridge does with a terminal in a container. No host pane can become a [`Workspace`].

use std::sync::Arc;
use std::time::{Duration, Instant};

use cordon_protocol::automation::wait::Outcome;

use crate::Result;
use crate::output::Sent;
use crate::pane::{Gone, Pane};
use crate::wait::{Old, Terms};

/// An assistant drops what is typed while it starts. It has started once it has drawn something and paused this long.
const STARTED_AFTER: Duration = Duration::from_millis(800);
const START_PATIENCE: Duration = Duration::from_secs(30);

pub struct Workspace {
    pane: Pane,
    /// The last send through this value. A wait counts only what follows it.
    sent: Option<Arc<Sent>>,
    old: Old,
}

pub struct Awaited {
    pub matched: bool,
    pub ended: bool,
}

impl Workspace {
    pub(super) fn of(pane: Pane) -> Self {
        Self { pane, sent: None, old: Old::default() }
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.pane.known.lifetime == other.pane.known.lifetime
    }

    pub async fn has_ended(&self) -> Result<bool> {
        Ok(self.pane.facts(false).await??.is_dead)
    }

    pub async fn read(&self, lines: usize) -> Result<String> {
        Ok(self.pane.rows(lines).await??)
    }

    pub async fn send(&mut self, text: &str, submit: bool, as_paste: bool) -> Result<()> {
        let screen = self.pane.screen_if_drawn(as_paste).await?;
        let typing = match text {
            "" if !submit => return Ok(()),
            "" => self.pane.prepare("\r", false).await?,
            _ if as_paste => self.pane.prepare(text, submit).await?.in_one_paste()?,
            _ => self.pane.prepare(text, submit).await?,
        };
        // Without its place in the output, a wait couldn't tell old lines from new ones.
        let earlier = self.sent.replace(typing.deliver().await?.1.ok_or(Gone::Pane)?);
        self.old.add(earlier.and_then(|sent| sent.echo.clone()), screen);
        Ok(())
    }

    /// Returns at once for a program that has run for a while or has been typed into, however busy it is.
    pub async fn await_start(&self, age: Duration) -> Result<()> {
        let (start, mut last) = (Instant::now(), (String::new(), Instant::now()));
        while age + start.elapsed() < START_PATIENCE
            && self.pane.last_send().is_none()
            && !self.has_ended().await?
        {
            let screen = self.read(100).await?;
            if screen != last.0 {
                last = (screen, Instant::now());
            } else if !screen.is_empty() && last.1.elapsed() >= STARTED_AFTER {
                break;
            }
            tokio::time::sleep(STARTED_AFTER / 8).await;
        }
        Ok(())
    }

    /// It has no time limit of its own. Before any send, the last `lines` count too.
    pub async fn wait(&self, pattern: Option<&str>, quiet_ms: u64, lines: usize) -> Result<Awaited> {
        let terms = Terms::new(pattern, Some(u64::MAX), Some(quiet_ms))?.plain(self.old.clone());
        let waited = match &self.sent {
            Some(sent) => self.pane.wait_after(sent.clone(), terms).await?,
            None => self.pane.wait_from_screen(lines, terms).await?,
        };
        match waited.outcome {
            Outcome::PaneGone | Outcome::ServerGone => Err(Gone::Pane.into()),
            _ => Ok(Awaited { matched: waited.matched.is_some(), ended: self.has_ended().await? }),
        }
    }
}
