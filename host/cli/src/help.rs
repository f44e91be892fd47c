//! What every command's help has in common.

/// The end of a command's help.
macro_rules! example {
    ($($line:literal),+) => { concat!("Example:" $(, "\n  ", $line)+) };
}

pub(crate) use example;
