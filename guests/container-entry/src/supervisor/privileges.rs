//! The engine gives the supervisor the rights to set up the container's network. It gives them up before the job starts.

use std::io;

use rustix::process::{DumpableBehavior, Gid, Uid};
use rustix::thread::{self, CapabilitySet, CapabilitySets};

/// `user` is `UID:GID`, for an engine that gives rights only to root and whose root is not the user.
/// These calls change one thread, so the process must have no other yet.
pub fn give_up(user: Option<String>) -> io::Result<()> {
    for capability in CapabilitySet::all().iter() {
        // It fails for one that the kernel lacks, or for an image whose user has no rights. No program can gain one anyway.
        let _ = thread::remove_capability_from_bounding_set(capability);
    }
    if let Some(user) = user {
        let ids = user.split_once(':').and_then(|(user, group)| user.parse().ok().zip(group.parse().ok()));
        let (user, group) = ids.ok_or(io::ErrorKind::InvalidInput)?;
        let user = Uid::from_raw(user);
        let group = Gid::from_raw(group);
        thread::set_thread_groups(&[group])?;
        thread::set_thread_res_gid(group, group, group)?;
        thread::set_thread_res_uid(user, user, user)?;
    }
    let none = CapabilitySet::empty();
    thread::set_capabilities(None, CapabilitySets { effective: none, permitted: none, inheritable: none })?;
    // The job runs as the same user, and must not be able to take this process over.
    Ok(rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?)
}
