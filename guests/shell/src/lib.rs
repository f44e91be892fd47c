//! Cordon's shell parser. The guard uses it in WebAssembly, and workflows and chats use it on the host.
//!
//! It has no dependencies, since it is linked into the guard and into `cordon-hook`, which must both stay small.

mod escapes;
mod markers;
mod parser;
pub mod source_map;
pub mod syntax;
#[cfg(test)]
mod tests;

pub use self::escapes::{closing_quote, unescape};
pub use self::markers::{is_marker, unmarked};
pub use self::parser::{Fault, Script, parse, parse_first_chain, parse_leniently, parse_sh};
