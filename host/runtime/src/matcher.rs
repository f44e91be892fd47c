//! The pattern with which a hook subscribes to some tools only.

use regex::{Regex, RegexBuilder};

/// The bytes that a compiled pattern may take. A list of tool names needs far fewer.
const MAX_MEMORY: usize = 256 << 10;

/// A matcher must match the whole name.
pub fn compile(matcher: &str) -> Result<Regex, regex::Error> {
    Regex::new(matcher)?;
    RegexBuilder::new(&format!("^(?:{matcher})$")).size_limit(MAX_MEMORY).build()
}
