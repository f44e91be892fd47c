//! `sessions/`: one summary for each conversation.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cordon_inference::Asker;
use cordon_protocol::memory::Summary;
use cordon_protocol::transcript::Ending;

use crate::page::Page;
use crate::{Memory, date_of, digest, source_of};

const MAX_BODY: usize = 64 << 10;
const MAX_TAGS: usize = 12;

/// A third party's summary has a file of its own.
pub fn hash(ending: &Ending, source: Option<&str>) -> String {
    digest(&source.map_or(ending.id.clone(), |source| format!("{source}:{}", ending.id)), 8)
}

impl Memory {
    pub fn save_summary(&self, asker: &Asker, summary: Summary) -> Result<()> {
        let ending = asker.context.ending.as_ref().context("only a session.end hook can save a summary")?;
        let (directory, source) = (self.directory_of(asker)?, source_of(asker));
        ensure!(summary.body.len() + summary.title.len() <= MAX_BODY, "a summary may have at most 64KiB");
        let (title, body) = (self.clean_line(asker, &summary.title, 200)?, self.clean(asker, &summary.body)?);
        ensure!(!title.is_empty() && !body.is_empty(), "a summary needs a title and a body");
        let tags = summary.tags.iter().take(MAX_TAGS).map(|tag| self.clean_line(asker, tag, 40));
        let tags = tags.collect::<Result<Vec<_>>>()?;

        let (hash, date, _writing) = (hash(ending, source), date_of(ending.time), self.writing.lock());
        let fresh = self.folder.join(format!("sessions/{date}-{hash}.md"));
        let earlier = self.summary_of(ending, directory, source);
        let (mut page, path) = earlier.unwrap_or_else(|| (Page::default(), crate::unused(&fresh)));
        if summary.is_plain && page.text("plain").as_deref() != Some("true") {
            page.keep_own();
        }
        page.set("date", date.to_string());
        page.offer("cwd", directory.to_string_lossy());
        page.extend("tags", tags);
        page.set("provider", ending.assistant);
        page.set("session_id", ending.id.as_str());
        page.set("ended", format!("{:.3}", ending.time));
        page.set("plain", summary.is_plain);
        source.into_iter().for_each(|source| page.set("source", source));
        page.own = format!("# {title}\n\n{body}");
        self.write(&path, &page.render())
    }

    /// A conversation that is resumed on another day keeps its file, unless that can't be read.
    pub(crate) fn summary_of(
        &self,
        ending: &Ending,
        directory: &Path,
        source: Option<&str>,
    ) -> Option<(Page, PathBuf)> {
        let listed = cordon_home::files::entries(&self.folder.join("sessions"));
        let part = format!("-{}.", hash(ending, source));
        let is_named = |name: &str| name.ends_with(".md") && name.contains(&part);
        // Eight digits can be another conversation's too, and a caller in another project can give any id.
        let is_same = |page: &Page| {
            page.text("source").as_deref() == source
                && page.text("session_id").is_none_or(|id| id == ending.id)
                && page.text("cwd").is_some_and(|cwd| Path::new(&cwd) == directory)
        };
        listed
            .filter(|entry| entry.file_name().to_str().is_some_and(is_named))
            .find_map(|entry| Some((Page::read(&entry.path()).ok().filter(is_same)?, entry.path())))
    }
}
