//! One module for each subcommand.

mod attending;
pub mod audit;
mod browser;
pub mod channel;
mod consent;
pub mod daemon;
pub mod demo;
mod describe;
pub mod doctor;
pub mod ext;
pub mod guard;
pub mod manual;
pub mod mcp;
pub mod memory;
pub mod open;
pub mod optimize;
pub mod panes;
pub mod run;
pub mod scan;
mod scratch;
pub mod secret;
pub mod setup;
pub mod skill;
pub mod slash_commands;
pub mod token;
pub mod tool;
pub mod ui;
pub mod undo;
pub mod update;

use anyhow::Result;
use cordon_client::Client;
use cordon_home::Home;
use cordon_policy::Principal;
use serde::Serialize;

use crate::output;

fn client(principal: Principal) -> Result<Client> {
    Ok(Client::new(Home::from_env()?, principal, std::env::current_exe))
}

fn owner() -> Result<Client> {
    client(Principal::Owner)
}

/// The flag of a command that reports.
#[derive(clap::Args, Clone, Copy)]
pub struct Format {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Format {
    /// Prints the value as JSON, or as `in_words` puts it.
    fn report<T: Serialize>(self, value: &T, in_words: impl FnOnce(&T) -> String) -> Result<()> {
        if self.json {
            return output::print_json(value);
        }
        Some(in_words(value)).filter(|words| !words.is_empty()).map_or(Ok(()), output::print)
    }
}
