//! End-to-end tests: the real `cordon`, with real components, each test in a home of its own.

mod authoring;
mod calls;
mod commands;
mod containers;
mod context;
mod crashes;
mod daemon;
mod escapes;
mod examples;
mod files;
mod hooks;
mod http;
mod install;
mod languages;
mod limits;
mod manage;
mod mcp;
mod net;
mod plain;
mod protected;
mod python_scripts;
mod registry;
mod setup;
mod skills;
mod support;
mod update;
