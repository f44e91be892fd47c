//! The one wait engine. It reads a pane's stream, so nothing scrolls past it.

mod old;
mod transcript;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use cordon_policy::{Requester, text};
use cordon_protocol::automation::Code;
use cordon_protocol::automation::wait::{DEFAULT_TIMEOUT_MS, Outcome, Since, Wait, Waited};
use regex::{Regex, RegexBuilder};
use tokio::time::Instant;

pub use self::old::Old;
use self::transcript::Transcript;
use crate::output::{Reader, Sent};
use crate::pane::{Gone, Look, Pane};
use crate::shell::{Prompt, Showing};
use crate::tty::Tty;
use crate::{Panes, Result, shell};

const MAX_TIMEOUT_MS: u64 = 24 * 3600 * 1000;
const DEFAULT_QUIET_MS: u64 = 800;
const SCREEN_LINES: usize = 200;
const PATTERN_MEMORY: usize = 1 << 20;

/// A pane's end makes no output, so it is looked at this often.
const LOOK_EVERY: Duration = Duration::from_millis(250);

/// A line with no end yet is matched only after this silence, or `^ok$` would match the start of `okay`.
const SETTLE: Duration = Duration::from_millis(25);

/// After a match, for a command that is about to end.
const ENDING: Duration = Duration::from_millis(50);

/// For a shell to tell its status.
const ANSWER: Duration = Duration::from_secs(3);

pub struct Terms {
    pattern: Option<Regex>,
    deadline: Instant,
    quiet: Duration,
    /// Whether a shell may be asked for its status.
    may_ask: bool,
    /// Whether the pane is taken as a person sees it: a prompt is output, and a command's end means nothing.
    is_plain: bool,
    old: Old,
}

pub fn deadline(timeout_ms: Option<u64>) -> Instant {
    Instant::now() + Duration::from_millis(timeout_ms.unwrap_or(DEFAULT_TIMEOUT_MS).min(MAX_TIMEOUT_MS))
}

impl Terms {
    pub fn new(pattern: Option<&str>, timeout_ms: Option<u64>, quiet_ms: Option<u64>) -> Result<Self> {
        let quiet = Duration::from_millis(quiet_ms.unwrap_or(DEFAULT_QUIET_MS).min(MAX_TIMEOUT_MS));
        Ok(Self {
            pattern: pattern.map(compile).transpose()?,
            deadline: deadline(timeout_ms),
            quiet,
            may_ask: true,
            is_plain: false,
            old: Old::default(),
        })
    }

    pub fn plain(self, old: Old) -> Self {
        Self { may_ask: false, is_plain: true, old, ..self }
    }
}

pub fn compile(pattern: &str) -> Result<Regex> {
    RegexBuilder::new(pattern).multi_line(true).size_limit(PATTERN_MEMORY).build().map_err(|error| {
        let cause = text::line(
            error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: "),
            200,
        );
        Code::InvalidRequest.because(format!(
            "can't use the pattern: {cause}\n  put \\ before a character that should stand for itself"
        ))
    })
}

impl Panes {
    pub async fn wait(&self, requester: &Requester, wait: Wait) -> Result<Waited> {
        let terms = Terms::new(wait.pattern.as_deref(), wait.timeout_ms, wait.quiet_ms)?;
        let (target, sent) = match (wait.handle, wait.target, wait.since) {
            (None, Some(target), _) => (target, None),
            (Some(handle), None, None) => {
                let sent = self
                    .operations
                    .sent(handle.operation_id)
                    .filter(|_| handle.generation == self.shared.store.generation);
                let (target, sent) = sent.ok_or_else(|| {
                    Code::OperationUnavailable.because(
                        "no output is held for that handle: its send has not completed, is over five minutes old, or came before a restart\n  \
                         wait on the pane's `target` instead",
                    )
                })?;
                (target, Some(sent))
            }
            _ => {
                return Err(Code::InvalidRequest
                    .because("give either a send's `handle`, or a `target` and perhaps `since`"));
            }
        };
        let pane = self.resolve(requester.user(), &target).await?;
        let waited = match sent {
            Some(sent) => pane.wait_after(sent, terms).await?,
            None => pane.wait(wait.since, Terms { may_ask: false, ..terms }).await?,
        };
        // The owner may have removed its server meanwhile.
        if pane.record.is_none() && !self.reaches(requester.user(), &target) {
            return Err(crate::discover::out_of_reach());
        }
        Ok(waited)
    }
}

impl Pane {
    pub fn last_send(&self) -> Option<Arc<Sent>> {
        self.known.stream.lock().upgrade()?.last_send()
    }

    /// None unless its program draws its own screen.
    pub async fn screen_if_drawn(&self, is_assistant: bool) -> Result<Option<String>> {
        let is_drawn = is_assistant || self.is_on_alternate_screen().await??;
        Ok(if is_drawn { Some(self.capture(SCREEN_LINES, false).await??) } else { None })
    }

    pub async fn wait(&self, since: Option<Since>, terms: Terms) -> Result<Waited> {
        if let Some(sent) = self.last_send().filter(|sent| since.is_none() && !sent.is_stale()) {
            return self.wait_after(sent, terms).await;
        }
        self.wait_from_screen(if since == Some(Since::Now) { 0 } else { SCREEN_LINES }, terms).await
    }

    /// So many of the last lines count too.
    pub async fn wait_from_screen(&self, lines: usize, terms: Terms) -> Result<Waited> {
        let stream = self.follow(&self.facts(true).await??).await??;
        let (reader, mut transcript) =
            (stream.read_from(stream.now()), Transcript::new(terms.pattern.clone(), None, false));
        if lines > 0 {
            let mut screen = self.capture(lines, false).await??;
            if let Some(mut echo) =
                self.last_send().and_then(|sent| sent.echo.clone()).filter(|_| terms.is_plain)
            {
                echo.repeats = true;
                screen = screen
                    .lines()
                    .flat_map(|line| [if echo.takes(line) { "" } else { line }, "\n"])
                    .collect();
            }
            transcript.add_screen(&screen, lines);
        }
        self.watch(reader, transcript, None, terms).await
    }

    pub async fn wait_after(&self, sent: Arc<Sent>, terms: Terms) -> Result<Waited> {
        let mut reader = sent.stream.upgrade().ok_or(Gone::Pane)?.read_from(sent.position);
        if let Ok(facts) = self.facts(true).await? {
            // If the pane is gone, the wait reports that as its outcome.
            let _ = self.follow(&facts).await?;
        }
        let is_edited = sent.prompt.as_ref().is_some_and(|prompt| prompt.is_edited);
        let is_past_echo = is_edited
            && tokio::time::timeout_at(terms.deadline, reader.skip_editing(&sent)).await == Ok(true);
        let transcript = Transcript::new(terms.pattern.clone(), Some(sent.clone()), is_past_echo);
        self.watch(reader, transcript, Some(&sent), terms).await
    }

    async fn watch(
        &self,
        mut reader: Reader,
        mut seen: Transcript,
        sent: Option<&Sent>,
        terms: Terms,
    ) -> Result<Waited> {
        let command = sent.filter(|sent| sent.prompt.is_some() && !terms.is_plain);
        (seen.counts_prompt, seen.old) = (terms.is_plain, terms.old.clone());
        let (mut active, mut matched_at, mut asked_at) = (Instant::now(), None, None);
        loop {
            let batch = reader.take();
            // After the batch is taken, so that nothing of a program that was started in its place is ever looked at.
            let look = match self.look().await? {
                Err(gone) if gone == Gone::Replaced || self.record.is_some() => {
                    return Ok(seen.end(gone.outcome()));
                }
                look => look,
            };
            let (now, is_behind) = (Instant::now(), batch.unfinished.is_none());
            seen.is_at_shell = look.as_ref().is_ok_and(|look| shell::is_shell(&look.facts.command));
            if seen.add(batch.position, &batch.entries, batch.unfinished) {
                active = now;
            }
            let look = match look {
                _ if is_behind && now < terms.deadline && seen.matched.is_none() => continue,
                Ok(look) if !look.facts.is_dead => look,
                Ok(_) => {
                    let gone =
                        self.facts(false).await?.map_or(Gone::Pane, |dead| Gone::Program(dead.exit_status));
                    return if gone == Gone::Pane {
                        Ok(seen.end(gone.outcome()))
                    } else {
                        self.conclude(reader, seen, gone).await
                    };
                }
                Err(gone) => return self.conclude(reader, seen, gone).await,
            };
            if seen.take_flood() {
                seen.add_screen(&self.capture(SCREEN_LINES, false).await??, SCREEN_LINES);
            }
            seen.is_settled = now >= active + SETTLE || now >= terms.deadline;
            if seen.is_settled {
                seen.match_unfinished();
            }
            if let Some(pattern) =
                terms.pattern.as_ref().filter(|_| seen.matched.is_some() && terms.old.has_screen())
                && let Ok(screen) = self.capture(SCREEN_LINES, false).await?
                && terms.old.has_each_match(pattern, &screen, sent.and_then(|sent| sent.echo.clone()))
            {
                seen.forget_match();
            }
            if !self.is_followed(&reader.stream, &look.facts) {
                // If the pane is gone, the next look sees that.
                let _ = self.follow(&look.facts).await?;
            }
            if let Some(sent) = command.filter(|_| !seen.is_finished && !is_behind) {
                self.track(sent, &look, &mut seen, &mut asked_at, terms.may_ask).await?;
            }

            let is_ending = command.is_some() && !seen.is_finished;
            let due = match &seen.matched {
                Some(_) if !is_ending => now,
                Some(_) => asked_at.map_or(*matched_at.get_or_insert(now) + ENDING, |asked| asked + ANSWER),
                None if terms.pattern.is_some() || is_ending => terms.deadline,
                None if command.is_some() => return Ok(seen.end(Outcome::Finished)),
                None if now >= active + terms.quiet => match Tty::at(&look.facts.tty) {
                    // It was typed ahead of a command that still runs.
                    tty if tty.has_unread => terms.deadline,
                    tty if sent.is_some() && Prompt::of(&look, tty, "").is_some() => {
                        return Ok(seen.end(Outcome::Finished));
                    }
                    _ => return Ok(seen.end(Outcome::Quiet)),
                },
                None => terms.deadline,
            };
            if now >= due.min(terms.deadline) {
                return Ok(seen.end(Outcome::TimedOut));
            }
            // Soon after output at first, since a prompt may be drawn just before its shell is ready.
            let pause = (now - active).clamp(Duration::from_millis(2), LOOK_EVERY);
            let _ =
                tokio::time::timeout_at((now + pause).min(due).min(terms.deadline), reader.changed()).await;
        }
    }

    /// Notices the end of a shell's command, and asks a shell that doesn't tell its status by itself.
    async fn track(
        &self,
        sent: &Sent,
        look: &Look,
        seen: &mut Transcript,
        asked_at: &mut Option<Instant>,
        may_ask: bool,
    ) -> Result<()> {
        let is_superseded = seen.is_superseded();
        if seen.exit_status.is_some()
            && !is_superseded
            && !shell::is_shell(&look.facts.command)
            && asked_at.is_none()
        {
            // A program printed that, such as a shell on another machine.
            seen.resume();
        } else if seen.exit_status.is_some()
            || is_superseded
            || asked_at.is_some_and(|asked| asked.elapsed() > ANSWER)
        {
            seen.finish();
        } else if let Some(prompt) =
            sent.prompt.as_ref().filter(|_| asked_at.is_none() && seen.may_be_at_prompt())
        {
            let (showing, start) = (prompt.showing(look, seen.is_editing), seen.prompt_start());
            // A prompt that is still being drawn looks like neither.
            if showing == Showing::Other || showing == Showing::Unsure && !seen.is_settled {
                return Ok(());
            }
            let mut typed = self.known.typing.lock().await;
            match prompt
                .question(look, start)
                .filter(|_| may_ask && showing == Showing::Prompt && sent.next.get().is_none())
            {
                Some(question) if !sent.was_asked.swap(true, Relaxed) => {
                    typed.clear();
                    // A paste gets past plugins that act on keys, but makes bash draw over output that precedes its prompt.
                    self.ask_shell(&question, prompt.column(look, start) == 0).await?;
                }
                Some(_) => {}
                None => seen.finish(),
            }
            *asked_at = Some(Instant::now());
        }
        Ok(())
    }

    /// What it printed last may still be on its way.
    async fn conclude(&self, mut reader: Reader, mut seen: Transcript, gone: Gone) -> Result<Waited> {
        tokio::time::sleep(SETTLE).await;
        loop {
            let batch = reader.take();
            let is_last = batch.unfinished.is_some();
            if matches!(gone, Gone::Program(_)) && self.facts(false).await?.is_err() {
                return Ok(seen.end(Outcome::PaneGone));
            }
            seen.add(batch.position, &batch.entries, batch.unfinished);
            if is_last {
                break;
            }
        }
        seen.match_unfinished();
        if let Gone::Program(status) = gone {
            seen.exit_status = status;
        }
        Ok(seen.end(gone.outcome()))
    }
}
