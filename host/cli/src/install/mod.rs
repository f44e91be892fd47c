//! What the commands that install share. The daemon stages and installs; this side shows the owner what it staged, and asks.

pub mod consent;
pub mod describe;
pub mod flow;
pub mod plugin;
pub mod scripts;
