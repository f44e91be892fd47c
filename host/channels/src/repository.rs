//! A channel's folder as git sees it.

use std::collections::VecDeque;
use std::sync::Arc;

use cordon_git::Repository;
use cordon_protocol::channel::ChannelId;
use cordon_protocol::project::{Diff, DiffQuery, GitStatus, Paths};

use crate::{Channels, Result, blocking};

/// The most paths that are listed outside a repository, where nothing says what to ignore.
const MAX_PATHS: usize = 20_000;

impl Channels {
    /// Asks the channel's repository, or gives none if its folder is in no repository.
    async fn ask_git<T: Send + 'static>(
        &self,
        id: ChannelId,
        ask: impl FnOnce(Repository) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<Option<T>> {
        let checkout = self.record(id)?.project.checkout;
        blocking(move || Ok(Repository::at(&checkout)?.map(ask).transpose()?)).await
    }

    pub async fn git_status(&self, id: ChannelId) -> Result<Option<GitStatus>> {
        self.ask_git(id, |repository| repository.status()).await
    }

    /// The diff is empty for a path that has not changed.
    pub async fn git_diff(&self, id: ChannelId, DiffQuery { path, staged }: DiffQuery) -> Result<Diff> {
        let diff = self.ask_git(id, move |repository| {
            // A file can be both deleted in the index and untracked.
            let mut files = repository.status()?.files.into_iter().filter(|file| file.path == path);
            let changed = files.find(|file| if staged { file.staged } else { file.unstaged }.is_some());
            changed.map(|changed| repository.diff(&changed, staged)).transpose()
        });
        Ok(diff.await?.flatten().unwrap_or(Diff { diff: String::new(), truncated: false }))
    }

    pub async fn paths(self: &Arc<Self>, id: ChannelId) -> Result<Paths> {
        if let Some(paths) = self.ask_git(id, |repository| repository.paths()).await? {
            return Ok(paths);
        }
        let channels = self.clone();
        blocking(move || {
            let mut paths = Vec::new();
            let mut folders = VecDeque::from([String::new()]);
            let mut seen = 0;
            while let Some(folder) = folders.pop_front().filter(|_| seen < MAX_PATHS) {
                let Ok(listing) = channels.list_folder(id, &folder) else { continue };
                for entry in listing.entries {
                    seen += 1;
                    if !entry.is_folder {
                        paths.push(format!("{folder}{}", entry.name));
                    } else if !entry.is_link && !entry.name.starts_with('.') && entry.name != "node_modules" {
                        folders.push_back(format!("{folder}{}/", entry.name));
                    }
                }
            }
            Ok(Paths { paths, truncated: seen >= MAX_PATHS })
        })
        .await
    }
}
