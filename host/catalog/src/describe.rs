//! An installed extension as clients see it, with what the owner still has to do for it.

use std::collections::{BTreeMap, BTreeSet};

use cordon_policy::{Capability, Limit, Limits, text};
use cordon_protocol::extension::{CapabilityState, Extension, PartLimits, State};
use cordon_protocol::package::{Part, PartKind, Withheld};
use cordon_protocol::plugin::{self, Plugin, PluginServer};
use cordon_protocol::server::{Info, Launch, RunsIn, Server};

use crate::extension::InstalledExtension;

impl InstalledExtension {
    pub fn describe(&self) -> Extension {
        let entry = &self.entry;
        let release = entry.release.clone();
        let previous = entry.previous.clone();
        let manifest = self.manifest();
        let kinds = self.package().into_iter().flat_map(|package| &package.parts).map(Part::kind);
        let parts: Vec<_> =
            kinds.map(|kind| PartLimits { kind, limits: in_force(&self.limits(kind), kind) }).collect();
        let component = self.package().and_then(|package| package.component());
        let server = self.server();
        Extension {
            name: self.name().clone(),
            // A server's version need not be a semantic one.
            version: manifest
                .filter(|_| server.is_none() && self.plugin().is_none())
                .map(|manifest| manifest.version.to_string())
                .or(release.version),
            runs_in: server.map(|server| server.runs_in).or(component.map(|_| RunsIn::Wasm)),
            server: server.map(server_info),
            plugin: self.plugin().map(plugin_info),
            projects: entry.projects.clone(),
            description: manifest.map(|manifest| manifest.description.clone()).unwrap_or_default(),
            packages: self.packages().cloned().unwrap_or_default(),
            source: entry.source.clone(),
            digest: release.digest,
            signer: release.signer,
            reference: release.reference,
            pin: release.pin,
            previous: previous.map(|previous| previous.version.unwrap_or(previous.digest.to_string())),
            state: match (&self.consent, entry.enabled) {
                (None, _) => State::NeedsConsent,
                (_, true) => State::Enabled,
                (_, false) => State::Disabled,
            },
            instance: manifest.map(|manifest| manifest.instance).unwrap_or_default(),
            replaces: self.replaces().cloned(),
            skill: self.skill().cloned(),
            hooks: self.subscriptions().into(),
            script_hooks: self.script_hooks().into(),
            capabilities: self.capabilities(),
            tools: self.offered_tools().cloned().collect(),
            withheld: self.withheld(),
            settings: self.settings(),
            variables: self.variables.keys().cloned().collect(),
            limits: parts
                .first()
                .map_or_else(|| in_force(&entry.limits, PartKind::Component), |part| part.limits.clone()),
            parts,
            prompts_for: self.prompts_for().cloned().collect(),
            notes: self.to_do(),
        }
    }

    fn withheld(&self) -> Vec<Withheld> {
        let component = self.package().and_then(|package| package.component());
        let offers = || self.servers().filter_map(|server| Some((server, server.newest()?)));
        let unusable = component
            .map(|component| &component.withheld)
            .into_iter()
            .chain(offers().map(|(_, offer)| &offer.withheld));
        let unapproved =
            offers().flat_map(|(server, offer)| offer.tools.iter().filter(|tool| !server.is_approved(tool)));
        let unapproved = unapproved.map(|tool| (&tool.listed.name, "it is new or has changed"));
        let by_owner = unapproved.chain(self.entry.hidden.iter().map(|name| (name, "you hid it")));
        let by_owner =
            by_owner.map(|(name, reason)| Withheld { name: name.to_string(), reason: reason.into() });
        unusable.flatten().cloned().chain(by_owner).collect()
    }

    /// What it asks for, then what it was granted beyond that.
    fn capabilities(&self) -> Vec<CapabilityState> {
        let asked = self.manifest().map(|manifest| &manifest.capabilities);
        let unasked = self.grants.iter().filter(|grant| asked.is_none_or(|asked| !asked.contains_key(grant)));
        let with_reasons = asked.into_iter().flatten().map(|(asked, reason)| (asked, Some(reason)));
        let state = |(capability, reason): (&Capability, Option<&String>)| CapabilityState {
            granted: self.grants.contains(capability),
            capability: capability.clone(),
            reason: reason.cloned(),
        };
        with_reasons.chain(unasked.map(|grant| (grant, None))).map(state).collect()
    }

    /// What the owner still has to do for it to work as its entry says.
    fn to_do(&self) -> Vec<String> {
        let name = self.name();
        let entry = &self.entry;
        if self.consent.is_none() {
            let install = self.install_line();
            return vec![format!("you have not agreed to it on this machine: cordon ext sync, or {install}")];
        }
        let mut notes = Vec::new();
        if let Some(built_in) = entry.replaces.as_ref().filter(|_| self.replaces().is_none()) {
            let install = self.install_line();
            notes.push(format!("you have not agreed here that it replaces {built_in}: {install}"));
        }
        for server in self.servers() {
            notes.extend(match server.newest() {
                None => Some(format!("its server has not listed its tools yet: cordon ext tools {name}")),
                Some(_) if server.awaits_approval() => {
                    Some(format!("what its server has added or changed is withheld until you see it: cordon ext tools {name}"))
                }
                Some(offer) => offer.is_empty().then(|| "its server lists no tools, prompts or resources; see its README for what it needs".into()),
            });
        }
        notes.dedup();
        let of_scripts = self.script_hooks().iter().map(|hook| hook.event.kind());
        let events = self.subscriptions().iter().map(|hook| hook.event).chain(of_scripts);
        let hooks: BTreeSet<_> = events.map(Capability::Hook).collect();
        for hook in hooks.iter().filter(|hook| !entry.grants.contains(hook)) {
            notes.push(format!("its hook is not run without the grant: cordon ext grant {name} {hook}"));
        }
        for grant in &entry.grants {
            match grant {
                _ if !self.grants.contains(grant) => notes.push(format!(
                    "extensions.json lists a grant that you have not agreed to here: cordon ext grant {name} {}",
                    text::shell_word(&grant.to_string())
                )),
                Capability::Hook(_) | Capability::Transcript if !self.script_hooks().is_empty() => {}
                Capability::Inference if self.servers().next().is_some() => {}
                _ if self.package().is_some_and(|package| package.component().is_none()) && !grant.is_for_programs() => {
                    notes.push(format!("{grant} has no effect, since only a component can use it: cordon ext revoke {name} {grant}"));
                }
                _ => {}
            }
        }
        notes.extend(self.missing_values());
        let is_unknown = |key: &&String| self.default_settings().all(|(known, _)| known != *key);
        for key in entry.settings.keys().filter(is_unknown) {
            let key = text::line(key, 80);
            let word = text::shell_word(&key);
            notes.push(format!("it has no setting `{key}`: cordon ext config {name} --unset {word}"));
        }
        notes
    }
}

fn in_force(limits: &Limits, kind: PartKind) -> BTreeMap<Limit, String> {
    let mut in_force = limits.in_force();
    let applies = |limit: Limit| match kind {
        PartKind::Server => true,
        PartKind::Component => !limit.is_for_servers(),
        PartKind::ScriptHooks => !limit.is_for_servers() && limit != Limit::Time,
        _ => limit != Limit::StartTime,
    };
    in_force.retain(|limit, _| applies(*limit));
    in_force
}

fn plugin_info(plugin: &Plugin) -> plugin::Info {
    let about = |PluginServer { source, server, .. }: &PluginServer| plugin::ServerInfo {
        source: source.clone(),
        runs_in: server.runs_in,
        info: server_info(server),
    };
    plugin::Info {
        tree: plugin.tree,
        scripts: plugin.scripts.clone(),
        members: plugin.members.clone(),
        servers: plugin.servers.iter().map(|(key, member)| (key.clone(), about(member))).collect(),
        left_out: plugin.left_out.clone(),
    }
}

fn server_info(server: &Server) -> Info {
    let tools = server.newest().into_iter().flat_map(|offer| &offer.tools);
    Info {
        why: Some(server.why.clone())
            .filter(|why| !why.is_empty())
            .unwrap_or("it has not run in WASM".into()),
        arguments: server.arguments.clone(),
        reads: if let Launch::Program { reads, .. } = &server.launch { reads.clone() } else { Vec::new() },
        optional_variables: server.optional.clone(),
        own_names: tools.map(|tool| (tool.listed.name.clone(), tool.name.clone())).collect(),
        prompts: server.prompts().map(|prompt| prompt.listed_name.clone()).collect(),
    }
}
