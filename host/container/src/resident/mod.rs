//! A container that stays for several commands, and whose servers are reachable on the host's loopback.
//!
//! Its job is Cordon's static program, which starts the commands. They can take that program over, so all that it says is
//! a stranger's word, and the limits are kept from outside as for any job.

mod ports;

use std::collections::{BTreeSet, HashMap};
use std::convert::Infallible;
use std::io::PipeWriter;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

use anyhow::{Result, bail, ensure};
use cordon_container_entry::channels::{Channels, MAX_PIECE, forward};
use cordon_container_entry::frame::Kind;
use cordon_container_entry::protocol::{self, Command, PROGRAM, PROXY_PORT, RESIDE, Survey};
use parking_lot::Mutex;
use tokio::io::BufReader;
use tokio::net::unix::pipe;
use tokio::sync::{broadcast, oneshot};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use self::ports::Ports;
use crate::environment::install_program;
use crate::job::{Bind, Ending, Files, Job, Lifetime, Streams};
use crate::{CatchUp, Containers, oci};

/// Where a bubblewrap container has the static program. The other back ends start it anyway.
const STATIC_PROGRAM: &str = "/cordon/resident";

/// More than the kernel lets a command's arguments take.
const MAX_COMMAND: usize = 8 << 20;

pub struct Resident {
    pub catch_up: CatchUp,
    channels: Channels,
    next_channel: AtomicU32,
    /// Where each running command's exit code goes, by its first channel.
    exits: Mutex<HashMap<u32, oneshot::Sender<u8>>>,
    survey: Mutex<Survey>,
    /// It rises whenever a program on the host sends something to one of the servers.
    visits: AtomicU64,
    /// What the callers of the running commands should read at once.
    warnings: broadcast::Sender<String>,
    ended: CancellationToken,
}

/// The ends of the pipes that [`Containers::run_resident`] takes.
pub struct ResidentPipes {
    input: std::io::PipeReader,
    output: PipeWriter,
    from_resident: pipe::Receiver,
}

impl Resident {
    pub fn new() -> Result<(Arc<Self>, ResidentPipes)> {
        let (input, to_resident) = std::io::pipe()?;
        let (from_resident, output) = std::io::pipe()?;
        let resident = Self {
            catch_up: CatchUp::default(),
            channels: Channels::new(pipe::Sender::from_owned_fd(to_resident.into())?),
            next_channel: AtomicU32::new(0),
            exits: Mutex::default(),
            survey: Mutex::default(),
            visits: AtomicU64::new(0),
            warnings: broadcast::Sender::new(8),
            ended: CancellationToken::new(),
        };
        let from_resident = pipe::Receiver::from_owned_fd(from_resident.into())?;
        Ok((Arc::new(resident), ResidentPipes { input, output, from_resident }))
    }

    /// The ports at which its commands' servers listen.
    pub fn ports(&self) -> BTreeSet<u16> {
        self.survey.lock().ports.clone()
    }

    /// Whether no command has left a process behind.
    pub fn is_alone(&self) -> bool {
        self.survey.lock().is_alone
    }

    pub fn visits(&self) -> u64 {
        self.visits.load(Relaxed)
    }

    /// Gives the command's exit code, or none if the container ended first. `kill` ends the command's process group.
    pub async fn run(
        &self,
        words: Vec<String>,
        directory: PathBuf,
        streams: Streams,
        kill: &CancellationToken,
    ) -> Result<Option<u8>> {
        let command = protocol::encode(&Command { words, directory })?;
        ensure!(command.len() <= MAX_COMMAND, "the command is too long");
        self.catch_up.wait().await;
        let first = self.next_channel.fetch_add(3, Relaxed);
        let (exit, exited) = oneshot::channel();
        self.exits.lock().insert(first, exit);
        let mut warnings = self.warnings.subscribe();
        let [input, output, errors] = [0, 1, 2].map(|offset| self.channels.open(first + offset));
        self.channels.send(Kind::Start, first, &command);

        let feeding = forward(pipe::Receiver::from_owned_fd(streams.input)?, input);
        let _feeding = AbortOnDropHandle::new(tokio::spawn(feeding));
        let for_warnings = streams.errors.try_clone()?;
        let output = forward(output, pipe::Sender::from_owned_fd(streams.output)?);
        let errors = forward(errors, pipe::Sender::from_owned_fd(streams.errors)?);
        let warning = async {
            while let Ok(warning) = warnings.recv().await {
                let _ = rustix::io::write(&for_warnings, format!("cordon: {warning}\n").as_bytes());
            }
        };
        let killing = async {
            kill.cancelled().await;
            self.channels.send(Kind::Kill, first, &[]);
        };
        let meanwhile = async {
            tokio::join!(warning, killing);
            std::future::pending::<Infallible>().await
        };
        tokio::select! {
            biased;
            never = meanwhile => match never {},
            (code, (), ()) = async { tokio::join!(exited, output, errors) } => Ok(code.ok()),
            () = self.ended.cancelled() => Ok(None),
        }
    }

    /// Serves the channels, and keeps the host's ports the same as the container's.
    async fn listen(self: &Arc<Self>, from_resident: pipe::Receiver, job: &JobFacts) -> Result<Infallible> {
        let mut from_resident = BufReader::with_capacity(MAX_PIECE, from_resident);
        let mut ports = Ports::default();
        loop {
            let frame = self.channels.receive(&mut from_resident).await?;
            match (frame.kind, &frame.data[..]) {
                (Kind::Survey, data) => {
                    let mut survey: Survey = protocol::decode(data)?;
                    survey.ports.retain(|port| !job.own_ports.contains(port));
                    for warning in ports.follow(&survey.ports, self) {
                        let _ = self.warnings.send(warning).map_err(|unheard| (job.noted)(unheard.0));
                    }
                    *self.survey.lock() = survey;
                }
                (Kind::Exit, [code]) => {
                    let _ = self.exits.lock().remove(&frame.channel).map(|exit| exit.send(*code));
                }
                (other, _) => bail!("the container sent a {other:?} frame out of turn"),
            }
        }
    }
}

/// What [`Resident::listen`] needs of its job.
struct JobFacts {
    /// Cordon's own listeners in the container have these.
    own_ports: BTreeSet<u16>,
    noted: Arc<dyn Fn(String) + Send + Sync>,
}

impl Containers {
    /// Runs the resident in the place of the job's command, until the job is stopped or passes a limit other than time.
    pub async fn run_resident(
        &self,
        resident: &Arc<Resident>,
        pipes: ResidentPipes,
        mut job: Job,
    ) -> Result<Ending> {
        let _ends = resident.ended.drop_guard_ref();
        let Files::Gated(gated) = &job.files else { bail!("a workspace has no resident") };
        let own_ports = job.network.gate.ports().into_iter().chain([PROXY_PORT]).collect();
        let facts = JobFacts { own_ports, noted: Arc::clone(&gated.noted) };
        let mut program = PROGRAM;
        if self.has_system_folders().await? {
            let from = self.cache.join("resident");
            install_program(&from, oci::supervisor::program_for("")?)?;
            job.binds.push(Bind { from, at: STATIC_PROGRAM.into(), writable: false });
            program = STATIC_PROGRAM;
        }
        // The proxy would take a request for the job's own server to the host.
        job.variables
            .extend(["no_proxy", "NO_PROXY"].map(|name| (name.into(), "localhost,127.0.0.1".into())));
        let job = Job { command: vec![program.into(), RESIDE.into()], lifetime: Lifetime::Server, ..job };

        let (unread, errors) = std::io::pipe()?;
        drop(unread);
        let streams =
            Streams { input: pipes.input.into(), output: pipes.output.into(), errors: errors.into() };
        let stop = job.stop.clone();
        let listening = async {
            let _ = resident.listen(pipes.from_resident, &facts).await;
            // A limit that has ended the resident is the better account of that, so it gets a moment to be noticed.
            tokio::time::sleep(std::time::Duration::from_secs(1)).await;
            stop.cancel();
            std::future::pending::<Infallible>().await
        };
        tokio::select! {
            ending = self.run(job, streams, &resident.catch_up, || {}) => ending,
            never = listening => match never {},
        }
    }
}
