//! MCP servers that were not written for Cordon.

mod bad_input;
mod lifetime;
mod pins;
mod protocol;
mod remote;
mod routes;
mod sources;
mod wasm;
