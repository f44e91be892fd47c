//! Files, over `wasi:filesystem`. Paths are absolute, and an open file is known by its handle's number.

use std::cell::RefCell;
use std::collections::BTreeMap;

use rquickjs::convert::List;
use rquickjs::{Ctx, Object, Result};
use wasip2::clocks::wall_clock::Datetime;
use wasip2::filesystem::preopens;
use wasip2::filesystem::types::{
    Descriptor, DescriptorFlags, DescriptorType, ErrorCode, NewTimestamp, OpenFlags, PathFlags,
};

use crate::ahead::{require_run, require_run_unless_installed};
use crate::bindings::{Bytes, define, slice, throw};
use crate::{host, streams};

type Outcome<T> = std::result::Result<T, ErrorCode>;

thread_local! {
    static ROOT: RefCell<Option<Descriptor>> = const { RefCell::new(None) };
    static OPEN: RefCell<BTreeMap<u32, Descriptor>> = const { RefCell::new(BTreeMap::new()) };
}

pub fn install<'js>(ctx: &Ctx<'js>, system: &Object<'js>) -> Result<()> {
    let files = Object::new(ctx.clone())?;
    install_paths(&files)?;
    install_handles(&files)?;
    system.set("files", files)
}

fn install_paths<'js>(files: &Object<'js>) -> Result<()> {
    define(files, "status", status)?;
    define(files, "list", list)?;
    define(files, "readLink", |ctx: Ctx, path: String| read_at(&ctx, &path, Descriptor::readlink_at))?;
    define(files, "makeFolder", |ctx: Ctx, path: String| {
        change_at(&ctx, &path, Descriptor::create_directory_at)
    })?;
    define(files, "removeFolder", |ctx: Ctx, path: String| {
        change_at(&ctx, &path, Descriptor::remove_directory_at)
    })?;
    define(files, "remove", |ctx: Ctx, path: String| change_at(&ctx, &path, Descriptor::unlink_file_at))?;
    define(files, "rename", |ctx: Ctx, from: String, to: String| {
        change_at(&ctx, &from, |root, from| root.rename_at(from, root, &to))
    })?;
    define(files, "makeLink", |ctx: Ctx, path: String, target: String| {
        change_at(&ctx, &path, |root, path| root.symlink_at(&target, path))
    })?;
    define(files, "makeHardLink", |ctx: Ctx, from: String, to: String| {
        change_at(&ctx, &from, |root, from| root.link_at(PathFlags::empty(), from, root, &to))
    })?;
    define(files, "setTimes", |ctx: Ctx, path: String, follow: bool, accessed: f64, modified: f64| {
        change_at(&ctx, &path, |root, path| {
            root.set_times_at(links(follow), path, timestamp(accessed), timestamp(modified))
        })
    })?;
    define(files, "setMode", |path: String, mode: u32| {
        require_run();
        host::set_mode(&path, mode)
    })?;
    define(files, "mayOpen", |path: String, write: bool| {
        require_run_unless_installed(&path);
        host::may_open(&path, write)
    })
}

fn install_handles<'js>(files: &Object<'js>) -> Result<()> {
    define(files, "open", open)?;
    define(files, "close", |handle: u32| drop(OPEN.with_borrow_mut(|open| open.remove(&handle))))?;
    define(files, "read", |ctx: Ctx<'js>, handle: u32, length: u64, position: u64| {
        let (bytes, _) = with_open(&ctx, handle, |file| file.read(length, position))?;
        Bytes::new_copy(ctx, bytes)
    })?;
    define(files, "write", |ctx: Ctx, handle: u32, bytes: Bytes, position: u64| {
        with_open(&ctx, handle, |file| file.write(slice(&bytes), position))
    })?;
    define(files, "append", |ctx: Ctx, handle: u32, bytes: Bytes| {
        with_open(&ctx, handle, |file| streams::write_all(&file.append_via_stream()?, slice(&bytes)))
    })?;
    define(files, "size", |ctx: Ctx, handle: u32| with_open(&ctx, handle, |file| Ok(file.stat()?.size)))?;
    define(files, "setSize", |ctx: Ctx, handle: u32, size: u64| {
        with_open(&ctx, handle, |file| file.set_size(size))
    })?;
    define(files, "sync", |ctx: Ctx, handle: u32| with_open(&ctx, handle, Descriptor::sync))
}

pub fn is_any_open() -> bool {
    OPEN.with_borrow(|open| !open.is_empty())
}

pub fn forget_root() {
    ROOT.set(None);
}

/// Cordon preopens `/` and judges each whole path, so no other folder is needed.
fn read_at<T>(ctx: &Ctx, path: &str, act: impl FnOnce(&Descriptor, &str) -> Outcome<T>) -> Result<T> {
    require_run_unless_installed(path);
    let outcome = ROOT.with_borrow_mut(|root| {
        if root.is_none() {
            *root =
                preopens::get_directories().into_iter().find(|(_, name)| name == "/").map(|(root, _)| root);
        }
        act(root.as_ref().ok_or(ErrorCode::Access)?, path)
    });
    outcome.map_err(|code| {
        // A grant may change what is refused.
        if matches!(code, ErrorCode::Access | ErrorCode::NotPermitted) {
            require_run();
        }
        throw(ctx, code.name())
    })
}

fn change_at<T>(ctx: &Ctx, path: &str, act: impl FnOnce(&Descriptor, &str) -> Outcome<T>) -> Result<T> {
    require_run();
    read_at(ctx, path, act)
}

fn with_open<T>(ctx: &Ctx, handle: u32, act: impl FnOnce(&Descriptor) -> Outcome<T>) -> Result<T> {
    let outcome = OPEN.with_borrow(|open| act(open.get(&handle).ok_or(ErrorCode::BadDescriptor)?));
    outcome.map_err(|code| throw(ctx, code.name()))
}

fn open(ctx: Ctx, path: String, options: Object) -> Result<u32> {
    let has = |name: &str| options.get::<_, bool>(name);
    let mut how = OpenFlags::empty();
    how.set(OpenFlags::CREATE, has("create")?);
    how.set(OpenFlags::EXCLUSIVE, has("exclusive")?);
    how.set(OpenFlags::TRUNCATE, has("truncate")?);
    let mut access = DescriptorFlags::empty();
    access.set(DescriptorFlags::READ, has("read")?);
    access.set(DescriptorFlags::WRITE, has("write")?);
    if !how.is_empty() || access.contains(DescriptorFlags::WRITE) {
        require_run();
    }
    let links = links(has("follow")?);
    let file = read_at(&ctx, &path, |root, path| root.open_at(links, path, how, access))?;
    let handle = file.handle();
    OPEN.with_borrow_mut(|open| open.insert(handle, file));
    Ok(handle)
}

fn status<'js>(ctx: Ctx<'js>, path: String, follow: bool) -> Result<Object<'js>> {
    let status = read_at(&ctx, &path, |root, path| {
        host::status_of(path, follow)
            .ok_or_else(|| root.stat_at(links(follow), path).err().unwrap_or(ErrorCode::Io))
    })?;
    let fields = [
        ("dev", status.device as f64),
        ("mode", status.mode.into()),
        ("nlink", status.links as f64),
        ("uid", status.owner.into()),
        ("gid", status.group.into()),
        ("ino", status.inode as f64),
        ("size", status.size as f64),
        ("blocks", status.blocks as f64),
        ("atimeMs", status.accessed),
        ("mtimeMs", status.modified),
        ("ctimeMs", status.changed),
        ("birthtimeMs", status.born),
    ];
    let object = Object::new(ctx)?;
    fields.into_iter().try_for_each(|(name, value)| object.set(name, value))?;
    Ok(object)
}

/// Gives each entry's name, and WASI's name for its kind.
fn list(ctx: Ctx, path: String) -> Result<Vec<List<(String, &'static str)>>> {
    read_at(&ctx, &path, |root, path| {
        let folder = root.open_at(links(true), path, OpenFlags::DIRECTORY, DescriptorFlags::READ)?;
        let listing = folder.read_directory()?;
        let entries = std::iter::from_fn(|| listing.read_directory_entry().transpose());
        entries.map(|entry| entry.map(|entry| List((entry.name, name_of(entry.type_))))).collect()
    })
}

fn name_of(kind: DescriptorType) -> &'static str {
    match kind {
        DescriptorType::RegularFile => "regular-file",
        DescriptorType::Directory => "directory",
        DescriptorType::SymbolicLink => "symbolic-link",
        DescriptorType::Fifo => "fifo",
        DescriptorType::Socket => "socket",
        DescriptorType::BlockDevice => "block-device",
        DescriptorType::CharacterDevice => "character-device",
        DescriptorType::Unknown => "unknown",
    }
}

fn links(follow: bool) -> PathFlags {
    if follow { PathFlags::SYMLINK_FOLLOW } else { PathFlags::empty() }
}

fn timestamp(milliseconds: f64) -> NewTimestamp {
    let nanoseconds = (milliseconds % 1000.0 * 1e6) as u32;
    NewTimestamp::Timestamp(Datetime { seconds: (milliseconds / 1000.0) as u64, nanoseconds })
}
