//! Conversations that have ended. The hook only queues one, and the work on it survives a crash.

mod projects;
mod queue;

pub use crate::queue::Conversations;
