//! The listeners on the host's loopback that lead to a container's servers.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use cordon_container_entry::channels::forward;
use cordon_container_entry::frame::Kind;
use cordon_container_entry::protocol;
use cordon_egress::proxy::MAX_CONNECTIONS;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::task::JoinSet;
use tokio_util::io::InspectReader;

use super::Resident;

/// So that a container can't take every port of the host's.
const MAX_PORTS: usize = 16;

/// The system's services have the ports below.
const LOWEST_PORT: u16 = 1024;

const BACKLOG: u32 = 128;

/// Accepting fails while all descriptors are in use.
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

/// Each port's tasks. One that could not be opened has none. Dropping them closes the port, and its connections.
#[derive(Default)]
pub struct Ports(BTreeMap<u16, JoinSet<()>>);

impl Ports {
    /// Opens and closes ports to match the container's. Gives a warning for each new one that can't be opened.
    pub fn follow(&mut self, wanted: &BTreeSet<u16>, resident: &Arc<Resident>) -> Vec<String> {
        self.0.retain(|port, _| wanted.contains(port));
        let mut warnings = Vec::new();
        for &port in wanted {
            if self.0.len() >= MAX_PORTS || self.0.contains_key(&port) {
                continue;
            }
            let tasks = self.0.entry(port).or_default();
            match open(port) {
                Ok(listeners) => {
                    for listener in listeners {
                        tasks.spawn(accept(listener, port, Arc::clone(resident)));
                    }
                }
                Err(why) => warnings.push(format!(
                    "localhost:{port} doesn't lead to this script's server: {why}\n  start it on another port"
                )),
            }
        }
        warnings
    }
}

/// A browser may take either address for `localhost`, so the port must be free at both.
fn open(port: u16) -> io::Result<Vec<TcpListener>> {
    if port < LOWEST_PORT {
        return Err(io::Error::other(format!("ports below {LOWEST_PORT} are the system's")));
    }
    let mut listeners = vec![listen_at((Ipv4Addr::LOCALHOST, port).into())?];
    match listen_at((Ipv6Addr::LOCALHOST, port).into()) {
        Err(error) if error.kind() == ErrorKind::AddrInUse => return Err(error),
        where_there_is_ipv6 => listeners.extend(where_there_is_ipv6),
    }
    Ok(listeners)
}

fn listen_at(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // On other systems this would also take the connections of a program that listens at all addresses.
    socket.set_reuseaddr(cfg!(target_os = "linux"))?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

async fn accept(listener: TcpListener, port: u16, resident: Arc<Resident>) {
    let mut connections = JoinSet::new();
    loop {
        while connections.try_join_next().is_some() {}
        if connections.len() >= MAX_CONNECTIONS {
            connections.join_next().await;
        }
        match listener.accept().await {
            Ok((client, _)) => drop(connections.spawn(relay(client, port, Arc::clone(&resident)))),
            Err(_) => tokio::time::sleep(ACCEPT_RETRY).await,
        }
    }
}

async fn relay(client: TcpStream, port: u16, resident: Arc<Resident>) -> io::Result<()> {
    client.set_nodelay(true)?;
    // The visitor expects the page that an assistant has just written.
    resident.catch_up.wait().await;
    let channel = resident.next_channel.fetch_add(1, Relaxed);
    let (from_server, to_server) = tokio::io::split(resident.channels.open(channel));
    resident.channels.send(Kind::Open, channel, &protocol::encode(&port)?);
    let (from_client, to_client) = client.into_split();
    let from_client = InspectReader::new(from_client, |_| _ = resident.visits.fetch_add(1, Relaxed));
    tokio::join!(forward(from_client, to_server), forward(from_server, to_client));
    Ok(())
}
