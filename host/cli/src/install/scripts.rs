//! Where skills' scripts run.

use std::collections::BTreeMap;

use anyhow::Result;
use cordon_authoring::runner;
use cordon_policy::{ExtensionName, text};
use cordon_protocol::container::Backend;
use cordon_protocol::extension::{Extension, State};
use cordon_protocol::skill::{Placement, PlacementReason, Runtime, SetUpRequest};

use crate::connect::{owner, toolchains};
use crate::output;

type Placements = BTreeMap<String, Placement>;

fn scripts(extension: &Extension) -> impl Iterator<Item = &String> {
    let of_skill = extension.skill.iter().flat_map(|skill| &skill.scripts);
    let of_plugin = extension.plugin.iter().flat_map(|plugin| &plugin.scripts);
    of_skill.chain(of_plugin).filter(|_| extension.state == State::Enabled)
}

pub fn placements(extension: &Extension) -> Result<Placements> {
    if scripts(extension).next().is_none() {
        return Ok(Placements::new());
    }
    let name = &extension.name;
    output::with_progress(format!("reading the scripts of {name}"), || {
        owner()?.get(&format!("/api/skills/{name}/scripts"))
    })
}

pub fn in_words(name: &ExtensionName, places: &Placements) -> String {
    let row = |(script, Placement { runtime, why, .. }): (&String, &Placement)| {
        let runtime = if *runtime == Runtime::Wasm { "WASM" } else { "container" };
        [text::line(script, 100), runtime.into(), why.clone()]
    };
    let rows = output::table("  ", places.iter().map(row));
    if rows.is_empty() { rows } else { format!("\nThe scripts of {name} run in:\n{rows}") }
}

/// Tries a container, fetches the packages, and sets up Python for WASM if that is at hand or needed, so that nobody finds
/// out in mid-task.
pub fn prepare(installed: &[Extension]) {
    let has_packages = installed.iter().any(|extension| !extension.packages.is_empty());
    if !has_packages && installed.iter().flat_map(scripts).next().is_none() {
        return;
    }
    let probe = || owner()?.send::<Backend>("POST", "/api/containers/probe", &());
    let lack = output::with_progress("trying a container", probe).err();
    let set_up_python = || {
        let toolchains = toolchains()?;
        let has_python = installed.iter().flat_map(scripts).any(|script| script.ends_with(".py"));
        if has_python && (lack.is_some() || runner::is_at_hand(&toolchains)) {
            runner::build(owner()?.home(), &toolchains)?;
            installed.iter().try_for_each(|skill| placements(skill).map(drop))?;
        }
        anyhow::Ok(())
    };
    if let Err(error) = set_up_python() {
        output::note(format!(
            "note: Python scripts can't run in WASM: {error:#}\n  mend that, and then run: cordon reload"
        ));
    }
    let names = installed.iter().map(|extension| extension.name.clone()).collect();
    let request = SetUpRequest { names, environment: Some(super::flow::environment()) };
    let set_up = || owner()?.send::<Vec<String>>("POST", "/api/skills/set-up", &request);
    let notes = output::with_progress("fetching the packages of their scripts", set_up);
    output::notes(notes.unwrap_or_else(|error| vec![format!("no packages were fetched: {error:#}")]));
    let Some(lack) = lack else { return };
    let mut stranded = String::new();
    let mut lacks_package = false;
    for skill in installed {
        let places = placements(skill).unwrap_or_default().into_iter();
        let in_container = places.filter(|(_, place)| place.runtime == Runtime::Container);
        for (script, Placement { reason, why, .. }) in in_container {
            stranded += &format!("\n  {}/{}: {why}", skill.name, text::line(&script, 100));
            lacks_package |= reason == PlacementReason::PackageMissing;
        }
    }
    if !stranded.is_empty() {
        output::note(format!(
            "warning: scripts that need a container can't run yet: {lack:#}\nThese can't run in WASM:{stranded}"
        ));
    }
    if lacks_package {
        output::note(
            "Add a pure package for WASM with: cordon ext grant NAME packages; cordon skill exec NAME -- pip install PACKAGE",
        );
    }
}
