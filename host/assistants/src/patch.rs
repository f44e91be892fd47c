//! What an `apply_patch` patch does to each file.

use cordon_protocol::hook::Action;

pub enum Kind {
    Add,
    Update,
    Delete,
}

pub struct Change {
    pub kind: Kind,
    pub path: String,
    pub moved_to: Option<String>,
    /// The lines of all its hunks, as they were and as they will be.
    pub old: String,
    pub new: String,
}

pub fn changes(patch: &str, absolute: impl Fn(&str) -> String) -> Vec<Change> {
    let mut changes: Vec<Change> = Vec::new();
    for line in patch.lines() {
        // Patch readers are lenient about space around a header, so a header counts wherever it stands.
        let header = line.trim().strip_prefix("*** ").and_then(|header| header.split_once(':'));
        let Some((header, path)) = header else {
            changes.last_mut().into_iter().for_each(|change| change.add_line(line));
            continue;
        };
        let path = absolute(path.trim());
        let kind = match (header, changes.last_mut()) {
            ("Move to", Some(Change { kind: Kind::Update, moved_to: moved_to @ None, .. })) => {
                *moved_to = Some(path);
                continue;
            }
            ("Add File", _) => Kind::Add,
            ("Update File" | "Move to", _) => Kind::Update,
            ("Delete File", _) => Kind::Delete,
            _ => continue,
        };
        changes.push(Change { kind, path, moved_to: None, old: String::new(), new: String::new() });
    }
    changes
}

pub fn actions(patch: &str, absolute: impl Fn(&str) -> String) -> Vec<Action> {
    let actions_of = |Change { kind, path, moved_to, .. }| match (kind, moved_to) {
        (Kind::Delete, _) => vec![Action::Delete(path)],
        (_, None) => vec![Action::Write(path)],
        (_, Some(to)) => vec![Action::Write(path.clone()), Action::Delete(path), Action::Write(to)],
    };
    changes(patch, absolute).into_iter().flat_map(actions_of).collect()
}

impl Change {
    fn add_line(&mut self, line: &str) {
        let Some((mark, text)) = line.split_at_checked(1) else { return };
        if mark == "-" || mark == " " {
            self.old.extend([text, "\n"]);
        }
        if mark == "+" || mark == " " {
            self.new.extend([text, "\n"]);
        }
    }
}
