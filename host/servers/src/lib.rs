//! Runs MCP servers that were not written for Cordon. One starts at its first call, serves the sessions of its
//! checkout, and stops when it is idle. Nothing here installs a server, or decides a grant.

mod advice;
mod connection;
mod exchange;
mod greeting;
mod instance;
mod launch;
mod life;
mod output;
mod pool;
mod prompts;
mod reader;
mod resources;
mod rpc;
mod trial;

pub use crate::exchange::{Answer, Event, Exchange, Outcome};
pub use crate::pool::{Client, Servers, SessionId};
pub use crate::resources::Subscription;
pub use crate::rpc::{ELICITATION, RpcError, SAMPLING};
