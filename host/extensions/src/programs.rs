//! Components by digest: on disk, compiled in the cache, and loaded while they are in use.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use cordon_home::{Home, files};
use cordon_sandbox::{ENGINE_KEY, Program, Sandbox};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tokio::sync::{Notify, OnceCell, Semaphore};

use crate::compiler;

/// Loading takes a few milliseconds, and a loaded component holds descriptors and resident pages. So the
/// few used last stay, and the others go once they have been idle this long.
const ALWAYS_LOADED: usize = 8;
const IDLE: Duration = Duration::from_secs(5);

/// Each compiler uses every core. The second place keeps one slow component from holding up all others.
const COMPILERS: usize = 2;

pub struct Programs {
    components: PathBuf,
    compiled: PathBuf,
    sandbox: Arc<Sandbox>,
    loaded: Mutex<HashMap<String, Slot>>,
    crowded: Notify,
    compilers: Semaphore,
    /// Digests that are on their way to being installed.
    held: Mutex<Vec<Weak<str>>>,
}

struct Slot {
    program: Arc<OnceCell<Arc<Program>>>,
    used: Instant,
}

pub fn digest_of(component: &[u8]) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(component)))
}

impl Programs {
    pub fn new(home: &Home, sandbox: Arc<Sandbox>) -> Result<Arc<Self>> {
        let programs = Arc::new(Self {
            components: home.components(),
            compiled: home.cache.join("compiled").join(ENGINE_KEY),
            sandbox,
            loaded: Mutex::default(),
            crowded: Notify::new(),
            compilers: Semaphore::new(COMPILERS),
            held: Mutex::default(),
        });
        files::create_private_folder(&programs.components)?;
        files::remove_unfinished(&programs.components);
        files::remove_unfinished(&programs.compiled);
        programs.sweep_other_engines();
        tokio::spawn(programs.clone().unload_idle());
        Ok(programs)
    }

    /// Stores a component, and keeps it from [`Programs::sweep`] while the returned digest lives.
    pub fn add(&self, component: &[u8]) -> Result<Arc<str>> {
        let digest: Arc<str> = digest_of(component).into();
        self.held.lock().push(Arc::downgrade(&digest));
        files::replace(&self.component_file(&digest), component, 0o600)?;
        Ok(digest)
    }

    pub fn read(&self, digest: &str) -> Result<Vec<u8>> {
        let file = self.component_file(digest);
        let stored = fs::read(&file).with_context(|| format!("can't read {}", file.display()))?;
        ensure!(digest_of(&stored) == digest, "{} is damaged", file.display());
        Ok(stored)
    }

    pub async fn get(&self, digest: &str) -> Result<Arc<Program>> {
        let cell = {
            let mut loaded = self.loaded.lock();
            if !loaded.contains_key(digest) {
                loaded.insert(digest.into(), Slot { program: Arc::default(), used: Instant::now() });
                self.crowded.notify_one();
            }
            let slot = loaded.get_mut(digest).expect("it was just made");
            slot.used = Instant::now();
            slot.program.clone()
        };
        cell.get_or_try_init(|| Box::pin(self.load(digest))).await.cloned()
    }

    /// A cache that is missing, damaged or from another engine is made again.
    async fn load(&self, digest: &str) -> Result<Arc<Program>> {
        let compiled = self.compiled.join(file_name(digest, "cwasm"));
        let load = || {
            let (sandbox, compiled) = (self.sandbox.clone(), compiled.clone());
            tokio::task::spawn_blocking(move || sandbox.load(&compiled).map(Arc::new))
        };
        if let Ok(program) = load().await? {
            return Ok(program);
        }
        let _turn = self.compilers.acquire().await?;
        let component = self.component_file(digest);
        let stored = tokio::fs::read(&component)
            .await
            .with_context(|| format!("can't read {}", component.display()))?;
        if tokio::task::spawn_blocking(move || digest_of(&stored)).await? != digest {
            bail!("{} is damaged", component.display());
        }
        files::create_private_folder(&self.compiled)?;
        compiler::compile(&component, &compiled).await?;
        load().await?
    }

    /// Deletes every component but these and the held ones, and code that other versions compiled.
    pub fn sweep<'a>(&self, in_use: impl Iterator<Item = &'a str>) {
        let mut held = self.held.lock();
        held.retain(|digest| digest.strong_count() > 0);
        let mut kept: HashSet<String> = in_use.map(Into::into).collect();
        kept.extend(held.iter().filter_map(|digest| Some(digest.upgrade()?.to_string())));
        self.loaded.lock().retain(|digest, _| kept.contains(digest));
        for file in entries(&self.components).chain(entries(&self.compiled)) {
            let hash = file.file_stem().and_then(|stem| stem.to_str()).filter(|stem| !stem.starts_with('.'));
            if hash.is_some_and(|hash| !kept.contains(&format!("sha256:{hash}"))) {
                let _ = fs::remove_file(file);
            }
        }
        self.sweep_other_engines();
    }

    fn sweep_other_engines(&self) {
        for other in
            self.compiled.parent().into_iter().flat_map(entries).filter(|folder| *folder != self.compiled)
        {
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

    fn component_file(&self, digest: &str) -> PathBuf {
        self.components.join(file_name(digest, "wasm"))
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn file_name(digest: &str, extension: &str) -> String {
    format!("{}.{extension}", digest.trim_start_matches("sha256:"))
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
