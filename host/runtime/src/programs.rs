//! Components as native code: compiled into the cache, and loaded while they are in use.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use cordon_catalog::{Catalog, PackageStore, built_in};
use cordon_home::files;
use cordon_protocol::Digest;
use cordon_sandbox::{ENGINE_KEY, Program, Sandbox};
use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::{Notify, OnceCell, Semaphore};
use tokio::task::spawn_blocking;

use crate::compiler;

/// Loading takes a few milliseconds, and a loaded component holds descriptors and resident pages. So the
/// few used last stay, and the others go once they have been idle this long.
const ALWAYS_LOADED: usize = 8;
const IDLE: Duration = Duration::from_secs(5);

/// Each compiler uses every core. The second one keeps one slow component from holding up all others.
const COMPILERS: usize = 2;

pub struct Programs {
    catalog: Arc<Catalog>,
    compiled: PathBuf,
    sandbox: Arc<Sandbox>,
    loaded: Mutex<HashMap<Digest, Slot>>,
    crowded: Notify,
    compilers: Semaphore,
    /// The daemon's runtime. A caller's own ends with its connection.
    background: Handle,
}

struct Slot {
    program: Arc<OnceCell<Arc<Program>>>,
    used: Instant,
}

impl Programs {
    pub fn new(catalog: Arc<Catalog>, sandbox: Arc<Sandbox>) -> Arc<Self> {
        let programs = Arc::new(Self {
            compiled: catalog.home.cache.join("compiled").join(ENGINE_KEY),
            catalog,
            sandbox,
            loaded: Mutex::default(),
            crowded: Notify::new(),
            compilers: Semaphore::new(COMPILERS),
            background: Handle::current(),
        });
        files::remove_unfinished(&programs.compiled);
        programs.remove_other_engines();
        tokio::spawn(Arc::clone(&programs).unload_idle());
        programs
    }

    /// An installed component goes on compiling if its caller leaves, so that the next one finds it ready.
    pub async fn get(self: &Arc<Self>, digest: Digest) -> Result<Arc<Program>> {
        if let Some(program) = self.slot(digest).get() {
            return Ok(Arc::clone(program));
        }
        let programs = Arc::clone(self);
        self.background.spawn(async move { programs.get_while_awaited(digest).await }).await?
    }

    /// Dropping the future ends the compiler.
    pub async fn get_while_awaited(&self, digest: Digest) -> Result<Arc<Program>> {
        self.slot(digest).get_or_try_init(|| self.load_package(digest)).await.cloned()
    }

    fn slot(&self, digest: Digest) -> Arc<OnceCell<Arc<Program>>> {
        let mut loaded = self.loaded.lock();
        let slot = loaded.entry(digest).or_insert_with(|| {
            self.crowded.notify_one();
            Slot { program: Arc::default(), used: Instant::now() }
        });
        slot.used = Instant::now();
        Arc::clone(&slot.program)
    }

    async fn load_package(&self, digest: Digest) -> Result<Arc<Program>> {
        let catalog = Arc::clone(&self.catalog);
        // A built-in's file is written when it is first needed, and again if it is damaged.
        let check = move || match catalog.packages.read(digest) {
            Ok(_) => Ok(()),
            Err(error) => catalog.packages.add(built_in::file(digest).ok_or(error)?).map(drop),
        };
        let compiled = self.compiled.join(format!("{}.cwasm", digest.hex()));
        self.load(&self.catalog.packages.path(digest), &compiled, check, Sandbox::load).await
    }

    /// Compiled code that is missing or damaged is made again, after `prepare` has made sure of the component's file.
    pub async fn load<T: Send + Sync + 'static>(
        &self,
        component: &Path,
        compiled: &Path,
        prepare: impl FnOnce() -> Result<()> + Send + 'static,
        load: fn(&Sandbox, &Path) -> Result<T>,
    ) -> Result<Arc<T>> {
        let load = || {
            let sandbox = Arc::clone(&self.sandbox);
            let compiled = compiled.to_owned();
            spawn_blocking(move || load(&sandbox, &compiled).map(Arc::new))
        };
        if let Ok(program) = load().await? {
            return Ok(program);
        }
        let _turn = self.compilers.acquire().await?;
        spawn_blocking(prepare).await??;
        files::create_private_folder(compiled.parent().unwrap_or(compiled))?;
        compiler::compile(component, compiled).await?;
        load().await?
    }

    /// Unloads and deletes the code of all other packages.
    pub fn keep_only(&self, packages: &HashSet<Digest>) {
        self.loaded.lock().retain(|digest, _| packages.contains(digest));
        PackageStore::remove_others(&self.compiled, packages);
        self.remove_other_engines();
    }

    fn remove_other_engines(&self) {
        let engines = self.compiled.parent().into_iter().flat_map(files::entries);
        for other in engines.map(|entry| entry.path()).filter(|folder| *folder != self.compiled) {
            let _ = fs::remove_dir_all(other);
        }
    }

    /// Sets no timer unless there is something to let go of, so that an idle daemon never wakes.
    async fn unload_idle(self: Arc<Self>) {
        loop {
            self.crowded.notified().await;
            while self.loaded.lock().len() > ALWAYS_LOADED {
                tokio::time::sleep(IDLE).await;
                let mut loaded = self.loaded.lock();
                let mut times: Vec<Instant> = loaded.values().map(|slot| slot.used).collect();
                times.sort_unstable_by(|a, b| b.cmp(a));
                let newest_spare = times.get(ALWAYS_LOADED).copied();
                let unloaded: Vec<_> = loaded
                    .extract_if(|_, slot| Some(slot.used) <= newest_spare && slot.used.elapsed() >= IDLE)
                    .collect();
                drop(loaded);
                drop(unloaded);
                return_free_memory();
            }
        }
    }
}

/// glibc keeps what is freed in the middle of its heaps until it is asked.
fn return_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[expect(unsafe_code, reason = "the allocator has no safe interface for this")]
    // SAFETY: it takes the allocator's own locks and touches no memory that is in use.
    unsafe {
        libc::malloc_trim(0);
    }
}
