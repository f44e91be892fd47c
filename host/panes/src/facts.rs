//! What tmux says of a pane.

use cordon_policy::text;
use uuid::Uuid;

use crate::tmux::quote;

pub const CREDENTIAL_OPTION: &str = "@cordon_source_credential_v1";

pub const MAX_LABEL: usize = 160;

const BRIEF: [&str; 9] = [
    "pane_id",
    "pane_pid",
    "session_name",
    "pane_title",
    CREDENTIAL_OPTION,
    "pane_dead",
    "pane_dead_status",
    "pane_dead_signal",
    "pane_tty",
];

/// tmux looks some of these up in the system, for each pane.
const FURTHER: [&str; 14] = [
    "session_id",
    "window_linked_sessions_list",
    "window_index",
    "pane_index",
    "pane_input_off",
    "cursor_x",
    "cursor_y",
    "pane_width",
    "@agent_state",
    "@ide_name",
    "@ide_role",
    "pane_current_command",
    "pane_current_path",
    "window_name",
];

/// The command of a pane that relays a container's own terminal, whose programs can't be seen from here.
pub const RELAYED: &str = "container";

#[derive(Debug, Clone, Default)]
pub struct Facts {
    pub id: String,
    pub pid: String,
    pub session: String,
    pub title: String,
    pub credential: String,
    pub is_dead: bool,
    pub exit_status: Option<i32>,
    pub session_id: String,
    /// The names of all that have its window, with commas between.
    pub sessions: String,
    /// As in `2.0`.
    pub place: String,
    pub ignores_input: bool,
    pub tty: String,
    /// Column and row.
    pub cursor: (usize, usize),
    pub width: usize,
    pub agent_state: String,
    pub name: String,
    pub role: String,
    pub command: String,
    pub directory: String,
    pub window: String,
}

impl Facts {
    /// A name or a path may hold any character, so a word that no pane can know ends each field.
    pub fn format(is_detailed: bool) -> (String, String) {
        let end = format!("|{:x}|", Uuid::new_v4().as_u64_pair().1);
        let fields = BRIEF.iter().chain(if is_detailed { FURTHER.as_slice() } else { &[] });
        (quote(&fields.map(|field| format!("#{{{field}}}{end}")).collect::<String>()), end)
    }

    /// Of the fields that one pane has in that format.
    pub fn count(is_detailed: bool) -> usize {
        BRIEF.len() + if is_detailed { FURTHER.len() } else { 0 }
    }

    pub fn parse(fields: &[&str]) -> Self {
        let mut fields = fields.iter();
        let mut next = || fields.next().copied().unwrap_or_default().to_owned();
        let number = |field: String| field.parse().unwrap_or(0);
        let mut facts = Self {
            id: next().trim_start().into(),
            pid: next(),
            session: label(&next()).unwrap_or("unnamed".into()),
            title: next(),
            credential: next(),
            is_dead: next() == "1",
            exit_status: next().parse().ok().or(next().parse().ok().map(|signal: i32| 128 + signal)),
            tty: next(),
            session_id: next(),
            sessions: next(),
            place: format!("{}.{}", next(), next()),
            ignores_input: next() == "1",
            cursor: (number(next()), number(next())),
            width: number(next()),
            agent_state: next(),
            name: next(),
            role: next(),
            command: next(),
            directory: next(),
            window: next(),
        };
        // With no process in the foreground, tmux knows no path, and names the program that the pane began with.
        if facts.command == "cordon" && facts.directory.is_empty() && !facts.is_dead {
            facts.command = RELAYED.into();
        }
        facts
    }
}

pub fn label(text: &str) -> Option<String> {
    // Its limit is in UTF-16 units.
    let mut label = text::line(text, MAX_LABEL);
    while label.encode_utf16().count() > MAX_LABEL {
        label.pop();
    }
    Some(label).filter(|label| !label.is_empty())
}
