//! A window's terminals, which are panes on Cordon's own server. Only a [`Workspace`] takes a script's steps.

mod screen;
mod view;
mod workspace;

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::Path;

use cordon_protocol::automation::Code;
use uuid::Uuid;

pub use self::view::{Shown, View};
pub use self::workspace::{Awaited, Workspace};
use crate::pane::Pane;
use crate::tmux::quote;
use crate::{Panes, Result};

const MAX_PASTE: usize = 4 << 20;

/// The user's own tmux, started there, must not find Cordon's server.
const HOST_SHELL: &str =
    r#"cd "$0" || exit; unset TMUX TMUX_PANE; export COLORTERM=truecolor; exec "${SHELL:-/bin/sh}" -l"#;

#[derive(Clone)]
pub struct Terminal {
    pane: Pane,
}

impl Panes {
    /// Gives its lifetime.
    pub async fn open_host_shell(&self, directory: &Path) -> Result<Uuid> {
        let name = format!("host-{}", &Uuid::new_v4().simple().to_string()[..6]);
        let words = [OsStr::new("/bin/sh"), "-c".as_ref(), HOST_SHELL.as_ref(), directory.as_os_str()];
        let _alone = self.arranging.lock().await;
        let (link, process) = self.new_session(&name, &words).await?;
        Ok(link.lifetime_of(&process))
    }

    /// One whose program has ended is still there.
    pub async fn terminal(&self, lifetime: Uuid) -> Result<Option<Terminal>> {
        let found = self.list_own().await?.into_iter().find(|(pane, _)| pane.known.lifetime == lifetime);
        Ok(found.map(|(pane, _)| Terminal { pane }))
    }

    /// The lifetimes of the terminals whose program runs.
    pub async fn running(&self) -> Result<HashSet<Uuid>> {
        let listed = self.list_own().await?.into_iter();
        Ok(listed.filter(|(_, facts)| !facts.is_dead).map(|(pane, _)| pane.known.lifetime).collect())
    }

    pub async fn close_terminal(&self, lifetime: Uuid) -> Result<()> {
        let _alone = self.arranging.lock().await;
        match self.terminal(lifetime).await? {
            Some(terminal) => self.remove(&terminal.pane).await,
            None => Ok(()),
        }
    }
}

impl Terminal {
    /// None for a host shell.
    pub fn workspace(&self) -> Option<Workspace> {
        self.pane.record.as_ref().filter(|record| record.opener.is_none())?;
        Some(Workspace::of(self.pane.clone()))
    }

    /// What a person presses.
    pub async fn press(&self, keys: &str) -> Result<()> {
        for (index, piece) in keys.split('\0').enumerate() {
            // A buffer can't be given a NUL.
            if index > 0 {
                self.if_alive(&format!("send-keys -H -t {} 00", self.pane.target())).await?;
            }
            if !piece.is_empty() {
                self.pane.paste(&[(piece, false)], false).await?;
            }
        }
        Ok(())
    }

    /// As a terminal does it: lines end as Enter ends them, and no escape can end the paste early.
    pub async fn paste(&self, text: &str) -> Result<()> {
        let text = text.replace("\r\n", "\r").replace('\n', "\r").replace(['\x1b', '\0'], "");
        match text.len() {
            0 => Ok(()),
            1..=MAX_PASTE => Ok(self.pane.paste(&[(&text, true)], true).await?),
            _ => Err(Code::InvalidRequest.because("a paste may have at most 4 MiB")),
        }
    }

    pub async fn resize(&self, columns: u16, rows: u16) -> Result<()> {
        let (columns, rows, target) = (columns.clamp(2, 1000), rows.clamp(2, 500), self.pane.target());
        self.if_alive(&format!("resize-window -x {columns} -y {rows} -t {target}")).await
    }

    async fn if_alive(&self, command: &str) -> Result<()> {
        let is_alive = quote(&format!("#{{?pane_dead,0,{}}}", self.pane.is_same()));
        self.pane
            .link
            .run(format!("if-shell -F -t {} {is_alive} {{ {command} }}", self.pane.target()))
            .await?;
        Ok(())
    }
}
