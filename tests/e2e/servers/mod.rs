//! MCP servers that were not written for Cordon.

mod bad_input;
mod lifetime;
mod pins;
mod protocol;
pub mod remote;
mod routes;
mod routes_in_wasm;
mod sources;
mod wasm;
