//! What a snapshot could not keep, in words for whoever decides on the call.

use std::path::{Path, PathBuf};

use cordon_policy::{format_bytes, text};
use rustix::io::Errno;

/// How many paths are named for each cause, and how many causes.
const NAMED: usize = 3;

#[derive(Debug, Clone, PartialEq)]
pub enum Cause {
    /// With the limit in bytes.
    TooLarge(u64),
    OutOfTime,
    Unreadable(Errno),
    Journal(Errno),
    Git(String),
}

#[derive(Default)]
pub struct Missed {
    /// Each cause with its first few paths, and how many it has in all.
    causes: Vec<(Cause, Vec<PathBuf>, usize)>,
}

impl Missed {
    pub fn add(&mut self, path: PathBuf, cause: Cause) {
        match self.causes.iter_mut().find(|(known, ..)| *known == cause) {
            Some((_, paths, _)) if paths.contains(&path) => {}
            Some((_, paths, count)) => {
                paths.extend((paths.len() < NAMED).then_some(path));
                *count += 1;
            }
            None => self.causes.push((cause, vec![path], 1)),
        }
    }

    /// Paths in the checkout are given from there.
    pub fn describe(&self, checkout: Option<&Path>) -> Option<String> {
        let shown = |path: &PathBuf| {
            let inside = checkout.and_then(|checkout| path.strip_prefix(checkout).ok());
            text::line(&inside.filter(|inside| *inside != "").unwrap_or(path).to_string_lossy(), 120)
        };
        let describe = |(cause, paths, count): &(Cause, Vec<PathBuf>, usize)| {
            let more =
                if *count > paths.len() { format!(" and {} more", count - paths.len()) } else { "".into() };
            format!("{}{more} ({cause})", paths.iter().map(shown).collect::<Vec<_>>().join(", "))
        };
        let described: Vec<String> = self.causes.iter().take(NAMED).map(describe).collect();
        (!described.is_empty()).then(|| described.join("; "))
    }
}

impl std::fmt::Display for Cause {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let kind = |error: &Errno| std::io::Error::from(*error).kind();
        match self {
            Self::TooLarge(limit) => {
                write!(f, "more than the {} that is kept for a call", format_bytes(*limit))
            }
            Self::OutOfTime => f.write_str("too much to keep in time, or on a disk that is too slow"),
            Self::Unreadable(error) => write!(f, "can't be read: {}", kind(error)),
            Self::Journal(Errno::NOSPC | Errno::DQUOT) => f.write_str("the journal's disk is full"),
            Self::Journal(error) => write!(f, "the journal can't be written: {}", kind(error)),
            Self::Git(complaint) => f.write_str(&text::line(complaint, 200)),
        }
    }
}
