//! Carries the user's rules for a server's tools over to the names that those have in Cordon.

use std::path::Path;

use cordon_assistants::inventory::{Approval, Approving, Edit};
use cordon_assistants::setup::SERVER;
use cordon_policy::ToolName;
use cordon_protocol::extension::Extension;
use cordon_setup::ThisMachine;
use cordon_setup::survey::Installation;

use crate::candidate::Original;

#[derive(Default)]
pub struct Carried {
    pub edits: Vec<Edit>,
    /// The tools that no assistant is to be offered, since this one would otherwise get more than it had.
    pub hidden: Vec<ToolName>,
}

pub fn carry(installation: &Installation, original: &Original, extension: &Extension) -> Carried {
    let Installation { adapter, site, scopes, .. } = installation;
    let machine = ThisMachine::default();
    let mut carried = Carried::default();
    let own = original.folder.as_deref();
    let projects = scopes.iter().filter(|_| own.is_none()).filter_map(|scope| scope.project.as_deref());
    let projects: Vec<&Path> = projects.collect();
    for (server, tool, listed) in tools(original, extension) {
        let old_name = adapter.tool_name(&server, tool);
        let new_name = adapter.tool_name(SERVER, listed.as_str());
        let usual = approval(installation, own, &old_name);
        let is_carried = usual != approval(installation, own, &new_name);
        let in_projects =
            projects.iter().map(|project| (Some(*project), approval(installation, Some(project), &old_name)));
        let in_projects = in_projects.filter(|(project, had)| {
            *had != usual && (is_carried || *had != approval(installation, *project, &new_name))
        });
        let mut edits = Vec::new();
        let mut is_hidden = usual == Approval::Deny;
        for (project, approval) in is_carried.then_some((own, usual)).into_iter().chain(in_projects) {
            match adapter.approve(site, &Approving { project, tool: listed.as_str(), approval }, &machine) {
                Some(edit) => edits.push(edit),
                None => is_hidden |= approval != Approval::Allow,
            }
        }
        if is_hidden {
            carried.hidden.push(listed.clone());
        } else {
            carried.edits.extend(edits);
        }
    }
    carried
}

/// Each tool with its server's name in the assistant, its own name, and the one that it has in Cordon.
fn tools<'a>(original: &Original, extension: &'a Extension) -> Vec<(String, &'a str, &'a ToolName)> {
    let plugin = original.name.split('@').next().unwrap_or_default();
    let of_plugin = extension.plugin.iter().flat_map(|info| &info.servers);
    let of_plugin = of_plugin.map(|(name, server)| (format!("plugin_{plugin}_{name}"), &server.info));
    let servers = extension.server.iter().map(|info| (original.name.clone(), info)).chain(of_plugin);
    let each = servers.flat_map(|(server, info)| {
        info.own_names.iter().map(move |(listed, own)| (server.clone(), own.as_str(), listed))
    });
    each.collect()
}

/// What the assistant does about a call of this tool, in a project or else outside all.
fn approval(installation: &Installation, project: Option<&Path>, tool: &str) -> Approval {
    let scopes = installation
        .scopes
        .iter()
        .filter(|scope| scope.project.is_none() || scope.project.as_deref() == project);
    let rules = scopes.flat_map(|scope| &scope.inventory.rules).filter(|rule| rule.matches(tool));
    rules
        .max_by_key(|rule| rule.rank)
        .and_then(|rule| rule.approval)
        .unwrap_or(installation.adapter.usual_approval())
}
