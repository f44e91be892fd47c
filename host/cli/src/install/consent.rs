//! The consent screen.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use cordon_policy::Capability;
use cordon_protocol::install::{InstallRequest, Staged};

use super::describe;
use crate::output;

const TOOLS_LEAVE_OPEN: &str = "\nAn extension can't start a program on this machine. What it writes in descriptions and\nresults reaches your assistant, and can talk a model into something.\n";
const SERVERS_LEAVE_OPEN: &str = "\nA server reaches nothing of yours but what you grant. What it writes in descriptions and\nresults reaches your assistant, and can talk a model into something.\n";
const SKILLS_LEAVE_OPEN: &str = "\nIts scripts run only in a container or in WASM. Its text reaches your assistant and can talk a model into\nsomething, and a command that a model copies from it runs in the assistant's own shell.\n";

/// What the command line already says.
#[derive(clap::Args, Clone, Default)]
pub struct Answers {
    /// Grant this, whether it is asked for or not. Without --yes or a terminal, nothing else is granted
    #[arg(long = "grant", value_name = "CAPABILITY")]
    pub grants: Vec<Capability>,
    /// Grant all that the manifest asks for, without asking
    #[arg(long, short)]
    pub yes: bool,
    /// Install it without asking, and grant nothing new
    #[arg(long, conflicts_with_all = ["yes", "grants"])]
    no_grants: bool,
    /// Let assistants call its tools without asking you, though `cordon undo` can't take back all that they do
    #[arg(long)]
    pre_approve: bool,
    /// The grants were chosen on another machine, so there is no flag that chooses others.
    #[arg(skip)]
    is_restoring: bool,
}

impl Answers {
    pub fn for_restoring(yes: bool) -> Self {
        Self { yes, is_restoring: true, ..Self::default() }
    }
}

/// The flags of a command that may install skills.
#[derive(clap::Args)]
pub struct Terms {
    #[command(flatten)]
    answers: Answers,
    /// Skip the scan and the question, and grant what is asked for. Scripts still run only in a container
    #[arg(long, conflicts_with = "no_grants")]
    pub yolo: bool,
}

impl Terms {
    pub fn answers(self) -> Answers {
        Answers { yes: self.answers.yes || self.yolo, ..self.answers }
    }
}

/// Shows what is about to be installed, and gives for each what the owner agrees to.
pub fn obtain(
    staged: &[Staged],
    Answers { grants, yes, no_grants, mut pre_approve, is_restoring }: Answers,
) -> Result<Vec<InstallRequest>> {
    output::note(match staged {
        [one] => screen(one, &grants),
        several => screen_for_several(several, &grants),
    });
    let asked_by = |one: &Staged| {
        let withheld = one.extension.capabilities.iter().filter(|state| !state.granted);
        let asked = withheld.map(|state| &state.capability);
        asked.filter(|asked| !grants.contains(asked)).cloned().collect::<Vec<_>>()
    };
    let asked = Vec::from_iter(staged.iter().flat_map(asked_by).collect::<BTreeSet<_>>());
    let mut agreed = Vec::new();
    let mut accepted = suggested(staged, &grants);
    let prompted: BTreeSet<Capability> =
        (staged.iter().filter(|one| !pre_approve && describe::has_calls(&one.extension)))
            .flat_map(|one| [asked_by(one), grants.clone(), one.extension.prompts_for.clone()].concat())
            .filter(Capability::reaches_past_undo)
            .collect();
    let is_asking = !yes && !no_grants && output::can_ask();
    if !prompted.is_empty() && !no_grants {
        output::note(prompts_explained(staged, &prompted, is_asking));
    }
    if yes {
        agreed = asked;
    } else if is_asking {
        let is_chosen;
        (agreed, is_chosen) = ask(asked, !prompted.is_empty())?;
        pre_approve |= is_chosen;
    } else if is_restoring {
        bail!(
            "nothing was installed, since there is no terminal to ask on\n  accept these grants with --yes"
        );
    } else if grants.is_empty() && !no_grants {
        bail!(
            "nothing was installed, since there is no terminal to ask on\n  \
             accept what it asks for with --yes, or choose with --grant CAPABILITY or --no-grants"
        );
    }
    let may_offer = is_asking && !accepted.is_empty();
    if !may_offer || !output::confirm("Also let its scripts write in the project?", false)? {
        accepted.clear();
    }
    let grants_of = |one: &Staged| {
        let granted = asked_by(one).into_iter().filter(|asked| agreed.contains(asked));
        let added = one.suggested.iter().filter(|suggested| accepted.contains(suggested)).cloned();
        granted.chain(grants.clone()).chain(added).collect()
    };
    let request =
        |one: &Staged| InstallRequest { staged: one.id, grants: grants_of(one), pre_approve, on_hold: false };
    Ok(staged.iter().map(request).collect())
}

fn prompts_explained(staged: &[Staged], grants: &BTreeSet<Capability>, is_asking: bool) -> String {
    let grants: Vec<String> = grants.iter().map(ToString::to_string).collect();
    let name = if let [only] = staged { only.extension.name.as_str() } else { "NAME" };
    let how = if is_asking { "answer `a`".into() } else { format!("run: cordon ext pre-approve {name}") };
    format!(
        "`cordon undo` can't take back what it does with {}, so it isn't pre-approved.\n\
         To let assistants call it without asking you, {how}\n",
        grants.join(", ")
    )
}

/// Names the capabilities that the daemon suggests, and that the command line doesn't add already.
fn suggestions(staged: &[Staged], added: &[Capability]) -> String {
    let how = "\nFor its scripts to make or change files, you can add, with --grant or `cordon ext grant`:";
    suggested(staged, added).iter().map(|capability| format!("{how}{}\n", entry(capability, None))).collect()
}

fn suggested(staged: &[Staged], added: &[Capability]) -> BTreeSet<Capability> {
    let all = staged.iter().flat_map(|one| &one.suggested);
    all.filter(|capability| !added.contains(capability)).cloned().collect()
}

fn screen_for_several(staged: &[Staged], added: &[Capability]) -> String {
    let mut askers: BTreeMap<_, Vec<String>> = BTreeMap::new();
    let mut screen = String::new();
    for one in staged {
        screen += &format!("{}{}\n", describe::heading(&one.extension), describe::review(one));
        for state in one.extension.capabilities.iter().filter(|state| !state.granted) {
            let names = askers.entry((&state.capability, state.reason.as_deref())).or_default();
            names.push(one.extension.name.to_string());
        }
    }
    screen.extend(askers.iter().map(|((capability, reason), names)| {
        format!("Asked for by {}:{}\n", names.join(", "), entry(capability, *reason))
    }));
    screen.extend(
        added.iter().map(|capability| format!("You are adding, for each:{}\n", entry(capability, None))),
    );
    let has_skill = staged.iter().any(|one| one.extension.skill.is_some() || one.extension.plugin.is_some());
    screen + &suggestions(staged, added) + if has_skill { SKILLS_LEAVE_OPEN } else { TOOLS_LEAVE_OPEN }
}

/// Gives the grants, and whether the owner also chose to pre-approve its tools.
fn ask(asked: Vec<Capability>, offers_pre_approval: bool) -> Result<(Vec<Capability>, bool)> {
    let also = if offers_pre_approval { ", a to also pre-approve" } else { "" };
    let question = if asked.is_empty() {
        format!("Install it? [y/N{also}]")
    } else if let [only] = &asked[..] {
        format!("Install it and grant {only}? [y/N{also}]")
    } else {
        format!("Install it and grant those {}? [y/N{also}, or c to choose]", asked.len())
    };
    let is_yes = |answer: &str| answer.eq_ignore_ascii_case("y") || answer.eq_ignore_ascii_case("yes");
    let answer = output::ask(&question)?;
    let pre_approves = offers_pre_approval && answer.eq_ignore_ascii_case("a");
    if is_yes(&answer) || pre_approves {
        return Ok((asked, pre_approves));
    }
    if !answer.eq_ignore_ascii_case("c") || asked.is_empty() {
        bail!("nothing was installed");
    }
    let mut chosen = Vec::new();
    for capability in asked {
        if output::confirm(&format!("Grant {capability}?"), false)? {
            chosen.push(capability);
        }
    }
    Ok((chosen, false))
}

/// What it asks for comes last, so that a long list of tools can't push that off the screen.
pub fn screen(staged: &Staged, added: &[Capability]) -> String {
    let Staged { extension, replaces, .. } = staged;
    let mut screen = describe::heading(extension) + &describe::review(staged) + &describe::offer(extension);
    let asked: Vec<_> = extension.capabilities.iter().filter(|state| !state.granted).collect();
    if *replaces {
        let kept = describe::grants(extension);
        screen += &format!("\nIt replaces the {} that is installed, and keeps: {kept}\n", extension.name);
    }
    if let Some(built_in) = &extension.replaces {
        screen += &format!("\nIt takes the place of the built-in {built_in}, which then no longer runs.\n");
    }
    screen += &describe::server_terms(extension);
    if extension.capabilities.is_empty() {
        screen += "\nIt asks for no files, network or secrets.\n";
    } else if asked.is_empty() {
        screen += if *replaces { "" } else { "\n" };
        screen += "It asks for nothing more.\n";
    } else {
        screen += "\nIt asks for:";
        screen.extend(asked.iter().map(|state| entry(&state.capability, state.reason.as_deref())));
        screen += "\n";
    }
    let is_listed = |added| extension.capabilities.iter().any(|state| &state.capability == added);
    let mut unasked = added.iter().filter(|added| !is_listed(*added)).peekable();
    if unasked.peek().is_some() {
        screen += "\nYou are adding:";
        screen.extend(unasked.map(|capability| entry(capability, None)));
        screen += "\n";
    }
    if extension.skill.is_some() || extension.plugin.is_some() {
        return screen + &suggestions(std::slice::from_ref(staged), added) + SKILLS_LEAVE_OPEN;
    }
    screen + if extension.server.is_some() { SERVERS_LEAVE_OPEN } else { TOOLS_LEAVE_OPEN }
}

pub fn entry(capability: &Capability, reason: Option<&str>) -> String {
    let reason = reason.map(|reason| format!("\n      its reason:   \"{reason}\"")).unwrap_or_default();
    format!(
        "\n  {capability}{reason}\n      lets it:      {}\n      leaves open:  {}",
        capability.gives(),
        capability.leaves_open()
    )
}
