//! The Docker and Podman back end, in which a job has the programs of an image.

use std::ffi::OsString;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use cordon_config::ContainerSettings;
use cordon_policy::{Limit, text};
use sha2::{Digest, Sha256};
use tokio::net::{UnixListener, UnixStream};
use tokio::process::Command;

use crate::environment::Start;
use crate::proxy::Listener;
use crate::running::{Inside, Running, last_words};
use crate::scratch::Scratch;
use crate::workspace::{Mount, Workspace};
use crate::{Containers, Job, Streams};

const CONTAINERFILE: &str = include_str!("../../Containerfile");
const ENTRY: &str = include_str!("entry.py");
const RUN: &str = "/cordon/run";

const ENTRY_MEMORY: u64 = 32 << 20;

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
    own_flags: Vec<String>,
}

/// The container ends when this connection does, so it can't outlive the daemon.
pub struct Lifeline {
    connection: Option<UnixStream>,
    engine: Oci,
    name: String,
}

impl Oci {
    pub async fn probe(name: &str, settings: &ContainerSettings, containers: &Containers) -> Result<Self> {
        let shipped = format!("cordon-sandbox:{}", hex::encode(&Sha256::digest(CONTAINERFILE)[..6]));
        let image = settings.image.clone().unwrap_or(shipped);
        ensure!(!image.starts_with('-'), "`container.image` is no image's name");
        let mut engine = Self { program: crate::find_program(name)?, image, own_flags: Vec::new() };
        let about = engine.ask(&["info"], PATIENCE).await?;
        // Without root, either engine makes the container's root the user.
        let (user, group) = (rustix::process::getuid(), rustix::process::getgid().as_raw());
        let as_user = format!("--user={}:{group}", user.as_raw());
        engine.own_flags = match about.contains("rootless: ") {
            true => {
                ["--http-proxy=false", "--read-only-tmpfs=false", "--log-level=fatal"].map(Into::into).into()
            }
            false if about.lines().any(|line| line.trim() == "rootless") => Vec::new(),
            false => vec![as_user],
        };
        if let Err(missing) = engine.ask(&["image", "inspect", &engine.image], PATIENCE).await {
            ensure!(settings.image.is_none(), "{missing}, and `container.image` names that image");
            let context = Scratch::new(&containers.cache)?;
            fs::write(context.0.join("Dockerfile"), CONTAINERFILE)?;
            let build = ["build", "--quiet", "--tag", &engine.image, &context.0.to_string_lossy()];
            engine.ask(&build, BUILD_PATIENCE).await.context("can't build the image")?;
        }
        let flags = ISOLATION.into_iter().chain(engine.own_flags.iter().map(String::as_str));
        let trial = ["run", "--rm"].into_iter().chain(flags).chain([
            "--entrypoint",
            "python3",
            &engine.image,
            "-Ic",
            "import ctypes",
        ]);
        engine.ask(&trial.collect::<Vec<_>>(), PATIENCE).await.context("can't run python3 in the image")?;
        Ok(engine)
    }

    pub fn describe(&self) -> String {
        format!("{}, with the image {}", self.program.file_name().unwrap_or_default().display(), self.image)
    }

    async fn ask(&self, arguments: &[&str], patience: Duration) -> Result<String> {
        let name = self.program.file_name().unwrap_or_default().display();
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

    pub async fn start(&self, job: &Job, workspace: &Workspace, streams: &Streams) -> Result<Running> {
        let run = workspace.scratch.0.join("run");
        fs::create_dir(&run)?;
        let start = Start::of(job, Vec::new());
        fs::write(run.join("start.json"), serde_json::to_vec(&start)?)?;
        let (life, proxy) = (listen(&run.join("life"))?, listen(&run.join("proxy"))?);
        let name = format!(
            "cordon-{}",
            hex::encode(&Sha256::digest(format!("{run:?}{:?}", std::time::SystemTime::now()))[..8])
        );
        // The first process keeps the limits, and the engine's slow a runaway until it looks.
        let memory = start.memory + ENTRY_MEMORY;

        let mut command = Command::new(&self.program);
        command.args(["run", "--rm", "--interactive", "--name", &name]).args(ISOLATION).args(&self.own_flags);
        command.args([
            format!("--memory={memory}"),
            format!("--memory-swap={memory}"),
            format!("--tmpfs=/tmp:exec,mode=1777,size={memory}"),
        ]);
        command.arg(format!("--pids-limit={}", start.tasks + 16));
        for mount in &workspace.mounts {
            let Mount::Bind { from, at, writable } = mount else { bail!("it has no overlays") };
            command.arg(bind(from, at, *writable));
        }
        command.arg(bind(&run, Path::new(RUN), false)).args([
            "--entrypoint",
            "python3",
            &self.image,
            "-Ic",
            ENTRY,
        ]);
        // The engine would put a terminal of its own in between, so the pane's is passed through the socket.
        match job.has_terminal {
            true => command.stdin(Stdio::null()).stdout(Stdio::null()),
            false => command.stdin(streams.input.try_clone()?).stdout(streams.output.try_clone()?),
        };
        command.stderr(Stdio::piped());
        let mut child = command.kill_on_drop(true).spawn()?;
        drop(command);

        let mut lifeline = Lifeline { connection: None, engine: self.clone(), name };
        lifeline.connection = Some(tokio::select! {
            biased;
            accepted = life.accept() => accepted?.0,
            _ = child.wait() => return Err(last_words(&mut child).await),
            () = tokio::time::sleep(PATIENCE) => bail!("the engine doesn't answer"),
        });
        if let Some(connection) = lifeline.connection.as_ref().filter(|_| job.has_terminal) {
            crate::terminal::lend(connection, &streams.input)?;
        }
        Ok(Running { child, proxy: Listener::Unix(proxy), inside: Inside::Oci(lifeline) })
    }
}

impl Lifeline {
    /// Gives the limit for which the engine killed it, if it did.
    pub async fn end(&mut self, was_killed: bool) -> Result<Option<Limit>> {
        let mut said = [0; 16];
        let length = match self.connection.take().map(UnixStream::into_std) {
            Some(Ok(mut connection)) => connection.read(&mut said).unwrap_or(0),
            _ => 0,
        };
        if let Err(error) = self.engine.ask(&["wait", &self.name], PATIENCE).await {
            // The engine removes one that has ended.
            let running = self
                .engine
                .ask(&["ps", "--quiet", "--filter", &format!("name={}", self.name)], PATIENCE)
                .await?;
            ensure!(running.trim().is_empty(), error);
        }
        // Not every engine records that it was for memory, and a job has no other reason to end in this way.
        Ok(was_killed.then_some(if said[..length] == *b"processes" {
            Limit::Processes
        } else {
            Limit::Memory
        }))
    }
}

impl Drop for Lifeline {
    fn drop(&mut self) {
        let mut remove = std::process::Command::new(&self.engine.program);
        remove
            .args(["rm", "--force", &self.name])
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        std::thread::spawn(move || remove.status());
    }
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
