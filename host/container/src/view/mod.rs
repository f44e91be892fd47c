//! The live view: the host's files as a FUSE file system, in which each request is an operation of the job's session.
//!
//! A view serves one job at a time. It outlasts a run, so that the next one of the same extension finds the kernel's
//! caches filled and a container waiting.

mod announce;
mod attempt;
mod files;
mod locks;
mod mounted;
mod names;
mod nodes;
mod notices;
mod prefetch;
mod requests;
mod shared_memory;
mod state;
mod watch;
mod watcher;

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::Result;
use cordon_files::Rights;
use cordon_policy::Limit;
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio_util::task::AbortOnDropHandle;

use self::mounted::{CacheKey, View};
use crate::backend::{Backend, Container, Setup};
use crate::job::{Bind, Gated, Lifetime};
use crate::roots;

/// An idle view holds a few small processes, and the kernel's caches for its files.
const IDLE_FOR: Duration = Duration::from_secs(300);
const MAX_IDLE: usize = 6;

pub struct Views {
    backend: Arc<dyn Backend>,
    helper: PathBuf,
    user: PathBuf,
    /// An empty folder. Each view is mounted there, in a namespace of its own.
    mount_point: PathBuf,
    background: Option<Handle>,
    idle: Mutex<Vec<IdleView>>,
    /// Why no view can be had.
    lack: Mutex<Option<String>>,
    has_worked: AtomicBool,
}

struct IdleView {
    view: View,
    since: Instant,
    spare: Option<SpareContainer>,
}

/// A container that was started for the next run.
struct SpareContainer {
    /// Each bind, with the inode of the host's folder for it. One that has been replaced since must be bound anew.
    binds: Vec<(Bind, Option<u64>)>,
    starting: AbortOnDropHandle<Result<Box<dyn Container>>>,
}

impl Views {
    pub fn new(
        backend: Arc<dyn Backend>,
        cache: &Path,
        helper: &Path,
        user: &Path,
        background: Option<Handle>,
    ) -> Self {
        Self {
            lack: Mutex::new(backend.view_access().err()),
            backend,
            helper: helper.into(),
            user: user.into(),
            mount_point: cordon_home::files::resolve(cache).join("view"),
            background,
            idle: Mutex::default(),
            has_worked: AtomicBool::new(false),
        }
    }

    pub fn lack(&self) -> Option<String> {
        self.lack.lock().clone()
    }

    pub fn has_worked(&self) -> bool {
        self.has_worked.load(Relaxed)
    }

    /// Gives a view for the job and a container that has it, or none if this machine can't have one.
    pub async fn start(&self, gated: &Gated, setup: &Setup) -> Result<Option<(View, Box<dyn Container>)>> {
        if self.lack.lock().is_some() {
            return Ok(None);
        }
        let Rights { gate, source, checkout, mounts, .. } = gated.session.rights().clone();
        let key =
            CacheKey { gate, source, checkout, mounts, roots: roots::of(&gated.session, &self.user, true) };
        let idle = {
            let mut idle = self.idle.lock();
            idle.iter().rposition(|idle| idle.view.key == key).map(|index| idle.remove(index))
        };
        // An old view fails if its mount point has been deleted with the cache, for one.
        if let Some(idle) = idle
            && let Ok(started) = self.reuse(idle, gated, setup).await
        {
            return Ok(Some(started));
        }
        let start_anew = async {
            let access = self.backend.view_access().map_err(anyhow::Error::msg)?;
            let (view, mut helper) =
                View::mount(access, &self.helper, &self.mount_point, key, gated.clone()).await?;
            // The helper ends when its socket does.
            self.background.as_ref().map(|background| background.spawn(async move { helper.wait().await }));
            let container = self.backend.start(&self.setup_for(&view, setup)).await?;
            anyhow::Ok((view, container))
        };
        match start_anew.await {
            Ok(started) => {
                self.has_worked.store(true, Relaxed);
                Ok(Some(started))
            }
            Err(error) if self.has_worked() => Err(error),
            // The job's own folders may be at fault, and then it is no lack of the machine's.
            Err(error) => {
                self.backend.start(setup).await?;
                *self.lack.lock() = Some(format!("{error:#}"));
                Ok(None)
            }
        }
    }

    async fn reuse(
        &self,
        idle: IdleView,
        gated: &Gated,
        setup: &Setup,
    ) -> Result<(View, Box<dyn Container>)> {
        let IdleView { view, spare, .. } = idle;
        view.serve(gated.clone()).await?;
        let setup = self.setup_for(&view, setup);
        if let Some(spare) = spare.filter(|spare| spare.binds == self.identify(&view, &setup))
            && let Ok(Ok(mut container)) = spare.starting.await
            && container.is_waiting()
        {
            return Ok((view, container));
        }
        let container = self.backend.start(&setup).await?;
        Ok((view, container))
    }

    /// Takes a view back once nothing in its container is alive. Gives the limit that the job's writes passed, if any.
    pub fn finish(self: &Arc<Self>, view: View, setup: &Setup) -> Option<Limit> {
        let passed = view.end_job();
        // A server that has stopped is to leave nothing running.
        let Some(background) = self.background.as_ref().filter(|_| setup.lifetime != Lifetime::Server) else {
            return passed;
        };
        let spare = self.backend.view_access().is_ok_and(|access| access.keeps_spare).then(|| {
            let backend = Arc::clone(&self.backend);
            let setup = self.setup_for(&view, setup);
            let binds = self.identify(&view, &setup);
            let start = async move {
                // The caller's answer comes first.
                tokio::time::sleep(Duration::from_millis(1)).await;
                backend.start(&setup).await
            };
            SpareContainer { binds, starting: AbortOnDropHandle::new(background.spawn(start)) }
        });
        let mut idle = self.idle.lock();
        idle.push(IdleView { view, since: Instant::now(), spare });
        let surplus = idle.len().saturating_sub(MAX_IDLE);
        idle.drain(..surplus);
        let views = Arc::downgrade(self);
        background.spawn(async move {
            tokio::time::sleep(IDLE_FOR).await;
            views.upgrade().inspect(|views| views.idle.lock().retain(|idle| idle.since.elapsed() < IDLE_FOR));
        });
        passed
    }

    fn setup_for(&self, view: &View, setup: &Setup) -> Setup {
        let binds = [roots::binds(view.roots(), &self.mount_point), setup.binds.clone()].concat();
        Setup { binds, namespace: Some(Arc::clone(&view.namespace)), ..setup.clone() }
    }

    fn identify(&self, view: &View, setup: &Setup) -> Vec<(Bind, Option<u64>)> {
        let identify = |bind: &Bind| {
            let on_host = if bind.from.starts_with(&self.mount_point) {
                view.on_host(&bind.at)
            } else {
                bind.from.clone()
            };
            (bind.clone(), on_host.metadata().ok().map(|found| found.ino()))
        };
        setup.binds.iter().map(identify).collect()
    }
}
