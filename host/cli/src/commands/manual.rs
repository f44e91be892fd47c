//! Completions and man pages, from the same definitions as `--help`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap_complete::Shell;

use crate::help::example;
use crate::output;

/// Print the script that completes Cordon's commands in a shell
#[derive(clap::Args)]
#[command(after_help = example!(
    "cordon completions bash > ~/.local/share/bash-completion/completions/cordon",
    "cordon completions fish > ~/.config/fish/completions/cordon.fish"
))]
pub struct Completions {
    shell: Shell,
}

/// Write a man page for each command
#[derive(clap::Args)]
pub struct Man {
    folder: PathBuf,
}

pub fn completions(Completions { shell }: Completions, mut cordon: clap::Command) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut cordon, "cordon", &mut script);
    output::print(String::from_utf8(script)?)
}

pub fn man(Man { folder }: Man, cordon: clap::Command) -> Result<()> {
    let written = std::fs::create_dir_all(&folder).and_then(|()| clap_mangen::generate_to(cordon, &folder));
    written.with_context(|| format!("can't write in {}", folder.display()))
}
