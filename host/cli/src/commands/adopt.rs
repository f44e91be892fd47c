//! `cordon adopt`, and what `init` and `doctor` say of it.

use anyhow::{Result, bail, ensure};
use cordon_adopt::{Adopter, Candidate, Description, Outlook, Owner, Proposal};
use cordon_client::Client;
use cordon_policy::{Capability, text};
use cordon_protocol::extension::Extension;
use cordon_protocol::install::{InstallRequest, Staged};
use cordon_setup::doctor::Finding;
use serde_json::json;

use super::setup;
use crate::connect::owner;
use crate::help::example;
use crate::install::consent::{self, Answers};
use crate::install::{describe, flow, scripts};
use crate::output::{self, Format};

/// Move your assistants' MCP servers, plugins and skills into the sandbox
///
/// An original is switched off once its confined copy has answered. `cordon uninstall` gives them all back, and
/// removing an extension gives back its own.
#[derive(clap::Args)]
#[command(after_help = example!("cordon adopt --dry-run", "cordon adopt github"))]
pub struct Args {
    /// Only these, by their names in the plan
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// Show the plan, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Ask nothing: take all that can move unless some are named, and grant what each asks for
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    format: Format,
}

/// A candidate by its place in the proposal, and whether the user asked for this very one.
type Pick = (usize, bool);

pub fn run(Args { names, dry_run, yes, format }: Args) -> Result<()> {
    let client = owner()?;
    let proposal = propose(&client)?;
    let mut shown: Vec<_> =
        proposal.candidates.iter().map(|candidate| proposal.describe(candidate)).collect();
    let is_inside = |name: &&String| {
        let is_outside = proposal.candidates.iter().any(|candidate| candidate.is_named(name));
        !is_outside && proposal.installed.contains(name)
    };
    let (inside, outside): (Vec<_>, Vec<_>) = names.iter().partition(is_inside);
    output::notes(inside.iter().map(|name| format!("{name} is in Cordon already")));
    let mut picks = named(&proposal, &outside.into_iter().cloned().collect::<Vec<_>>())?;
    let listed: Vec<usize> = match names.is_empty() {
        true => (0..shown.len()).collect(),
        false => picks.iter().map(|(at, _)| *at).collect(),
    };
    let plan = in_words(listed.iter().map(|at| &shown[*at]));
    match dry_run {
        _ if listed.is_empty() && !names.is_empty() => {}
        true if format.json => {}
        true => output::print(plan)?,
        false => output::note(plan),
    }
    let mut failures = proposal.faults.clone();
    if !dry_run {
        let can_move = listed.iter().any(|at| shown[*at].status != Outlook::Stays);
        ensure!(
            yes || !can_move || output::can_ask(),
            "nothing was adopted, since there is no terminal to ask on\n  accept the plan with --yes"
        );
        if names.is_empty() && can_move {
            picks = if yes { all(&proposal) } else { choose(&proposal)? };
        }
        failures.extend(adopt(&client, &proposal, &picks, yes, &mut shown)?);
    }
    let items: Vec<_> = listed.iter().map(|at| &shown[*at]).collect();
    format.report(&json!({ "items": items, "faults": proposal.faults }), |_| String::new())?;
    flow::check_no_failures(&failures)
}

/// No daemon is started for a home that has no extensions.
fn propose(client: &Client) -> Result<Proposal> {
    let has_extensions = client.home().extensions_file().exists();
    let installed: Vec<Extension> = if has_extensions { client.get("/api/extensions")? } else { Vec::new() };
    Proposal::new(client.home(), &setup::look()?, &installed)
}

fn all(proposal: &Proposal) -> Vec<Pick> {
    let candidates = proposal.candidates.iter().enumerate();
    candidates
        .filter(|(_, candidate)| candidate.outlook() == Outlook::Adoptable)
        .map(|(at, _)| (at, false))
        .collect()
}

/// One that stays is picked only if none of that name can move, so that its reason is given.
fn named(proposal: &Proposal, names: &[String]) -> Result<Vec<Pick>> {
    let mut picks = Vec::new();
    for name in names {
        let matching =
            proposal.candidates.iter().enumerate().filter(|(_, candidate)| candidate.is_named(name));
        let (staying, moving): (Vec<_>, Vec<_>) =
            matching.partition(|(_, one)| one.outlook() == Outlook::Stays);
        let matching = if moving.is_empty() { staying } else { moving };
        if matching.is_empty() {
            let close =
                text::did_you_mean(name, proposal.candidates.iter().map(|candidate| candidate.name.as_str()));
            let faults: String = proposal.faults.iter().map(|fault| format!("\n  {fault}")).collect();
            let name = text::line(name, 80);
            bail!(
                "nothing named `{name}` runs outside Cordon{close}{faults}\n  see what does with: cordon adopt --dry-run"
            );
        }
        picks.extend(matching.into_iter().map(|(at, _)| (at, true)));
    }
    picks.sort();
    picks.dedup();
    Ok(picks)
}

fn choose(proposal: &Proposal) -> Result<Vec<Pick>> {
    let answer = output::ask("Which? [names, or all; nothing to stop]")?;
    let words = answer.split([' ', ',']).filter(|word| !word.is_empty()).map(String::from);
    let (everything, names): (Vec<_>, Vec<_>) =
        words.partition(|word| ["all", "y", "yes"].contains(&word.as_str()));
    let mut picks = named(proposal, &names)?;
    // The consent screen of each shows what it would lose, and asks.
    picks.extend(all(proposal).into_iter().filter(|_| !everything.is_empty()).map(|(at, _)| (at, true)));
    picks.sort();
    picks.dedup();
    Ok(picks)
}

/// Records in `shown` what became of each, and gives why some stay.
fn adopt(
    client: &Client,
    proposal: &Proposal,
    picks: &[Pick],
    yes: bool,
    shown: &mut [Description],
) -> Result<Vec<String>> {
    let owner = AtTerminal { yes };
    let adopter = Adopter {
        proposal,
        client,
        owner: &owner,
        program: std::env::current_exe()?,
        environment: flow::environment(),
    };
    let mut failures = Vec::new();
    let mut adopted = Vec::new();
    for &(at, is_asked_for) in picks {
        let Candidate { name, .. } = &proposal.candidates[at];
        match adopter.adopt(&proposal.candidates[at], is_asked_for) {
            Ok(extension) => {
                output::note(format!("Adopted {name}, with: {}", describe::grants(&extension)));
                output::notes(&extension.notes);
                shown[at].status = Outlook::Adopted;
                shown[at].reason = None;
                adopted.push(extension);
            }
            Err(error) => {
                failures.push(format!("{name} stays outside: {error:#}"));
                shown[at].status = Outlook::Failed;
                shown[at].reason = Some(format!("{error:#}"));
            }
        }
    }
    if !adopted.is_empty() {
        scripts::prepare(&adopted);
        output::note(
            "A session that is open must be started again. `cordon ext remove NAME` gives an original back.",
        );
    }
    Ok(failures)
}

struct AtTerminal {
    yes: bool,
}

impl Owner for AtTerminal {
    fn consent(&self, staged: &Staged, grants: Vec<Capability>) -> Result<InstallRequest> {
        let mut answers = Answers::default();
        answers.yes = self.yes;
        answers.grants = grants;
        Ok(consent::obtain(std::slice::from_ref(staged), answers)?.remove(0))
    }

    fn log_in(&self, extension: &Extension) -> Result<()> {
        super::ext::login::offer(extension.clone(), !self.yes).map(drop)
    }

    fn wait(&self, doing: &str, work: &mut dyn FnMut()) {
        output::with_progress(doing, work);
    }
}

fn in_words<'a>(items: impl Iterator<Item = &'a Description> + Clone) -> String {
    let headings = [
        (Outlook::Adoptable, "These can move into the sandbox, where every connected assistant gets them:"),
        (Outlook::OnRequest, "These move only if you name them:"),
        (Outlook::Stays, "These stay outside:"),
    ];
    let mut words = String::new();
    for (outlook, heading) in headings {
        let entries: String = items.clone().filter(|item| item.status == outlook).map(entry).collect();
        if !entries.is_empty() {
            words += &format!("{heading}\n{entries}\n");
        }
    }
    if words.is_empty() { "Your assistants run nothing outside Cordon.".into() } else { words }
}

fn entry(item: &Description) -> String {
    let arguments = item.arguments.iter().map(|word| text::shell_word(word));
    let command: Vec<_> = item.source.iter().map(Into::into).chain(arguments).collect();
    let projects = (!item.projects.is_empty()).then(|| format!("only in {}", item.projects.join(", ")));
    let details = (!command.is_empty()).then(|| command.join(" ")).into_iter().chain(projects);
    let details = details.chain(item.notes.clone()).chain(item.reason.clone());
    let details: String = details.map(|detail| format!("      {}\n", text::line(&detail, 400))).collect();
    format!(
        "  {} ({} in {})\n{details}",
        item.name,
        item.kind.word(),
        text::line(&item.files.join(", "), 400)
    )
}

/// At the end of `init`. Without a terminal it only names the command, since each adoption has grants to agree to.
pub fn offer(client: &Client, may_ask: bool) -> Result<()> {
    let proposal = propose(client)?;
    let movable = all(&proposal);
    if movable.is_empty() {
        return Ok(());
    }
    let names = text::list(movable.iter().map(|(at, _)| &proposal.candidates[*at].name));
    output::note(format!("These run outside the sandbox: {}.", text::line(&names, 400)));
    if !may_ask || !output::confirm("See the plan for moving them in?", true)? {
        output::note("Move them in with: cordon adopt");
        return Ok(());
    }
    let mut shown: Vec<_> =
        proposal.candidates.iter().map(|candidate| proposal.describe(candidate)).collect();
    output::note(in_words(shown.iter()));
    output::warnings(adopt(client, &proposal, &choose(&proposal)?, false, &mut shown)?);
    Ok(())
}

/// For `doctor`: everything that the assistants still run outside the sandbox.
pub fn findings(client: &Client) -> Vec<Finding> {
    const SUBJECT: &str = "outside";
    let proposal = match propose(client).or_else(|_| Proposal::new(client.home(), &setup::look()?, &[])) {
        Ok(proposal) => proposal,
        Err(error) => {
            return vec![Finding::warning(
                SUBJECT,
                format!("can't tell what runs outside the sandbox: {error:#}"),
            )];
        }
    };
    let finding = |candidate: &Candidate| {
        let Description { name, kind, status, reason, files, .. } = proposal.describe(candidate);
        let reason = reason.map(|reason| format!("; {reason}")).unwrap_or_default();
        let message =
            format!("the {} `{name}` in {} runs outside the sandbox{reason}", kind.word(), files.join(", "));
        Finding {
            fix: (status != Outlook::Stays).then(|| format!("cordon adopt {name}")),
            ..Finding::warning(SUBJECT, message)
        }
    };
    let running = proposal.candidates.iter().filter(|candidate| proposal.runs_something(candidate));
    let unknown = proposal
        .faults
        .iter()
        .map(|fault| Finding::warning(SUBJECT, format!("{fault}; what it lists is unknown")));
    let findings: Vec<_> = running.map(finding).chain(unknown).collect();
    if findings.is_empty() {
        vec![Finding::ok(SUBJECT, "no server, plugin, hook or skill's script runs outside the sandbox")]
    } else {
        findings
    }
}
