//! The listeners in a container's own network, which has no way out but them: the HTTP proxy, a name server, and each
//! granted port at every address. The last two serve the programs that ignore the proxy variables.
//!
//! A socket belongs to the network in which it was made, while the right to bind a low port or to add a route is that of
//! the process that asks. So under bubblewrap the container only makes the sockets, and the daemon sets them up: as the
//! owner of the container's namespaces it has those rights, and nothing in the container ever does.

mod routes;

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::time::Duration;

use rustix::net::{AddressFamily, SocketFlags, SocketType, sockopt};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, UdpSocket};
use tokio::sync::{Mutex, mpsc};
use tokio::task::JoinSet;

use crate::protocol::{PROXY_PORT, Target};

const DNS_PORT: u16 = 53;
const MAX_DATAGRAM: usize = 4096;
const BACKLOG: i32 = 1024;

/// Accepting fails while all descriptors are in use.
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

pub trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

pub type Connection = (Target, Box<dyn Stream>);

/// The sockets that every container has.
pub struct Sockets {
    /// It listens already.
    pub proxy: OwnedFd,
    pub name_server: OwnedFd,
    pub routes: OwnedFd,
}

/// Dropping it closes the listeners.
pub struct Listeners {
    connections: Mutex<mpsc::Receiver<Connection>>,
    /// Why a granted port has no listener, on a system that withholds the rights for that.
    fault: Option<io::Error>,
    _tasks: JoinSet<()>,
}

impl Sockets {
    /// Makes them in this process's network.
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            proxy: std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, PROXY_PORT))?.into(),
            name_server: socket(AddressFamily::INET, SocketType::DGRAM)?,
            routes: socket(AddressFamily::NETLINK, SocketType::RAW)?,
        })
    }

    /// Makes the socket for one granted port. It serves IPv6 too, if the kernel has that.
    pub fn for_port() -> io::Result<OwnedFd> {
        socket(AddressFamily::INET6, SocketType::STREAM)
            .or_else(|_| socket(AddressFamily::INET, SocketType::STREAM))
    }

    pub fn listen(self, ports: Vec<(u16, OwnedFd)>) -> io::Result<Listeners> {
        let (arrived, connections) = mpsc::channel(1);
        let mut tasks = JoinSet::new();
        tasks.spawn(accept(listener(self.proxy)?, |_| Target::Proxy, arrived.clone()));
        let has_ports = !ports.is_empty();
        let mut faults = Vec::from_iter(routes::make_all_addresses_local(&self.routes).err());
        match bind_name_server(self.name_server) {
            Ok(socket) => drop(tasks.spawn(receive_queries(Arc::new(socket), arrived.clone()))),
            Err(error) => faults.push(error),
        }
        for (port, socket) in ports {
            match bind_port(socket, port) {
                Ok(listener) => drop(tasks.spawn(accept(listener, Target::Address, arrived.clone()))),
                Err(error) => faults.push(error),
            }
        }
        let fault = faults.into_iter().next().filter(|_| has_ports);
        Ok(Listeners { connections: Mutex::new(connections), fault, _tasks: tasks })
    }
}

impl Listeners {
    pub async fn accept(&self) -> io::Result<Connection> {
        self.connections.lock().await.recv().await.ok_or(io::ErrorKind::NotConnected.into())
    }

    /// The proxy works despite a fault, so the job runs, and is told on its standard error.
    pub fn report_fault(&self, errors: impl AsFd) {
        if let Some(fault) = &self.fault {
            let line = format!(
                "cordon: here only programs that use the proxy variables reach granted hosts: {fault}\n"
            );
            let _ = rustix::io::write(errors, line.as_bytes());
        }
    }
}

fn socket(family: AddressFamily, kind: SocketType) -> io::Result<OwnedFd> {
    Ok(rustix::net::socket_with(family, kind, SocketFlags::CLOEXEC, None)?)
}

fn listener(socket: OwnedFd) -> io::Result<TcpListener> {
    rustix::io::ioctl_fionbio(&socket, true)?;
    TcpListener::from_std(socket.into())
}

fn bind_port(socket: OwnedFd, port: u16) -> io::Result<TcpListener> {
    let has_ipv6 = sockopt::set_ipv6_v6only(&socket, false).is_ok();
    let everywhere = if has_ipv6 { Ipv6Addr::UNSPECIFIED.into() } else { Ipv4Addr::UNSPECIFIED.into() };
    rustix::net::bind(&socket, &SocketAddr::new(everywhere, port))?;
    rustix::net::listen(&socket, BACKLOG)?;
    listener(socket)
}

/// It answers at every address, for a program that has its own idea of where the name server is.
fn bind_name_server(socket: OwnedFd) -> io::Result<UdpSocket> {
    rustix::net::bind(&socket, &SocketAddr::from((Ipv4Addr::UNSPECIFIED, DNS_PORT)))?;
    rustix::io::ioctl_fionbio(&socket, true)?;
    UdpSocket::from_std(socket.into())
}

async fn accept(listener: TcpListener, target: fn(SocketAddr) -> Target, arrived: mpsc::Sender<Connection>) {
    loop {
        let accepted = listener.accept().await.and_then(|(client, _)| Ok((client.local_addr()?, client)));
        let Ok((address, client)) = accepted else {
            tokio::time::sleep(ACCEPT_RETRY).await;
            continue;
        };
        // The server has already decided how to bundle its bytes, and waiting again would only delay them.
        let _ = client.set_nodelay(true);
        let _ = arrived.send((target(address), Box::new(client))).await;
    }
}

/// Makes a connection of each query, so that it travels as the others do.
async fn receive_queries(socket: Arc<UdpSocket>, arrived: mpsc::Sender<Connection>) {
    let mut query = [0; MAX_DATAGRAM];
    loop {
        let Ok((length, asker)) = socket.recv_from(&mut query).await else {
            tokio::time::sleep(ACCEPT_RETRY).await;
            continue;
        };
        let (mut ours, theirs) = tokio::io::duplex(MAX_DATAGRAM);
        let _ = ours.write_all(&query[..length]).await;
        let _ = ours.shutdown().await;
        let _ = arrived.send((Target::NameServer, Box::new(theirs))).await;
        let socket = Arc::clone(&socket);
        tokio::spawn(async move {
            let mut answer = Vec::new();
            if let Ok(1..) = ours.take(MAX_DATAGRAM as u64).read_to_end(&mut answer).await {
                let _ = socket.send_to(&answer, asker).await;
            }
        });
    }
}
