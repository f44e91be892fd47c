//! The consent screen.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use cordon_client::Client;
use cordon_policy::Capability;
use cordon_protocol::extension::Staged;

use super::describe;
use crate::output;

const TOOLS_LEAVE_OPEN: &str = "\nAn extension can't start a program on this machine. What it writes in descriptions and\nresults reaches your assistant, and can talk a model into something.\n";
const SKILLS_LEAVE_OPEN: &str = "\nA skill's scripts run only in a container or in WASM. Its text reaches your assistant and can talk a model into\nsomething, and a command that a model copies from it runs in the assistant's own shell.\n";

/// What the command line already says.
#[derive(clap::Args, Clone, Default)]
pub struct Answers {
    /// Grant this, whether it is asked for or not. Without --yes or a terminal, nothing else is granted
    #[arg(long = "grant", value_name = "CAPABILITY")]
    grants: Vec<Capability>,
    /// Grant all that the manifest asks for, without asking
    #[arg(long, short)]
    yes: bool,
    /// Install it without asking, and grant nothing new
    #[arg(long, conflicts_with_all = ["yes", "grants"])]
    no_grants: bool,
    /// The grants were chosen on another machine, so nothing more is offered.
    #[arg(skip)]
    is_restoring: bool,
}

impl Answers {
    pub fn for_restoring(yes: bool) -> Self {
        Self { yes, is_restoring: true, ..Self::default() }
    }

    pub fn with_yes(self, yes: bool) -> Self {
        Self { yes: self.yes || yes, ..self }
    }
}

/// Shows what is about to be installed, and gives for each the capabilities that the owner agrees to.
pub fn obtain(
    staged: &[Staged],
    Answers { grants, yes, no_grants, is_restoring }: Answers,
) -> Result<Vec<Vec<Capability>>> {
    output::note(match staged {
        [one] => screen(one, &grants),
        several => screen_for_several(several, &grants),
    });
    let asked_by = |one: &Staged| {
        let open = one
            .extension
            .capabilities
            .iter()
            .filter(|state| !state.granted && !grants.contains(&state.capability));
        open.map(|state| state.capability.clone()).collect::<Vec<_>>()
    };
    let asked = Vec::from_iter(staged.iter().flat_map(asked_by).collect::<BTreeSet<_>>());
    let writing: Capability = "write:project".parse()?;
    let is_offered = |one: &Staged| !is_restoring && is_offered_writing(one) && !grants.contains(&writing);
    let (mut agreed, mut may_write) = (Vec::new(), false);
    if yes {
        agreed = asked;
    } else if output::can_ask() && !no_grants {
        agreed = ask(asked)?;
        may_write = staged.iter().any(is_offered)
            && output::confirm("Also let its scripts write in the project?", false)?;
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
    let grants_of = |one: &Staged| {
        let own = asked_by(one).into_iter().filter(|asked| agreed.contains(asked));
        own.chain(grants.clone()).chain((may_write && is_offered(one)).then(|| writing.clone())).collect()
    };
    Ok(staged.iter().map(grants_of).collect())
}

/// Tells the daemon that these are declined.
pub fn discard(client: &Client, staged: &[Staged]) {
    if !staged.is_empty() {
        let _ = client.send::<()>(
            "DELETE",
            "/api/staged/batch",
            &staged.iter().map(|one| one.id).collect::<Vec<_>>(),
        );
    }
}

/// Most scripts make files, but none says so. It is offered once, and not at each update.
fn is_offered_writing(Staged { extension, replaces, .. }: &Staged) -> bool {
    let speaks_of_it =
        extension.capabilities.iter().any(|state| state.capability.to_string() == "write:project");
    !replaces && !speaks_of_it && extension.skill.as_ref().is_some_and(|skill| !skill.scripts.is_empty())
}

fn offer_of_writing(staged: &[Staged], added: &[Capability]) -> String {
    let offered = "write:project"
        .parse()
        .ok()
        .filter(|writing| !added.contains(writing) && staged.iter().any(is_offered_writing));
    let how = "\nFor its scripts to make or change files, you can add, with --grant or `cordon ext grant`:";
    offered.map(|writing| format!("{how}{}\n", entry(&writing, None))).unwrap_or_default()
}

fn screen_for_several(staged: &[Staged], added: &[Capability]) -> String {
    let mut askers: BTreeMap<_, Vec<String>> = BTreeMap::new();
    let mut screen = String::new();
    for one in staged {
        screen += &format!("{}{}\n", describe::heading(&one.extension), describe::review(one));
        for state in one.extension.capabilities.iter().filter(|state| !state.granted) {
            askers
                .entry((&state.capability, state.reason.as_deref()))
                .or_default()
                .push(one.extension.name.to_string());
        }
    }
    screen.extend(askers.iter().map(|((capability, reason), names)| {
        format!("Asked for by {}:{}\n", names.join(", "), entry(capability, *reason))
    }));
    screen.extend(
        added.iter().map(|capability| format!("You are adding, for each:{}\n", entry(capability, None))),
    );
    let has_skill = staged.iter().any(|one| one.extension.skill.is_some());
    screen + &offer_of_writing(staged, added) + if has_skill { SKILLS_LEAVE_OPEN } else { TOOLS_LEAVE_OPEN }
}

fn ask(asked: Vec<Capability>) -> Result<Vec<Capability>> {
    let question = if asked.is_empty() {
        "Install it? [y/N]".into()
    } else if let [only] = &asked[..] {
        format!("Install it and grant {only}? [y/N]")
    } else {
        format!("Install it and grant those {}? [y/N, or c to choose]", asked.len())
    };
    let is_yes = |answer: &str| answer.eq_ignore_ascii_case("y") || answer.eq_ignore_ascii_case("yes");
    let answer = output::ask(&question)?;
    if is_yes(&answer) {
        return Ok(asked);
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
    Ok(chosen)
}

/// What it asks for comes last, so that a long list of tools can't push that off the screen.
pub fn screen(staged: &Staged, added: &[Capability]) -> String {
    let Staged { extension, replaces, .. } = staged;
    let mut screen = describe::heading(extension) + &describe::review(staged) + &describe::offer(extension);
    let (held, asked): (Vec<_>, Vec<_>) = extension.capabilities.iter().partition(|state| state.granted);
    if *replaces {
        screen += &format!(
            "\nIt replaces the {} that is installed, and keeps: {}\n",
            extension.name,
            describe::grants(extension)
        );
    }
    if let Some(built_in) = &extension.replaces {
        screen += &format!("\nIt takes the place of the built-in {built_in}, which then no longer runs.\n");
    }
    if asked.is_empty() {
        screen += if held.is_empty() {
            "\nIt asks for no files, network or secrets.\n"
        } else {
            "It asks for nothing more.\n"
        };
    } else {
        screen += "\nIt asks for:";
        screen.extend(asked.iter().map(|state| entry(&state.capability, state.reason.as_deref())));
        screen += "\n";
    }
    let mut unasked = added
        .iter()
        .filter(|added| extension.capabilities.iter().all(|state| state.capability != **added))
        .peekable();
    if unasked.peek().is_some() {
        screen += "\nYou are adding:";
        screen.extend(unasked.map(|capability| entry(capability, None)));
        screen += "\n";
    }
    if extension.skill.is_some() {
        return screen + &offer_of_writing(std::slice::from_ref(staged), added) + SKILLS_LEAVE_OPEN;
    }
    screen + TOOLS_LEAVE_OPEN
}

pub fn entry(capability: &Capability, reason: Option<&str>) -> String {
    let reason = reason.map(|reason| format!("\n      its reason:   \"{reason}\"")).unwrap_or_default();
    format!(
        "\n  {capability}{reason}\n      lets it:      {}\n      leaves open:  {}",
        capability.gives(),
        capability.leaves_open()
    )
}
