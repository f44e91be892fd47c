//! Typing into a pane: all of the text, or none of it.
//!
//! It goes through a buffer, since `send-keys` drops characters, gets lost in copy mode and also reaches
//! synchronised panes.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use cordon_policy::text;
use cordon_protocol::automation::panes::Class;
use cordon_protocol::automation::{Code, Fault, MAX_TEXT};
use cordon_protocol::hook::Typed;
use tokio::sync::OwnedMutexGuard;
use uuid::Uuid;

use crate::Result;
use crate::facts::Facts;
use crate::output::{Echo, Sent};
use crate::pane::{Gone, Pane, tail};
use crate::shell::{self, Prompt};
use crate::tmux::{self, quote};
use crate::tty::{MAX_LINE, Tty};

/// Longer text is pasted, even if it is one line.
const MAX_KEYS: usize = 200;

/// Assistants take an Enter that follows other input this closely for a part of a paste.
const PASTE_PAUSE: Duration = Duration::from_millis(150);
const KEYS_PAUSE: Duration = Duration::from_millis(20);

/// For a program to read the text, before Enter follows anyway.
const READ_PATIENCE: Duration = Duration::from_secs(2);

/// For a shell that is between two commands, or starting, to show its prompt.
const PROMPT_PATIENCE: Duration = Duration::from_millis(50);
const START_PATIENCE: Duration = Duration::from_secs(2);

const PASTE_MARKERS: [&str; 2] = ["\x1b[200~", "\x1b[201~"];

const CTRL_C: char = '\x03';
const CTRL_U: char = '\x15';

/// After these, nothing stands on the line.
const LINE_ENDS: [char; 4] = ['\n', '\r', CTRL_C, CTRL_U];

/// A tab, the two that delete, and Ctrl-D, Ctrl-L and Ctrl-Z.
const HARMLESS: [char; 6] = ['\t', '\x7f', '\x08', '\x04', '\x0c', '\x1a'];

pub fn check_text(text: &str) -> Result<()> {
    let why: String = if text.is_empty() {
        "the text is empty\n  to press only Enter, send a carriage return".into()
    } else if text.len() > MAX_TEXT {
        format!(
            "the text has {} bytes, and may have {MAX_TEXT}\n  put it in a file, and send its path",
            text.len()
        )
    } else if text.contains('\0') {
        "the text holds a NUL, which can't be typed".into()
    } else if is_paste(text) {
        return check_paste(text);
    } else {
        return Ok(());
    };
    Err(Code::InvalidRequest.because(why))
}

fn check_paste(text: &str) -> Result<()> {
    match PASTE_MARKERS.iter().any(|marker| text.contains(marker)) {
        true => Err(Code::InvalidRequest.because(
            "the text holds a paste marker (ESC [200~ or ESC [201~), which would end its paste early",
        )),
        false => Ok(()),
    }
}

/// The lines that ended in a backslash, and so go on in the next.
fn continued(typed: &str) -> &str {
    &typed[..typed.rfind('\n').map_or(0, |end| end + 1)]
}

/// A paste is bracketed for a program that asks for that. Keys never are, so that they act as keys.
fn is_paste(text: &str) -> bool {
    text.chars().nth(1).is_some() && text.contains(['\n', '\t'])
        || text.len() > MAX_KEYS && !text.contains(char::is_control)
}

pub enum Undelivered {
    /// Nothing was typed.
    Refused(Fault),
    /// tmux was asked, and didn't answer.
    Unknown(Fault),
}

impl From<Undelivered> for Fault {
    fn from((Undelivered::Refused(fault) | Undelivered::Unknown(fault)): Undelivered) -> Self {
        fault
    }
}

/// A send that can be made, and the sole right to type into its pane.
pub struct Typing<'a> {
    pane: &'a Pane,
    text: &'a str,
    enter: bool,
    is_paste: bool,
    typed: OwnedMutexGuard<String>,
    facts: Facts,
    /// All that earlier sends may have left there. The screen can lag behind them.
    earlier: String,
    /// The cursor's row, up to the cursor.
    line: String,
    tty: Tty,
    prompt: Option<Prompt>,
}

impl Pane {
    pub async fn prepare<'a>(&'a self, text: &'a str, enter: bool) -> Result<Typing<'a>> {
        check_text(text)?;
        let (mut typed, start) = (self.known.typing.clone().lock_owned().await, Instant::now());
        let (look, tty, prompt) = loop {
            let look = self.look().await??;
            let tty = Tty::at(&look.facts.tty);
            let prompt = Prompt::of(&look, tty, &typed);
            // A line editor may not have read the last send's keys yet.
            let is_behind = tty.has_unread && !tty.reads_lines;
            let patience = if look.is_blank || is_behind { START_PATIENCE } else { PROMPT_PATIENCE };
            if prompt.is_some()
                || !look.prompt.is_empty() && !is_behind
                || !shell::is_interactive(&look.facts)
                || start.elapsed() > patience
            {
                break (look, tty, prompt);
            }
            tokio::task::yield_now().await;
            if start.elapsed() > Duration::from_millis(2) {
                tokio::time::sleep(start.elapsed() / 4).await;
            }
        };
        let has_ended = match tty.reads_lines {
            true => look.facts.cursor.0 == 0 && tty.echoes && !tty.has_unread && !look.is_blank,
            false => prompt.is_some() && shell::after_prompt(&look.line()) == Some(""),
        };
        // Another program has taken those keys, or someone else has ended the line.
        let earlier = typed.clone();
        if has_ended {
            *typed = continued(&earlier).into();
        }
        let longest = format!("{typed}{text}").split(LINE_ENDS).map(str::len).max().unwrap_or(0);
        if look.facts.is_dead {
            return Err(Gone::Program(look.facts.exit_status).into());
        } else if look.facts.ignores_input {
            return Err(Code::OperationUnavailable.because("the pane's input is switched off, so nothing was typed\n  switch it on with: tmux select-pane -e"));
        } else if tty.reads_lines && longest > MAX_LINE {
            return Err(Code::OperationUnavailable.because(format!(
                "a line has {longest} bytes, and the pane's program can get only {MAX_LINE} of one, so nothing was typed\n  \
                 send shorter lines, or put the text in a file"
            )));
        }
        Ok(Typing {
            pane: self,
            text,
            enter,
            is_paste: is_paste(text),
            typed,
            earlier,
            line: look.line(),
            facts: look.facts,
            tty,
            prompt,
        })
    }

    /// Types each piece, bracketed or not, if the pane is the same and alive. tmux 3.3 crashes on a paste into a dead one.
    pub async fn paste(&self, pieces: &[(&str, bool)], is_secret: bool) -> Result<(), Undelivered> {
        self.link.connect().await.map_err(|error| Undelivered::Refused(Gone::or_fault(error)))?;
        let (target, buffer) =
            (self.target(), format!("{}{}", self.link.buffer_prefix(), Uuid::new_v4().simple()));
        // tmux keeps a log of its commands, with their arguments.
        if is_secret {
            tmux::load_buffer(&self.link.socket, &buffer, pieces[0].0)
                .await
                .map_err(|error| Undelivered::Refused(error.into()))?;
        }
        let verbatim = if self.link.escapes_pastes.load(Relaxed) { "S" } else { "" };
        let paste = |(index, (text, is_bracketed)): (usize, &(&str, bool))| {
            let fill = if is_secret && index == 0 {
                String::new()
            } else {
                format!("set-buffer -b {buffer} -- {} ; ", quote(text))
            };
            format!(
                "{fill}paste-buffer -dr{}{verbatim} -b {buffer} -t {target} ; ",
                if *is_bracketed { "p" } else { "" }
            )
        };
        let pastes: String = pieces.iter().enumerate().map(paste).collect();
        let is_ready = format!("#{{?#{{||:#{{pane_dead}},#{{pane_input_off}}}},0,{}}}", self.is_same());
        let leave_mode =
            format!("if-shell -F -t {target} \"#{{pane_in_mode}}\" {{ copy-mode -q -t {target} }}");
        let line = format!(
            "if-shell -F -t {target} {} {{ {leave_mode} ; {pastes} display-message -p typed }}",
            quote(&is_ready)
        );
        let replies = self.link.run(line).await.map_err(|error| {
            let reason = format!(
                "{error:#}, so the text may or may not have arrived\n  read the pane before you send it again"
            );
            Undelivered::Unknown(Code::OperationUnavailable.because(reason))
        })?;
        if replies.last() != Some(&Ok("typed".into())) {
            let _ = self.link.run(format!("delete-buffer -b {buffer}")).await;
        }
        match replies.last() {
            Some(Ok(said)) if said == "typed" => Ok(()),
            Some(Err(said)) => Err(Undelivered::Unknown(
                Code::OperationUnavailable.because(format!("tmux says: {}", text::line(said, 200))),
            )),
            _ => Err(Undelivered::Refused(match self.facts(false).await {
                Ok(Ok(facts)) if facts.is_dead => Gone::Program(facts.exit_status).into(),
                Ok(Ok(_)) => Code::OperationUnavailable
                    .because("the pane's input is switched off, so nothing was typed"),
                Ok(Err(gone)) => gone.into(),
                Err(fault) => fault,
            })),
        }
    }

    /// Replaces whatever stands at a shell's prompt with a command of Cordon's, and runs it.
    pub async fn ask_shell(&self, question: &str, as_paste: bool) -> Result<()> {
        Ok(self.paste(&[(&CTRL_U.to_string(), false), (question, as_paste), ("\r", false)], false).await?)
    }
}

impl Typing<'_> {
    /// However short the text is.
    pub fn in_one_paste(self) -> Result<Self> {
        check_paste(self.text).map(|()| Self { is_paste: true, ..self })
    }

    /// Nobody can be sure what stands on the line, so the text is judged alone, after what earlier sends left there, and
    /// after what the screen shows.
    pub fn for_guard(&self) -> Typed {
        let is_shell = self.pane.class(&self.facts) == Class::Idle;
        let shown = shell::after_prompt(&self.line).filter(|_| is_shell).unwrap_or_default();
        let mut readings = vec![self.as_command("", self.prompt.is_some() && self.typed.is_empty())];
        for start in [self.earlier.as_str(), shown].into_iter().filter(|start| !start.is_empty()) {
            readings.push(self.as_command(start, false));
        }
        readings.dedup();
        let edits = |key: char| key.is_control() && !LINE_ENDS.contains(&key) && !HARMLESS.contains(&key);
        Typed {
            readings,
            directory: self.facts.directory.clone(),
            is_opaque: is_shell && self.text.contains(edits),
        }
    }

    fn as_command(&self, start: &str, is_at_prompt: bool) -> String {
        let start = match self.text.starts_with([CTRL_C, CTRL_U]) && !self.is_paste {
            // These keys drop the line that was begun.
            true => continued(start),
            false => start,
        };
        let mut line = String::new();
        for key in start.chars().chain(self.text.chars()) {
            match key {
                '\x7f' | '\x08' => drop(line.pop()),
                _ if LINE_ENDS.contains(&key) => line.push('\n'),
                // So that an approval is for exactly these keys.
                _ if key.is_control() && key != '\t' => line.extend(key.escape_default()),
                _ => line.push(key),
            }
        }
        if is_at_prompt && (self.enter || line.ends_with('\n')) && !line.ends_with('\\') {
            return line;
        }
        // In this form the guard allows for text that is no command. An assistant runs what follows a `!`.
        format!("tmux send-keys -l -- {}", text::shell_word(line.trim_start().trim_start_matches('!')))
    }

    /// Says whether Enter was pressed, and gives the place in the pane's output at which this send begins.
    pub async fn deliver(mut self) -> Result<(bool, Option<Arc<Sent>>), Undelivered> {
        let Self { pane, text, enter, is_paste, tty, .. } = self;
        let (line, is_command) =
            (format!("{}{text}", self.typed), enter || text.ends_with(['\n', '\r']) && !is_paste);
        let redraws = !tty.reads_lines && self.prompt.is_none();
        let echo = match redraws {
            true => Some(Echo::redrawn(&line, pane.class(&self.facts) == Class::Agent)),
            false => (tty.echoes || !tty.reads_lines).then(|| Echo::new(text, false)),
        };
        let prompt = self.prompt.clone().filter(|_| is_command).map(|prompt| prompt.taking(text));
        // A send is still worth making if its output can't be followed.
        let sent = pane
            .follow(&self.facts)
            .await
            .ok()
            .and_then(Result::ok)
            .map(|stream| stream.mark(echo, prompt, self.facts.agent_state.clone()));

        let is_at_once = enter && (tty.reads_lines || self.prompt.is_some());
        pane.paste(
            &[(text, is_paste), ("\r", false)][..1 + usize::from(is_at_once)],
            tty.reads_lines && !tty.echoes,
        )
        .await?;
        let submitted = is_at_once || enter && self.press_enter().await?;
        *self.typed = if submitted && line.ends_with('\\') {
            format!("{}\n", tail(&line, MAX_TEXT))
        } else if submitted {
            String::new()
        } else {
            tail(line.rsplit(LINE_ENDS).next().unwrap_or_default(), MAX_TEXT).into()
        };
        Ok((submitted, sent))
    }

    /// Apart from the text, so that the program reads it by itself.
    async fn press_enter(&self) -> Result<bool, Undelivered> {
        let start = Instant::now();
        loop {
            tokio::time::sleep(Duration::from_millis(2)).await;
            if !Tty::at(&self.facts.tty).has_unread || start.elapsed() > READ_PATIENCE {
                break;
            }
        }
        let is_slow = self.is_paste || self.pane.class(&self.facts) == Class::Agent;
        tokio::time::sleep(if is_slow { PASTE_PAUSE } else { KEYS_PAUSE }).await;
        match self.pane.paste(&[("\r", false)], false).await {
            Err(Undelivered::Refused(_)) => Ok(false),
            pressed => pressed.map(|()| true),
        }
    }
}
