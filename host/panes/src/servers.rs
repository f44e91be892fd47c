//! The tmux servers: Cordon's own, those that the owner added, and those that the owner's commands came across.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use cordon_home::{Home, files};
use cordon_policy::{PaneKind, PaneUser, Principal, Requester, TmuxEnvironment, text};
use cordon_protocol::audit::Entry;
use cordon_protocol::automation::{Code, ServerScope, panes as wire};
use cordon_store::StoredServer;
use parking_lot::Mutex;

use crate::link::{Link, ServerGone};
use crate::pane::Gone;
use crate::{Panes, Result, Shared, tmux};

/// The socket and the process of the server that the caller runs in.
pub(crate) fn callers_server(environment: &TmuxEnvironment) -> Option<(PathBuf, &str)> {
    let mut parts = environment.tmux.as_ref()?.rsplitn(3, ',').skip(1);
    let process = parts.next()?;
    let socket = Path::new(parts.next()?);
    socket.is_absolute().then(|| (files::resolve(socket), process))
}

fn default_socket(environment: &TmuxEnvironment) -> PathBuf {
    let folder = environment
        .tmpdir
        .clone()
        .or_else(|| std::env::var("TMUX_TMPDIR").ok())
        .filter(|folder| folder.starts_with('/'));
    let below = format!("tmux-{}/default", rustix::process::getuid().as_raw());
    files::resolve(&Path::new(folder.as_deref().unwrap_or("/tmp")).join(below))
}

/// The sockets of the caller's servers, with the one that `tmux` would use first.
pub(crate) fn callers_sockets(environment: &TmuxEnvironment) -> Vec<PathBuf> {
    callers_server(environment)
        .map(|(socket, _)| socket)
        .into_iter()
        .chain([default_socket(environment)])
        .collect()
}

pub struct Server {
    shared: Arc<Shared>,
    pub id: String,
    pub socket: PathBuf,
    pub is_own: bool,
    /// Added, or Cordon's own.
    is_kept: Arc<AtomicBool>,
    link: Mutex<Option<Arc<Link>>>,
    linking: tokio::sync::Mutex<()>,
}

/// One server that is stuck must not keep the others' panes from being listed.
pub async fn unless_stuck<T, E: From<anyhow::Error>>(
    socket: &Path,
    asking: impl Future<Output = Result<T, E>>,
) -> Result<T, E> {
    let answered = tokio::time::timeout(Duration::from_secs(4), asking).await;
    answered.unwrap_or_else(|_| {
        Err(anyhow::anyhow!("the tmux server at {} doesn't answer", socket.display()).into())
    })
}

fn own_socket(home: &Home) -> PathBuf {
    files::resolve(&home.state).join("panes.sock")
}

pub fn load(home: &Home, shared: &Arc<Shared>) -> anyhow::Result<Vec<Arc<Server>>> {
    let own = own_socket(home);
    Ok(shared.store.servers()?.into_iter().map(|stored| Server::new(shared, stored, &own)).collect())
}

impl Server {
    fn new(shared: &Arc<Shared>, StoredServer { id, socket, added }: StoredServer, own: &Path) -> Arc<Self> {
        let is_own = socket == own;
        let is_kept = Arc::new(AtomicBool::new(added || is_own));
        Arc::new(Self {
            shared: shared.clone(),
            id,
            socket,
            is_own,
            is_kept,
            link: Mutex::default(),
            linking: Default::default(),
        })
    }

    pub fn is_kept(&self) -> bool {
        self.is_kept.load(Relaxed)
    }

    pub fn is_added(&self) -> bool {
        self.is_kept() && !self.is_own
    }

    /// Whether the user could reach any pane here.
    pub fn admits(&self, user: PaneUser) -> bool {
        self.is_own || user.reaches(PaneKind::Host { on_added_server: self.is_added() })
    }

    pub fn last_link(&self) -> Option<Arc<Link>> {
        self.link.lock().clone()
    }

    /// To the process that listens now.
    pub async fn link(&self) -> anyhow::Result<Arc<Link>> {
        let _alone = self.linking.lock().await;
        if let Some(link) = self.last_link().filter(|link| !link.journal.is_retired()) {
            match link.connect().await {
                Ok(()) => return Ok(link),
                Err(_) => link.retire(),
            }
        }
        *self.link.lock() = None;
        let link = Link::open(&self.shared, &self.id, &self.socket, self.is_kept.clone()).await?;
        Ok(self.link.lock().insert(link).clone())
    }

    async fn describe(&self) -> wire::Server {
        let link = self.link().await.ok();
        wire::Server {
            server_id: self.id.clone(),
            socket: self.socket.clone(),
            added: self.is_added(),
            running: link.is_some(),
            observation: link.map_or("unavailable", |link| link.journal.method()).into(),
            native_observation: "unavailable".into(),
        }
    }
}

impl Panes {
    pub(crate) fn own_server(&self) -> Result<Arc<Server>> {
        self.register(&own_socket(&self.home))
    }

    pub(crate) fn server_at(&self, socket: &Path) -> Option<Arc<Server>> {
        self.servers.read().iter().find(|server| server.socket == socket).cloned()
    }

    fn register(&self, socket: &Path) -> Result<Arc<Server>> {
        let mut servers = self.servers.write();
        if let Some(server) = servers.iter().find(|server| server.socket == socket) {
            return Ok(server.clone());
        }
        for passing in
            servers.extract_if(.., |server| !server.is_kept() && !tmux::is_listening(&server.socket))
        {
            self.shared.store.forget_server(&passing.id)?;
        }
        let stored = StoredServer {
            id: self.shared.store.register_server(socket)?,
            socket: socket.into(),
            added: false,
        };
        Ok(servers.push_mut(Server::new(&self.shared, stored, &own_socket(&self.home))).clone())
    }

    /// Those on which a requester's panes are looked for.
    pub(crate) fn servers_for(&self, requester: &Requester) -> Result<Vec<Arc<Server>>> {
        let mut near = if requester.caller.principal == Principal::Owner {
            callers_sockets(&requester.environment)
        } else {
            Vec::new()
        };
        near.retain(|socket| self.server_at(socket).is_some() || tmux::is_listening(socket));
        near.iter().try_for_each(|socket| self.register(socket).map(drop))?;
        let is_meant = |server: &&Arc<Server>| server.is_kept() || near.contains(&server.socket);
        Ok(self
            .servers
            .read()
            .iter()
            .filter(is_meant)
            .filter(|server| server.admits(requester.user()))
            .cloned()
            .collect())
    }

    /// Each that is running. One that fails is passed over, unless there is no other.
    pub(crate) async fn links_for(&self, requester: &Requester) -> Result<Vec<Arc<Link>>> {
        let servers = self.servers_for(requester)?;
        let (mut links, mut fault) = (Vec::new(), None);
        for linked in futures::future::join_all(
            servers.iter().map(|server| unless_stuck(&server.socket, server.link())),
        )
        .await
        {
            match linked {
                Ok(link) => links.push(link),
                Err(error) if error.is::<ServerGone>() => {}
                Err(error) => fault = Some(error),
            }
        }
        match fault.or_else(|| links.is_empty().then(tmux::program)?.err()) {
            Some(fault) if links.is_empty() => Err(fault.into()),
            _ => Ok(links),
        }
    }

    pub(crate) async fn linked(&self, user: PaneUser<'_>, scope: &ServerScope) -> Result<Arc<Link>> {
        let server = self.servers.read().iter().find(|server| server.id == scope.server_id).cloned();
        let server = server.filter(|server| server.admits(user)).ok_or_else(crate::discover::out_of_reach)?;
        let link = server.link().await.map_err(Gone::or_fault)?;
        if link.scope != *scope {
            return Err(Gone::Server.into());
        }
        Ok(link)
    }

    pub fn has_added_server(&self) -> bool {
        self.servers.read().iter().any(|server| server.is_added())
    }

    pub async fn list_servers(&self, requester: &Requester) -> Result<Vec<wire::Server>> {
        let servers = self.servers_for(requester)?;
        let described = servers.iter().filter(|server| !server.is_own).map(|server| server.describe());
        Ok(futures::future::join_all(described).await)
    }

    /// The default server may be added before it runs. Any other must be running, so that a slip is noticed.
    pub async fn add_server(&self, requester: &Requester, socket: Option<PathBuf>) -> Result<wire::Server> {
        tmux::program()?;
        let socket = socket.map_or_else(
            || callers_sockets(&requester.environment).remove(0),
            |socket| files::resolve(&socket),
        );
        let shown = text::line(&socket.to_string_lossy(), 300);
        if socket == own_socket(&self.home) {
            return Err(Code::InvalidRequest
                .because("that is Cordon's own server, where agents reach their project's contained panes"));
        } else if socket != default_socket(&requester.environment) && !tmux::is_listening(&socket) {
            return Err(Code::InvalidRequest.because(format!(
                "no tmux server of yours listens at {shown}\n  in one of its panes, see its socket with: tmux display -p '#{{socket_path}}'"
            )));
        }
        let server = self.register(&socket)?;
        match server.link().await {
            Ok(link) => link.stamp(&link.list(false).await?).await,
            Err(error) if error.is::<ServerGone>() => {}
            Err(error) => return Err(error.into()),
        }
        self.set_added(&server, true)?;
        self.audit.record_now(Entry::change(None, format!("let agents reach the tmux server at {shown}")));
        Ok(server.describe().await)
    }

    pub async fn remove_server(&self, requester: &Requester, named: Option<PathBuf>) -> Result<PathBuf> {
        let named = named.unwrap_or_else(|| callers_sockets(&requester.environment).remove(0));
        let is_named =
            |server: &&Arc<Server>| named.ends_with(&server.id) || server.socket == files::resolve(&named);
        let server = self.servers.read().iter().filter(|server| server.is_added()).find(is_named).cloned();
        let server = server.ok_or_else(|| {
            Code::InvalidRequest.because(
                "that server was not added\n  see those that were with: cordon automation servers list",
            )
        })?;
        self.set_added(&server, false)?;
        if let Some(link) = server.last_link() {
            link.release().await;
            link.retire();
        }
        self.audit.record_now(Entry::change(
            None,
            format!("closed the tmux server at {} to agents", server.socket.display()),
        ));
        Ok(server.socket.clone())
    }

    fn set_added(&self, server: &Server, added: bool) -> Result<()> {
        self.shared.store.set_added(&server.id, added)?;
        server.is_kept.store(added, Relaxed);
        Ok(())
    }
}
