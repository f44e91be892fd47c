//! Connecting the assistant in a workspace container's own home. This runs inside, at each start.

use std::path::Path;

use anyhow::{Context, Result, bail};
use cordon_assistants::Assistant;
use cordon_assistants::setup::Wiring;
use cordon_home::{Home, files};

use crate::Setup;
use crate::connection::Connection;
use crate::generated::{self, File};
use crate::plan::{Plan, create_folder};
use crate::shared_settings::SharedSettings;

/// An assistant in another container may write its settings between the reading and the writing.
const ATTEMPTS: usize = 3;

/// Gives the assistant Cordon's hooks and MCP server, and trusts those hooks: the user chose them by opening a
/// workspace.
pub fn connect_workspace(assistant: &dyn Assistant) -> Result<()> {
    let program = std::env::current_exe()?.with_file_name("cordon");
    let project = std::env::current_dir().context("can't tell which folder this is")?;
    let connect = || {
        // Cordon's own home is read-only there.
        let home = Home::from_env()?;
        let state = home.user.join(".local/state/cordon-workspace");
        let mut setup = Setup::lock(Home { cache: state.clone(), state, ..home }, program)?;
        let mut attempt = || setup.move_in(assistant, &project.to_string_lossy());
        (1..ATTEMPTS).fold(attempt(), |outcome, _| outcome.or_else(|_| attempt()))
    };
    connect().with_context(|| format!("can't connect {} to Cordon in this workspace", assistant.title()))
}

impl Setup {
    fn move_in(&mut self, assistant: &dyn Assistant, project: &str) -> Result<()> {
        let mut plan = Plan::new(&self.home, &self.ledger);
        let here = Connection::here(assistant);
        let known = plan.ledger.connections.extract_if(.., |known| known.is_same(&here)).last();
        let mut connection = known.unwrap_or(here);
        let site = connection.site(&self.home);
        let wiring = self.workspace_wiring(assistant)?;
        write_first_files(&assistant.folder(&site), assistant.descriptor().first_files)?;

        let settings = SharedSettings::read(&connection, &self.home)?;
        if let Some((path, cause)) = settings.ignored().next() {
            bail!("it would ignore {}, and run unguarded\n  remove {cause}", path.display());
        }
        if let Some(remedy) = assistant.hooks_switched_off(&site, &settings.values()) {
            bail!("its hooks are switched off, so it would run unguarded\n  {remedy}");
        }
        settings.edit(&mut plan, &connection, |values| {
            assistant.connect(&site, values, &wiring)?;
            assistant.settle_in(values, project)
        })?;
        let plugin = Vec::from_iter(assistant.plugin(&site, &wiring).map(File::render).transpose()?);
        connection.generated = generated::sync(&mut plan, plugin, &connection.generated, Vec::new())?;
        plan.ledger.connections.push(connection);
        self.apply(&plan)?;

        for untrusted in self.untrusted(true)?.iter().filter(|untrusted| untrusted.name == assistant.name()) {
            let plan = self.trust(untrusted, &self.hooks_of(untrusted)?)?;
            self.apply(&plan)?;
        }
        Ok(())
    }

    /// A wrapper has the hook's own name, by which Cordon knows its entries in the settings.
    fn workspace_wiring(&self, assistant: &dyn Assistant) -> Result<Wiring> {
        let mut wiring = self.wiring(assistant.name())?;
        let Some(body) = assistant.descriptor().hook_wrapper else { return Ok(wiring) };
        let path = self.home.state.join(assistant.name()).join("cordon-hook");
        let script = format!("#!/bin/sh\nhook() {{ exec {}; }}\n{body}", wiring.hook_line());
        if std::fs::read_to_string(&path).ok().as_ref() != Some(&script) {
            write(&path, &script, 0o700)?;
        }
        wiring.hook = vec![path.to_string_lossy().into()];
        Ok(wiring)
    }
}

/// The first file is written last, since its presence says that all are there.
fn write_first_files(folder: &Path, first_files: &[(&str, &str)]) -> Result<()> {
    if first_files.first().is_some_and(|(name, _)| folder.join(name).exists()) {
        return Ok(());
    }
    first_files.iter().rev().try_for_each(|(name, content)| write(&folder.join(name), content, 0o644))
}

fn write(path: &Path, content: &str, mode: u32) -> Result<()> {
    create_folder(path.parent().unwrap_or(path))?;
    files::replace(path, content.as_bytes(), mode)
}
