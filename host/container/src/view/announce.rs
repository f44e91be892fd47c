//! Tells a job's own inotify watches of a file that the host has made or changed, so that its server can reload a page.
//!
//! The kernel reports only what is done through the mount. So the mount's helper sets the file's time there, to a value
//! for which the view does nothing.

use std::ffi::OsStr;
use std::path::PathBuf;

use cordon_files::Kind;
use cordon_policy::Capability;
use rustix::net::SendFlags;

use super::nodes::NodeId;
use super::state::{Shared, State};
use crate::helper::TOUCH;

impl State {
    pub fn hears_of_changes(&self) -> bool {
        self.gated.session.rights().gate.grants().contains(&Capability::Listen)
    }
}

impl Shared {
    /// The path of a file that differs from what the job knows, if the job may see it and may have a server.
    pub fn to_announce(&self, state: &mut State, parent: NodeId, name: &OsStr) -> Option<PathBuf> {
        if !state.hears_of_changes() {
            return None;
        }
        let path = state.nodes.path(parent).ok()?.join(name);
        let now = state.gated.session.look(&path, false).ok().filter(|now| now.kind == Kind::File)?;
        let known = state.nodes.child(parent, name).and_then(|id| state.nodes.get(id).ok());
        let is_known = known.is_some_and(|node| node.is(&now) && node.status.modified == now.modified);
        (!is_known).then_some(path)
    }

    /// The kernel must have had the notices about these files.
    pub fn announce(&self, files: &[PathBuf]) {
        for path in files {
            let message = [&[TOUCH], path.as_os_str().as_encoded_bytes()].concat();
            let _ = rustix::net::send(&self.prefetcher, &message, SendFlags::DONTWAIT | SendFlags::NOSIGNAL);
        }
    }
}
