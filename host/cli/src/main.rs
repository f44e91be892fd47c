//! The `cordon` command. Each subcommand is a thin face of one of the daemon's operations.

mod commands;
mod connect;
mod help;
mod install;
mod output;
#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::commands::{
    adopt, audit, channel, daemon, demo, doctor, ext, guard, manual, mcp, memory, open, optimize, panes,
    plugin, run, scan, secret, setup, shipped, skill, slash_commands, token, tool, ui, undo, update,
};
use crate::help::example;

/// Runs strangers' tools for your coding assistants, each in a sandbox
#[derive(Parser)]
#[command(name = "cordon", version, after_help = example!("cordon demo", "cordon init", "cordon ext install bundled:search"))]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Show the sandbox at work, in a throwaway home
    #[command(after_help = example!("cordon demo"))]
    Demo,
    Init(setup::Init),
    Adopt(adopt::Args),
    Doctor(doctor::Args),
    Reload(setup::Reload),
    Update(update::Args),
    Uninstall(setup::Uninstall),
    /// Manage the slash commands that every assistant gets
    #[command(subcommand, after_help = example!("cordon commands list", "cordon commands new commit"))]
    Commands(slash_commands::Command),
    /// List or switch off the skills, commands and agents that come with Cordon
    #[command(subcommand, after_help = example!("cordon shipped list", "cordon shipped disable --all"))]
    Shipped(shipped::Command),
    /// Install, manage and build extensions
    #[command(subcommand, after_help = example!("cordon ext install ./notes.wasm", "cordon ext list"))]
    Ext(ext::Command),
    /// Install strangers' skills, and run their scripts in a container
    #[command(subcommand, after_help = example!("cordon skill install anthropics/skills --skill pdf", "cordon skill list"))]
    Skill(skill::Command),
    /// Install plugins and their marketplaces, confined
    #[command(subcommand, after_help = example!("cordon plugin install obra/superpowers", "cordon plugin list"))]
    Plugin(plugin::Command),
    /// Search and tend what your assistants have learned
    #[command(subcommand, after_help = example!("cordon memory search 'login redirect'", "cordon memory review"))]
    Memory(memory::Command),
    Run(run::Args),
    /// Let an assistant try changes against a benchmark, and keep those that win
    #[command(subcommand, visible_alias = "autoresearch", after_help = example!("cordon optimize start 'cut the test suite to under 20s'"))]
    Optimize(optimize::Command),
    Scan(scan::Args),
    /// Keep tokens that extensions can use and never see
    #[command(subcommand, after_help = example!("gh auth token | cordon secret set github --host api.github.com"))]
    Secret(secret::Command),
    Tool(tool::Args),
    Mcp(mcp::Args),
    /// Answer an assistant's event, read from standard input; the same as cordon-hook
    #[command(after_help = example!("cordon hook claude < event.json"))]
    Hook {
        /// The assistant's name, and then perhaps `--home DIR` or `--xdg CONFIG STATE CACHE`
        #[arg(required = true, trailing_var_arg = true, value_name = "ASSISTANT")]
        arguments: Vec<OsString>,
    },
    /// Ask the guard about a command, or switch its rules
    #[command(subcommand, after_help = example!("cordon guard check 'git push --force'"))]
    Guard(guard::Command),
    Approve(guard::Approve),
    Send(panes::send::Args),
    /// Wait for a tmux pane's output, or for the assistant in it
    #[command(subcommand, after_help = example!("cordon wait output Tests --match PASS"))]
    Wait(panes::wait::Command),
    Automation(panes::automation::Args),
    Open(open::Args),
    /// Manage the window's channels and threads, and what their containers may reach
    #[command(subcommand, after_help = example!("cordon channel list", "cordon channel grant ch-1 packages"))]
    Channel(channel::Command),
    #[command(name = "ui:state")]
    UiState(ui::State),
    #[command(name = "ui:run")]
    UiRun(ui::Run),
    Undo(undo::Args),
    Audit(audit::Args),
    Token(token::Args),
    /// Control the daemon, which any other command starts when it needs it
    #[command(subcommand, after_help = example!("cordon daemon status --json"))]
    Daemon(daemon::Command),
    Completions(manual::Completions),
    #[command(hide = true)]
    Man(manual::Man),
}

/// A skill's every script starts this, and setting up the other commands would be a noticeable part of its run.
#[derive(Parser)]
enum SkillAlone {
    #[command(subcommand)]
    Skill(skill::Command),
}

/// Help and errors always come from the whole command.
fn parse() -> Command {
    match std::env::args_os().nth(1).is_some_and(|first| first == "skill").then(SkillAlone::try_parse) {
        Some(Ok(SkillAlone::Skill(command))) => Command::Skill(command),
        _ => Cli::parse().command,
    }
}

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    #[cfg(target_os = "linux")]
    if let Some(code) = cordon_container::helper::run(&arguments) {
        return code.into();
    }
    if let [flag, folder] = &arguments[..]
        && flag == cordon_panes::HOST_FLAG
    {
        return cordon_daemon::hold_pane(folder.as_ref()).map_or_else(report, Into::into);
    }
    if arguments.first().is_some_and(|first| first == cordon_workspace::inside::FLAG) {
        let arguments: Vec<_> = arguments[1..].iter().map(|word| word.to_string_lossy().into()).collect();
        return cordon_workspace::inside::run(&arguments).map_or_else(report, |()| ExitCode::SUCCESS);
    }
    let done = match parse() {
        Command::Demo => demo::run(),
        Command::Init(args) => setup::init(args),
        Command::Adopt(args) => adopt::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Reload(args) => setup::reload(args),
        Command::Update(args) => update::run(args),
        Command::Uninstall(args) => setup::uninstall(args),
        Command::Commands(command) => slash_commands::run(command),
        Command::Shipped(command) => shipped::run(command),
        Command::Ext(command) => ext::run(command),
        Command::Skill(command) => skill::run(command),
        Command::Plugin(command) => plugin::run(command),
        Command::Memory(command) => memory::run(command),
        Command::Run(args) => run::run(args),
        Command::Optimize(command) => optimize::run(command),
        Command::Scan(args) => scan::run(args),
        Command::Secret(command) => secret::run(command),
        Command::Tool(args) => tool::run(args),
        Command::Mcp(args) => mcp::run(args),
        Command::Hook { arguments } => {
            return cordon_client::hook::run(&arguments, std::env::current_exe).into();
        }
        Command::Guard(command) => guard::run(command),
        Command::Approve(args) => guard::approve(args),
        Command::Send(args) => panes::send::run(args),
        Command::Wait(command) => panes::wait::run(command),
        Command::Automation(args) => panes::automation::run(args),
        Command::Open(args) => open::run(args),
        Command::Channel(command) => channel::run(command),
        Command::UiState(args) => ui::state(args),
        Command::UiRun(args) => ui::run(args),
        Command::Undo(args) => undo::run(args),
        Command::Audit(args) => audit::run(args),
        Command::Token(args) => token::run(args),
        Command::Daemon(command) => daemon::run(command),
        Command::Completions(args) => manual::completions(args, Cli::command()),
        Command::Man(args) => manual::man(args, Cli::command()),
    };
    done.map_or_else(report, |()| ExitCode::SUCCESS)
}

fn report(error: anyhow::Error) -> ExitCode {
    if error.is::<output::ReaderLeft>() {
        return ExitCode::SUCCESS;
    } else if let Some(output::Reported(code)) = error.downcast_ref() {
        return (*code).into();
    }
    let message = format!("error: {error:#}");
    output::note(&message);
    cordon_daemon::remedy(&message).inspect(|remedy| output::note(format!("  {remedy}")));
    ExitCode::FAILURE
}
