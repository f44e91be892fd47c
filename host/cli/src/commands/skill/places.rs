//! Where skills' scripts run.

use std::collections::BTreeMap;

use anyhow::Result;
use cordon_authoring::runner;
use cordon_policy::{ExtensionName, text};
use cordon_protocol::container::Backend;
use cordon_protocol::extension::{Extension, State};
use cordon_protocol::skill::{Place, Runtime};

use crate::commands::ext::author::toolchains;
use crate::commands::owner;
use crate::output;

type Places = BTreeMap<String, Place>;

fn scripts(extension: &Extension) -> impl Iterator<Item = &String> {
    extension.skill.iter().filter(|_| extension.state == State::Enabled).flat_map(|skill| &skill.scripts)
}

pub fn of(extension: &Extension) -> Result<Places> {
    if scripts(extension).next().is_none() {
        return Ok(Places::new());
    }
    let name = &extension.name;
    output::with_progress(format!("reading the scripts of {name}"), || {
        owner()?.get(&format!("/api/skills/{name}/scripts"))
    })
}

pub fn in_words(name: &ExtensionName, places: &Places) -> String {
    let row = |(script, Place { runtime, why }): (&String, &Place)| {
        vec![
            text::line(script, 100),
            if *runtime == Runtime::Wasm { "WASM" } else { "container" }.into(),
            why.clone(),
        ]
    };
    let rows = output::table("  ", &places.iter().map(row).collect::<Vec<_>>());
    if rows.is_empty() { rows } else { format!("\nThe scripts of {name} run in:\n{rows}") }
}

/// Tries a container, and sets up Python for WASM if that is at hand or needed, so that nobody finds out in mid-task.
pub fn prepare_scripts(installed: &[Extension]) {
    if installed.iter().flat_map(scripts).next().is_none() {
        return;
    }
    let probe = || owner()?.send::<Backend>("POST", "/api/containers/probe", &());
    let lack = output::with_progress("trying a container".into(), probe).err();
    let set_up_python = || {
        let toolchains = toolchains()?;
        let has_python = installed.iter().flat_map(scripts).any(|script| script.ends_with(".py"));
        if has_python && (lack.is_some() || runner::is_at_hand(&toolchains)) {
            runner::build(owner()?.home(), &toolchains)?;
            installed.iter().try_for_each(|skill| of(skill).map(drop))?;
        }
        anyhow::Ok(())
    };
    if let Err(error) = set_up_python() {
        output::note(format!("note: Python scripts can't run in WASM: {error:#}\n  then run: cordon reload"));
    }
    let Some(lack) = lack else { return };
    let mut stranded = String::new();
    for skill in installed {
        let places = of(skill)
            .unwrap_or_default()
            .into_iter()
            .filter(|(_, place)| place.runtime == Runtime::Container);
        stranded.extend(places.map(|(script, place)| {
            format!("\n  {}/{}: {}", skill.name, text::line(&script, 100), place.why)
        }));
    }
    if !stranded.is_empty() {
        output::note(format!(
            "warning: scripts can't run yet, unless in WASM: {lack:#}\nThese can't run in WASM:{stranded}"
        ));
    }
    if stranded.contains("which is not installed") {
        output::note(
            "Add a pure package for WASM with: cordon ext grant NAME packages; cordon skill exec NAME -- pip install PACKAGE",
        );
    }
}
