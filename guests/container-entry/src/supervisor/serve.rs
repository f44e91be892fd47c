//! The supervisor's conversation with the daemon.

use std::convert::Infallible;
use std::io::{self, ErrorKind};
use std::net::Ipv4Addr;
use std::os::fd::OwnedFd;
use std::time::Duration;

use cordon_container_entry::channels::{Channels, STREAMS, forward};
use cordon_container_entry::frame::{self, Kind};
use cordon_container_entry::protocol::{self, JobSpec, PROXY_PORT};
use rustix::process::DumpableBehavior;
use rustix::termios::{Winsize, tcsetwinsize};
use tokio::io::{AsyncRead, BufReader};
use tokio::net::TcpListener;

use crate::{processes, streams};

/// Accepting fails while all descriptors are in use.
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

/// Exits once the daemon has closed the container's input, which ends every other process.
#[tokio::main(flavor = "current_thread")]
pub async fn run() -> std::process::ExitCode {
    let Err(error) = serve().await;
    if error.kind() == ErrorKind::UnexpectedEof {
        std::process::exit(0);
    }
    eprintln!("cordon: the container's first process failed: {error}");
    // Returning would wait for the thread that waits for the job.
    std::process::exit(1)
}

async fn serve() -> io::Result<Infallible> {
    // The job runs as the same user, and must not be able to take this process over.
    rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    let mut from_daemon = BufReader::new(streams::reader(io::stdin())?);
    let channels = Channels::new(streams::writer(io::stdout())?);
    channels.send(Kind::Start, 0, &[]);
    let spec: JobSpec = protocol::decode(&frame::read(&mut from_daemon, usize::MAX).await?.data)?;
    let (job_streams, terminal) = streams::connect(&channels, spec.has_terminal)?;
    let proxy = TcpListener::bind((Ipv4Addr::LOCALHOST, PROXY_PORT)).await?;
    let running = async {
        let outcome = processes::run_job(spec, job_streams).await?;
        channels.send(Kind::Exit, 0, &protocol::encode(&outcome)?);
        // Podman drops the output that it still holds if the daemon writes to a container that has ended.
        std::future::pending().await
    };
    tokio::select! {
        failed = running => failed,
        failed = receive(&channels, &mut from_daemon, terminal) => failed,
        never = relay_connections(&channels, proxy) => match never {},
    }
}

async fn receive(
    channels: &Channels,
    from_daemon: &mut (impl AsyncRead + Unpin),
    terminal: Option<OwnedFd>,
) -> io::Result<Infallible> {
    loop {
        let frame = channels.receive(from_daemon).await?;
        if let (Kind::Resize, Some(terminal)) = (frame.kind, &terminal) {
            let [ws_row, ws_col] = protocol::decode(&frame.data)?;
            tcsetwinsize(terminal, Winsize { ws_row, ws_col, ws_xpixel: 0, ws_ypixel: 0 })?;
        }
    }
}

async fn relay_connections(channels: &Channels, proxy: TcpListener) -> Infallible {
    let mut channel = STREAMS.len() as u32;
    loop {
        let Ok((client, _)) = proxy.accept().await else {
            tokio::time::sleep(ACCEPT_RETRY).await;
            continue;
        };
        channels.send(Kind::Open, channel, &[]);
        let (from_daemon, to_daemon) = tokio::io::split(channels.open(channel));
        let (from_client, to_client) = client.into_split();
        tokio::spawn(forward(from_client, to_daemon));
        tokio::spawn(forward(from_daemon, to_client));
        channel += 1;
    }
}
