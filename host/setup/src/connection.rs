//! One installation of one assistant, and all that Cordon puts in it.

use std::env;
use std::path::PathBuf;

use anyhow::Result;
use cordon_assistants::Assistant;
use cordon_assistants::content::Generated;
use cordon_assistants::setup::{Site, Wiring};
use cordon_home::{Home, files};
use serde::{Deserialize, Serialize};

use crate::adoption::{self, Adopted};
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
    /// What `cordon adopt` changed in its settings.
    pub adopted: Vec<Adopted>,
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
        let plugin = adapter.plugin(&site, wiring).map(File::render).transpose()?;
        let wanted = plugin.into_iter().chain(self.content(plan, library)?).collect();
        self.generated = generated::sync(plan, wanted, &self.generated, self.listed_commands(&plan.home)?)?;
        Ok(())
    }

    /// Plans what depends on the installed extensions, and leaves the hooks and the plugin as they are.
    pub fn follow(
        &mut self,
        plan: &mut Plan,
        wiring: &Wiring,
        library: &Library,
        tools: &[String],
        is_installed: &dyn Fn(&str) -> bool,
    ) -> Result<()> {
        if let Err(error) = self.follow_in_settings(plan, tools, is_installed) {
            // A pre-approval is taken back even if an original can't be given back.
            self.follow_in_settings(plan, tools, &|_| true)?;
            plan.note(format!("an original is not back yet: {error:#}; once that is mended, the next change to an extension brings it back"));
        }
        let plugin =
            self.adapter()?.plugin(&self.site(&plan.home), wiring).map(|file| plan.place_of(&file.path));
        let mut written = self.generated.clone();
        let plugin = plugin.and_then(|place| written.remove_entry(&place));
        let wanted = self.content(plan, library)?;
        self.generated = generated::sync(plan, wanted, &written, Vec::new())?;
        self.generated.extend(plugin);
        Ok(())
    }

    /// Approves these tools, and gives back the originals of the extensions that are gone.
    pub fn follow_in_settings(
        &mut self,
        plan: &mut Plan,
        tools: &[String],
        is_installed: &dyn Fn(&str) -> bool,
    ) -> Result<()> {
        let (kept, gone): (Vec<_>, Vec<_>) =
            self.adopted.iter().cloned().partition(|one| is_installed(&one.extension));
        if self.approved == tools && gone.is_empty() {
            return Ok(());
        }
        let adapter = self.adapter()?;
        let settings = SharedSettings::read_with(self, &plan.home, &self.edits(|name| !is_installed(name)))?;
        let mut undone = Vec::new();
        settings.edit(plan, self, |values| {
            undone = adoption::undo(&settings, values, &gone);
            adapter.approve_tools(values, &self.approved, tools)
        })?;
        adoption::report(plan, &gone, &undone);
        self.approved = tools.into();
        self.adopted = kept;
        Ok(())
    }

    pub fn disconnect(&self, plan: &mut Plan, wiring: &Wiring, library: &Library) -> Result<()> {
        let settings = SharedSettings::read_with(self, &plan.home, &self.edits(|_| true))?;
        settings.restore(plan, self)?;
        adoption::report(
            plan,
            &self.adopted,
            &adoption::undo(&settings, &mut settings.values(), &self.adopted),
        );
        let plugin = self.adapter()?.plugin(&self.site(&plan.home), wiring);
        let files =
            plugin.into_iter().chain(self.generate(&plan.home, library)?.into_iter().map(|(file, _)| file));
        let stale = self.listed_commands(&plan.home)?;
        generated::remove(plan, files.map(File::render).collect::<Result<_>>()?, &self.generated, stale)
    }

    /// Its commands and agents, but for the shipped ones that would hide something of the user's.
    fn content(&self, plan: &mut Plan, library: &Library) -> Result<Vec<File>> {
        let mut files = self.generate(&plan.home, library)?;
        files.retain(|(file, is_shipped)| !(*is_shipped && plan.gives_way(&plan.place_of(&file.path))));
        files.into_iter().map(|(file, _)| File::render(file)).collect()
    }

    /// Its commands and agents, each with whether it ships with Cordon.
    fn generate(&self, home: &Home, library: &Library) -> Result<Vec<(Generated, bool)>> {
        let adapter = self.adapter()?;
        let site = self.site(home);
        let mut files = Vec::new();
        for (command, project) in library.commands_for(adapter.name()) {
            let file = adapter.command(&site, command, project).map(|file| file.with(&command.extra));
            files.extend(file.map(|file| (file, library.ships_command(&command.name))));
        }
        for agent in library.agents_for(adapter.name()) {
            let file = adapter.agent(&site, agent).map(|file| file.with(&agent.extra));
            files.extend(file.map(|file| (file, library.ships_agent(&agent.name))));
        }
        Ok(files)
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
