//! The bubblewrap back end, in which a job has the host's own programs.

mod namespaces;
mod remedy;
mod system;

use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result};
use async_trait::async_trait;
use cordon_container_entry::descriptors;
use cordon_container_entry::network::Sockets;
use cordon_container_entry::protocol::{self, ENTER_CONTAINER, JobSpec, PROGRAM, exit_code};
use cordon_egress::proxy::{self, Network};
use cordon_policy::Limit;
use tokio::io::AsyncWriteExt;
use tokio::net::UnixStream;
use tokio::process::Child;

use self::namespaces::Namespaces;
pub use self::remedy::apparmor_remedy;
use self::system::SystemFolders;
use crate::backend::{Backend, Container, Setup, ViewAccess, find_program, limit_of, stderr_of};
use crate::job::{HOME, NODE_MODULES, Streams};
use crate::network::{RESOLVER_FILE, target_of};

const ISOLATION: [&str; 6] =
    ["--unshare-all", "--unshare-user", "--die-with-parent", "--new-session", "--cap-drop", "ALL"];

pub struct Bubblewrap {
    program: PathBuf,
    helper: PathBuf,
    system: SystemFolders,
}

struct BubblewrapContainer {
    child: Child,
    /// The socket on which the entry process waits for the job.
    control: UnixStream,
    namespaces: Namespaces,
    /// They are in the container's own network.
    sockets: Option<Sockets>,
}

impl Bubblewrap {
    pub fn find(helper: &Path, user: &Path) -> Result<Self> {
        let program = find_program("bwrap")?;
        Ok(Self { program, helper: helper.into(), system: SystemFolders::survey(user) })
    }
}

#[async_trait]
impl Backend for Bubblewrap {
    fn describe(&self) -> String {
        "bubblewrap".into()
    }

    fn has_system_folders(&self) -> bool {
        true
    }

    /// Bubblewrap makes the user namespace, since some systems let no other program make one.
    fn view_access(&self) -> Result<ViewAccess, String> {
        let flags = ["--unshare-user", "--cap-add", "CAP_SYS_ADMIN", "--dev-bind", "/", "/", "--"];
        let mount_with = [self.program.clone().into()].into_iter().chain(flags.map(Into::into)).collect();
        Ok(ViewAccess { mount_with, enter_with: Vec::new(), keeps_spare: true })
    }

    async fn start(&self, setup: &Setup) -> Result<Box<dyn Container>> {
        let (mut command, control) = setup.command(&self.program)?;
        command.args(ISOLATION).args(self.system.arguments());
        if !setup.has_temp() {
            command.args(["--tmpfs", "/tmp"]);
        }
        command.arg("--ro-bind").arg(&self.helper).arg(PROGRAM);
        // A module finds its imports in the folders above it, and not by NODE_PATH.
        if setup.binds.iter().all(|bind| bind.at != Path::new(NODE_MODULES)) {
            command.args(["--symlink", &format!("{HOME}/.local/lib/node_modules"), NODE_MODULES]);
        }
        // Nothing can be mounted on a link that leads out of the system's folders. A program then finds no such file,
        // and asks the name server at 127.0.0.1 all the same.
        let has_resolver_file = std::fs::symlink_metadata(RESOLVER_FILE).is_ok_and(|found| found.is_file());
        for bind in setup.binds.iter().filter(|bind| has_resolver_file || bind.at != Path::new(RESOLVER_FILE))
        {
            command.arg(if bind.writable { "--bind" } else { "--ro-bind" }).args([&bind.from, &bind.at]);
        }
        command.args(["--remount-ro", "/", "--", PROGRAM, ENTER_CONTAINER]).env_clear().stdout(Stdio::null());
        let mut child = command.spawn().context("can't start bubblewrap")?;
        drop(command);
        let Ok([first, root, mounts, proxy, name_server, routes]) = descriptors::wait_for(&control).await
        else {
            return Err(stderr_of(&mut child).await);
        };
        let namespaces = Namespaces::new([first, root, mounts]);
        let sockets = Some(Sockets { proxy, name_server, routes });
        Ok(Box::new(BubblewrapContainer { child, control, namespaces, sockets }))
    }
}

#[async_trait]
impl Container for BubblewrapContainer {
    fn is_waiting(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    async fn run(&mut self, spec: &JobSpec, streams: Streams, network: Network) -> Result<Result<u8, Limit>> {
        let sockets = self.sockets.take().context("a container runs one job")?;
        self.control.write_u16(spec.ports.len().try_into()?).await?;
        let mut ports = Vec::new();
        for port in &spec.ports {
            let [socket] = descriptors::wait_for(&self.control).await?;
            ports.push((*port, socket));
        }
        let listeners = sockets.listen(ports)?;
        listeners.report_fault(&streams.errors);
        descriptors::send(&self.control, &[streams.input, streams.output, streams.errors])?;
        self.control.write_all(&protocol::encode(spec)?).await?;
        self.control.shutdown().await?;
        let accept =
            || async { listeners.accept().await.map(|(target, client)| (target_of(target), client)) };
        tokio::select! {
            status = self.child.wait() => Ok(Ok(exit_code(status?))),
            exceeded = self.namespaces.watch(spec.usage_limits) => Ok(Err(limit_of(exceeded))),
            never = proxy::serve(network, accept) => match never {},
        }
    }

    async fn end(&mut self) -> Result<()> {
        self.namespaces.end().await
    }
}
