//! The `wasi:filesystem` interfaces.
//!
//! The bindings name Wasmtime's resource types, but only an index into the table passes through a guest,
//! so ours are stored under the same indices.

use std::ffi::OsString;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::PathBuf;
use std::sync::Arc;

use cordon_files::{Kind, OpenFile, OpenOptions, Status, Subject, Time};
use rustix::fs::{Timespec, Timestamps, UTIME_NOW, UTIME_OMIT};
use wasmtime::component::Resource;
use wasmtime_wasi::p2::bindings::clocks::wall_clock::Datetime;
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    self, Advice, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntry, ErrorCode,
    MetadataHashValue, NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream, FsError, FsResult};

use super::streams::{Reader, Writer, read_at};
use super::{Counted, Handle};
use crate::instance::State;
use crate::scheduler::leave_caller_thread;

type Fd = Resource<types::Descriptor>;
type File = Arc<Counted<OpenFile>>;
type Listing = Counted<std::vec::IntoIter<(OsString, Kind)>>;
type Entries = Resource<types::DirectoryEntryStream>;

fn recast<A: 'static, B: 'static>(resource: &Resource<A>) -> Resource<B> {
    Resource::new_own(resource.rep())
}

impl State {
    fn handle(&self, fd: &Fd) -> FsResult<&Handle> {
        Ok(self.table.get(&recast(fd))?)
    }

    fn file(&self, fd: &Fd) -> FsResult<File> {
        match self.handle(fd)? {
            Handle::File(file) => Ok(file.clone()),
            Handle::Folder(_) => Err(ErrorCode::IsDirectory.into()),
        }
    }

    fn readable_file(&self, fd: &Fd) -> FsResult<File> {
        Some(self.file(fd)?).filter(|file| file.value.readable).ok_or(ErrorCode::BadDescriptor.into())
    }

    async fn path(&mut self, fd: &Fd, path: &str) -> FsResult<PathBuf> {
        leave_caller_thread().await;
        match self.table.get(&recast(fd))? {
            Handle::Folder(folder) => self.files.join(folder, path),
            Handle::File(_) => Err(ErrorCode::NotDirectory.into()),
        }
    }

    async fn own_stat(&mut self, fd: &Fd) -> FsResult<Status> {
        leave_caller_thread().await;
        match self.table.get(&recast(fd))? {
            Handle::Folder(folder) => self.files.current.with(|session| session.look(folder, false)),
            Handle::File(open) => self.files.current.with(|_| open.value.status()),
        }
    }

    fn writer(&mut self, file: File, offset: Option<u64>) -> FsResult<Resource<DynOutputStream>> {
        if !file.value.writable {
            return Err(ErrorCode::NotPermitted.into());
        }
        Ok(self
            .table
            .push(Box::new(Writer { file, current: self.files.current.clone(), offset }) as DynOutputStream)?)
    }
}

impl preopens::Host for State {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Fd, String)>> {
        let named = self
            .files
            .preopened()
            .map_err(|_| wasmtime::format_err!("can't find the granted folders"))?
            .into_iter()
            .filter_map(|folder| Some((folder.to_str()?.to_owned(), folder)));
        named.map(|(name, folder)| Ok((recast(&self.table.push(Handle::Folder(folder))?), name))).collect()
    }
}

impl types::Host for State {
    fn convert_error_code(&mut self, error: FsError) -> wasmtime::Result<ErrorCode> {
        error.downcast()
    }

    fn filesystem_error_code(
        &mut self,
        error: Resource<wasmtime::Error>,
    ) -> wasmtime::Result<Option<ErrorCode>> {
        Ok(self.table.get(&error)?.downcast_ref::<std::io::Error>().map(ErrorCode::from))
    }
}

impl types::HostDescriptor for State {
    async fn open_at(
        &mut self,
        fd: Fd,
        links: PathFlags,
        path: String,
        how: OpenFlags,
        flags: DescriptorFlags,
    ) -> FsResult<Fd> {
        let path = self.path(&fd, &path).await?;
        let options = OpenOptions {
            read: flags.contains(DescriptorFlags::READ),
            write: flags.contains(DescriptorFlags::WRITE),
            create: how.contains(OpenFlags::CREATE),
            mode: None,
            exclusive: how.contains(OpenFlags::EXCLUSIVE),
            truncate: how.contains(OpenFlags::TRUNCATE),
            follow: follows(links),
            folder: how.contains(OpenFlags::DIRECTORY),
        };
        let handle = self.files.open(&path, options)?;
        Ok(recast(&self.table.push(handle)?))
    }

    async fn read_directory(&mut self, fd: Fd) -> FsResult<Entries> {
        let path = self.path(&fd, ".").await?;
        let entries = self.files.current.with(|session| {
            let listing = session.list(&path)?;
            listing.refusal.map_or(Ok(listing.entries), |refusal| Err(refusal.into()))
        })?;
        let listing: Listing = self.files.count(entries.into_iter())?;
        Ok(recast(&self.table.push(listing)?))
    }

    async fn create_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        let path = self.path(&fd, &path).await?;
        self.files.current.with(|session| session.create_folder(&path, None)).map(drop)
    }

    async fn remove_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        let path = self.path(&fd, &path).await?;
        self.files.current.with(|session| session.remove(&path, true))
    }

    async fn unlink_file_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        let path = self.path(&fd, &path).await?;
        self.files.current.with(|session| session.remove(&path, false))
    }

    async fn rename_at(&mut self, fd: Fd, from: String, to_fd: Fd, to: String) -> FsResult<()> {
        let (from, to) = (self.path(&fd, &from).await?, self.path(&to_fd, &to).await?);
        self.files.current.with(|session| session.rename(&from, &to, false))
    }

    async fn link_at(&mut self, _: Fd, _: PathFlags, _: String, fd: Fd, path: String) -> FsResult<()> {
        let path = self.path(&fd, &path).await?;
        self.files.current.with(|session| Err(session.refuse_hard_link(&path)))
    }

    async fn symlink_at(&mut self, fd: Fd, target: String, path: String) -> FsResult<()> {
        let path = self.path(&fd, &path).await?;
        self.files.current.with(|session| session.create_link(&path, target.as_ref())).map(drop)
    }

    async fn readlink_at(&mut self, fd: Fd, path: String) -> FsResult<String> {
        let path = self.path(&fd, &path).await?;
        let target = self.files.current.with(|session| session.read_link(&path))?;
        target.into_os_string().into_string().map_err(|_| ErrorCode::IllegalByteSequence.into())
    }

    async fn stat(&mut self, fd: Fd) -> FsResult<DescriptorStat> {
        Ok(describe(&self.own_stat(&fd).await?))
    }

    async fn stat_at(&mut self, fd: Fd, links: PathFlags, path: String) -> FsResult<DescriptorStat> {
        let path = self.path(&fd, &path).await?;
        Ok(describe(&self.files.current.with(|session| session.look(&path, follows(links)))?))
    }

    async fn metadata_hash(&mut self, fd: Fd) -> FsResult<MetadataHashValue> {
        Ok(identify(&self.own_stat(&fd).await?))
    }

    async fn metadata_hash_at(
        &mut self,
        fd: Fd,
        links: PathFlags,
        path: String,
    ) -> FsResult<MetadataHashValue> {
        let path = self.path(&fd, &path).await?;
        Ok(identify(&self.files.current.with(|session| session.look(&path, follows(links)))?))
    }

    async fn is_same_object(&mut self, fd: Fd, other: Fd) -> wasmtime::Result<bool> {
        let (own, other) = (self.own_stat(&fd).await, self.own_stat(&other).await);
        Ok(own.is_ok_and(|own| other.is_ok_and(|other| own.inode == other.inode)))
    }

    async fn set_times(&mut self, fd: Fd, accessed: NewTimestamp, modified: NewTimestamp) -> FsResult<()> {
        let Ok(open) = self.file(&fd) else {
            return self.set_times_at(fd, PathFlags::empty(), ".".into(), accessed, modified).await;
        };
        leave_caller_thread().await;
        let times = timestamps(accessed, modified);
        self.files.current.with(|session| session.set_times(Subject::Open(&open.value), &times)).map(drop)
    }

    async fn set_times_at(
        &mut self,
        fd: Fd,
        links: PathFlags,
        path: String,
        accessed: NewTimestamp,
        modified: NewTimestamp,
    ) -> FsResult<()> {
        let path = self.path(&fd, &path).await?;
        let subject = Subject::Path { path: &path, follow: follows(links) };
        self.files
            .current
            .with(|session| session.set_times(subject, &timestamps(accessed, modified)))
            .map(drop)
    }

    async fn get_flags(&mut self, fd: Fd) -> FsResult<DescriptorFlags> {
        let only_if = |holds: bool, flag| if holds { flag } else { DescriptorFlags::empty() };
        Ok(match self.handle(&fd)? {
            // Guests that are told otherwise refuse writes themselves, and then nobody learns which grant is missing.
            Handle::Folder(_) => DescriptorFlags::READ | DescriptorFlags::MUTATE_DIRECTORY,
            Handle::File(file) => {
                only_if(file.value.readable, DescriptorFlags::READ)
                    | only_if(file.value.writable, DescriptorFlags::WRITE)
            }
        })
    }

    async fn get_type(&mut self, fd: Fd) -> FsResult<DescriptorType> {
        Ok(match self.handle(&fd)? {
            Handle::Folder(_) => DescriptorType::Directory,
            Handle::File(_) => DescriptorType::RegularFile,
        })
    }

    async fn read(&mut self, fd: Fd, length: u64, offset: u64) -> FsResult<(Vec<u8>, bool)> {
        leave_caller_thread().await;
        let bytes = read_at(&self.readable_file(&fd)?.value, length, offset)?;
        let at_end = bytes.is_empty() && length > 0;
        Ok((bytes, at_end))
    }

    async fn write(&mut self, fd: Fd, bytes: Vec<u8>, offset: u64) -> FsResult<u64> {
        leave_caller_thread().await;
        let open = self.file(&fd)?;
        self.files.current.with(|session| session.write(&open.value, &bytes, Some(offset)))?;
        Ok(bytes.len() as u64)
    }

    async fn set_size(&mut self, fd: Fd, size: u64) -> FsResult<()> {
        leave_caller_thread().await;
        let open = self.file(&fd)?;
        self.files.current.with(|session| session.set_size(Subject::Open(&open.value), size)).map(drop)
    }

    fn read_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynInputStream>> {
        Ok(self.table.push(Box::new(Reader { file: self.readable_file(&fd)?, offset }) as DynInputStream)?)
    }

    fn write_via_stream(&mut self, fd: Fd, offset: u64) -> FsResult<Resource<DynOutputStream>> {
        self.writer(self.file(&fd)?, Some(offset))
    }

    fn append_via_stream(&mut self, fd: Fd) -> FsResult<Resource<DynOutputStream>> {
        self.writer(self.file(&fd)?, None)
    }

    async fn sync(&mut self, fd: Fd) -> FsResult<()> {
        leave_caller_thread().await;
        match self.table.get(&recast(&fd))? {
            Handle::File(open) => self.files.current.with(|_| open.value.sync(false)),
            Handle::Folder(folder) => self.files.current.with(|session| session.sync_folder(folder)),
        }
    }

    async fn sync_data(&mut self, fd: Fd) -> FsResult<()> {
        self.sync(fd).await
    }

    /// Advice may be ignored.
    async fn advise(&mut self, fd: Fd, _: u64, _: u64, _: Advice) -> FsResult<()> {
        self.file(&fd).map(drop)
    }

    fn drop(&mut self, fd: Fd) -> wasmtime::Result<()> {
        Ok(self.table.delete::<Handle>(recast(&fd)).map(drop)?)
    }
}

impl types::HostDirectoryEntryStream for State {
    /// Leaves out names that are not UTF-8, which WASI can't express, so that the rest can be listed.
    async fn read_directory_entry(&mut self, entries: Entries) -> FsResult<Option<DirectoryEntry>> {
        let listing: &mut Listing = self.table.get_mut(&recast(&entries))?;
        let entry = |(name, kind): (OsString, Kind)| {
            Some(DirectoryEntry { type_: descriptor_type(kind), name: name.into_string().ok()? })
        };
        Ok(listing.value.find_map(entry))
    }

    fn drop(&mut self, entries: Entries) -> wasmtime::Result<()> {
        Ok(self.table.delete::<Listing>(recast(&entries)).map(drop)?)
    }
}

fn follows(links: PathFlags) -> bool {
    links.contains(PathFlags::SYMLINK_FOLLOW)
}

fn descriptor_type(kind: Kind) -> DescriptorType {
    match kind {
        Kind::File => DescriptorType::RegularFile,
        Kind::Folder => DescriptorType::Directory,
        Kind::Link => DescriptorType::SymbolicLink,
        Kind::Pipe => DescriptorType::Fifo,
        Kind::Socket => DescriptorType::Socket,
        Kind::Device => DescriptorType::CharacterDevice,
    }
}

fn describe(status: &Status) -> DescriptorStat {
    let time =
        |time: Time| Some(Datetime { seconds: time.seconds.try_into().ok()?, nanoseconds: time.nanoseconds });
    DescriptorStat {
        type_: descriptor_type(status.kind),
        link_count: status.links,
        size: status.size,
        data_access_timestamp: time(status.accessed),
        data_modification_timestamp: time(status.modified),
        status_change_timestamp: time(status.changed),
    }
}

/// C libraries take the lower half for an inode number.
fn identify(status: &Status) -> MetadataHashValue {
    let lower = BuildHasherDefault::<DefaultHasher>::default().hash_one(status.inode);
    MetadataHashValue { lower, upper: !lower }
}

fn timestamps(accessed: NewTimestamp, modified: NewTimestamp) -> Timestamps {
    let convert = |time| match time {
        NewTimestamp::NoChange => Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT },
        NewTimestamp::Now => Timespec { tv_sec: 0, tv_nsec: UTIME_NOW },
        NewTimestamp::Timestamp(time) => {
            Timespec { tv_sec: time.seconds as i64, tv_nsec: time.nanoseconds.into() }
        }
    };
    Timestamps { last_access: convert(accessed), last_modification: convert(modified) }
}
