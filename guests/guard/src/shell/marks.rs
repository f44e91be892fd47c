//! The marks that stand for text which is not known, and say where it came from.
//!
//! They are made of the characters that [`cordon_shell::is_marker`] reserves.

/// Stands for what is not known until the command runs.
pub const UNKNOWN: char = '\u{fffc}';

/// Unknown text that came from the network.
pub const DOWNLOADED: &str = "\u{fffc}\u{fdd0}";

/// Unknown text that came out of a decoder.
pub const DECODED: &str = "\u{fffc}\u{fdd1}";

/// Unknown text that names a branch, a tag or a commit.
pub const REVISION: &str = "\u{fffc}\u{fdd7}";

/// A token for a well-known service.
pub const TOKEN: &str = "\u{fffc}\u{fdd9}";

/// Any other single secret.
pub const PASSWORD: &str = "\u{fffc}\u{fdda}";

/// The whole environment, or another list of settings that has secrets among them.
pub const ENVIRONMENT: &str = "\u{fffc}\u{fddb}";

/// What a project's file of secrets holds, such as `.env`.
pub const SECRET_FILE: &str = "\u{fffc}\u{fddc}";

/// The ids of processes, containers or tmux sessions that have nothing to do with each other.
pub const PROCESSES: &str = "\u{fffc}\u{fddd}";

/// The jobs that the user's crontab has now.
pub const CRONTAB: &str = "\u{fffc}\u{fdde}";

/// Every key of a Redis database.
pub const ALL_KEYS: &str = "\u{fffc}\u{fddf}";

/// Separates the fields of a word, and the items of an array.
pub const SPLIT: &str = "\u{fdd2}";

pub fn unknown() -> String {
    UNKNOWN.into()
}
