//! The Unix socket and the loopback port.

use std::fs::{self, Permissions};
use std::net::{Ipv4Addr, SocketAddr};
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Router;
use cordon_home::Home;
use cordon_store::Store;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, UnixListener};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tower::ServiceExt;

use crate::contained::Admitted;
use crate::tokens::Tokens;
use crate::{Daemon, routes};

/// Any local user can connect to the port, and must not be able to use up the daemon's descriptors.
const MAX_TCP_CONNECTIONS: usize = 1024;

const MAX_WORKSPACE_CONNECTIONS: usize = 128;

/// How long a connection may be silent before or between requests, and so hold its place without a token.
const IDLE_CONNECTION: Duration = Duration::from_secs(20);

/// Which listener a request came by.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Listener {
    Socket,
    /// The loopback port, with the other end's address.
    Port(SocketAddr),
    Workspace(Arc<Admitted>),
}

/// A connection's place among those that its listener allows. A request to upgrade has it, to keep it beyond HTTP.
pub type ConnectionPermit = Arc<OwnedSemaphorePermit>;

pub struct Listeners {
    socket: UnixListener,
    tcp: TcpListener,
    pub port: u16,
}

impl Listeners {
    /// A client that finds the socket reads its token at once, so the tokens are written first.
    pub fn bind(home: &Home, store: &Arc<Store>) -> Result<(Self, Tokens)> {
        let remembered = store.note("port")?.and_then(|port| port.parse().ok());
        let bind = |port: u16| std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port));
        let tcp = bind(remembered.unwrap_or(0)).or_else(|_| bind(0)).context("can't listen on 127.0.0.1")?;
        let port = tcp.local_addr()?.port();
        if remembered != Some(port) {
            store.set_note("port", &port.to_string())?;
        }
        let tokens = Tokens::load(home, store.clone(), port)?;

        // The lock is held, so a socket that is there belongs to a daemon that has ended.
        let path = home.socket();
        let _ = fs::remove_file(&path);
        let socket = cordon_home::socket::listen(&path)
            .with_context(|| format!("can't listen on {}", path.display()))?;
        fs::set_permissions(&path, Permissions::from_mode(0o600))?;
        tcp.set_nonblocking(true)?;
        socket.set_nonblocking(true)?;
        Ok((Self { socket: UnixListener::from_std(socket)?, tcp: TcpListener::from_std(tcp)?, port }, tokens))
    }

    pub async fn serve(self, daemon: &Arc<Daemon>) {
        let router = routes::router(daemon);
        let room = Arc::new(Semaphore::new(MAX_TCP_CONNECTIONS));
        loop {
            let accepted = tokio::select! {
                accepted = self.socket.accept() => accepted.map(|(stream, _)| {
                    spawn_connection(daemon, &router, Listener::Socket, None, stream);
                }),
                accepted = self.tcp.accept() => accepted.map(|(stream, peer)| {
                    let Ok(place) = room.clone().try_acquire_owned() else { return };
                    let _ = stream.set_nodelay(true);
                    spawn_connection(daemon, &router, Listener::Port(peer), Some(place), stream);
                }),
            };
            if let Err(error) = accepted {
                tracing::error!("can't accept a connection: {error}");
                tokio::time::sleep(Duration::from_secs(1)).await;
            }
        }
    }
}

pub async fn serve_socket(daemon: Arc<Daemon>, socket: UnixListener, listener: Listener) {
    let router = routes::router(&daemon);
    let room = Arc::new(Semaphore::new(MAX_WORKSPACE_CONNECTIONS));
    while let Ok(place) = room.clone().acquire_owned().await {
        match daemon.stopping.run_until_cancelled(socket.accept()).await {
            Some(Ok((stream, _))) => {
                spawn_connection(&daemon, &router, listener.clone(), Some(place), stream)
            }
            Some(Err(_)) => tokio::time::sleep(Duration::from_secs(1)).await,
            None => return,
        }
    }
}

fn spawn_connection(
    daemon: &Daemon,
    router: &Router,
    listener: Listener,
    place: Option<OwnedSemaphorePermit>,
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
) {
    let router = router.clone();
    let place: Option<ConnectionPermit> = place.map(Arc::new);
    let service = hyper::service::service_fn(move |mut request: http::Request<hyper::body::Incoming>| {
        request.extensions_mut().insert(listener.clone());
        if let Some(place) = &place
            && request.headers().contains_key(http::header::UPGRADE)
        {
            request.extensions_mut().insert(place.clone());
        }
        router.clone().oneshot(request)
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(IDLE_CONNECTION);
    let connection = builder.serve_connection(TokioIo::new(stream), service).with_upgrades();
    let stopping = daemon.stopping.clone();
    daemon.connections.spawn(async move {
        let mut served = std::pin::pin!(connection);
        if stopping.run_until_cancelled(served.as_mut()).await.is_none() {
            served.as_mut().graceful_shutdown();
            let _ = served.await;
        }
    });
}
