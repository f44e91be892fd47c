//! What one window sees of a terminal: its screen, and then exactly what is printed after that.
//!
//! Both come by one connection of its own, in tmux's order. A window that can't keep up skips to a later screen, so a
//! flood fills no buffer and doesn't slow its program.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio::time::{Interval, MissedTickBehavior};
use uuid::Uuid;

use super::Terminal;
use super::screen::{self, Screen, TitleFilter};
use crate::Result;
use crate::output::flow;
use crate::pane::{Gone, Pane};
use crate::tmux::{self, Control, Listener, Notice, Teller};

/// In bytes that the window has not yet drawn.
const MAX_BEHIND: usize = 1 << 20;
const CAUGHT_UP: usize = 64 << 10;

/// Lines of scrollback in a screen. One that skips a flood will soon be skipped itself.
const HISTORY: usize = 5000;
const HISTORY_IN_FLOOD: usize = 1000;

/// A program's end makes no output.
const LOOK_EVERY: Duration = Duration::from_millis(250);

pub enum Shown {
    /// The next output draws it.
    Screen {
        columns: u16,
        rows: u16,
    },
    Output(Vec<u8>),
    Ended(Option<i32>),
    /// Nothing follows.
    Gone,
    /// Nothing follows, and a new view may work.
    Interrupted,
}

pub struct View {
    pane: Pane,
    control: Control,
    flow: Arc<Mutex<Flow>>,
    shown: mpsc::UnboundedReceiver<Shown>,
    looks: Interval,
    has_ended: bool,
}

struct Flow {
    pane: Pane,
    /// Printed before and after a screen. No pane can know it.
    marker: String,
    phase: Phase,
    behind: usize,
    /// How far behind it may get. In a flood that is little more than a screen, since the rest would be skipped anyway.
    allowed: usize,
    /// Whether the screen that is on its way has an old size.
    is_outdated: bool,
    titles: TitleFilter,
    shown: mpsc::UnboundedSender<Shown>,
}

enum Phase {
    /// Until the window has caught up.
    Skipping,
    Requested,
    Capturing(Vec<Vec<u8>>),
    Live,
}

impl Flow {
    /// To pause drops what tmux has queued, and to continue starts from the screen that is captured next.
    fn ask_for_screen(&mut self, teller: &Teller, history: usize) {
        let (id, mark) = (&self.pane.known.id, format!("display-message -p {}", self.marker));
        let (pause, resume, capture) =
            (flow(id, "pause"), flow(id, "continue"), screen::commands(&self.pane, history));
        teller.tell(format!("{pause} ; {resume} ; {mark} ; {capture} ; {mark}"));
        (self.phase, self.is_outdated) = (Phase::Requested, false);
    }

    fn show(&mut self, output: Vec<u8>) {
        self.behind += output.len();
        let _ = self.shown.send(Shown::Output(output));
    }

    fn hear(&mut self, line: &[u8], teller: &Teller) {
        let notice = Notice::of(line);
        let is_own = notice.subject == self.pane.known.id;
        match (&mut self.phase, notice.kind) {
            (Phase::Requested, _) if line == self.marker.as_bytes() => {
                self.phase = Phase::Capturing(Vec::new())
            }
            (Phase::Capturing(lines), _) if line == self.marker.as_bytes() => {
                let screen = tmux::split(lines, |_| {}).and_then(|replies| Screen::of(&replies));
                let Some(Screen { columns, rows, drawing }) = screen else {
                    return teller.hang_up();
                };
                let _ = self.shown.send(Shown::Screen { columns, rows });
                (self.phase, self.titles) = (Phase::Live, TitleFilter::default());
                self.show(drawing.into());
                if self.allowed < MAX_BEHIND {
                    self.allowed = self.behind + CAUGHT_UP;
                }
                if self.is_outdated {
                    self.ask_for_screen(teller, HISTORY);
                }
            }
            (Phase::Capturing(lines), _) => lines.push(line.into()),
            (Phase::Live, b"%extended-output") if is_own && self.behind > self.allowed => {
                (self.phase, self.allowed) = (Phase::Skipping, 0);
                teller.tell(flow(&self.pane.known.id, "pause"));
            }
            (Phase::Live, b"%extended-output") if is_own => {
                let output = self.titles.pass(notice.output());
                self.show(output);
            }
            (Phase::Live, b"%pause") if is_own => self.ask_for_screen(teller, HISTORY_IN_FLOOD),
            (Phase::Live, b"%layout-change") => self.ask_for_screen(teller, HISTORY),
            (Phase::Requested, b"%layout-change") => self.is_outdated = true,
            (_, b"%session-changed") => teller.hang_up(),
            _ => {}
        }
    }
}

impl Listener for Arc<Mutex<Flow>> {
    const STREAMS: bool = true;

    fn notified(&mut self, line: &[u8], teller: &Teller) {
        self.lock().hear(line, teller);
    }
}

impl Terminal {
    pub async fn view(&self) -> Result<View> {
        let (pane, (sender, shown)) = (self.pane.clone(), mpsc::unbounded_channel());
        let flow = Arc::new(Mutex::new(Flow {
            pane: pane.clone(),
            marker: format!("m{}", Uuid::new_v4().simple()),
            phase: Phase::Skipping,
            behind: 0,
            allowed: MAX_BEHIND,
            is_outdated: false,
            titles: TitleFilter::default(),
            shown: sender,
        }));
        let session = pane.facts(true).await??.session_id;
        let control = pane.link.attach_listener(&session, flow.clone()).await.map_err(Gone::or_fault)?;
        flow.lock().ask_for_screen(&control.teller, HISTORY);
        let mut looks = tokio::time::interval_at(tokio::time::Instant::now() + LOOK_EVERY, LOOK_EVERY);
        looks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        Ok(View { pane, control, flow, shown, looks, has_ended: false })
    }
}

impl View {
    /// Dropping the future loses nothing.
    pub async fn next(&mut self) -> Shown {
        loop {
            let is_closed = tokio::select! {
                biased;
                Some(shown) = self.shown.recv() => return shown,
                () = self.control.closed.cancelled() => true,
                _ = self.looks.tick(), if !self.has_ended => false,
            };
            if !is_closed && self.pane.seems_alive() {
                continue;
            }
            match self.pane.facts(false).await {
                Ok(Err(_)) => return Shown::Gone,
                _ if is_closed => return Shown::Interrupted,
                Ok(Ok(facts)) if facts.is_dead => {
                    self.has_ended = true;
                    // tmux drops output that it had not passed on by then.
                    let mut flow = self.flow.lock();
                    if matches!(flow.phase, Phase::Live) {
                        flow.ask_for_screen(&self.control.teller, HISTORY);
                    }
                    return Shown::Ended(facts.exit_status);
                }
                _ => {}
            }
        }
    }

    /// The window has drawn so many more bytes.
    pub fn drawn(&self, bytes: usize) {
        let mut flow = self.flow.lock();
        flow.behind = flow.behind.saturating_sub(bytes);
        if matches!(flow.phase, Phase::Skipping) && flow.behind < CAUGHT_UP {
            flow.ask_for_screen(&self.control.teller, HISTORY_IN_FLOOD);
        } else if matches!(flow.phase, Phase::Live) {
            flow.allowed = MAX_BEHIND;
        }
    }
}
