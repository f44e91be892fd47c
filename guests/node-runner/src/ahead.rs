//! Running ahead: the part of a server's start that is the same every time runs once, and its memory is saved.
//!
//! Every system call whose answer can differ between runs calls [`require_run`] first, so a saved heap never holds one.

use std::cell::{Cell, RefCell};

use crate::host;

thread_local! {
    static IS_AHEAD: Cell<bool> = const { Cell::new(false) };
    static STEPS_DONE: Cell<u32> = const { Cell::new(0) };
    /// The server's installed files, which never change.
    static TREE: RefCell<String> = const { RefCell::new(String::new()) };
}

pub fn begin(tree: Option<&str>) {
    IS_AHEAD.set(true);
    if let Some(tree) = tree {
        TREE.set(tree.into());
    }
}

pub fn end() {
    IS_AHEAD.set(false);
}

/// In a run ahead this doesn't return, and the host starts again with only the steps that were finished.
pub fn require_run() {
    if IS_AHEAD.get() {
        host::defer(STEPS_DONE.get());
    }
}

/// As [`require_run`], unless the path is in the installed tree or is a folder on the way to it.
pub fn require_run_unless_installed(path: &str) {
    let is_below = |path: &str, folder: &str| {
        path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    };
    let is_installed = TREE.with_borrow(|tree| is_below(path, tree) || is_below(tree, path));
    if !is_installed || path.split('/').any(|part| part == "..") {
        require_run();
    }
}

pub fn count_step() {
    STEPS_DONE.set(STEPS_DONE.get() + 1);
}
