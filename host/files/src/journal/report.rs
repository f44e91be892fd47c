//! Puts an undo's steps as the user sees them.

use std::path::Path;

use cordon_protocol::undo::{UndoAction, UndoStep};

use super::repositories;

/// Sorts the steps, and joins those of one path. A file that was replaced, or that something else changed in the middle
/// of the entry, is two items in the journal and one to the user.
pub fn by_path(mut steps: Vec<UndoStep>) -> Vec<UndoStep> {
    // Git gives an object that it has already a new time, and nobody cares that this is put back.
    steps
        .retain(|step| step.action != UndoAction::Restore || !repositories::is_object(Path::new(&step.path)));
    steps.sort_by(|a, b| a.path.cmp(&b.path));
    steps.dedup_by(|next, first| {
        let joined = joined(&first.action, &next.action).or(joined(&next.action, &first.action));
        joined.filter(|_| first.path == next.path).map(|action| first.action = action).is_some()
    });
    steps
}

fn joined(one: &UndoAction, other: &UndoAction) -> Option<UndoAction> {
    match (one, other) {
        (UndoAction::Remove, UndoAction::Recreate) => Some(UndoAction::Restore),
        (UndoAction::Restore | UndoAction::Keep { earlier: None }, UndoAction::Keep { .. }) => {
            Some(other.clone())
        }
        _ => None,
    }
}
