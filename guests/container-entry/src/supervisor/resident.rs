//! The resident: a job that runs other commands, so that a server which one of them starts outlives it, and the next finds
//! that server. It also carries the host's connections to those servers. It has no rights that the commands lack.

use std::convert::Infallible;
use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::unix::process::CommandExt;
use std::sync::Arc;
use std::time::Duration;

use cordon_container_entry::channels::{Channels, forward};
use cordon_container_entry::frame::{self, Kind};
use cordon_container_entry::protocol::{self, CANNOT_RUN, Command, NOT_FOUND};
use parking_lot::Mutex;
use rustix::process::{Pid, Signal};
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio::net::TcpStream;
use tokio::net::unix::pipe;
use tokio::sync::watch;

use crate::{streams, survey};

const SURVEY_EVERY: Duration = Duration::from_millis(200);

struct Resident {
    channels: Channels,
    /// The first channel of each command that runs, with its process group.
    running: Mutex<Vec<(u32, Pid)>>,
}

#[tokio::main(flavor = "current_thread")]
pub async fn run() -> std::process::ExitCode {
    let Err(error) = serve().await;
    // Returning would wait for the threads that wait for commands.
    std::process::exit(i32::from(error.kind() != ErrorKind::UnexpectedEof))
}

async fn serve() -> io::Result<Infallible> {
    let mut from_daemon = BufReader::new(streams::reader(io::stdin())?);
    let channels = Channels::new(streams::writer(io::stdout())?);
    let resident = Arc::new(Resident { channels, running: Mutex::default() });
    let reporter = Arc::clone(&resident);
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(SURVEY_EVERY).await;
            reporter.report();
        }
    });
    loop {
        let frame::Frame { kind, channel, data } = resident.channels.receive(&mut from_daemon).await?;
        match kind {
            Kind::Start => resident.start(channel, &protocol::decode(&data)?)?,
            Kind::Open => {
                drop(tokio::spawn(connect(protocol::decode(&data)?, resident.channels.open(channel))))
            }
            Kind::Kill => {
                for (_, group) in resident.running.lock().iter().filter(|(first, _)| *first == channel) {
                    let _ = rustix::process::kill_process_group(*group, Signal::KILL);
                }
            }
            _ => return Err(ErrorKind::InvalidData.into()),
        }
    }
}

impl Resident {
    fn report(&self) {
        let _ = protocol::encode(&survey::take()).map(|survey| self.channels.send(Kind::Survey, 0, &survey));
    }

    /// The command's streams are the three channels from `first`.
    fn start(self: &Arc<Self>, first: u32, Command { words, directory }: &Command) -> io::Result<()> {
        let [input, output, errors] = [0, 1, 2].map(|offset| self.channels.open(first + offset));
        let (job_input, to_job) = io::pipe()?;
        let (output_from_job, job_output) = io::pipe()?;
        let (errors_from_job, job_errors) = io::pipe()?;
        let (exit, exited) = watch::channel(());
        tokio::spawn(forward(input, streams::writer(to_job)?));
        tokio::spawn(pass_output(streams::reader(output_from_job)?, output, exited.clone()));
        tokio::spawn(pass_output(streams::reader(errors_from_job)?, errors, exited));

        let (program, arguments) = words.split_first().ok_or(ErrorKind::InvalidInput)?;
        let mut command = std::process::Command::new(program);
        command.args(arguments).current_dir(directory).process_group(0);
        let child = command.stdin(job_input).stdout(job_output).stderr(job_errors.try_clone()?).spawn();
        let child = child.map_err(|error| {
            let is_missing = error.kind() == ErrorKind::NotFound;
            let why = if is_missing { "command not found".into() } else { error.to_string() };
            let _ = rustix::io::write(job_errors, format!("{program}: {why}\n").as_bytes());
            if is_missing { NOT_FOUND } else { CANNOT_RUN }
        });
        self.running.lock().extend(child.iter().map(|child| (first, Pid::from_child(child))));
        let resident = Arc::clone(self);
        tokio::task::spawn_blocking(move || {
            let code = child.map(|mut child| child.wait().map_or(CANNOT_RUN, protocol::exit_code));
            drop(exit);
            resident.running.lock().retain(|(other, _)| *other != first);
            // A caller that is given a server's address must find it open.
            resident.report();
            resident.channels.send(Kind::Exit, first, &[code.unwrap_or_else(|code| code)]);
        });
        Ok(())
    }
}

/// It ends with the command, although a server that the command started may hold the pipe for hours.
async fn pass_output(
    mut from: pipe::Receiver,
    mut to: DuplexStream,
    mut exited: watch::Receiver<()>,
) -> io::Result<()> {
    let mut piece = vec![0; 64 << 10];
    loop {
        let length = tokio::select! {
            biased;
            _ = exited.changed() => break,
            length = from.read(&mut piece) => length?,
        };
        if length == 0 {
            return Ok(());
        }
        to.write_all(&piece[..length]).await?;
    }
    let left = rustix::io::ioctl_fionread(&from)?;
    forward((&mut from).take(left), to).await;
    // The server would fail if nobody read what it prints.
    tokio::io::copy(&mut from, &mut tokio::io::sink()).await.map(drop)
}

async fn connect(port: u16, mut client: DuplexStream) -> io::Result<()> {
    let loopback =
        [SocketAddr::from((Ipv4Addr::LOCALHOST, port)), SocketAddr::from((Ipv6Addr::LOCALHOST, port))];
    let mut server = TcpStream::connect(&loopback[..]).await?;
    server.set_nodelay(true)?;
    tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
}
