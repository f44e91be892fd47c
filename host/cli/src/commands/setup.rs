//! `init`, `reload` and `uninstall`.

use anyhow::{Result, bail, ensure};
use clap::{Arg, ArgAction, ArgMatches, FromArgMatches};
use cordon_assistants::Assistant;
use cordon_client::Client;
use cordon_home::Home;
use cordon_protocol::extension::{Extension, INSTALLED_SET_ROUTE, SetStatus};
use cordon_protocol::skill::SyncFoldersRequest;
use cordon_setup::{Action, Move, Plan, Setup, Untrusted};

use crate::connect::owner;
use crate::help::example;
use crate::output;

/// Connect your assistants to Cordon's guard, context, tools, commands and agents
///
/// It changes only its own entries in their settings, and `cordon uninstall` takes them out again.
#[derive(clap::Args)]
#[command(after_help = example!("cordon init", "cordon init --all --dry-run"))]
pub struct Init {
    #[command(flatten)]
    chosen: Chosen,
    /// Every assistant that is found on this machine
    #[arg(long)]
    all: bool,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Ask nothing: take every assistant that is found unless one is named, and mark Cordon's hooks as trusted
    #[arg(long, short)]
    yes: bool,
}

/// Apply changes to your commands, agents and config.json to the connected assistants
#[derive(clap::Args)]
#[command(after_help = example!("cordon reload"))]
pub struct Reload {
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Mark Cordon's hooks as trusted, where they aren't yet, without asking
    #[arg(long, short)]
    yes: bool,
}

/// Take Cordon out of your assistants, or out of those named; your own files and extensions stay
#[derive(clap::Args)]
#[command(after_help = example!("cordon uninstall", "cordon uninstall --dry-run"))]
pub struct Uninstall {
    #[command(flatten)]
    chosen: Chosen,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

/// A flag for each assistant.
struct Chosen(Vec<&'static dyn Assistant>);

impl clap::Args for Chosen {
    fn augment_args(command: clap::Command) -> clap::Command {
        let flag = |assistant: &dyn Assistant| {
            Arg::new(assistant.name()).long(assistant.name()).help(assistant.title())
        };
        command.args(cordon_assistants::ALL.map(|assistant| flag(assistant).action(ArgAction::SetTrue)))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Chosen {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let all = cordon_assistants::ALL.into_iter();
        Ok(Self(all.filter(|assistant| matches.get_flag(assistant.name())).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|chosen| *self = chosen)
    }
}

pub fn look() -> Result<Setup> {
    Ok(Setup::read(Home::from_env()?, std::env::current_exe()?)?.working_in(std::env::current_dir().ok()))
}

pub fn lock() -> Result<Setup> {
    Ok(Setup::lock(Home::from_env()?, std::env::current_exe()?)?.working_in(std::env::current_dir().ok()))
}

fn open(dry_run: bool) -> Result<Setup> {
    if dry_run { look() } else { lock() }
}

pub fn init(Init { chosen: Chosen(mut chosen), all, dry_run, yes }: Init) -> Result<()> {
    if all || chosen.is_empty() {
        let setup = look()?;
        let found = cordon_assistants::ALL.into_iter().filter(|&assistant| setup.detects(assistant));
        let found = found.filter(|found| chosen.iter().all(|named| named.name() != found.name())).collect();
        chosen.extend(if all || yes || dry_run { found } else { choose(found)? });
    }
    let mut setup = open(dry_run)?;
    let client = owner()?;
    let tools = pre_approved_tools(&client, dry_run)?;
    if !dry_run {
        // No assistant is pointed at a guard that doesn't start, and the first conversation doesn't wait for it.
        output::with_progress("compiling the built-in hooks", || {
            client.get::<Vec<Extension>>("/api/built-ins")
        })?;
    }
    let plan = with_skills(&client, dry_run, || setup.init(&chosen, &tools))?;
    if !carry_out(&mut setup, &plan, dry_run)? {
        return Ok(());
    }
    obtain_trust(&mut setup, yes)?;
    if setup.is_connected() {
        super::panes::servers::offer(&client, !yes && output::can_ask())?;
    }
    let home = client.home();
    if !setup.is_connected() {
        output::note(format!("No assistant is connected. Name yours with {}.", flags()));
    } else if !chosen.is_empty() {
        let titles = chosen.iter().map(|assistant| assistant.title()).collect::<Vec<_>>().join(", ");
        output::note(format!("Connected: {titles}. A session that is open must be started again."));
        if cordon_config::ConfigFile::read(home)?.config.memory.enabled {
            output::note(
                "Each assistant's own model will summarise its conversations, unless memory.enabled in config.json is false.",
            );
        }
    }
    if setup.is_connected() {
        // An adoption takes the lock for each of its steps, and so does the daemon.
        drop(setup);
        super::adopt::offer(&client, !yes && output::can_ask())?;
    }
    let user = home.abbreviate(&home.root.join("user"));
    output::note(format!("Describe yourself in {user}/, and check everything with: cordon doctor"));
    Ok(())
}

fn flags() -> String {
    cordon_assistants::ALL.map(|assistant| format!("--{}", assistant.name())).join(", ")
}

fn choose(found: Vec<&'static dyn Assistant>) -> Result<Vec<&'static dyn Assistant>> {
    let remedy = format!("choose with --all or --yes, or with {}", flags());
    ensure!(output::can_ask(), "nothing was set up, since there is no terminal to ask on\n  {remedy}");
    let mut chosen = Vec::new();
    for assistant in found {
        if output::confirm(&format!("Connect {}?", assistant.title()), true)? {
            chosen.push(assistant);
        }
    }
    Ok(chosen)
}

pub fn reload(Reload { dry_run, yes }: Reload) -> Result<()> {
    if !dry_run && owner()?.home().extensions_file().exists() {
        crate::install::scripts::prepare(&owner()?.get::<Vec<_>>("/api/extensions").unwrap_or_default());
    }
    if !look()?.is_set_up()? {
        if !dry_run && owner()?.home().skills().exists() {
            sync_skills(&owner()?, None)?;
        }
        bail!("no assistant is connected\n  connect yours with: cordon init");
    }
    let mut setup = open(dry_run)?;
    let client = owner()?;
    output::notes(cordon_config::ConfigFile::read(client.home())?.notes());
    let tools = pre_approved_tools(&client, dry_run)?;
    let plan = with_skills(&client, dry_run, || setup.reload(&tools))?;
    if carry_out(&mut setup, &plan, dry_run)? {
        obtain_trust(&mut setup, yes)?;
    }
    Ok(())
}

/// Applies a changed `config.json` to the connected assistants.
pub fn follow_config() -> Result<()> {
    if look()?.is_set_up()? { reload(Reload { dry_run: false, yes: false }) } else { Ok(()) }
}

pub fn uninstall(Uninstall { chosen: Chosen(chosen), dry_run }: Uninstall) -> Result<()> {
    let mut setup = open(dry_run)?;
    let plan = setup.uninstall(&chosen)?;
    let is_done = carry_out(&mut setup, &plan, dry_run)?;
    ensure!(plan.failures.is_empty(), "{}\n  mend that, and run this again", plan.failures.join("\n"));
    if is_done && chosen.is_empty() {
        let client = owner()?;
        client.stop()?;
        let home = client.home();
        let panes = client.home().state.join("panes.sock");
        let [root, state, cache] =
            [&home.root, &home.state, &home.cache].map(|folder| home.abbreviate(folder));
        if cordon_home::socket::connect(&panes).is_ok() {
            let socket = home.abbreviate(&panes);
            output::note(format!(
                "The window's terminals still run. End them with: tmux -S {socket} kill-server"
            ));
        }
        output::note(format!(
            "Your own files stay in {root}, secrets and extensions in {state}, and caches in {cache}. Delete those that you don't want."
        ));
        let program = std::env::current_exe()?;
        let path = home.abbreviate(&program);
        output::note(match program.with_file_name("../.crates.toml").exists() {
            true => "Remove the programs with: cargo uninstall cordon".into(),
            false => format!("To remove the programs, delete {path} and cordon-hook beside it."),
        });
    }
    Ok(())
}

fn sync_skills(client: &Client, program: Option<String>) -> Result<()> {
    let notes: Vec<String> = client.send("POST", "/api/skills/sync", &SyncFoldersRequest { program })?;
    output::notes(&notes);
    Ok(())
}

/// Plans once to find any fault while nothing is written, and again once the skills' folders are there to link.
fn with_skills(client: &Client, dry_run: bool, plan: impl Fn() -> Result<Plan>) -> Result<Plan> {
    let first = plan()?;
    if dry_run {
        return Ok(first);
    }
    first.check()?;
    sync_skills(client, Some(std::env::current_exe()?.to_string_lossy().into()))?;
    plan()
}

/// The tools that need no prompt. A dry run starts no daemon for a home that has no extensions.
fn pre_approved_tools(client: &Client, dry_run: bool) -> Result<Vec<String>> {
    if dry_run && !client.home().extensions_file().exists() {
        return Ok(cordon_catalog::built_in::tools().map(|tool| tool.name.to_string()).collect());
    }
    match client.get(INSTALLED_SET_ROUTE)? {
        SetStatus { fault: Some(fault), .. } => bail!(fault),
        SetStatus { pre_approved, .. } => Ok(pre_approved.iter().map(ToString::to_string).collect()),
    }
}

/// Applies the plan, or for a dry run shows it. Says whether it was applied.
fn carry_out(setup: &mut Setup, plan: &Plan, dry_run: bool) -> Result<bool> {
    let home = Home::from_env()?;
    let (shared, generated): (Vec<_>, Vec<_>) = plan.changes.iter().partition(|change| change.is_shared);
    if dry_run {
        for change in shared.iter().chain(&generated) {
            let verb = match change.action() {
                Action::Create => "create",
                Action::Edit => "edit",
                Action::Remove => "remove",
            };
            output::print(format!("would {verb} {}", home.abbreviate(&change.path)))?;
            let diff = plan.diff(change);
            diff.lines()
                .filter(|line| line.starts_with(['+', '-']))
                .try_for_each(|line| output::print(format!("    {line}")))?;
        }
        for Move { from, to } in &plan.moves {
            output::print(format!("would move {} to {}", home.abbreviate(from), home.abbreviate(to)))?;
        }
        for link in &plan.links {
            let verb = if link.target.is_some() { "link" } else { "remove" };
            output::print(format!("would {verb} {}", home.abbreviate(&link.path)))?;
        }
    } else {
        setup.apply(plan)?;
        for change in shared {
            let verb = if change.action() == Action::Remove { "Removed" } else { "Updated" };
            output::note(format!("{verb} {}", home.abbreviate(&change.path)));
        }
        let removed = generated.iter().filter(|change| change.action() == Action::Remove).count();
        let counts = [("Wrote", generated.len() - removed), ("Removed", removed)];
        for (verb, count) in counts.into_iter().filter(|(_, count)| *count > 0) {
            output::note(format!("{verb} {count} of Cordon's own files"));
        }
    }
    if plan.changes.is_empty() && plan.links.is_empty() && plan.moves.is_empty() {
        output::note("Nothing needs to change.");
    }
    output::notes(&plan.notes);
    output::warnings(&plan.alarms);
    Ok(!dry_run)
}

fn obtain_trust(setup: &mut Setup, yes: bool) -> Result<()> {
    let may_consent = yes || output::can_ask();
    for untrusted in setup.untrusted(may_consent)? {
        let Untrusted { name, title, by_hand, had_trust, .. } = untrusted;
        let why = match (may_consent || had_trust).then(|| trust(setup, &untrusted, yes || had_trust)) {
            Some(Ok(true)) => continue,
            Some(Err(error)) => format!("{error:#}\n  "),
            _ => String::new(),
        };
        output::note(format!(
            "warning: {why}{title} skips Cordon's hooks, and runs unguarded, until you trust them\n  \
             do that with {by_hand} in {title}, or with: cordon init --{name} --yes"
        ));
    }
    Ok(())
}

fn trust(setup: &mut Setup, untrusted: &Untrusted, yes: bool) -> Result<bool> {
    let title = untrusted.title;
    let hooks =
        output::with_progress(format!("asking {title} about its hooks"), || setup.hooks_of(untrusted))?;
    if hooks.iter().any(|hook| hook.obstacle.is_some()) {
        let count = hooks.len();
        let command = &hooks[0].command;
        output::note(format!(
            "{title} runs only hooks that you trust. Cordon's {count} all run:\n  {command}"
        ));
        if !yes && !output::confirm(&format!("Mark them as trusted in {title}?"), false)? {
            return Ok(false);
        }
    }
    setup.apply(&setup.trust(untrusted, &hooks)?)?;
    output::note(format!("{title} trusts Cordon's hooks."));
    Ok(true)
}
