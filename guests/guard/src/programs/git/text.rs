//! Which of git's arguments are messages or search patterns, which the user's patterns pass over.

use super::GLOBAL_VALUED;
use crate::options::{Options, is_among};

/// For each argument, where a message or a search pattern starts in it, if one does.
pub fn text_starts(arguments: &[String]) -> Vec<Option<usize>> {
    let mut starts = vec![None; arguments.len()];
    let Some((command, rest)) = Options::leading(arguments, GLOBAL_VALUED).1.split_first() else {
        return starts;
    };
    let letters: &[char] = match command.as_str() {
        "commit" | "tag" | "notes" | "stash" | "merge" => &['m'],
        "log" | "show" | "diff" => &['S', 'G'],
        "grep" => &['e'],
        _ => return starts,
    };
    let has_text_operands = command == "grep" || rest.first().is_some_and(|first| first == "save");
    let mut is_value = false;
    for (word, start) in rest.iter().zip(&mut starts[arguments.len() - rest.len()..]) {
        if is_value || has_text_operands && !word.starts_with('-') {
            (*start, is_value) = (Some(0), false);
            continue;
        }
        let name = word.split('=').next().unwrap_or(word);
        let name_end = match word.starts_with("--") {
            true => is_among(name, "--message --grep").then_some(name.len()),
            false => word.find(letters).filter(|_| word.starts_with('-')).map(|at| at + 1),
        };
        (*start, is_value) = (name_end, name_end == Some(word.len()));
    }
    starts
}
