//! The settings files that one assistant shares with its user and with other tools.

use anyhow::{Result, anyhow};
use cordon_assistants::inventory::Edit;
use cordon_assistants::setup::{Edited, Format, Misshapen, SettingsFile};
use cordon_config::{Document, Syntax};
use cordon_home::Home;
use serde_json::{Value, json};

use crate::adoption;
use crate::connection::Connection;
use crate::ledger::{self, digest};
use crate::plan::Plan;

pub struct SharedSettings {
    documents: Vec<Document>,
    formats: Vec<Format>,
}

impl SharedSettings {
    pub fn read(connection: &Connection, home: &Home) -> Result<Self> {
        Self::read_with(connection, home, &[])
    }

    /// The files of these edits follow those that the adapter knows.
    pub fn read_with(connection: &Connection, home: &Home, edits: &[Edit]) -> Result<Self> {
        let mut files = connection.adapter()?.settings_files(&connection.site(home));
        for Edit { file, .. } in edits {
            if files.iter().all(|known| known.path != file.path) {
                files.push(file.clone());
            }
        }
        let formats = files.iter().map(|file| file.format).collect();
        Ok(Self { documents: files.iter().map(read_document).collect::<Result<_>>()?, formats })
    }

    /// Which of the files an edit is for.
    pub fn position(&self, edit: &Edit) -> Option<usize> {
        self.documents.iter().position(|document| document.path == edit.file.path)
    }

    /// The files that Cordon can edit and the assistant will ignore, each with what has to go.
    pub fn ignored(&self) -> impl Iterator<Item = (&std::path::Path, &'static str)> {
        self.documents.iter().zip(&self.formats).filter_map(|(document, format)| {
            let has_bom = document.text.as_ref()?.starts_with('\u{feff}');
            let bom = (has_bom && *format == Format::JsonWithoutBom).then_some("its byte-order mark");
            Some((document.path.as_path(), document.has_comments().then_some("its comments").or(bom)?))
        })
    }

    pub fn values(&self) -> Vec<Value> {
        self.documents.iter().map(|document| document.value.clone()).collect()
    }

    /// Plans an edit, and notes what uninstalling would then restore.
    pub fn edit(
        &self,
        plan: &mut Plan,
        connection: &Connection,
        edit: impl FnOnce(&mut [Value]) -> Edited,
    ) -> Result<()> {
        let mut values = self.values();
        edit(&mut values).map_err(|Misshapen { file, why }| {
            anyhow!("can't use {}: {why}", self.documents[file].path.display())
        })?;
        let mut originals = self.originals(plan, connection)?;
        // Entries that `init` never wrote were written by hand, and come back with the rest.
        let is_ours = |document: &Document| {
            let is_pinned = |text: &String| text.contains(" --home ") || text.contains(" --xdg ");
            plan.ledger.settings.contains_key(&document.path) || document.text.as_ref().is_some_and(is_pinned)
        };
        if !self.documents.iter().any(is_ours) {
            originals = self.documents.iter().map(|document| document.text.clone()).collect();
        }
        for ((document, mut value), original) in self.documents.iter().zip(values).zip(originals) {
            let unedited = document.with_text(original.clone())?;
            prune(&mut value, &document.value, &unedited.value);
            if value != document.value && value == unedited.value {
                plan.ledger.settings.remove(&document.path);
                plan.change_shared(document, original);
                continue;
            }
            let changed = document.with_value(&value)?;
            if let Some(text) = changed.text.as_ref().filter(|_| changed.text != document.text) {
                let record = ledger::Edited { original, written: digest(text) };
                plan.ledger.settings.insert(document.path.clone(), record);
            }
            plan.change_shared(document, changed.text);
        }
        Ok(())
    }

    pub fn restore(&self, plan: &mut Plan, connection: &Connection) -> Result<()> {
        for (document, original) in self.documents.iter().zip(self.originals(plan, connection)?) {
            plan.ledger.settings.remove(&document.path);
            plan.change_shared(document, original);
        }
        Ok(())
    }

    /// Each file's text without Cordon: the bytes from before if nobody has written it since, else the present
    /// ones less Cordon's entries.
    fn originals(&self, plan: &Plan, connection: &Connection) -> Result<Vec<Option<String>>> {
        let adapter = connection.adapter()?;
        let mut values = self.values();
        adoption::undo(self, &mut values, &connection.adopted);
        // Approvals that aren't where they belong aren't Cordon's.
        let _ = adapter.approve_tools(&mut values, &connection.approved, &[]);
        adapter.disconnect(&connection.site(&plan.home), &mut values);
        let original = |(document, mut value): (&Document, Value)| {
            let record = plan.ledger.settings.get(&document.path);
            if let Some(record) =
                record.filter(|record| document.text.as_deref().map(digest).as_ref() == Some(&record.written))
            {
                return Ok(record.original.clone());
            }
            let earlier = document.with_text(record.and_then(|record| record.original.clone()))?;
            reinstate(&mut value, &document.value, &earlier.value);
            prune(&mut value, &document.value, &earlier.value);
            Ok(document.with_value(&value)?.text)
        };
        self.documents.iter().zip(values).map(original).collect()
    }
}

pub fn read_document(file: &SettingsFile) -> Result<Document> {
    let syntax = match file.format {
        Format::Json | Format::JsonWithoutBom => Syntax::Json,
        Format::LooseJson => Syntax::LooseJson,
        Format::Toml => Syntax::Toml,
    };
    Document::read(&file.path, syntax)
}

/// Where Cordon took over a key of the user's, gives it its old value instead of removing it.
fn reinstate(edited: &mut Value, unedited: &Value, original: &Value) {
    let Some((object, original)) = edited.as_object_mut().zip(original.as_object()) else { return };
    for (key, old) in original.iter().filter(|(key, _)| unedited.get(key).is_some()) {
        reinstate(object.entry(key).or_insert(old.clone()), &unedited[key], old);
    }
}

/// Drops the lists and objects that an edit has left empty, unless the user had them before.
fn prune(edited: &mut Value, unedited: &Value, original: &Value) {
    let is_empty = |value: &Value| *value == json!([]) || *value == json!({});
    let Some(object) = edited.as_object_mut() else { return };
    object.retain(|key, value| {
        if *value == unedited[key] {
            return true;
        }
        prune(value, &unedited[key], &original[key]);
        !is_empty(value) || original.get(key).is_some()
    });
}
