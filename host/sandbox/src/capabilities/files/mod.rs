//! `read`, `write` and `git`: `wasi:filesystem`, as a face of a [`Session`].
//!
//! Wasmtime's own folders can't hide part of themselves, so none is used. A folder's descriptor here is only a path.

mod descriptor;
mod streams;

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use cordon_files::{Disk, Error, OpenFile, OpenOptions, Opened, Rights, Session};
use cordon_policy::MAX_PATH;
use wasmtime::component::{HasSelf, Linker};
use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;
use wasmtime_wasi::p2::bindings::filesystem::{preopens, types};
use wasmtime_wasi::p2::{FsError, FsResult};

use crate::instance::State;
use crate::meter::CurrentMeter;

/// For each instance, so that one extension can't use up the daemon's descriptors.
const MAX_OPEN: usize = 128;

/// At a syntax error CPython looks for a file of one of these names, and no grant would help.
const NO_FILES: [&str; 2] = ["<unknown>", "<string>"];

pub fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    types::add_to_linker::<_, HasSelf<_>>(linker, |state| state)?;
    preopens::add_to_linker::<_, HasSelf<_>>(linker, |state| state)
}

/// An instance's way to the session of whichever call it is serving.
#[derive(Clone)]
pub struct CurrentSession {
    pub disk: Arc<Disk>,
    pub meter: CurrentMeter,
    pub checkout: Option<PathBuf>,
}

pub struct Files {
    current: CurrentSession,
    /// Whether the guest asked for its working folder, and so makes its paths absolute itself.
    knows_working_folder: bool,
    /// Cloned into everything that holds a descriptor or a listing, to count them.
    open: Arc<()>,
}

pub enum Handle {
    Folder(PathBuf),
    File(Arc<Counted<OpenFile>>),
}

pub struct Counted<T> {
    pub value: T,
    _share: Arc<()>,
}

impl CurrentSession {
    /// Most calls touch no file, so a call's session begins when it first does.
    fn with<T>(&self, operation: impl FnOnce(&Session) -> cordon_files::Result<T>) -> FsResult<T> {
        let meter = self.meter.get();
        let session = meter.files.get_or_init(|| {
            Arc::new(self.disk.session(Rights {
                gate: meter.profile.gate.clone(),
                source: meter.profile.source.clone(),
                what: meter.what.clone(),
                checkout: self.checkout.clone(),
                limits: meter.profile.limits.clone(),
                read_only: meter.read_only,
                mounts: Vec::new(),
                temp: None,
            }))
        });
        let done = operation(session);
        session.settle();
        done.map_err(|error| match error {
            Error::OverLimit(limit) => FsError::trap(meter.over_limit("write more to files", limit)),
            Error::System(errno) => std::io::Error::from(errno).into(),
            Error::Refused(errno, refusal) => {
                meter.refuse(*refusal);
                std::io::Error::from(errno).into()
            }
        })
    }
}

impl Files {
    pub fn new(current: CurrentSession, knows_working_folder: bool) -> Self {
        Self { current, knows_working_folder, open: Arc::default() }
    }

    /// None without a grant, which spares such guests the trip to the disk that changing folder takes.
    pub fn tell_working_folder(&mut self) -> Option<String> {
        let has_project = self.current.meter.get().profile.gate.paths().any(|(path, _)| path.is_in_project());
        let folder = self.current.checkout.as_ref().filter(|_| has_project)?.to_str()?;
        self.knows_working_folder = true;
        Some(folder.into())
    }

    /// For what `wasi:filesystem` can't express. A refusal is noted as any other is.
    pub fn with_session<T>(&self, operation: impl FnOnce(&Session) -> cordon_files::Result<T>) -> Option<T> {
        self.current.with(operation).ok()
    }

    fn granted_paths(&self) -> FsResult<Vec<PathBuf>> {
        if self.current.meter.get().profile.gate.paths().next().is_none() {
            return Ok(Vec::new());
        }
        self.current.with(|session| {
            Ok(session.with_scope(|scope| {
                scope.granted_paths().filter(|path| path.parent().is_some()).map(Into::into).collect()
            }))
        })
    }

    /// The project, the other granted folders, and last `/`, so that every other path reaches the gate too
    /// and is refused by name.
    fn preopened(&self) -> FsResult<Vec<PathBuf>> {
        let mut folders = self.granted_paths()?;
        folders.retain(|path| path.is_dir());
        folders.sort_by_key(|folder| (Some(folder) != self.current.checkout.as_ref(), folder.clone()));
        folders.dedup();
        folders.push("/".into());
        Ok(folders)
    }

    /// The absolute path that a guest means, before links are followed.
    fn join(&self, folder: &Path, path: &str) -> FsResult<PathBuf> {
        if path.len() > MAX_PATH {
            return Err(ErrorCode::NameTooLong.into());
        } else if path.contains('\0') {
            return Err(ErrorCode::Invalid.into());
        }
        let absolute = folder.join(path);
        if NO_FILES.iter().any(|name| absolute.ends_with(name)) {
            return Err(ErrorCode::NoEntry.into());
        }
        let may_be_relative =
            folder.parent().is_none() && !self.knows_working_folder && !path.starts_with('/');
        let Some(checkout) = self.current.checkout.as_ref().filter(|_| may_be_relative) else {
            return Ok(absolute);
        };
        // C libraries start in `/`, so `src/a` and `/src/a` both arrive as `src/a`. The disk tells which
        // is meant, and the gate judges either.
        let is_absolute = match Path::new(path).components().next() {
            Some(Component::Normal(first)) => {
                self.granted_paths()?.iter().any(|granted| absolute.starts_with(granted))
                    || checkout.join(first).symlink_metadata().is_err() && folder.join(first).exists()
            }
            _ => false,
        };
        Ok(if is_absolute { absolute } else { checkout.join(path) })
    }

    fn open(&self, path: &Path, options: OpenOptions) -> FsResult<Handle> {
        // Counted first, so that a file is not made or cut short for a descriptor that can't be had.
        let share = self.count(())?._share;
        Ok(match self.current.with(|session| session.open(path, options))? {
            Opened::Folder(path) => Handle::Folder(path),
            Opened::File(value) => Handle::File(Arc::new(Counted { value, _share: share })),
        })
    }

    fn count<T>(&self, value: T) -> FsResult<Counted<T>> {
        if Arc::strong_count(&self.open) > MAX_OPEN {
            let meter = self.current.meter.get();
            meter.refuse(
                meter
                    .profile
                    .gate
                    .refuse("open another file", &format!("an instance may have {MAX_OPEN} files open")),
            );
            return Err(ErrorCode::Access.into());
        }
        Ok(Counted { value, _share: Arc::clone(&self.open) })
    }
}
