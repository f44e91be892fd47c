//! The `wasi:filesystem` interfaces, as a thin face of [`super::operations`].
//!
//! The bindings name Wasmtime's resource types, but only an index into the table passes through a guest,
//! so ours are stored under the same indices.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::Arc;

use rustix::fs::{AtFlags, FileType, Stat, Timespec, Timestamps, UTIME_NOW, UTIME_OMIT};
use wasmtime::component::Resource;
use wasmtime_wasi::p2::bindings::clocks::wall_clock::Datetime;
use wasmtime_wasi::p2::bindings::filesystem::preopens;
use wasmtime_wasi::p2::bindings::filesystem::types::{
    self, Advice, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntry, ErrorCode,
    MetadataHashValue, NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream, FsError, FsResult};

use super::disk::failed;
use super::operations::{Handle, Listing, OpenFile};
use super::streams::{Reader, Writer, read_at};
use crate::instance::State;
use crate::scheduler::leave_caller_thread;

type Fd = Resource<types::Descriptor>;
type Entries = Resource<types::DirectoryEntryStream>;

fn recast<A: 'static, B: 'static>(resource: &Resource<A>) -> Resource<B> {
    Resource::new_own(resource.rep())
}

impl State {
    fn handle(&self, fd: &Fd) -> FsResult<&Handle> {
        Ok(self.table.get(&recast(fd))?)
    }

    fn file(&self, fd: &Fd) -> FsResult<Arc<OpenFile>> {
        match self.handle(fd)? {
            Handle::File(file) => Ok(file.clone()),
            Handle::Folder(_) => Err(ErrorCode::IsDirectory.into()),
        }
    }

    fn readable_file(&self, fd: &Fd) -> FsResult<Arc<OpenFile>> {
        Some(self.file(fd)?).filter(|file| file.readable).ok_or(ErrorCode::BadDescriptor.into())
    }

    async fn path(&mut self, fd: &Fd, path: &str) -> FsResult<PathBuf> {
        leave_caller_thread().await;
        match self.table.get(&recast(fd))? {
            Handle::Folder(folder) => self.files.join(folder, path),
            Handle::File(_) => Err(ErrorCode::NotDirectory.into()),
        }
    }

    async fn own_stat(&mut self, fd: &Fd) -> FsResult<Stat> {
        leave_caller_thread().await;
        match self.table.get(&recast(fd))? {
            Handle::Folder(folder) => self.files.stat(folder, false),
            Handle::File(open) => rustix::fs::fstat(&open.file).map_err(failed),
        }
    }

    fn writer(&mut self, file: Arc<OpenFile>, offset: Option<u64>) -> FsResult<Resource<DynOutputStream>> {
        file.charge_up_to(&self.meter.get(), offset.unwrap_or(0))?;
        Ok(self.table.push(Box::new(Writer { file, meter: self.meter.clone(), offset }) as DynOutputStream)?)
    }
}

impl preopens::Host for State {
    fn get_directories(&mut self) -> wasmtime::Result<Vec<(Fd, String)>> {
        let named = self
            .files
            .preopened()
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
        let handle = self.files.open(&path, follows(links), how, flags)?;
        Ok(recast(&self.table.push(handle)?))
    }

    async fn read_directory(&mut self, fd: Fd) -> FsResult<Entries> {
        let path = self.path(&fd, ".").await?;
        let listing = self.files.list(&path)?;
        Ok(recast(&self.table.push(listing)?))
    }

    async fn create_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        let path = self.path(&fd, &path).await?;
        self.files.create_folder(&path)
    }

    async fn remove_directory_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        let path = self.path(&fd, &path).await?;
        self.files.remove(&path, AtFlags::REMOVEDIR)
    }

    async fn unlink_file_at(&mut self, fd: Fd, path: String) -> FsResult<()> {
        let path = self.path(&fd, &path).await?;
        self.files.remove(&path, AtFlags::empty())
    }

    async fn rename_at(&mut self, fd: Fd, from: String, to_fd: Fd, to: String) -> FsResult<()> {
        let (from, to) = (self.path(&fd, &from).await?, self.path(&to_fd, &to).await?);
        self.files.rename(&from, &to)
    }

    async fn link_at(&mut self, _: Fd, _: PathFlags, _: String, fd: Fd, path: String) -> FsResult<()> {
        let path = self.path(&fd, &path).await?;
        self.files.make_link(&path)
    }

    async fn symlink_at(&mut self, fd: Fd, _: String, path: String) -> FsResult<()> {
        let path = self.path(&fd, &path).await?;
        self.files.make_link(&path)
    }

    async fn readlink_at(&mut self, fd: Fd, path: String) -> FsResult<String> {
        let path = self.path(&fd, &path).await?;
        self.files.read_link(&path)
    }

    async fn stat(&mut self, fd: Fd) -> FsResult<DescriptorStat> {
        Ok(describe(&self.own_stat(&fd).await?))
    }

    async fn stat_at(&mut self, fd: Fd, links: PathFlags, path: String) -> FsResult<DescriptorStat> {
        let path = self.path(&fd, &path).await?;
        Ok(describe(&self.files.stat(&path, follows(links))?))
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
        Ok(identify(&self.files.stat(&path, follows(links))?))
    }

    async fn is_same_object(&mut self, fd: Fd, other: Fd) -> wasmtime::Result<bool> {
        let (own, other) = (self.own_stat(&fd).await, self.own_stat(&other).await);
        Ok(own.is_ok_and(|own| {
            other.is_ok_and(|other| (own.st_dev, own.st_ino) == (other.st_dev, other.st_ino))
        }))
    }

    async fn set_times(&mut self, fd: Fd, accessed: NewTimestamp, modified: NewTimestamp) -> FsResult<()> {
        let Ok(open) = self.file(&fd) else {
            return self.set_times_at(fd, PathFlags::empty(), ".".into(), accessed, modified).await;
        };
        open.charge(&self.meter.get(), 0)?;
        rustix::fs::futimens(&open.file, &timestamps(accessed, modified)).map_err(failed)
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
        self.files.set_times(&path, follows(links), &timestamps(accessed, modified))
    }

    async fn get_flags(&mut self, fd: Fd) -> FsResult<DescriptorFlags> {
        let only_if = |holds: bool, flag| if holds { flag } else { DescriptorFlags::empty() };
        Ok(match self.handle(&fd)? {
            // Guests that are told otherwise refuse writes themselves, and then nobody learns which grant is missing.
            Handle::Folder(_) => DescriptorFlags::READ | DescriptorFlags::MUTATE_DIRECTORY,
            Handle::File(file) => {
                only_if(file.readable, DescriptorFlags::READ) | only_if(file.writable, DescriptorFlags::WRITE)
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
        let bytes = read_at(&*self.readable_file(&fd)?, length, offset)?;
        let at_end = bytes.is_empty() && length > 0;
        Ok((bytes, at_end))
    }

    async fn write(&mut self, fd: Fd, bytes: Vec<u8>, offset: u64) -> FsResult<u64> {
        leave_caller_thread().await;
        let (open, meter) = (self.file(&fd)?, self.meter.get());
        open.charge_up_to(&meter, offset)?;
        open.charge(&meter, bytes.len() as u64)?;
        open.file.write_all_at(&bytes, offset)?;
        Ok(bytes.len() as u64)
    }

    async fn set_size(&mut self, fd: Fd, size: u64) -> FsResult<()> {
        leave_caller_thread().await;
        let open = self.file(&fd)?;
        open.charge_up_to(&self.meter.get(), size)?;
        Ok(open.file.set_len(size)?)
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
            Handle::File(open) => Ok(open.file.sync_all()?),
            Handle::Folder(folder) => {
                rustix::fs::fsync(self.files.list(folder)?.entries.fd().map_err(failed)?).map_err(failed)
            }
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
        leave_caller_thread().await;
        let listing: &mut Listing = self.table.get_mut(&recast(&entries))?;
        while let Some(entry) = listing.entries.read().transpose().map_err(failed)? {
            let Some(name) = entry.file_name().to_str().ok().filter(|name| !matches!(*name, "." | ".."))
            else {
                continue;
            };
            let kind = match entry.file_type() {
                FileType::Unknown => {
                    let stat = rustix::fs::statat(
                        listing.entries.fd().map_err(failed)?,
                        name,
                        AtFlags::SYMLINK_NOFOLLOW,
                    );
                    stat.map_or(FileType::Unknown, |stat| FileType::from_raw_mode(stat.st_mode))
                }
                kind => kind,
            };
            return Ok(Some(DirectoryEntry { type_: descriptor_type(kind), name: name.into() }));
        }
        Ok(None)
    }

    fn drop(&mut self, entries: Entries) -> wasmtime::Result<()> {
        Ok(self.table.delete::<Listing>(recast(&entries)).map(drop)?)
    }
}

fn follows(links: PathFlags) -> bool {
    links.contains(PathFlags::SYMLINK_FOLLOW)
}

fn descriptor_type(kind: FileType) -> DescriptorType {
    match kind {
        FileType::RegularFile => DescriptorType::RegularFile,
        FileType::Directory => DescriptorType::Directory,
        FileType::Symlink => DescriptorType::SymbolicLink,
        FileType::Fifo => DescriptorType::Fifo,
        FileType::Socket => DescriptorType::Socket,
        FileType::CharacterDevice => DescriptorType::CharacterDevice,
        FileType::BlockDevice => DescriptorType::BlockDevice,
        FileType::Unknown => DescriptorType::Unknown,
    }
}

#[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
fn describe(stat: &Stat) -> DescriptorStat {
    let time =
        |seconds: i64, nanoseconds: u32| Some(Datetime { seconds: seconds.try_into().ok()?, nanoseconds });
    DescriptorStat {
        type_: descriptor_type(FileType::from_raw_mode(stat.st_mode)),
        link_count: stat.st_nlink as u64,
        size: stat.st_size as u64,
        data_access_timestamp: time(stat.st_atime as i64, stat.st_atime_nsec as u32),
        data_modification_timestamp: time(stat.st_mtime as i64, stat.st_mtime_nsec as u32),
        status_change_timestamp: time(stat.st_ctime as i64, stat.st_ctime_nsec as u32),
    }
}

/// C libraries take the lower half for an inode number.
fn identify(stat: &Stat) -> MetadataHashValue {
    let lower = BuildHasherDefault::<DefaultHasher>::default().hash_one((stat.st_dev, stat.st_ino));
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
