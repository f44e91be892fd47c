use std::collections::BTreeSet;
use std::time::Duration;

use similar::TextDiff;

use crate::tree::{File, Tree};

const MAX_LINES_A_FILE: usize = 400;

/// After this the diff is still right, and no longer the shortest.
const PATIENCE: Duration = Duration::from_millis(200);

/// A unified diff of every file that differs. That of a long file is cut.
pub fn diff(old: &Tree, new: &Tree) -> String {
    diff_up_to(old, new, MAX_LINES_A_FILE)
}

/// As [`diff`], where the reader must see every line.
pub fn diff_whole(old: &Tree, new: &Tree) -> String {
    diff_up_to(old, new, usize::MAX)
}

fn diff_up_to(old: &Tree, new: &Tree, max_lines: usize) -> String {
    let mut whole = String::new();
    for path in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
        let before = old.get(path);
        let after = new.get(path);
        if before == after {
            continue;
        }
        let side =
            |file: Option<&File>, side: &str| file.map_or("/dev/null".into(), |_| format!("{side}/{path}"));
        whole += &format!("--- {}\n+++ {}\n", side(before, "a"), side(after, "b"));
        let text = |file: Option<&File>| file.map_or(Some(String::new()), File::text);
        let Some((before, after)) = text(before).zip(text(after)).filter(|(before, after)| before != after)
        else {
            whole += "(its mode or its binary content differs)\n";
            continue;
        };
        let unified =
            TextDiff::configure().timeout(PATIENCE).diff_lines(&before, &after).unified_diff().to_string();
        whole.extend(unified.lines().take(max_lines).map(|line| format!("{line}\n")));
        if let more @ 1.. = unified.lines().count().saturating_sub(max_lines) {
            whole += &format!("({more} more lines)\n");
        }
    }
    whole
}
