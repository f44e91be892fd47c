//! An extension as the sandbox sees it: its rights, its turns and its warm instances.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use cordon_egress::Scrubber;
use cordon_policy::{EnvName, Gate, Limits, SecretName};
use cordon_protocol::Object;
use cordon_protocol::manifest::Instance as Lifetime;
use cordon_protocol::secret::Secret;
use futures::future::BoxFuture;
use tokio::sync::{OwnedMutexGuard, OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;

use crate::instance::Instance;
use crate::meter::Meter;
use crate::program::Program;
use crate::scheduler::Lane;
use crate::{KeyValues, Shared};

/// Further calls wait, so that one extension can't take the pool from the rest.
const CALLS_AT_ONCE: usize = 16;

const WARM_CHECKOUTS: usize = 8;
const WARM_IDLE: Duration = Duration::from_secs(3600);

/// Everything that the owner decided for an extension.
pub struct Profile {
    pub gate: Gate,
    /// Where it was installed from.
    pub source: String,
    /// It changes where the guest runs, and nothing that it may do.
    pub is_built_in: bool,
    /// False while the guest is asked for its tools, before the owner has agreed to it.
    pub is_installed: bool,
    pub limits: Limits,
    pub lifetime: Lifetime,
    pub settings: Object,
    /// The gate decides which of these the guest is shown.
    pub variables: BTreeMap<EnvName, String>,
    /// Those that it asked for or was granted. The gate decides which are sent.
    pub secrets: BTreeMap<SecretName, Secret>,
    pub kv: Arc<dyn KeyValues>,
}

pub(crate) struct Equipped {
    profile: Profile,
    pub scrubber: Scrubber,
}

impl std::ops::Deref for Equipped {
    type Target = Profile;

    fn deref(&self) -> &Profile {
        &self.profile
    }
}

/// Made anew whenever its profile changes, which also ends its warm instances.
pub struct Guest {
    pub(crate) profile: Arc<Equipped>,
    /// By lane.
    turns: [Arc<Semaphore>; 2],
    warm: parking_lot::Mutex<WarmSlots>,
}

/// By checkout, each with when it was last asked for.
type WarmSlots = HashMap<Option<PathBuf>, (Arc<WarmSlot>, Instant)>;
type WarmSlot = tokio::sync::Mutex<Kept>;

#[derive(Default)]
struct Kept {
    warm: Option<Warm>,
    has_timer: bool,
}

/// The right to run one call.
pub(crate) struct Turn {
    slot: Option<OwnedMutexGuard<Kept>>,
    places: [OwnedSemaphorePermit; 2],
}

struct Warm {
    instance: Instance,
    used: Instant,
    room: OwnedSemaphorePermit,
}

/// A fresh instance that has answered, and still has its place in the pool.
pub(crate) struct Spent {
    _instance: Instance,
    _turn: [OwnedSemaphorePermit; 2],
}

impl Spent {
    /// Wiping its memory takes as long as the call did, so that waits until the answer is on its way.
    pub fn discard_later(self) {
        tokio::spawn(async move {
            tokio::task::yield_now().await;
            drop(self);
        });
    }
}

impl Guest {
    pub fn new(profile: Profile) -> Arc<Self> {
        // Masking a secret that it doesn't hold would let a guest test guesses at it.
        let held = profile.secrets.iter().filter(|(name, _)| profile.gate.holds_secret(name));
        let scrubber = Scrubber::new(held.map(|(_, secret)| secret.value.as_str()));
        let profile = Arc::new(Equipped { profile, scrubber });
        let turns = [CALLS_AT_ONCE; 2].map(|turns| Arc::new(Semaphore::new(turns)));
        Arc::new(Self { profile, turns, warm: Default::default() })
    }

    /// Waits until the extension and the pool have room for another call.
    pub(crate) async fn turn(&self, shared: &Shared, checkout: &Option<PathBuf>, lane: Lane) -> Turn {
        let slot = match self.profile.lifetime {
            Lifetime::Warm => Some(self.warm_slot(checkout).lock_owned().await),
            Lifetime::Fresh => None,
        };
        let place =
            async |places: &Arc<Semaphore>| places.clone().acquire_owned().await.expect("it is never closed");
        Turn {
            slot,
            places: [place(&self.turns[lane as usize]).await, place(&shared.running[lane as usize]).await],
        }
    }

    fn warm_slot(&self, checkout: &Option<PathBuf>) -> Arc<WarmSlot> {
        let mut slots = self.warm.lock();
        if !slots.contains_key(checkout) && slots.len() >= WARM_CHECKOUTS {
            let oldest = slots.values().map(|(_, used)| *used).min();
            slots.retain(|_, (_, used)| Some(*used) != oldest);
        }
        let (slot, used) = slots.entry(checkout.clone()).or_insert_with(|| (Arc::default(), Instant::now()));
        *used = Instant::now();
        slot.clone()
    }
}

impl Turn {
    pub async fn run<T>(
        mut self,
        shared: Arc<Shared>,
        program: Arc<Program>,
        meter: Arc<Meter>,
        checkout: Option<PathBuf>,
        work: impl for<'a> FnOnce(&'a mut Instance) -> BoxFuture<'a, wasmtime::Result<T>>,
    ) -> wasmtime::Result<(T, Option<Spent>)> {
        // Taken out of its slot, so that an instance which traps or is stopped is never used again.
        let (mut instance, room) = match self.slot.as_mut().and_then(|slot| slot.warm.take()) {
            Some(Warm { instance, room, .. }) => (instance.reuse(meter), Some(room)),
            None => (Instance::new(shared.clone(), program, meter, checkout, None).await?, None),
        };
        let result = work(&mut instance).await?;
        let Some(slot) = &mut self.slot else {
            return Ok((result, Some(Spent { _instance: instance, _turn: self.places })));
        };
        let room = room.or_else(|| shared.kept_warm.clone().try_acquire_owned().ok());
        slot.warm = room.map(|room| Warm { instance, used: Instant::now(), room });
        if !std::mem::replace(&mut slot.has_timer, true) {
            shared.background.spawn(end_when_idle(Arc::downgrade(OwnedMutexGuard::mutex(slot))));
        }
        Ok((result, None))
    }
}

async fn end_when_idle(slot: Weak<WarmSlot>) {
    loop {
        tokio::time::sleep(WARM_IDLE).await;
        let Some(slot) = slot.upgrade() else { return };
        slot.lock().await.warm.take_if(|warm| warm.used.elapsed() >= WARM_IDLE);
    }
}
