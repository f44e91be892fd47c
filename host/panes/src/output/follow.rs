//! The connections that only listen: one for each session in which a pane is being followed.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;

use super::Stream;
use crate::Result;
use crate::facts::Facts;
use crate::link::{ATTACH_TRIES, Link, ServerGone, is_worth_retrying};
use crate::pane::{Gone, Pane};
use crate::tmux::{Control, Listener, Notice, Teller, quote};

/// How long after its last use a pane is still followed, and how many such panes there may be.
const LINGER: Duration = Duration::from_secs(300);
const MAX_IDLE: usize = 32;

/// tmux answers after the output that it has queued, which a flood in the same session makes long. It passes each
/// pane's on in turn, so by now a quieter one's has arrived.
const CATCH_UP: Duration = Duration::from_millis(200);

#[derive(Default)]
pub struct Followers {
    /// By the session's id.
    all: Mutex<HashMap<String, Arc<Follower>>>,
    attaching: tokio::sync::Mutex<()>,
}

struct Follower {
    control: Control,
    session: String,
    panes: Arc<Mutex<Followed>>,
}

/// By the pane's id.
#[derive(Default)]
struct Followed {
    streams: HashMap<String, Arc<Stream>>,
    /// Those that Cordon asked tmux to hold back.
    paused: HashSet<String>,
}

struct Router(Arc<Mutex<Followed>>);

pub fn flow(pane: &str, state: &str) -> String {
    format!("refresh-client -A {}", quote(&format!("{pane}:{state}")))
}

impl Listener for Router {
    const STREAMS: bool = true;

    fn notified(&mut self, line: &[u8], teller: &Teller) {
        let notice = Notice::of(line);
        let pane = notice.subject;
        let Followed { streams, paused } = &mut *self.0.lock();
        match (notice.kind, streams.get(pane)) {
            (b"%extended-output", stream) => {
                let is_taken = stream.is_some_and(|stream| stream.push(&notice.output()));
                if !is_taken && paused.insert(pane.into()) {
                    teller.tell(flow(pane, "pause"));
                }
            }
            // A `switch-client` that was meant for a person's client. A wait then follows its pane anew.
            (b"%session-changed", _) => teller.hang_up(),
            (b"%pause", Some(stream)) => {
                stream.note_gap(true);
                if !paused.contains(pane) {
                    teller.tell(flow(pane, "continue"));
                }
            }
            _ => {}
        }
    }
}

impl Followers {
    pub fn clear(&self) {
        self.all.lock().clear();
    }

    fn holding(&self, pane: &str, stream: &Arc<Stream>) -> Option<Arc<Follower>> {
        let holds = |follower: &&Arc<Follower>| {
            follower.panes.lock().streams.get(pane).is_some_and(|own| Arc::ptr_eq(own, stream))
        };
        self.all.lock().values().find(holds).cloned()
    }

    async fn of_session(&self, link: &Arc<Link>, facts: &Facts) -> anyhow::Result<Arc<Follower>> {
        let open = || {
            self.all.lock().get(&facts.session_id).filter(|own| !own.control.closed.is_cancelled()).cloned()
        };
        if let Some(follower) = open() {
            return Ok(follower);
        }
        let _alone = self.attaching.lock().await;
        if let Some(follower) = open() {
            return Ok(follower);
        }
        let panes = Arc::<Mutex<Followed>>::default();
        let control = link.attach_listener(&facts.session_id, Router(panes.clone())).await?;
        let follower = Arc::new(Follower { control, session: facts.session.clone(), panes });
        self.all.lock().insert(facts.session_id.clone(), follower.clone());
        link.shared.runtime.spawn(tidy_while_open(Arc::downgrade(link), Arc::downgrade(&follower)));
        Ok(follower)
    }

    fn tidy(&self) {
        let mut all = self.all.lock();
        let idle_times = |follower: &Arc<Follower>| {
            Vec::from_iter(follower.panes.lock().streams.values().filter_map(|own| own.idle_for()))
        };
        let mut idle: Vec<Duration> = all.values().flat_map(idle_times).collect();
        idle.sort_unstable();
        let limit = idle.get(MAX_IDLE).map_or(LINGER, |longest| LINGER.min(*longest));
        all.retain(|_, follower| {
            let Followed { streams, paused } = &mut *follower.panes.lock();
            streams.retain(|_, stream| stream.idle_for().is_none_or(|idle| idle < limit));
            paused.retain(|pane| streams.contains_key(pane));
            !streams.is_empty() || Arc::strong_count(follower) > 1
        });
    }
}

async fn tidy_while_open(link: Weak<Link>, follower: Weak<Follower>) {
    while follower.strong_count() > 0 {
        tokio::time::sleep(LINGER / 10).await;
        link.upgrade().iter().for_each(|link| link.followers.tidy());
    }
}

impl Pane {
    /// When it returns, all that the pane printed before has arrived, and all that follows will.
    /// The inner error is for a pane that isn't there.
    pub async fn follow(&self, facts: &Facts) -> Result<Result<Arc<Stream>, Gone>> {
        let (id, followers) = (&self.known.id, &self.link.followers);
        let (stream, is_new) = {
            let mut own = self.known.stream.lock();
            let (stream, is_new) =
                own.upgrade().map_or_else(|| (Stream::new(), true), |stream| (stream, false));
            *own = Arc::downgrade(&stream);
            (stream, is_new)
        };
        stream.refresh(facts.width);
        let (follower, is_moved) = match self.follower(&stream, facts) {
            Some(follower) => (follower, false),
            None => match self.attach_follower(facts).await? {
                Ok(follower) => (follower, true),
                Err(gone) => return Ok(Err(gone)),
            },
        };
        if is_moved {
            let earlier = followers.holding(id, &stream);
            if !earlier.as_ref().is_some_and(|earlier| Arc::ptr_eq(earlier, &follower)) {
                earlier.iter().for_each(|earlier| drop(earlier.panes.lock().streams.remove(id)));
                (!is_new).then(|| stream.note_gap(false));
                follower.panes.lock().streams.insert(id.clone(), stream.clone());
                followers.tidy();
            }
        }
        follower.panes.lock().paused.remove(id);
        let _ = tokio::time::timeout(CATCH_UP, follower.control.run(flow(id, "continue"))).await;
        Ok(Ok(stream))
    }

    /// The session in `facts` may have ended since, so after a failure this asks tmux where the pane is now.
    async fn attach_follower(&self, facts: &Facts) -> Result<Result<Arc<Follower>, Gone>> {
        let followers = &self.link.followers;
        let mut attached = followers.of_session(&self.link, facts).await;
        for _ in 1..ATTACH_TRIES {
            if !attached.as_ref().is_err_and(is_worth_retrying) {
                break;
            }
            attached = match self.facts(true).await? {
                Ok(facts) => followers.of_session(&self.link, &facts).await,
                Err(gone) => return Ok(Err(gone)),
            };
        }
        match attached {
            Err(error) if error.is::<ServerGone>() => Ok(Err(Gone::Server)),
            attached => Ok(Ok(attached?)),
        }
    }

    /// False once its listener was detached, or the pane was moved to another session.
    pub fn is_followed(&self, stream: &Arc<Stream>, facts: &Facts) -> bool {
        self.follower(stream, facts).is_some()
    }

    fn follower(&self, stream: &Arc<Stream>, facts: &Facts) -> Option<Arc<Follower>> {
        self.link.followers.holding(&self.known.id, stream).filter(|follower| {
            !follower.control.closed.is_cancelled()
                && (follower.session == facts.session
                    || facts.sessions.split(',').any(|name| name == follower.session))
        })
    }
}
