//! One installation of one assistant, and all that Cordon puts in it.

use std::env;
use std::path::PathBuf;

use anyhow::Result;
use cordon_assistants::Assistant;
use cordon_assistants::setup::{Site, Wiring};
use cordon_home::{Home, files};
use serde::{Deserialize, Serialize};

use crate::generated::{self, File};
use crate::ledger::Digests;
use crate::plan::Plan;
use crate::shared_settings::SharedSettings;
use cordon_library::{Library, Manifest};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Connection {
    pub assistant: String,
    /// The variable that moves the assistant's folder, as it was at `init`, so that a later shell need not have it.
    pub moved: Option<PathBuf>,
    /// The tools that Cordon told the assistant to run without a prompt.
    pub approved: Vec<String>,
    /// The hashes of the hooks that the user had Cordon trust.
    pub trusted: Vec<String>,
    pub generated: Digests,
}

impl Connection {
    /// The installation that this process's environment leads to.
    pub fn here(assistant: &dyn Assistant) -> Self {
        let user = cordon_home::user_folder().unwrap_or_default();
        let set = env::var_os(assistant.descriptor().folder_variable).filter(|value| !value.is_empty());
        let site = |moved: Option<PathBuf>| Site { user: user.clone(), moved };
        let places = |site: Site| {
            let files = assistant.settings_files(&site).into_iter().map(|file| file.path);
            files.chain([assistant.folder(&site)]).collect::<Vec<_>>()
        };
        let moved = set.and_then(|path| std::path::absolute(files::expand_tilde(path, &user)).ok());
        let moved = moved.filter(|moved| places(site(Some(moved.clone()))) != places(site(None)));
        Self { assistant: assistant.name().into(), moved, ..Self::default() }
    }

    pub fn is_same(&self, other: &Self) -> bool {
        (&self.assistant, &self.moved) == (&other.assistant, &other.moved)
    }

    pub fn adapter(&self) -> Result<&'static dyn Assistant> {
        Ok(cordon_assistants::named(&self.assistant)?)
    }

    pub fn site(&self, home: &Home) -> Site {
        Site { user: home.user.clone(), moved: self.moved.clone() }
    }

    pub fn connect(
        &mut self,
        plan: &mut Plan,
        wiring: &Wiring,
        library: &Library,
        tools: &[String],
    ) -> Result<()> {
        let adapter = self.adapter()?;
        let site = self.site(&plan.home);
        let settings = SharedSettings::read(self, &plan.home)?;
        settings.edit(plan, self, |values| {
            adapter.connect(&site, values, wiring)?;
            adapter.approve_tools(values, &self.approved, tools)
        })?;
        for (path, cause) in settings.ignored() {
            let title = adapter.title();
            let path = plan.home.abbreviate(path);
            plan.alarms.push(format!("{title} ignores {path}, and runs unguarded, until you remove {cause}"));
        }
        self.approved = tools.into();
        let wanted = self.files(&plan.home, wiring, library)?;
        self.generated = generated::sync(plan, wanted, &self.generated, self.listed_commands(&plan.home)?)?;
        Ok(())
    }

    pub fn approve_tools(&mut self, plan: &mut Plan, tools: &[String]) -> Result<()> {
        if self.approved != tools {
            let adapter = self.adapter()?;
            let settings = SharedSettings::read(self, &plan.home)?;
            settings.edit(plan, self, |values| adapter.approve_tools(values, &self.approved, tools))?;
            self.approved = tools.into();
        }
        Ok(())
    }

    pub fn disconnect(&self, plan: &mut Plan, wiring: &Wiring, library: &Library) -> Result<()> {
        SharedSettings::read(self, &plan.home)?.restore(plan, self)?;
        let files = self.files(&plan.home, wiring, library)?;
        let stale = self.listed_commands(&plan.home)?;
        generated::remove(plan, files, &self.generated, stale)
    }

    fn files(&self, home: &Home, wiring: &Wiring, library: &Library) -> Result<Vec<File>> {
        let adapter = self.adapter()?;
        let site = self.site(home);
        let mut files = Vec::from_iter(adapter.plugin(&site, wiring));
        for (command, project) in library.commands_for(adapter.name()) {
            files.extend(adapter.command(&site, command, project).map(|file| file.with(&command.extra)));
        }
        for agent in library.agents_for(adapter.name()) {
            files.extend(adapter.agent(&site, agent).map(|file| file.with(&agent.extra)));
        }
        files.into_iter().map(File::render).collect()
    }

    /// Where the commands in the home's manifest would be. The manifest travels with the home, and the ledger doesn't.
    fn listed_commands(&self, home: &Home) -> Result<Vec<PathBuf>> {
        let adapter = self.adapter()?;
        let site = self.site(home);
        let listed = Manifest::read(home).stand_ins(home).into_iter();
        let files =
            listed.filter_map(|(command, project)| adapter.command(&site, &command, project.as_deref()));
        Ok(files.map(|file| file.path).collect())
    }
}
