//! Where guests run, and how they are interrupted.
//!
//! Most calls end within microseconds, so a call starts on its caller's thread. The first time that it
//! waits, or has run for a few milliseconds, it moves to the guests' own threads, where it can't hold up
//! the daemon.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::task::{Context, Poll, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use cordon_policy::Limit;
use futures::future::BoxFuture;
use tokio::runtime::Runtime;
use tokio_util::task::AbortOnDropHandle;

use crate::engine::Engines;

const TICK: Duration = Duration::from_millis(2);

/// A running guest yields this often. With one tick, a short call that began just before it would yield too.
pub const TICKS_PER_SLICE: u64 = 2;

/// The ticker sleeps after this many ticks with no call. Waking it for each of a run of calls costs more.
const TICKS_BEFORE_SLEEP: u32 = 10;

thread_local! {
    static IS_GUEST_THREAD: Cell<bool> = const { Cell::new(false) };
}

/// An assistant waits for its hooks before each step, so they have places and threads that no tool can take.
#[derive(Clone, Copy)]
pub enum Lane {
    Calls,
    Hooks,
}

impl Lane {
    /// A hook at a conversation's end may run long, and nobody waits for it.
    pub fn of(limit: Limit) -> Self {
        if limit == Limit::HookTime { Self::Hooks } else { Self::Calls }
    }
}

pub enum Halt {
    OutOfTime,
    Panicked,
}

pub struct Scheduler {
    /// By lane. None only while it is being dropped.
    guests: Option<[Runtime; 2]>,
    activity: Arc<Activity>,
    ticker: Thread,
}

#[derive(Default)]
struct Activity {
    running: AtomicUsize,
    /// Whether a call began since the last tick.
    began: AtomicBool,
    asleep: AtomicBool,
}

/// Keeps the ticker going for as long as a guest may run.
struct Running(Arc<Activity>);

impl Scheduler {
    pub fn new(engines: Arc<Engines>) -> std::io::Result<Self> {
        // More threads than cores, since guests' file and database calls block them.
        let threads = thread::available_parallelism().map_or(1, usize::from).clamp(4, 16);
        let runtime = |name: &str, threads: usize| {
            tokio::runtime::Builder::new_multi_thread()
                .worker_threads(threads)
                .thread_name(name)
                .on_thread_start(|| IS_GUEST_THREAD.set(true))
                .enable_all()
                .build()
        };
        let guests = [runtime("guest", threads)?, runtime("hook", threads / 2)?];
        let activity = Arc::<Activity>::default();
        let watched = activity.clone();
        let ticker = thread::Builder::new().name("epoch".into()).spawn(move || watched.tick(&engines))?;
        Ok(Self { guests: Some(guests), activity, ticker: ticker.thread().clone() })
    }

    /// Dropping the future stops the work. Epochs don't fire while a host call waits, so the limit is kept here.
    pub async fn run<T: Send + 'static>(
        &self,
        lane: Lane,
        deadline: Instant,
        mut work: BoxFuture<'static, T>,
    ) -> Result<T, Halt> {
        let guests = &self.guests.as_ref().expect("only `drop` takes it")[lane as usize];
        let running = Running::begin(&self.activity, &self.ticker);
        let first = {
            // Its timers and requests must not belong to the caller's runtime, which may end first.
            let _context = guests.enter();
            let poll = || work.as_mut().poll(&mut Context::from_waker(Waker::noop()));
            std::panic::catch_unwind(std::panic::AssertUnwindSafe(poll)).map_err(|_| Halt::Panicked)?
        };
        if let Poll::Ready(value) = first {
            return Ok(value);
        }
        let moved = guests.spawn(async move {
            let _running = running;
            work.await
        });
        match tokio::time::timeout_at(deadline.into(), AbortOnDropHandle::new(moved)).await {
            Ok(joined) => joined.map_err(|_| Halt::Panicked),
            Err(_) => Err(Halt::OutOfTime),
        }
    }

    /// For work that mostly waits and has no deadline. The ticker goes only while it runs, so an idle server costs no
    /// time of the processor's. Dropping the future stops the work.
    pub async fn run_for_long<T: Send + 'static>(&self, mut work: BoxFuture<'static, T>) -> Result<T, Halt> {
        let guests = &self.guests.as_ref().expect("only `drop` takes it")[Lane::Calls as usize];
        let activity = Arc::clone(&self.activity);
        let ticker = self.ticker.clone();
        let ticked = std::future::poll_fn(move |context| {
            let _running = Running::begin(&activity, &ticker);
            work.as_mut().poll(context)
        });
        AbortOnDropHandle::new(guests.spawn(ticked)).await.map_err(|_| Halt::Panicked)
    }
}

impl Running {
    fn begin(activity: &Arc<Activity>, ticker: &Thread) -> Self {
        activity.running.fetch_add(1, SeqCst);
        activity.began.store(true, SeqCst);
        if activity.asleep.load(SeqCst) {
            ticker.unpark();
        }
        Self(Arc::clone(activity))
    }
}

impl Drop for Scheduler {
    fn drop(&mut self) {
        self.guests.take().into_iter().flatten().for_each(Runtime::shutdown_background);
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.running.fetch_sub(1, SeqCst);
    }
}

impl Activity {
    fn tick(&self, engines: &Engines) {
        loop {
            self.asleep.store(true, SeqCst);
            if self.running.load(SeqCst) == 0 {
                thread::park();
            }
            self.asleep.store(false, SeqCst);
            let mut idle = 0;
            while idle < TICKS_BEFORE_SLEEP {
                thread::sleep(TICK);
                engines.tick();
                let is_busy = self.began.swap(false, SeqCst) || self.running.load(SeqCst) > 0;
                idle = if is_busy { 0 } else { idle + 1 };
            }
        }
    }
}

/// Call this before anything that blocks. It moves the guest off its caller's thread, if it is still there.
pub async fn leave_caller_thread() {
    let mut may_go_on = IS_GUEST_THREAD.get();
    std::future::poll_fn(|context| {
        if std::mem::replace(&mut may_go_on, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}

/// What a guest awaits at the end of its slice.
pub fn give_way() -> BoxFuture<'static, ()> {
    Box::pin(tokio::task::yield_now())
}
