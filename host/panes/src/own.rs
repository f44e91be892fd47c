//! All that an extension can do with panes. No host pane and no workspace can become an [`OwnPane`].

use std::sync::Arc;

use cordon_policy::{Opener, PaneUser};
use cordon_protocol::automation::MAX_TEXT;
use cordon_protocol::automation::wait::Waited;

use crate::facts::Facts;
use crate::pane::{HISTORY, Pane, tail};
use crate::wait::Terms;
use crate::{Panes, Record, Result};

pub struct OwnPane {
    pane: Pane,
    pub record: Arc<Record>,
    pub is_running: bool,
}

impl Panes {
    /// The oldest first.
    pub async fn opened_by(&self, opener: &Opener) -> Result<Vec<OwnPane>> {
        let own = |(pane, facts): (Pane, Facts)| {
            let record =
                pane.record.clone().filter(|record| PaneUser::Extension(opener).reaches(record.kind()))?;
            Some(OwnPane { pane, record, is_running: !facts.is_dead })
        };
        Ok(self.list_contained().await?.into_iter().filter_map(own).collect())
    }

    pub async fn close_own(&self, own: OwnPane) -> Result<()> {
        self.remove(&own.pane).await
    }
}

impl OwnPane {
    pub async fn read(&self) -> Result<String> {
        let captured = self.pane.capture(HISTORY, false).await??;
        let notice = captured.rfind("\nPane is dead").filter(|_| !self.is_running);
        let lines: Vec<&str> =
            captured[..notice.unwrap_or(captured.len())].trim_end().lines().map(str::trim_end).collect();
        Ok(tail(&lines.join("\n"), MAX_TEXT).into())
    }

    /// Says whether Enter was pressed.
    pub async fn send(&self, text: &str, enter: bool) -> Result<bool> {
        Ok(self.pane.prepare(text, enter).await?.deliver().await?.0)
    }

    pub async fn wait(&self, pattern: Option<&str>, timeout_ms: u64) -> Result<Waited> {
        self.pane.wait(None, Terms::new(pattern, Some(timeout_ms), None)?).await
    }
}
