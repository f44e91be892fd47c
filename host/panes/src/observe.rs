//! Sees other programs' `send-keys` and `capture-pane`, by two hooks.
//!
//! They add to a hidden variable of bounded length, and start no process. So they do no harm if Cordon is killed
//! before it can take them out.

use std::sync::Arc;

use tokio::sync::Notify;

use crate::link::Link;
use crate::tmux::{Control, Listener, Teller, quote};

/// In characters, which is about a thousand commands.
const KEPT: usize = 16_000;

const HOOKS: [&str; 2] = ["after-send-keys", "after-capture-pane"];

pub struct Sightings(pub Arc<Notify>);

impl Listener for Sightings {
    const STREAMS: bool = false;

    fn notified(&mut self, line: &[u8], _: &Teller) {
        if line.starts_with(b"%subscription-changed cordon ") {
            self.0.notify_one();
        }
    }
}

/// They differ between two installations, which may share a server.
struct Names {
    variable: String,
    hooks: [String; 2],
}

impl Names {
    fn of(link: &Link) -> Self {
        let own = link.shared.store.environment.as_fields().0;
        Self {
            variable: format!("CORDON_SEEN_{own:08x}"),
            hooks: HOOKS.map(|hook| format!("{hook}[{}]", 1000 + own % 9000)),
        }
    }

    /// `11` while both hooks are there, and then what they have seen.
    fn report(&self) -> String {
        let Self { variable, hooks: [send, capture] } = self;
        format!("#{{?{send},1,0}}#{{?{capture},1,0}}#{{{variable}}}")
    }
}

/// With `-p`, a capture ignores its buffer's name, by which the hook knows Cordon's own.
pub fn own_capture(link: &Link) -> String {
    format!("capture-pane -p -b {}", Names::of(link).variable)
}

pub async fn install(link: &Link, control: &Control) {
    let names = Names::of(link);
    let Names { variable, hooks: [send, capture] } = &names;
    let hook = |name: &str, unless: &str, letter: char| {
        let note = format!(
            "set-environment -ghF {variable} '#{{=-{KEPT}:{variable}}} {letter}#{{pane_id}}.#{{pane_pid}}'"
        );
        let command = format!("if-shell -F '#{{?{unless},0,1}}' {{ {note} }}");
        format!("set-hook -g {} {}", quote(name), quote(&command))
    };
    let commands = [
        // Copy mode and the mouse work by `send-keys` too.
        hook(send, "#{||:#{hook_flag_X},#{hook_flag_M}}", 's'),
        hook(capture, &format!("#{{==:#{{hook_flag_b}},{variable}}}"), 'c'),
        format!("refresh-client -B {}", quote(&format!("cordon::{}", names.report()))),
    ];
    let replies = control.run(commands.join(" ; ")).await;
    link.journal.set_observing(replies.is_ok_and(|replies| replies.iter().all(Result::is_ok)));
}

pub async fn uninstall(link: &Link, control: &Control) {
    let Names { variable, hooks } = Names::of(link);
    let [send, capture] = hooks.map(|hook| quote(&hook));
    let _ = control
        .run(format!("set-hook -gu {send} ; set-hook -gu {capture} ; set-environment -gu {variable}"))
        .await;
    link.journal.set_observing(false);
}

/// Moves what the hooks have seen to the journal, and puts them back if a reload of tmux's settings took them out.
pub async fn collect(link: &Arc<Link>, control: &Control) {
    let names = Names::of(link);
    let take =
        format!("display-message -p {} ; set-environment -gu {}", quote(&names.report()), names.variable);
    let Ok(Some(Ok(report))) = control.run(take).await.map(|replies| replies.into_iter().next()) else {
        return;
    };
    let Some((hooks, seen)) = report.split_at_checked(2) else { return };
    if hooks != "11" {
        link.journal.note_gap("hooks-replaced");
        install(link, control).await;
    }
    if seen.len() > KEPT {
        link.journal.note_gap("retention-overflow");
    }
    if seen.is_empty() {
        return;
    }
    let _ = link.list(false).await;
    // What comes before the first space was cut.
    for (letter, process) in seen.split(' ').skip(1).filter_map(|sighting| sighting.split_at_checked(1)) {
        let known = link.known.lock().get(&link.lifetime_of(process)).cloned();
        match known {
            Some(known) => link.journal.observed(link.endpoint(&known), letter == "s"),
            None => link.journal.note_gap("unresolved-target"),
        }
    }
}
