//! Claude Code's and Codex's plugins.

mod content;
mod servers;
mod sources;
