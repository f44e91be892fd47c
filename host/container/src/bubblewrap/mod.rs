//! The bubblewrap back end, in which a job has the host's own programs.

pub mod entry;
mod namespaces;
mod system;

use std::ffi::OsString;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Stdio;

use anyhow::{Result, bail};
use cordon_policy::text;
use tokio::io::{AsyncWriteExt, Interest};
use tokio::process::Command;

pub use self::namespaces::Namespaces;
use self::system::System;
use crate::environment::Start;
use crate::proxy::Listener;
use crate::running::{Inside, Running, last_words};
use crate::scratch::Scratch;
use crate::workspace::{Mount, Workspace};
use crate::{Containers, HOME, Job, Streams};

const ENTRY: &str = "/cordon/entry";

const ISOLATION: [&str; 6] =
    ["--unshare-all", "--unshare-user", "--die-with-parent", "--new-session", "--cap-drop", "ALL"];

pub struct Bubblewrap {
    program: PathBuf,
    /// One of Cordon's programs, the smaller if it is there.
    entry: PathBuf,
    system: System,
    pub has_overlay: bool,
}

impl Bubblewrap {
    pub async fn probe(containers: &Containers) -> Result<Self> {
        let small = containers.program.with_file_name("cordon-hook");
        let entry = if small.is_file() { small } else { containers.program.clone() };
        let (program, system) = (crate::find_program("bwrap")?, System::survey(&containers.user));
        let (mut found, scratch) =
            (Self { program, entry, system, has_overlay: true }, Scratch::new(&containers.cache)?);
        let [lower, upper, work] = ["lower", "upper", "work"].map(|name| scratch.0.join(name));
        [&lower, &upper, &work].into_iter().try_for_each(std::fs::create_dir)?;
        let overlay = [Mount::Overlay { lower: vec![lower], upper, work, at: "/probe".into() }];
        let mut said = Vec::new();
        for mounts in [&overlay[..], &[]] {
            let (ours, theirs) = UnixStream::pair()?;
            let child = found.command(mounts).stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).spawn()?;
            ours.set_nonblocking(true)?;
            if let Ok(held) = receive::<{ entry::HELD }>(&tokio::net::UnixStream::from_std(ours)?).await {
                tokio::task::spawn_blocking(move || drop((child, held, scratch)));
                found.has_overlay = !mounts.is_empty();
                return Ok(found);
            }
            said = child.wait_with_output().await?.stderr;
        }
        bail!(
            "bubblewrap fails ({}), as it does where user namespaces are switched off",
            text::line(&String::from_utf8_lossy(&said), 300)
        )
    }

    pub fn describe(&self) -> String {
        format!(
            "bubblewrap, with {}",
            if self.has_overlay { "overlays" } else { "copies, since it has no overlays here" }
        )
    }

    fn command(&self, mounts: &[Mount]) -> Command {
        let mut words: Vec<OsString> = ISOLATION.map(Into::into).into();
        words.extend(self.system.arguments());
        let mut add = |flag: &str, paths: &[&std::path::Path]| {
            words.extend([flag.into()].into_iter().chain(paths.iter().map(Into::into)))
        };
        add("--ro-bind", &[&self.entry, ENTRY.as_ref()]);
        // A module finds its imports in the folders above it, and not by NODE_PATH.
        add("--symlink", &[format!("{HOME}/.local/lib/node_modules").as_ref(), "/node_modules".as_ref()]);
        for mount in mounts {
            match mount {
                Mount::Bind { from, at, writable } => {
                    add(if *writable { "--bind" } else { "--ro-bind" }, &[from, at])
                }
                Mount::Overlay { lower, upper, work, at } => {
                    lower.iter().for_each(|layer| add("--overlay-src", &[layer]));
                    add("--overlay", &[upper, work, at]);
                }
            }
        }
        let mut command = Command::new(&self.program);
        command
            .args(words)
            .args(["--remount-ro", "/", "--", ENTRY, entry::FLAG])
            .env_clear()
            .current_dir("/");
        command.stderr(Stdio::piped()).kill_on_drop(true);
        command
    }

    pub async fn start(&self, job: &Job, workspace: &Workspace, streams: &Streams) -> Result<Running> {
        let (ours, theirs) = UnixStream::pair()?;
        entry::send(&ours, &[streams.input.as_fd()])?;
        let mut child = self
            .command(&workspace.mounts)
            .stdin(OwnedFd::from(theirs))
            .stdout(streams.output.try_clone()?)
            .spawn()?;
        ours.set_nonblocking(true)?;
        let mut control = tokio::net::UnixStream::from_std(ours)?;
        let start = serde_json::to_vec(&Start::of(job, self.system.variables()))?;
        let exchange = async {
            control.write_all(&start).await?;
            control.shutdown().await?;
            let held = receive::<{ entry::HELD }>(&control).await?;
            std::io::Result::Ok((held, receive::<1>(&control).await?))
        };
        let Ok((held, [listener])) = exchange.await else { return Err(last_words(&mut child).await) };
        let listener = std::net::TcpListener::from(listener);
        listener.set_nonblocking(true)?;
        let proxy = Listener::Tcp(tokio::net::TcpListener::from_std(listener)?);
        Ok(Running { child, proxy, inside: Inside::Bubblewrap(Namespaces::new(held)) })
    }
}

async fn receive<const N: usize>(control: &tokio::net::UnixStream) -> std::io::Result<[OwnedFd; N]> {
    control.async_io(Interest::READABLE, || entry::receive(control)).await
}
