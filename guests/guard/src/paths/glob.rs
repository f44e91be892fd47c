//! Compares paths that may hold wildcards. Nothing here looks at the disk.

/// Where a path lies, seen from another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Apart,
    /// It is the other, or inside it.
    Within,
    /// It holds the other, which is hidden if a name on the way there starts with a dot.
    Above {
        is_hidden: bool,
    },
}

pub fn has_wildcard(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

pub fn parts(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.split('/').filter(|part| !part.is_empty())
}

/// Where `given`, as the shell would expand it, may lie from the plain path `target`.
pub fn reach(given: &str, target: &str) -> Reach {
    let (mut own, mut targets) = (parts(given), parts(target));
    while let Some(name) = targets.next() {
        match own.next() {
            None => {
                return Reach::Above {
                    is_hidden: name.starts_with('.') || targets.any(|name| name.starts_with('.')),
                };
            }
            Some("**") => {
                let last = own.next_back().unwrap_or("*");
                let is_reached = covers(last, targets.next_back().unwrap_or(name));
                return if is_reached { Reach::Within } else { Reach::Apart };
            }
            Some(part) if covers(part, name) => {}
            Some(_) => return Reach::Apart,
        }
    }
    Reach::Within
}

/// As [`matches`], with the shell's rule that a wildcard doesn't stand for a leading dot.
pub fn covers(pattern: &str, name: &str) -> bool {
    pattern == name || (pattern.starts_with('.') || !name.starts_with('.')) && matches(pattern, name)
}

pub fn matches(pattern: &str, name: &str) -> bool {
    let (pattern, name) = (pattern.as_bytes(), name.as_bytes());
    // Most names differ in their ending, which spares trying a leading `*` at every place.
    if pattern.last().is_some_and(|last| !b"*?]".contains(last) && name.last() != Some(last)) {
        return false;
    }
    let (mut at, mut position, mut last_star) = (0, 0, None);
    while position < name.len() {
        if pattern.get(at) == Some(&b'*') {
            (at, last_star) = (at + 1, Some((at + 1, position)));
        } else if let Some(length) = step(&pattern[at..], name[position]) {
            (at, position) = (at + length, position + 1);
        } else if let Some((after, from)) = last_star {
            (at, position, last_star) = (after, from + 1, Some((after, from + 1)));
        } else {
            return false;
        }
    }
    pattern[at..].iter().all(|&byte| byte == b'*')
}

/// How much of the pattern's start stands for this byte, if it does.
fn step(pattern: &[u8], byte: u8) -> Option<usize> {
    let class_end = || pattern.iter().take(64).skip(2).position(|&own| own == b']').map(|at| at + 2);
    match *pattern.first()? {
        b'[' if let Some(end) = class_end() => {
            let is_negated = matches!(pattern[1], b'!' | b'^');
            let class = &pattern[1 + usize::from(is_negated)..end];
            let in_range =
                class.windows(3).any(|range| range[1] == b'-' && (range[0]..=range[2]).contains(&byte));
            ((in_range || class.contains(&byte)) != is_negated).then_some(end + 1)
        }
        own => (own == b'?' || own == byte).then_some(1),
    }
}
