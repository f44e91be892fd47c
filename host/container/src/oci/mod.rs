//! The Docker and Podman back end, in which a job has the programs of an image.

mod cli;
mod container;
pub mod supervisor;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use cordon_config::ContainerSettings;
use cordon_container_entry::channels::{Channels, MAX_PIECE};
use cordon_container_entry::frame::{self, Frame, Kind};
use cordon_container_entry::protocol::{BOOT_ID, PROGRAM, SUPERVISE, TERMINAL_SOCKET};
use cordon_policy::Limit;
use cordon_protocol::Digest;
use tokio::io::BufReader;
use tokio::net::UnixListener;

use self::cli::{Cli, PATIENCE};
use self::container::OciContainer;
use crate::backend::{Backend, Container, Setup, ViewAccess, find_program, stderr_of};
use crate::environment::{TASKS_PER_PROCESS, install_program, user_name};
use crate::job::{HOME, Lifetime};
use crate::scratch::Scratch;

const CONTAINERFILE: &str = include_str!("../../Containerfile");

/// What the supervisor takes, mostly to buffer connections to the proxy.
const SUPERVISOR_MEMORY: u64 = 32 << 20;
/// The supervisor has two threads. The engine's runtime needs more while it starts the container.
const SUPERVISOR_TASKS: u64 = 32;

const BUILD_PATIENCE: Duration = Duration::from_secs(1800);

#[rustfmt::skip]
const ISOLATION: [&str; 13] = [
    "--network", "none", "--cap-drop", "ALL", "--security-opt", "no-new-privileges", "--security-opt", "label=disable",
    "--read-only", "--pull=never", "--log-driver", "none", "--init=false",
];

/// With these the supervisor sets up the container's own network, and then gives up every right before the job starts.
const SUPERVISOR_RIGHTS: [&str; 3] =
    ["--cap-add=NET_ADMIN", "--cap-add=NET_BIND_SERVICE", "--cap-add=SETPCAP"];

#[derive(Clone)]
pub struct Oci {
    cli: Cli,
    supervisor: &'static [u8],
    image: String,
    /// The flags that differ between engines. They also make the job's user the owner of the mounted folders.
    engine_flags: Vec<OsString>,
    /// The `UID:GID` that the supervisor changes to, if the container's root is not the user.
    user: Option<String>,
    kind: EngineKind,
    cache: PathBuf,
    /// Whether the engine is given the limits on memory and processes.
    pub sets_limits: bool,
    /// Whether its containers run on this kernel and from this machine's folders, so that a socket reaches them.
    is_local: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum EngineKind {
    Docker,
    Podman,
    RootlessPodman,
}

impl Oci {
    /// Builds the image if need be.
    pub async fn find(name: &'static str, settings: &ContainerSettings, cache: &Path) -> Result<Self> {
        let shipped = format!("cordon-sandbox:{}", &Digest::of(CONTAINERFILE).hex()[..12]);
        let image = settings.image.clone().unwrap_or(shipped);
        ensure!(!image.starts_with('-'), "`container.image` starts with a dash; set it to an image's name");
        let cli = Cli { name, program: find_program(name)? };
        let info = cli.ask(&["info"], PATIENCE).await?;
        let mut engine = Self {
            cli,
            supervisor: supervisor::program_for(&info)?,
            image,
            engine_flags: Vec::new(),
            user: None,
            kind: EngineKind::Docker,
            cache: cache.into(),
            sets_limits: true,
            is_local: true,
        };
        let says = |line: &str| info.lines().any(|printed| printed.trim() == line);
        engine.is_local = !says("serviceIsRemote: true");
        // Without root, either engine makes the container's root the user.
        if info.contains("rootless: ") {
            engine.kind =
                if says("rootless: true") { EngineKind::RootlessPodman } else { EngineKind::Podman };
            engine.engine_flags = ["--read-only-tmpfs=false", "--log-level=fatal"].map(Into::into).into();
            // The container gets no variable of the engine's but those that the supervisor is told.
            engine.engine_flags.extend(engine.is_local.then(|| "--http-proxy=false".into()));
        } else if !says("rootless") {
            let user = rustix::process::getuid().as_raw();
            let group = rustix::process::getgid().as_raw();
            engine.engine_flags = as_user(cache, user, group)?;
            engine.user = Some(format!("{user}:{group}"));
        }
        if let Err(missing) = engine.cli.ask(&["image", "inspect", &engine.image], PATIENCE).await {
            ensure!(
                settings.image.is_none(),
                "{missing}, so pull or build the image that `container.image` names"
            );
            let context = Scratch::new(cache)?;
            fs::write(context.0.join("Dockerfile"), CONTAINERFILE)?;
            let build = ["build", "--quiet", "--tag", &engine.image, &context.0.to_string_lossy()];
            let built = engine.cli.ask(&build, BUILD_PATIENCE).await;
            built.with_context(|| format!("can't build the image {}", engine.image))?;
        }
        Ok(engine)
    }

    /// Takes the boot id that a container saw. Another one means a virtual machine.
    pub fn note_kernel(&mut self, boot_id: &str) {
        self.is_local &= fs::read_to_string(BOOT_ID).is_ok_and(|ours| ours.trim() == boot_id);
    }
}

#[async_trait]
impl Backend for Oci {
    fn describe(&self) -> String {
        format!("{}, with the image {}", self.cli.name, self.image)
    }

    fn has_system_folders(&self) -> bool {
        false
    }

    fn view_access(&self) -> Result<ViewAccess, String> {
        let in_its_namespace = || vec![self.cli.program.clone().into(), "unshare".into()];
        match self.kind {
            _ if !self.is_local => {
                Err(format!("{} runs its containers on another machine or in a virtual one", self.cli.name))
            }
            EngineKind::Docker => {
                Err("Docker's daemon can't see a mount that is kept from the rest of the machine".into())
            }
            EngineKind::Podman => Ok(ViewAccess::default()),
            EngineKind::RootlessPodman => Ok(ViewAccess {
                mount_with: in_its_namespace(),
                enter_with: in_its_namespace(),
                keeps_spare: false,
            }),
        }
    }

    async fn start(&self, setup: &Setup) -> Result<Box<dyn Container>> {
        let scratch = Scratch::new(&self.cache)?;
        let name = format!("cordon-{}", Digest::of(scratch.0.as_os_str().as_encoded_bytes()).short());
        let (mut command, to_container) = setup.command(&self.cli.program)?;
        command.args(["run", "--rm", "--interactive", "--stop-signal=KILL", "--name", &name]);
        command.args(ISOLATION).args(SUPERVISOR_RIGHTS).args(&self.engine_flags);
        // The supervisor keeps the limits, and the engine's slow a runaway until it looks.
        let memory = setup.limits.get(Limit::Memory) + SUPERVISOR_MEMORY;
        if self.sets_limits {
            command.args([format!("--memory={memory}"), format!("--memory-swap={memory}")]);
            let tasks = setup.limits.get(Limit::Processes) * TASKS_PER_PROCESS + SUPERVISOR_TASKS;
            command.arg(format!("--pids-limit={tasks}"));
        }
        if !setup.has_temp() {
            command.arg(format!("--tmpfs=/tmp:exec,mode=1777,size={memory}"));
        }
        command.args(setup.binds.iter().map(|bind| mount_flag(&bind.from, &bind.at, bind.writable)));
        let supervisor = self.cache.join("entry");
        install_program(&supervisor, self.supervisor)?;
        command.arg(mount_flag(&supervisor, Path::new(PROGRAM), false));
        // A pane's own terminal tells Cordon how its program reads, so the container gets that one where it can.
        let mut terminal_socket = None;
        if setup.lifetime == Lifetime::Pane && self.is_local {
            let socket = scratch.0.join("terminal");
            command.arg(mount_flag(&socket, Path::new(TERMINAL_SOCKET), false));
            terminal_socket = Some((listen(&socket)?, scratch));
        }
        command.args(["--entrypoint", PROGRAM, &self.image, SUPERVISE]).args(&self.user);
        let mut child = command.stdout(Stdio::piped()).spawn()?;
        drop(command);

        let from_container = BufReader::new(child.stdout.take().expect("it was piped"));
        let channels = Some(Channels::new(to_container));
        let mut container = OciContainer {
            cli: self.cli.clone(),
            name,
            child,
            from_container,
            channels,
            terminal_socket,
            has_ended: false,
        };
        let first =
            tokio::time::timeout(PATIENCE, frame::read(&mut container.from_container, MAX_PIECE)).await;
        match first.with_context(|| self.cli.no_answer())? {
            Ok(Frame { kind: Kind::Start, .. }) => Ok(Box::new(container)),
            _ => Err(stderr_of(&mut container.child).await),
        }
    }
}

/// The flags that run a job as the user under an engine that has root. The image has no entry for that user, and programs
/// such as `whoami` need one.
fn as_user(cache: &Path, user: u32, group: u32) -> Result<Vec<OsString>> {
    let name = user_name();
    // Docker gives no rights to another user than root, so the supervisor starts as root and changes its ids itself.
    let mut flags = Vec::from(["--user=0:0", "--cap-add=SETUID", "--cap-add=SETGID"].map(OsString::from));
    cordon_home::files::create_private_folder(cache)?;
    for (file, lines) in [
        ("passwd", format!("{name}:x:{user}:{group}::{HOME}:/bin/sh\nroot:x:0:0::/root:/bin/sh\n")),
        ("group", format!("{name}:x:{group}:\nroot:x:0:\n")),
    ] {
        cordon_home::files::replace(&cache.join(file), lines.as_bytes(), 0o644)?;
        flags.push(mount_flag(&cache.join(file), &Path::new("/etc").join(file), false));
    }
    Ok(flags)
}

fn listen(path: &Path) -> Result<UnixListener> {
    let listener = cordon_home::socket::listen(path)?;
    listener.set_nonblocking(true)?;
    Ok(UnixListener::from_std(listener)?)
}

/// The flag's value is a line of CSV, so a path with a comma or a quote in it stays one field.
fn mount_flag(from: &Path, at: &Path, writable: bool) -> OsString {
    let field =
        |name: &str, path: &Path| format!("\"{name}={}\"", path.to_string_lossy().replace('"', "\"\""));
    let access = if writable { "" } else { ",readonly" };
    format!("--mount=type=bind,{},{}{access}", field("source", from), field("target", at)).into()
}
