//! The granted folders as a job sees them.
//!
//! A mount that masks a path doesn't stop writes: new names can be made below it, and its parent can be moved. So a job
//! never writes the host's files. It writes a layer over them, or a copy, and the changes pass the gate at its end.

mod changes;
mod copy;
mod survey;

use std::fs::{self, File};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cordon_policy::{Limit, Limits};
use parking_lot::Mutex;

use self::changes::Started;
use self::copy::Copied;
pub use self::survey::Surveys;
use crate::scratch::{self, Scratch};
use crate::{Bind, Containers, Host, Job, Profile, Root, environment};

pub enum Mount {
    /// The first of `lower` is the lowest.
    Overlay {
        lower: Vec<PathBuf>,
        upper: PathBuf,
        work: PathBuf,
        at: PathBuf,
    },
    Bind {
        from: PathBuf,
        at: PathBuf,
        writable: bool,
    },
}

enum Layer {
    Overlay { upper: PathBuf, root: PathBuf },
    Copy(Copied),
}

pub struct Workspace {
    /// A mount comes after any that it is inside.
    pub mounts: Vec<Mount>,
    layers: Vec<Layer>,
    started: Started,
    pub scratch: Scratch,
}

impl Workspace {
    pub fn prepare(
        containers: &Containers,
        job: &Job,
        host: &mut dyn Host,
        with_overlay: bool,
    ) -> Result<Self> {
        let scratch = Scratch::new(&containers.cache)?;
        let mut workspace =
            Self { mounts: Vec::new(), layers: Vec::new(), started: Started::with(&scratch.0)?, scratch };
        let (mut roots, mut mounted) = (job.roots.clone(), Vec::<Root>::new());
        roots.sort_by_key(|root| (root.path.clone(), !root.writable));
        for root in roots {
            ensure!(
                root.path.parent().is_some(),
                "a container can't be given all of /\n  grant the folders that it needs instead"
            );
            let is_covered = mounted
                .iter()
                .any(|outer| root.path.starts_with(&outer.path) && (outer.writable || !root.writable));
            // A link in a project may lead anywhere.
            let is_usable = root.path.symlink_metadata().is_ok_and(|found| found.is_dir() || found.is_file())
                && cordon_home::files::resolve(&root.path) == root.path;
            if is_covered || !is_usable {
                continue;
            }
            // An overlay can't hold its own layers.
            let is_direct = matches!(job.profile, Profile::Workspace(_));
            let is_layered = with_overlay
                && !is_direct
                && root.path.is_dir()
                && !workspace.scratch.0.starts_with(&root.path);
            if host.is_closed(&root.path) {
                continue;
            } else if is_direct {
                workspace.mounts.push(Mount::Bind {
                    from: root.path.clone(),
                    at: root.path.clone(),
                    writable: root.writable,
                });
            } else if is_layered {
                workspace
                    .add_overlay(&root.path, &containers.surveys.closed_below(&root.path, host)?.closed)?;
            } else if root.writable {
                let copy = workspace.fresh("copy");
                workspace.mounts.push(Mount::Bind {
                    from: copy.clone(),
                    at: root.path.clone(),
                    writable: true,
                });
                workspace.layers.push(Layer::Copy(Copied::make(&root.path, copy, host, &containers.cache)?));
            } else {
                workspace.add_masked(&root.path, &containers.surveys, host)?;
            }
            mounted.push(Root { writable: root.writable || is_layered, ..root });
        }
        let own = [
            (environment::tools(&containers.cache)?, environment::TOOLS.into(), false),
            (job.home.clone(), crate::HOME.into(), true),
        ];
        let own = own.into_iter().chain([(job.files.0.clone(), job.files.1.clone(), false)]);
        workspace.mounts.extend(own.map(|(from, at, writable)| Mount::Bind { from, at, writable }));
        if let Profile::Workspace(binds) = &job.profile {
            workspace.mounts.extend(binds.iter().cloned().map(|Bind { from, at, writable }| Mount::Bind {
                from,
                at,
                writable,
            }));
        }
        Ok(workspace)
    }

    fn fresh(&self, kind: &str) -> PathBuf {
        self.scratch.0.join(format!("{kind}-{}", self.mounts.len()))
    }

    /// An empty file in a higher layer hides a file or a whole folder. A socket below an overlay leads nowhere.
    fn add_overlay(&mut self, root: &Path, closed: &[PathBuf]) -> Result<()> {
        let (masks, upper, work) = (self.fresh("masks"), self.fresh("upper"), self.fresh("work"));
        [&upper, &work].into_iter().try_for_each(fs::create_dir)?;
        fs::set_permissions(
            &upper,
            fs::Permissions::from_mode(root.metadata()?.permissions().mode() | 0o700),
        )?;
        for path in closed {
            let mask = masks.join(path.strip_prefix(root)?);
            fs::create_dir_all(mask.parent().unwrap_or(&masks))?;
            create_mask(&mask)?;
        }
        let lower = [root.to_owned()].into_iter().chain((!closed.is_empty()).then_some(masks)).collect();
        self.mounts.push(Mount::Overlay { lower, upper: upper.clone(), work, at: root.into() });
        self.layers.push(Layer::Overlay { upper, root: root.into() });
        Ok(())
    }

    /// Read-only, which doesn't stop a connection to a socket, so those are masked too.
    fn add_masked(&mut self, root: &Path, surveys: &Surveys, host: &mut dyn Host) -> Result<()> {
        let (file, folder) = (self.fresh("file"), self.fresh("folder"));
        create_mask(&file)?;
        fs::create_dir(&folder)?;
        self.mounts.push(Mount::Bind { from: root.into(), at: root.into(), writable: false });
        let found = surveys.closed_below(root, host)?;
        let mask = |at: PathBuf| Mount::Bind {
            from: if at.is_dir() { &folder } else { &file }.clone(),
            at,
            writable: false,
        };
        self.mounts.extend(found.closed.into_iter().chain(found.special).map(mask));
        Ok(())
    }

    /// How much has been written so far, counted up to a little past `enough`.
    pub fn growth(&self, enough: u64) -> u64 {
        let of = |layer: &Layer| match layer {
            Layer::Overlay { upper, .. } => scratch::size_of(upper, enough),
            Layer::Copy(copied) => copied.growth(enough),
        };
        self.layers.iter().map(of).sum()
    }

    /// Gives the number of deletions that were not made, or none if there is too much to write and nothing was.
    pub fn apply(&self, host: &mut dyn Host, limits: &Limits) -> Result<Option<usize>> {
        // Two jobs that end together must each see what the other wrote.
        static APPLYING: Mutex<()> = Mutex::new(());
        let (_alone, mut all) = (APPLYING.lock(), Vec::new());
        for layer in &self.layers {
            match layer {
                Layer::Overlay { upper, root } => changes::of_overlay(upper, root, false, &mut all),
                Layer::Copy(copied) => copied.changes(&mut all),
            }
            .context("can't read what it wrote, so none of that was applied")?;
        }
        Ok((changes::size(&all) <= limits.get(Limit::Write))
            .then(|| changes::apply(&all, self.started, host)))
    }
}

/// With no mode bits, so that reading it is refused rather than giving nothing.
fn create_mask(path: &Path) -> std::io::Result<()> {
    File::options().write(true).create_new(true).mode(0o000).open(path).map(drop)
}
