//! The user's files and variables, as the assistants' adapters read them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::rc::Rc;

use anyhow::ensure;
use cordon_assistants::inventory::Machine;
use cordon_assistants::setup::{Format, SettingsFile};
use cordon_home::{files, project};
use serde_json::Value;

use crate::shared_settings::read_document;

/// It reads each file once.
#[derive(Default)]
pub struct ThisMachine {
    files: RefCell<BTreeMap<PathBuf, Result<Rc<Value>, String>>>,
    shared: RefCell<BTreeMap<PathBuf, bool>>,
    faults: RefCell<Vec<String>>,
}

impl ThisMachine {
    /// Why files that were asked for since the last call can't be used.
    pub(crate) fn take_faults(&self) -> Vec<String> {
        self.faults.take()
    }
}

impl Machine for ThisMachine {
    fn read(&self, file: &SettingsFile) -> Rc<Value> {
        let read = || {
            if !file.path.parent().is_some_and(Path::is_dir) {
                return Ok(Rc::default());
            }
            let document = read_document(file)?;
            let is_ignored = file.format != Format::LooseJson && document.has_comments();
            ensure!(!is_ignored, "can't use {}: its assistant takes no comments there", file.path.display());
            Ok(Rc::new(document.value))
        };
        let mut files = self.files.borrow_mut();
        let read =
            files.entry(file.path.clone()).or_insert_with(|| read().map_err(|error| format!("{error:#}")));
        read.clone().unwrap_or_else(|fault| {
            self.faults.borrow_mut().push(fault);
            Rc::default()
        })
    }

    fn is_shared(&self, path: &Path) -> bool {
        let is_tracked = || path.exists() && is_tracked(&files::resolve(path));
        *self.shared.borrow_mut().entry(path.into()).or_insert_with(is_tracked)
    }

    fn variable(&self, name: &str) -> Option<String> {
        std::env::var(name).ok()
    }
}

/// A file in a checkout counts as tracked unless git says that it isn't.
fn is_tracked(path: &Path) -> bool {
    let Some(checkout) = project::checkout_around(path) else { return false };
    let mut git = Command::new("git");
    // The repository's own settings could name a program for git to run.
    git.args(["-c", "core.fsmonitor=false", "--literal-pathspecs", "ls-files", "--"]).arg(path);
    git.current_dir(checkout).env_remove("GIT_DIR").env_remove("GIT_INDEX_FILE").stdin(Stdio::null());
    !git.output().is_ok_and(|listed| listed.status.success() && listed.stdout.is_empty())
}
