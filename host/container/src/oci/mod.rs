//! The Docker and Podman back end, in which a job has the programs of an image.

mod channels;
mod started;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use cordon_config::ContainerSettings;
use cordon_policy::{Limit, text};
use sha2::{Digest, Sha256};
use tokio::io::BufReader;
use tokio::net::UnixListener;
use tokio::process::Command;

use self::channels::Channels;
use self::started::Started;
use crate::backend::{Backend, Container, Setup, ViewAccess, last_words};
use crate::environment::{PROXY_PORT, user_name};
use crate::{Containers, HOME, Lifetime, Scratch};

const CONTAINERFILE: &str = include_str!("../../Containerfile");
const ENTRY: &str = include_str!("entry.py");
const RUN: &str = "/cordon/run";
const BOOT_ID: &str = "/proc/sys/kernel/random/boot_id";

/// What the first process takes. It has two threads for each connection to the proxy.
const ENTRY_MEMORY: u64 = 32 << 20;
const ENTRY_THREADS: u64 = 272;

const PATIENCE: Duration = Duration::from_secs(120);
const BUILD_PATIENCE: Duration = Duration::from_secs(1800);

#[rustfmt::skip]
const ISOLATION: [&str; 12] = [
    "--network", "none", "--cap-drop", "ALL", "--security-opt", "no-new-privileges", "--security-opt", "label=disable",
    "--read-only", "--pull=never", "--log-driver", "none",
];

#[derive(Clone)]
pub struct Oci {
    program: PathBuf,
    image: String,
    /// Those that differ between engines. They also make the job's user the owner of the mounted folders.
    own_flags: Vec<OsString>,
    kind: Kind,
    cache: PathBuf,
    /// Whether the engine is given the limits on memory and processes.
    pub sets_limits: bool,
    /// Whether its containers run on this kernel and from this machine's folders, so that a socket reaches them.
    is_local: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Docker,
    Podman,
    RootlessPodman,
}

impl Oci {
    /// Builds the image if need be.
    pub async fn find(name: &str, settings: &ContainerSettings, containers: &Containers) -> Result<Self> {
        let shipped = format!("cordon-sandbox:{}", hex::encode(&Sha256::digest(CONTAINERFILE)[..6]));
        let image = settings.image.clone().unwrap_or(shipped);
        ensure!(!image.starts_with('-'), "`container.image` is no image's name");
        let mut engine = Self {
            program: crate::find_program(name)?,
            image,
            own_flags: Vec::new(),
            kind: Kind::Docker,
            cache: containers.cache.clone(),
            sets_limits: true,
            is_local: true,
        };
        let about = engine.ask(&["info"], PATIENCE).await?;
        let says = |line: &str| about.lines().any(|own| own.trim() == line);
        engine.is_local = !says("serviceIsRemote: true");
        // Without root, either engine makes the container's root the user.
        if about.contains("rootless: ") {
            engine.kind = if says("rootless: true") { Kind::RootlessPodman } else { Kind::Podman };
            engine.own_flags = ["--read-only-tmpfs=false", "--log-level=fatal"].map(Into::into).into();
            // The container gets no variable of the engine's but those that its first process is told.
            engine.own_flags.extend(engine.is_local.then(|| "--http-proxy=false".into()));
        } else if !says("rootless") {
            engine.own_flags = as_user(&containers.cache)?;
        }
        if let Err(missing) = engine.ask(&["image", "inspect", &engine.image], PATIENCE).await {
            ensure!(settings.image.is_none(), "{missing}, and `container.image` names that image");
            let context = Scratch::new(&containers.cache)?;
            fs::write(context.0.join("Dockerfile"), CONTAINERFILE)?;
            let build = ["build", "--quiet", "--tag", &engine.image, &context.0.to_string_lossy()];
            engine.ask(&build, BUILD_PATIENCE).await.context("can't build the image")?;
        }
        Ok(engine)
    }

    /// Takes the boot id that a container saw. Another one means a virtual machine.
    pub fn note_kernel(&mut self, boot_id: &str) {
        self.is_local &= fs::read_to_string(BOOT_ID).is_ok_and(|own| own.trim() == boot_id);
    }

    fn name(&self) -> std::ffi::os_str::Display<'_> {
        self.program.file_name().unwrap_or_default().display()
    }

    async fn ask(&self, arguments: &[&str], patience: Duration) -> Result<String> {
        let name = self.name();
        let asked =
            Command::new(&self.program).args(arguments).stdin(Stdio::null()).kill_on_drop(true).output();
        let output = tokio::time::timeout(patience, asked)
            .await
            .with_context(|| format!("{name} doesn't answer"))??;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            bail!(
                "{name} says: {}",
                text::line(&said[said.floor_char_boundary(said.len().saturating_sub(400))..], 400)
            );
        }
        Ok(String::from_utf8_lossy(&output.stdout).into())
    }
}

#[async_trait]
impl Backend for Oci {
    fn describe(&self) -> String {
        format!("{}, with the image {}", self.name(), self.image)
    }

    fn variables(&self) -> Vec<(String, String)> {
        Vec::new()
    }

    /// It also has the proxy answer, since that crosses the container's streams.
    fn probe_command(&self) -> Vec<String> {
        let script = format!(
            "import os, socket, sys\n\
             open('probe', 'w').write(sys.stdin.read())\n\
             proxy = socket.create_connection(('127.0.0.1', {PROXY_PORT}))\n\
             proxy.sendall(b'probe\\n\\n')\n\
             assert proxy.recv(4, socket.MSG_WAITALL) == b'HTTP', 'the proxy does not answer'\n\
             print(open('{BOOT_ID}').read() if os.path.exists('{BOOT_ID}') else '')"
        );
        vec!["python3".into(), "-Ic".into(), script]
    }

    fn view_access(&self) -> Result<ViewAccess, String> {
        let in_its_namespace = || vec![self.program.clone().into(), "unshare".into()];
        match self.kind {
            _ if !self.is_local => {
                Err(format!("{} runs its containers on another machine or in a virtual one", self.name()))
            }
            Kind::Docker => {
                Err("Docker's daemon can't see a mount that is kept from the rest of the machine".into())
            }
            Kind::Podman => Ok(ViewAccess::default()),
            Kind::RootlessPodman => Ok(ViewAccess {
                mount_with: in_its_namespace(),
                enter_with: in_its_namespace(),
                keeps_spare: false,
            }),
        }
    }

    async fn start(&self, setup: &Setup) -> Result<Box<dyn Container>> {
        let scratch = Scratch::new(&self.cache)?;
        let name =
            format!("cordon-{}", hex::encode(&Sha256::digest(scratch.0.as_os_str().as_encoded_bytes())[..8]));
        let (mut command, to_container) = setup.command(&self.program)?;
        command.args(["run", "--rm", "--interactive", "--stop-signal=KILL", "--name", &name]);
        command.args(ISOLATION).args(&self.own_flags);
        // The first process keeps the limits, and the engine's slow a runaway until it looks.
        let memory = setup.limits.get(Limit::Memory) + ENTRY_MEMORY;
        if self.sets_limits {
            command.args([format!("--memory={memory}"), format!("--memory-swap={memory}")]);
            command.arg(format!("--pids-limit={}", setup.limits.get(Limit::Processes) * 8 + ENTRY_THREADS));
        }
        if !setup.has_temp() {
            command.arg(format!("--tmpfs=/tmp:exec,mode=1777,size={memory}"));
        }
        command.args(setup.binds.iter().map(|own| bind(&own.from, &own.at, own.writable)));
        // A pane's own terminal tells Cordon how its program reads, so the container gets that one where it can.
        let mut terminal_socket = None;
        if setup.lifetime == Lifetime::Pane && self.is_local {
            command.arg(bind(&scratch.0, Path::new(RUN), false));
            terminal_socket = Some((listen(&scratch.0.join("terminal"))?, scratch));
        }
        let mut child = command
            .args(["--entrypoint", "python3", &self.image, "-Ic", ENTRY])
            .stdout(Stdio::piped())
            .spawn()?;
        drop(command);

        let from_container = BufReader::new(child.stdout.take().expect("it was piped"));
        let channels = Some(Channels::new(to_container));
        let mut started = Started {
            engine: self.clone(),
            name,
            child,
            from_container,
            channels,
            terminal_socket,
            has_ended: false,
        };
        let first = tokio::time::timeout(PATIENCE, channels::read_frame(&mut started.from_container)).await;
        match first.context("the engine doesn't answer")? {
            Ok((channels::START, ..)) => Ok(Box::new(started)),
            _ => Err(last_words(&mut started.child).await),
        }
    }
}

/// The flags that run a job as the user under an engine that has root. The image has no entry for that user, and programs
/// such as `whoami` need one.
fn as_user(cache: &Path) -> Result<Vec<OsString>> {
    let (user, group, name) =
        (rustix::process::getuid().as_raw(), rustix::process::getgid().as_raw(), user_name());
    let mut flags = vec![format!("--user={user}:{group}").into()];
    cordon_home::files::create_private_folder(cache)?;
    for (file, lines) in [
        ("passwd", format!("{name}:x:{user}:{group}::{HOME}:/bin/sh\nroot:x:0:0::/root:/bin/sh\n")),
        ("group", format!("{name}:x:{group}:\nroot:x:0:\n")),
    ] {
        cordon_home::files::replace(&cache.join(file), lines.as_bytes(), 0o644)?;
        flags.push(bind(&cache.join(file), &Path::new("/etc").join(file), false));
    }
    Ok(flags)
}

fn listen(path: &Path) -> Result<UnixListener> {
    let listener = cordon_home::socket::listen(path)?;
    listener.set_nonblocking(true)?;
    Ok(UnixListener::from_std(listener)?)
}

/// The value is a line of CSV, so a path with a comma or a quote in it stays one field.
fn bind(from: &Path, at: &Path, writable: bool) -> OsString {
    let field =
        |name: &str, path: &Path| format!("\"{name}={}\"", path.to_string_lossy().replace('"', "\"\""));
    format!(
        "--mount=type=bind,{},{}{}",
        field("source", from),
        field("target", at),
        if writable { "" } else { ",readonly" }
    )
    .into()
}
