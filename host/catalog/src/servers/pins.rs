//! A server's tools stay as the owner saw them. What it lists later is recorded, and withheld until they approve it.

use std::sync::Arc;

use cordon_policy::{ExtensionName, text};
use cordon_protocol::audit::Entry;
use cordon_protocol::server::{Changes, Offer, RunsIn, Server};
use cordon_protocol::skill::{Finding, Severity};
use cordon_protocol::{Digest, Error, Result};
use cordon_skills::tree::{File, Tree};

use crate::catalog::Catalog;
use crate::extension::InstalledExtension;

/// The scan and the diff take each description for a document.
const ENDING: &str = ".md";

impl Catalog {
    /// Takes note of what a running server has listed.
    pub fn record_offer(&self, running: &InstalledExtension, offer: Offer) -> Result<()> {
        self.update_server(running, |server| {
            server.record(offer);
            server
                .awaits_approval()
                .then(|| "its server lists what is not approved, and that is withheld".into())
        })
    }

    /// Has a server run elsewhere from now on.
    pub fn move_server(&self, running: &InstalledExtension, runs_in: RunsIn, why: String) -> Result<()> {
        self.update_server(running, |server| {
            server.runs_in = runs_in;
            server.why = why;
            Some(format!("its server now runs {runs_in}, because {}", server.why))
        })
    }

    /// Nothing happens if the server has been replaced or removed meanwhile. `change` gives a line for the audit log.
    fn update_server(
        &self,
        running: &InstalledExtension,
        change: impl FnOnce(&mut Server) -> Option<String>,
    ) -> Result<()> {
        let folder_of = |extension: &InstalledExtension| extension.server().map(|server| server.folder);
        let edited = self.edit(|set| {
            if set.server_like(running).is_none_or(|now| folder_of(now) != folder_of(running)) {
                return Ok(());
            }
            let whole = set.get(running.name())?;
            if let Some(message) = self.store_server(whole, running.member(), |server| Ok(change(server)))? {
                self.audit.record_now(Entry::change(Some(running.name()), message));
            }
            Ok(())
        });
        edited.map(drop)
    }

    fn store_server<T>(
        &self,
        extension: &InstalledExtension,
        member: Option<&str>,
        change: impl FnOnce(&mut Server) -> Result<T>,
    ) -> Result<T> {
        let mut consent = extension.require_consent()?.clone();
        let server = Arc::make_mut(&mut consent.package)
            .server_mut(member)
            .ok_or_else(|| no_server(extension.name()))?;
        let changed = change(server)?;
        self.store.set_consents([(&extension.identity, extension.digest(), &consent)])?;
        Ok(changed)
    }

    pub(crate) fn approve(&self, extension: &InstalledExtension, digest: Digest) -> Result<()> {
        let has_it =
            |member: &&InstalledExtension| member.changes().is_some_and(|changes| changes.digest == digest);
        let members = extension.members();
        let member = members.iter().find(has_it).or(members.first()).and_then(InstalledExtension::member);
        self.store_server(extension, member, |server| {
            let newest =
                server.newest().filter(|offer| offer.digest == digest).cloned().ok_or_else(|| {
                    let name = extension.name();
                    Error::conflict(format!(
                        "{name} has changed its tools again\n  see them with: cordon ext tools {name}"
                    ))
                })?;
            server.approve(newest);
            Ok(())
        })
    }
}

impl InstalledExtension {
    pub fn require_server(&self) -> Result<&Server> {
        self.require_consent()?.package.server().ok_or_else(|| no_server(self.name()))
    }

    /// Gives none if its server has never listed anything. Of a plugin's servers, it is the first that awaits approval.
    pub fn changes(&self) -> Option<Changes> {
        let listed = || self.servers().find(|server| server.newest().is_some());
        let server = self.servers().find(|server| server.awaits_approval()).or_else(listed)?;
        let newest = server.newest()?;
        let diff =
            if server.awaits_approval() { diff(server.approved.as_ref(), newest) } else { String::new() };
        Some(Changes { digest: newest.digest, findings: newest.findings.clone(), diff })
    }
}

fn no_server(name: &ExtensionName) -> Error {
    Error::invalid(format!("{name} has no MCP server"))
}

/// Scans texts that assistants get as they are. Each comes with its name. Links are too common here to be noted.
pub fn scan_descriptions(texts: impl Iterator<Item = (String, String)>) -> Vec<Finding> {
    let mut tree = Tree::new();
    for (name, words) in texts {
        tree.entry(name + ENDING).or_insert(File::plain("")).content.extend(words.bytes());
    }
    let findings = cordon_skills::scan::scan_verbatim(&tree)
        .into_iter()
        .filter(|finding| finding.severity > Severity::Note);
    findings
        .map(|finding| Finding { file: finding.file.trim_end_matches(ENDING).into(), line: None, ..finding })
        .collect()
}

/// All that assistants would be shown differently.
pub fn diff(old: Option<&Offer>, new: &Offer) -> String {
    cordon_skills::diff_whole(&old.map(documents).unwrap_or_default(), &documents(new))
}

fn documents(offer: &Offer) -> Tree {
    let json = |value: serde_json::Value| text::inert_json(format!("{value:#}\n"));
    let tools = offer.tools.iter().map(|tool| {
        let mut fields = serde_json::json!(tool.listed);
        fields.as_object_mut().map(|fields| fields.shift_remove("description"));
        (format!("tools/{}", tool.listed.name), format!("{}\n\n{}", tool.listed.description, json(fields)))
    });
    let prompts = offer
        .prompts
        .iter()
        .map(|prompt| (format!("prompts/{}", prompt.listed_name), json(prompt.fields.clone().into())));
    let instructions = offer.instructions.iter().map(|words| ("instructions".into(), format!("{words}\n")));
    tools.chain(prompts).chain(instructions).map(|(name, words)| (name, File::plain(words))).collect()
}
