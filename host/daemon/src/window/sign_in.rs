//! One-time links, each of which a window exchanges for its token.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use axum::{Extension, Json};
use cordon_protocol::audit::Entry;
use cordon_protocol::window::{Link, NewLink, Session, SignIn};
use cordon_protocol::{Error, ErrorCode};
use cordon_sandbox::Machine;
use cordon_store::new_token;
use parking_lot::Mutex;
use subtle::ConstantTimeEq;

use crate::listen::Listener;
use crate::routes::{App, Body, Reply};

const LIFE: Duration = Duration::from_secs(300);

#[derive(Default)]
pub struct Links(Mutex<Vec<Pending>>);

struct Pending {
    code: String,
    made: Instant,
    is_launched: bool,
}

pub async fn make_link(daemon: App, Body(NewLink { channel_id, is_launched }): Body<NewLink>) -> Reply<Link> {
    let code = new_token()?;
    let mut links = daemon.links.0.lock();
    let channel = channel_id.map(|id| format!("&channel={id}")).unwrap_or_default();
    let url = format!("{}/window/#link={code}{channel}", daemon.url);
    links.retain(|link| link.made.elapsed() < LIFE);
    links.push(Pending { code, made: Instant::now(), is_launched });
    Ok(Json(Link { url }))
}

pub async fn sign_in(
    daemon: App,
    Extension(listener): Extension<Listener>,
    Body(SignIn { link }): Body<SignIn>,
) -> Reply<Session> {
    let refused = |why: &str| Err(Error::new(ErrorCode::Unauthorized, why).into());
    let mut links = daemon.links.0.lock();
    let is_presented = |code: &str| bool::from(code.as_bytes().ct_eq(link.as_bytes()));
    let at = links.iter().position(|known| known.made.elapsed() < LIFE && is_presented(&known.code));
    let (Some(at), Listener::Port(peer)) = (at, listener) else {
        return refused(
            "this link has been used, or is more than five minutes old\n  get another with: cordon open",
        );
    };
    if links[at].is_launched && is_another_user(peer, daemon.machine.daemon_port()) {
        return refused(
            "this browser runs as another user\n  get a link that it can use with: cordon open --print-url",
        );
    }
    links.remove(at);
    daemon.audit.record(Entry::change(None, "signed a window in"));
    Ok(Json(Session { token: daemon.tokens.for_window(&new_token()?[..16]) }))
}

/// Only Linux says who owns a connection. Root could read the owner's token anyway, and relays a browser outside WSL.
fn is_another_user(peer: SocketAddr, port: u16) -> bool {
    let read = |table| std::fs::read_to_string(table).unwrap_or_default();
    let tables = read("/proc/net/tcp") + &read("/proc/net/tcp6");
    let is_trusted = |user: u32| user == 0 || user == rustix::process::getuid().as_raw();
    !tables.is_empty()
        && !users_in(&tables, peer.port(), port).is_some_and(|users| users.into_iter().all(is_trusted))
}

/// The users whose open sockets lead from one port to the other. None if there is none.
fn users_in(tables: &str, from: u16, to: u16) -> Option<Vec<u32>> {
    let from = format!(":{from:04X}");
    let to = format!(":{to:04X}");
    let user = |row: &str| match row.split_whitespace().collect::<Vec<_>>()[..] {
        [_, local, other, "01", _, _, _, user, ..] if local.ends_with(&from) && other.ends_with(&to) => {
            user.parse().ok()
        }
        _ => None,
    };
    Some(tables.lines().filter_map(user).collect::<Vec<_>>()).filter(|users| !users.is_empty())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_connection_is_its_clients() {
        let tables = "  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode\n\
             0: 0100007F:1F90 0100007F:C350 01 00000000:00000000 00:00000000 00000000  1000        0 11 1\n\
             1: 0100007F:C350 0100007F:1F90 01 00000000:00000000 00:00000000 00000000  1001        0 12 1\n\
             2: 0100007F:C351 0100007F:1F90 05 00000000:00000000 00:00000000 00000000     0        0 0 1\n";
        assert_eq!(super::users_in(tables, 50000, 8080), Some(vec![1001]));
        assert_eq!(super::users_in(tables, 50001, 8080), None);
    }
}
