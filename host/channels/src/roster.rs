//! Which channels and threads there are.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use cordon_assistants::Assistant;
use cordon_home::{files, project};
use cordon_policy::{Caller, Capability, Principal, Project, text};
use cordon_protocol::Error;
use cordon_protocol::audit::Entry;
use cordon_protocol::channel::{Channel, ChannelChange, ChannelId, InstalledAssistant, NewChannel};
use cordon_protocol::chat::Mode;
use cordon_protocol::window::Event;
use serde::{Deserialize, Serialize};

use crate::{Channels, Result, SIDE, blocking};

const MAX_NAME: usize = 100;
const MAX_DESCRIPTION: usize = 1000;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Channel,
    Thread,
    Worktree,
    /// The conversation of this pane of its parent's.
    Side(String),
    Learn,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Record {
    pub kind: Kind,
    pub parent: Option<ChannelId>,
    pub name: String,
    pub description: String,
    pub project: Project,
    /// The chosen assistant. Without one, the parent's is used, and else the first that is installed.
    pub assistant: Option<String>,
    pub mode: Mode,
    pub grants: Vec<Capability>,
    pub session: Option<Session>,
}

/// A conversation as its assistant keeps it, in the workspace's home.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Session {
    pub assistant: String,
    pub id: String,
    /// Whether the conversation is another chat's, so that the first turn makes a copy of it.
    pub is_borrowed: bool,
}

impl Record {
    pub fn is_listed(&self) -> bool {
        matches!(self.kind, Kind::Channel | Kind::Thread | Kind::Worktree)
    }

    /// The folder of a worktree whose repository has moved is no longer Cordon's to remove.
    fn has_worktree(&self) -> bool {
        self.kind == Kind::Worktree && self.project.root.is_dir()
    }

    fn channel(name: String, project: Project) -> Self {
        Self {
            kind: Kind::Channel,
            parent: None,
            name,
            description: String::new(),
            project,
            assistant: None,
            mode: Mode::default(),
            grants: Vec::new(),
            session: None,
        }
    }

    fn child(&self, parent: ChannelId, kind: Kind, name: String) -> Self {
        Self { kind, parent: Some(parent), mode: self.mode, ..Self::channel(name, self.project.clone()) }
    }

    /// The user, as if calling from the channel's folder.
    pub fn owner(&self) -> Caller {
        Caller { principal: Principal::Owner, project: Some(self.project.clone()), is_confined: false }
    }
}

fn installed() -> impl Iterator<Item = &'static dyn Assistant> {
    cordon_assistants::ALL.into_iter().filter(|assistant| files::find_program(assistant.name()).is_some())
}

fn checked_name(given: &str) -> Result<String> {
    Some(text::line(given, MAX_NAME).trim().to_owned())
        .filter(|name| !name.is_empty())
        .ok_or_else(|| Error::invalid("a name can't be blank"))
}

fn missing(id: ChannelId) -> Error {
    Error::not_found(format!("there is no channel {id}\n  list them with: cordon channel list"))
}

impl Channels {
    pub fn assistants(&self) -> Vec<InstalledAssistant> {
        let describe =
            |one: &dyn Assistant| InstalledAssistant { name: one.name().into(), title: one.title().into() };
        installed().map(describe).collect()
    }

    pub(crate) fn record(&self, id: ChannelId) -> Result<Record> {
        self.records.lock().get(&id).cloned().ok_or_else(|| missing(id))
    }

    /// The channel or thread in which a chat is shown, and its project.
    pub fn place_of(&self, id: ChannelId) -> Result<(ChannelId, Project)> {
        let record = self.record(id)?;
        Ok((record.parent.filter(|_| !record.is_listed()).unwrap_or(id), record.project))
    }

    pub fn owner_in(&self, id: ChannelId) -> Result<Caller> {
        Ok(self.record(id)?.owner())
    }

    /// The channel for that very checkout, or else the project's.
    pub fn channel_of(&self, project: &Project) -> Option<ChannelId> {
        let records = self.records.lock();
        let in_project =
            records.iter().filter(|(_, record)| record.is_listed() && record.project.root == project.root);
        in_project.min_by_key(|(_, record)| record.project.checkout != project.checkout).map(|(id, _)| *id)
    }

    /// A channel's record, and then its parents'.
    fn lineage(&self, id: ChannelId) -> Vec<Record> {
        let records = self.records.lock();
        std::iter::successors(records.get(&id), |record| records.get(&record.parent?)).cloned().collect()
    }

    pub(crate) fn grants_of(&self, id: ChannelId) -> Vec<Capability> {
        self.lineage(id).into_iter().flat_map(|record| record.grants).collect()
    }

    pub(crate) fn assistant_of(&self, id: ChannelId) -> Option<&'static dyn Assistant> {
        let chosen = self.lineage(id).into_iter().find_map(|record| record.assistant);
        chosen.and_then(|name| cordon_assistants::named(&name).ok()).or_else(|| installed().next())
    }

    pub async fn list(&self) -> Result<Vec<Channel>> {
        let listed: Vec<_> =
            self.records.lock().iter().filter(|(_, record)| record.is_listed()).map(|(id, _)| *id).collect();
        self.describe(&listed).await
    }

    async fn describe(&self, ids: &[ChannelId]) -> Result<Vec<Channel>> {
        let mut containers = self.store.terminals()?;
        containers.retain(|terminal| terminal.pane == SIDE);
        // Channels are listed even without tmux.
        let running = if containers.is_empty() {
            Default::default()
        } else {
            self.services.panes.running().await.unwrap_or_default()
        };
        let describe = |&id: &ChannelId| {
            let record = self.record(id).ok()?;
            let activity = self.activity_within(id);
            Some(Channel {
                channel_id: id,
                branch: cordon_git::branch(&record.project.checkout),
                assistant: self.assistant_of(id).map(|assistant| assistant.name().into()),
                container_running: containers
                    .iter()
                    .any(|terminal| terminal.channel == id && running.contains(&terminal.lifetime)),
                agent_running: activity.is_running,
                agent_waiting: activity.is_waiting,
                worktree: record.kind == Kind::Worktree,
                name: record.name,
                description: record.description,
                dir_path: record.project.checkout,
                root_dir_path: record.project.root,
                parent_id: record.parent,
                mode: record.mode,
                grants: record.grants,
            })
        };
        Ok(ids.iter().filter_map(describe).collect())
    }

    async fn one(&self, id: ChannelId) -> Result<Channel> {
        self.describe(&[id]).await?.pop().ok_or_else(|| missing(id))
    }

    pub async fn create(self: &Arc<Self>, new: NewChannel) -> Result<Channel> {
        let name = new.name.as_deref().map(checked_name).transpose()?;
        new.assistant.as_deref().map(cordon_assistants::named).transpose()?;
        let channels = self.clone();
        let assistant = new.assistant;
        let id = blocking(move || match (new.dir_path, new.parent_id) {
            (Some(folder), None) if !new.worktree => channels.add_channel(&folder, name, assistant),
            (None, Some(parent)) => channels.add_thread(parent, name, new.worktree, assistant),
            _ => Err(Error::invalid(
                "give a folder for a channel, or a parent for a thread or a worktree thread",
            )),
        })
        .await?;
        self.emit(Event::Channels);
        self.one(id).await
    }

    fn add_channel(
        &self,
        folder: &Path,
        name: Option<String>,
        assistant: Option<String>,
    ) -> Result<ChannelId> {
        let folder = self.services.home.expand(folder);
        let project = project::find(&folder, &self.services.home.user)
            .filter(|project| folder.is_absolute() && project.checkout.to_str().is_some());
        let Some(project) = project else {
            let folder = text::line(&folder.to_string_lossy(), 300);
            let remedy =
                "give the whole path of a folder that exists, and is not your home folder or above it";
            return Err(Error::invalid(format!("{folder} can't have a channel\n  {remedy}")));
        };
        let mut records = self.records.lock();
        let is_same = |record: &Record| record.is_listed() && record.project.checkout == project.checkout;
        if let Some(id) = records.iter().find(|(_, record)| is_same(record)).map(|(id, _)| *id) {
            drop(records);
            let adopt = |record: &mut Record| {
                record.name = name.unwrap_or(record.name.clone());
                record.assistant = assistant.or(record.assistant.take());
            };
            return self.update(id, adopt).map(|()| id);
        }
        let own_name =
            text::line(&project.checkout.file_name().unwrap_or_default().to_string_lossy(), MAX_NAME);
        self.insert(&mut records, Record { assistant, ..Record::channel(name.unwrap_or(own_name), project) })
    }

    fn add_thread(
        &self,
        parent: ChannelId,
        name: Option<String>,
        is_worktree: bool,
        assistant: Option<String>,
    ) -> Result<ChannelId> {
        let above = self.record(parent)?;
        if above.kind != Kind::Channel {
            let top = above.parent.unwrap_or(parent);
            return Err(Error::invalid(format!(
                "{parent} is a thread, and a thread can't have threads\n  make the new one in {top}"
            )));
        }
        let is_taken = |name: &String| {
            let is_namesake = |record: &Record| record.parent == Some(parent) && record.name == *name;
            is_worktree && cordon_git::has_branch(&above.project.checkout, name)
                || self.records.lock().values().any(is_namesake)
        };
        let name = name
            .or_else(|| (1..).map(|number| format!("thread-{number}")).find(|name| !is_taken(name)))
            .unwrap_or_default();
        let kind = if is_worktree { Kind::Worktree } else { Kind::Thread };
        let mut record = Record { assistant, ..above.child(parent, kind, name) };
        if is_worktree {
            let Project { root, checkout } = &above.project;
            if project::git_folder(checkout).is_none() {
                return Err(Error::invalid(format!(
                    "{} is not a git repository\n  make a plain thread, or run: git init",
                    checkout.display()
                )));
            }
            let branch = record.name.split_whitespace().collect::<Vec<_>>().join("-");
            record.project.checkout = cordon_git::add_worktree(root, checkout, &branch)
                .map_err(|error| Error::invalid(format!("{error:#}")))?;
        }
        self.insert(&mut self.records.lock(), record)
    }

    fn insert(&self, records: &mut BTreeMap<ChannelId, Record>, record: Record) -> Result<ChannelId> {
        if let Some(parent) = record.parent.filter(|parent| !records.contains_key(parent)) {
            return Err(missing(parent));
        }
        let id = self.store.add_channel(&record)?;
        records.insert(id, record);
        Ok(id)
    }

    pub(crate) fn children(&self, id: ChannelId) -> Vec<(ChannelId, Kind)> {
        let records = self.records.lock();
        let children = records.iter().filter(|(_, record)| record.parent == Some(id));
        children.map(|(id, record)| (*id, record.kind.clone())).collect()
    }

    /// Finds or makes a side chat or the Learn thread.
    pub(crate) fn hidden_child(
        &self,
        id: ChannelId,
        kind: Kind,
        session: Option<Session>,
    ) -> Result<ChannelId> {
        let mut records = self.records.lock();
        let is_wanted = |record: &Record| record.parent == Some(id) && record.kind == kind;
        if let Some((child, _)) = records.iter().find(|(_, record)| is_wanted(record)) {
            return Ok(*child);
        }
        let parent = records.get(&id).filter(|record| record.is_listed()).ok_or_else(|| missing(id))?;
        let record = Record { session, ..parent.child(id, kind, String::new()) };
        self.insert(&mut records, record)
    }

    pub(crate) fn update(&self, id: ChannelId, change: impl FnOnce(&mut Record)) -> Result<()> {
        self.try_update(id, |record| {
            change(record);
            Ok(())
        })
    }

    fn try_update(&self, id: ChannelId, change: impl FnOnce(&mut Record) -> Result<()>) -> Result<()> {
        let mut records = self.records.lock();
        let mut record = records.get(&id).cloned().ok_or_else(|| missing(id))?;
        change(&mut record)?;
        self.store.set_channel(id, &record)?;
        records.insert(id, record);
        self.emit(Event::Channels);
        Ok(())
    }

    /// Closes the containers that have a grant which this revokes.
    pub async fn change(self: &Arc<Self>, id: ChannelId, change: ChannelChange) -> Result<Channel> {
        let ChannelChange { name, description, assistant, mode, grant, revoke } = change;
        let portable = |grants: Vec<Capability>| -> Vec<_> {
            grants.into_iter().map(|grant| grant.portable(&self.services.home.user)).collect()
        };
        let grant = portable(grant);
        let revoke = portable(revoke);
        let record = self.record(id)?;
        if !record.is_listed() && (assistant.is_some() || !grant.is_empty()) {
            return Err(missing(id));
        } else if mode.is_some_and(|mode| mode != record.mode) && self.is_marked_running(id) {
            return Err(Error::conflict(
                "a turn keeps the mode that it began in\n  stop it, or wait for its end",
            ));
        } else if !grant.is_empty() {
            self.roots(&record.project, &grant)?;
        }
        assistant.as_deref().map(cordon_assistants::named).transpose()?;
        self.try_update(id, |record| {
            if let Some(absent) = revoke.iter().find(|grant| !record.grants.contains(grant)) {
                return Err(Error::not_found(format!(
                    "{absent} was not granted to {id} itself\n  see each channel's grants with: cordon channel list"
                )));
            }
            record.name = name.as_deref().map_or(Ok(record.name.clone()), checked_name)?;
            record.description =
                description.map_or(record.description.clone(), |typed| text::line(&typed, MAX_DESCRIPTION));
            record.assistant = assistant.or(record.assistant.take());
            record.mode = mode.unwrap_or(record.mode);
            record.grants.extend(grant.clone());
            record.grants.retain(|grant| !revoke.contains(grant));
            record.grants.sort();
            record.grants.dedup();
            Ok(())
        })?;
        let granted = grant.iter().map(|own| format!("granted {own} to the channel {id}"));
        let revoked = revoke.iter().map(|own| format!("revoked {own} from the channel {id}"));
        granted.chain(revoked).for_each(|note| self.services.audit.record_now(Entry::change(None, note)));
        if !revoke.is_empty() {
            let channels = self.clone();
            self.detached(async move { channels.close_overgranted().await }).await?;
        }
        self.one(id).await
    }

    /// Removes a channel with its threads, chats and terminals. A channel's own folder is never touched, and a
    /// worktree's branch stays.
    pub async fn remove(self: &Arc<Self>, id: ChannelId, force: bool) -> Result<()> {
        let channels = self.clone();
        self.detached(async move {
            let mut family = vec![(id, channels.record(id)?)];
            for at in 0.. {
                let Some((parent, _)) = family.get(at) else { break };
                let children = channels.children(*parent).into_iter();
                family.extend(children.filter_map(|(child, _)| Some((child, channels.record(child).ok()?))));
            }
            for (member, record) in family.iter().filter(|(_, record)| record.has_worktree() && !force) {
                let checkout = &record.project.checkout;
                let has_submodules =
                    || project::git_folder(checkout).is_some_and(|git| git.join("modules").exists());
                let loss = match channels.git_status(*member).await? {
                    Some(status) if !status.files.is_empty() => "has changes that aren't committed",
                    Some(_) if cordon_git::branch(checkout).is_none() => {
                        "is not on a branch, so its commits could be lost"
                    }
                    Some(_) if has_submodules() => "has submodules, which may hold work",
                    _ => continue,
                };
                return Err(Error::conflict(format!(
                    "{} {loss}\n  save what you need, then run: cordon channel remove {id} --force",
                    checkout.display()
                )));
            }
            for (member, record) in family.into_iter().rev() {
                channels.chats.lock().remove(&member);
                channels.close_terminals(|terminal| terminal.channel == member).await?;
                if record.has_worktree() {
                    let Project { root, checkout } = record.project;
                    blocking(move || Ok(cordon_git::remove_worktree(&root, &checkout)?)).await?;
                }
                channels.store.remove_channel(member)?;
                channels.records.lock().remove(&member);
                channels.emit(Event::Channels);
            }
            Ok(())
        })
        .await
    }
}
