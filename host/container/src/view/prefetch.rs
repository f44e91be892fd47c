//! Has a folder listed once a program looks up many of its names, as `git status` and `make` do.
//!
//! Each look-up is a round trip, while one listing gives the kernel all of a folder's entries. Only a process can ask for
//! a listing, so the mount's helper does.

use std::path::Path;

use rustix::net::SendFlags;

use super::nodes::NodeId;
use super::state::{Shared, State};

/// A program that opens one or two files of a folder seldom wants the rest.
const FEWEST_LOOKUPS: u64 = 3;

/// A large folder takes long to list, so it needs one look-up for this many of its bytes, which hold some 60 names.
const BYTES_PER_LOOKUP: u64 = 2048;

impl Shared {
    /// Counts a look-up that found a file in a watched folder.
    pub fn count_lookup(&self, state: &mut State, id: NodeId, path: &Path) {
        let Ok(node) = state.nodes.get(id) else { return };
        let needed = FEWEST_LOOKUPS.max(node.status.size / BYTES_PER_LOOKUP);
        let Some(folder) = node.folder.as_mut().filter(|folder| !folder.was_listed) else { return };
        folder.lookups += 1;
        if folder.lookups == needed && state.gated.session.may_always_list(path) {
            // A helper that is behind would come too late, so a full socket is no fault.
            let flags = SendFlags::DONTWAIT | SendFlags::NOSIGNAL;
            let _ = rustix::net::send(&self.prefetcher, path.as_os_str().as_encoded_bytes(), flags);
        }
    }
}
