//! The files that an `apply_patch` patch touches.

use cordon_protocol::hook::Action;

pub fn actions(patch: &str, absolute: impl Fn(&str) -> String) -> Vec<Action> {
    let mut actions = Vec::new();
    // Patch readers are lenient about space around a header, so a header counts wherever it stands.
    for (header, path) in patch.lines().filter_map(|line| line.trim().strip_prefix("*** ")?.split_once(':')) {
        let path = absolute(path.trim());
        match header {
            "Add File" | "Update File" => actions.push(Action::Write(path)),
            "Delete File" => actions.push(Action::Delete(path)),
            "Move to" => {
                if let Some(Action::Write(old)) = actions.last().cloned() {
                    actions.push(Action::Delete(old));
                }
                actions.push(Action::Write(path));
            }
            _ => {}
        }
    }
    actions
}
