//! `cordon:node/host`, which only the runner is linked to. `guests/node-runner/wit` describes it.

use std::fmt;
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use cordon_files::{Kind, Session, Subject, Time};
use cordon_policy::{Access, MAX_PATH};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use wasmtime::component::{ComponentType, Linker, Lower, WasmList};
use wasmtime::{Result, StoreContextMut, format_err};

use super::heap;
use crate::instance::State;

type Store<'a> = StoreContextMut<'a, State>;

/// Ends the guest as a trap does, so that no JavaScript can catch it.
#[derive(Debug)]
pub(super) enum Interruption {
    Lacked(String),
    Deferred(u32),
}

impl fmt::Display for Interruption {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("the runner ended the run")
    }
}

impl std::error::Error for Interruption {}

#[derive(ComponentType, Lower)]
#[component(record)]
struct Status {
    mode: u32,
    owner: u32,
    group: u32,
    device: u64,
    inode: u64,
    links: u64,
    size: u64,
    blocks: u64,
    accessed: f64,
    modified: f64,
    changed: f64,
    born: f64,
}

pub(super) fn link(linker: &mut Linker<State>, save_to: Option<File>) -> Result<()> {
    let mut host = linker.instance("cordon:node/host")?;
    host.func_wrap("lack", |_, (what,): (String,)| -> Result<()> { Err(Interruption::Lacked(what).into()) })?;
    host.func_wrap("defer", |_, (steps,): (u32,)| -> Result<()> {
        Err(Interruption::Deferred(steps).into())
    })?;
    host.func_wrap("save-heap", move |store: Store, (address, bytes): (u32, WasmList<u8>)| {
        let file = save_to.as_ref().ok_or_else(|| format_err!("this run saves no heap"))?;
        Ok(heap::write(file, address, bytes.as_le_slice(&store))?)
    })?;
    host.func_wrap("utc-offset", |_, (seconds,): (i64,)| {
        let moment = Timestamp::from_second(seconds).unwrap_or(Timestamp::UNIX_EPOCH);
        Ok((TimeZone::system().to_offset(moment).seconds(),))
    })?;
    host.func_wrap("status-of", |store: Store, (path, follow): (String, bool)| {
        Ok((at(&store, &path, |session, path| status_of(session, path, follow)),))
    })?;
    host.func_wrap("set-mode", |store: Store, (path, mode): (String, u32)| {
        let set = at(&store, &path, |session, path| {
            session.set_mode(Subject::Path { path, follow: true }, mode & 0o7777)
        });
        Ok((set.is_some(),))
    })?;
    host.func_wrap("may-open", |store: Store, (path, write): (String, bool)| {
        let access = if write { Access::Write } else { Access::Read };
        Ok((at(&store, &path, |session, path| session.check(path, access)).is_some(),))
    })
}

fn at<T>(
    store: &Store,
    path: &str,
    act: impl FnOnce(&Session, &Path) -> cordon_files::Result<T>,
) -> Option<T> {
    let is_well_formed = path.starts_with('/') && path.len() <= MAX_PATH && !path.contains('\0');
    is_well_formed.then(|| store.data().files.with_session(|session| act(session, Path::new(path))))?
}

fn status_of(session: &Session, path: &Path, follow: bool) -> cordon_files::Result<Status> {
    let status = session.look(path, follow)?;
    let kind = match status.kind {
        Kind::Pipe => 0o010000,
        Kind::Device => 0o020000,
        Kind::Folder => 0o040000,
        Kind::File => 0o100000,
        Kind::Link => 0o120000,
        Kind::Socket => 0o140000,
    };
    // The session doesn't tell when a file was made. The disk's answer counts only if it is about the same file.
    let on_host = session.rights().on_host(path);
    let again = if follow { on_host.metadata() } else { on_host.symlink_metadata() };
    let born = again
        .ok()
        .filter(|again| (again.dev(), again.ino()) == status.inode)
        .and_then(|same| same.created().ok());
    let milliseconds = |time: Time| time.seconds as f64 * 1e3 + f64::from(time.nanoseconds) / 1e6;
    Ok(Status {
        mode: kind | status.mode,
        owner: status.owner.0,
        group: status.owner.1,
        device: status.inode.0,
        inode: status.inode.1,
        links: status.links,
        size: status.size,
        blocks: status.blocks,
        accessed: milliseconds(status.accessed),
        modified: milliseconds(status.modified),
        changed: milliseconds(status.changed),
        born: born.map_or(0.0, |born| milliseconds(born.into())),
    })
}
