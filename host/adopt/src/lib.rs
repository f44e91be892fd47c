//! Moves the MCP servers, plugins and skills that assistants run outside the sandbox into Cordon.
//!
//! A [`Proposal`] says what was found, and what would become of it. An [`Adopter`] then takes each candidate through
//! steps after any of which it can be used in one place or the other. This runs in the owner's own process.

mod adopter;
mod approvals;
mod candidate;
mod install;
mod naming;
mod proposal;
mod recipe;

pub use crate::adopter::{Adopter, Owner};
pub use crate::candidate::{Candidate, Description, Kind, Outlook};
pub use crate::proposal::Proposal;
