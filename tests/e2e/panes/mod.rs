//! Pane automation, on real tmux.

mod contained;
mod crashes;
mod extensions;
mod input;
mod journal;
mod operations;
mod rights;
mod servers;
mod waiting;

use crate::support::tmux::*;
use crate::support::*;

fn world() -> World {
    World::new().with_terminals()
}
