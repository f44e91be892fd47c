//! What an undo would do, with a diff for each text file.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use cordon_protocol::undo::{UndoAction, UndoStep};
use rustix::fs::OFlags;

use super::entry::Entry;
use super::plan::{Step, aside, beside, blocker, has_earlier_content, plan};
use super::tree::ItemId;
use crate::Kind;
use crate::spot::Spot;

/// A larger file gets no diff, and nor does any once this much has been shown.
const MAX_FILE: u64 = 1 << 20;
const MAX_DIFFS: usize = 4 << 20;

/// After this the diff is coarser, and still right.
const DIFF_PATIENCE: Duration = Duration::from_millis(200);

pub fn preview(entry: &Entry) -> Vec<UndoStep> {
    let plan = plan(entry);
    let steps: HashMap<ItemId, Step> = plan.iter().copied().collect();
    let shown = |path: &Path| path.to_string_lossy().into_owned();
    // A file that was replaced, as by a rename, is two items in the journal and one to the user.
    let with = |wanted: Step| plan.iter().filter(move |(_, step)| *step == wanted);
    let removed: HashMap<PathBuf, ItemId> =
        with(Step::Remove).map(|(id, _)| (entry.tree.path(*id), *id)).collect();
    let replacements: HashMap<ItemId, ItemId> = with(Step::Recreate)
        .filter_map(|(id, _)| Some((*id, *removed.get(&entry.tree.original_path(*id))?)))
        .collect();
    let replacing: HashSet<&ItemId> = replacements.values().collect();
    let mut room = MAX_DIFFS;
    let mut previewed = Vec::new();
    for (id, step) in plan.into_iter().rev() {
        let (now, original) = (entry.tree.path(id), entry.tree.original_path(id));
        let kept = UndoAction::Keep { earlier: None };
        let kept_with_earlier = || UndoAction::Keep { earlier: Some(shown(&beside(&original))) };
        let (path, action, sides) = match (step, blocker(entry, id, &steps)) {
            (Step::Remove, _) if replacing.contains(&id) => continue,
            (Step::Remove, _) => (&now, UndoAction::Remove, Some((Some(id), false))),
            (Step::Exchange, _) => {
                (&now, UndoAction::Exchange { later: shown(&aside(&now)) }, Some((Some(id), true)))
            }
            (Step::Keep { with_earlier: false }, _) => (&now, kept, None),
            (Step::Keep { .. }, _) => (&now, kept_with_earlier(), None),
            (Step::Recreate, Some(there)) if has_earlier_content(entry, id, &there) => continue,
            (Step::Recreate | Step::Revert { position: true, .. }, Some(_)) => {
                (&original, kept_with_earlier(), None)
            }
            (Step::Recreate, None) => match replacements.get(&id) {
                Some(replacement) => (&original, UndoAction::Restore, Some((Some(*replacement), true))),
                None => (&original, UndoAction::Recreate, Some((None, true))),
            },
            (Step::Revert { content, position: true }, None) => {
                (&original, UndoAction::MoveBack { from: shown(&now) }, content.then_some((Some(id), true)))
            }
            (Step::Revert { .. }, _) => (&original, UndoAction::Restore, Some((Some(id), true))),
        };
        let diff =
            sides.filter(|_| room > 0).and_then(|(there, was_there)| diff(entry, id, there, was_there));
        room = room.saturating_sub(diff.as_ref().map_or(0, String::len));
        previewed.push(UndoStep { path: shown(path), action, diff });
    }
    previewed
}

/// From the item that is `there` now to what `id` held before.
fn diff(entry: &Entry, id: ItemId, there: Option<ItemId>, was_there: bool) -> Option<String> {
    let (path, original) = (entry.tree.path(there.unwrap_or(id)), entry.tree.original_path(id));
    let spot = Spot::at(path.clone());
    let mut now = String::new();
    let mut earlier = Vec::new();
    let mut rest = None;
    if there.is_some() {
        spot.status.ok().filter(|status| status.kind == Kind::File && status.size <= MAX_FILE)?;
        rest.insert(spot.open(OFlags::RDONLY, 0).ok()?).read_to_string(&mut now).ok()?;
    }
    if there != Some(id) {
        rest = entry.linked(id).and_then(|path| File::open(path).ok());
    }
    if was_there {
        let stamp = entry.tree.items[id].before.as_ref()?.stamp;
        (stamp.kind == Kind::File && stamp.size <= MAX_FILE).then_some(())?;
        for block in entry.content(id, rest.as_ref()) {
            earlier.extend(block.ok()?.1);
        }
    }
    let earlier = String::from_utf8(earlier).ok().filter(|earlier| *earlier != now)?;
    (!earlier.contains('\0') && !now.contains('\0')).then_some(())?;
    let name =
        |is_there, path: &Path| if is_there { path.to_string_lossy().into() } else { "/dev/null".to_owned() };
    let lines = similar::TextDiff::configure().timeout(DIFF_PATIENCE).diff_lines(&now, &earlier);
    Some(lines.unified_diff().header(&name(there.is_some(), &path), &name(was_there, &original)).to_string())
}
