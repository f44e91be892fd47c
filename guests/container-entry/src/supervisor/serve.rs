//! The supervisor's conversation with the daemon.

use std::convert::Infallible;
use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;

use cordon_container_entry::channels::{Channels, STREAMS, forward};
use cordon_container_entry::frame::{self, Kind};
use cordon_container_entry::network::{Listeners, Sockets};
use cordon_container_entry::protocol::{self, JobSpec};
use rustix::termios::{Winsize, tcsetwinsize};
use tokio::io::{AsyncRead, BufReader};

use crate::{privileges, processes, streams};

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
    let mut from_daemon = BufReader::new(streams::reader(io::stdin())?);
    let channels = Channels::new(streams::writer(io::stdout())?);
    channels.send(Kind::Start, 0, &[]);
    let spec: JobSpec = protocol::decode(&frame::read(&mut from_daemon, usize::MAX).await?.data)?;
    let ports = spec.ports.iter().map(|port| Ok((*port, Sockets::for_port()?)));
    let listeners = Sockets::new()?.listen(ports.collect::<io::Result<_>>()?)?;
    privileges::give_up(std::env::args().nth(2))?;
    let (job_streams, terminal) = streams::connect(&channels, spec.has_terminal)?;
    listeners.report_fault(&job_streams[2]);
    let running = async {
        let outcome = processes::run_job(spec, job_streams).await?;
        channels.send(Kind::Exit, 0, &protocol::encode(&outcome)?);
        // Podman drops the output that it still holds if the daemon writes to a container that has ended.
        std::future::pending().await
    };
    tokio::select! {
        failed = running => failed,
        failed = receive(&channels, &mut from_daemon, terminal) => failed,
        failed = relay_connections(&channels, listeners) => failed,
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

async fn relay_connections(channels: &Channels, listeners: Listeners) -> io::Result<Infallible> {
    let mut channel = STREAMS.len() as u32;
    loop {
        let (target, client) = listeners.accept().await?;
        channels.send(Kind::Open, channel, &protocol::encode(&target)?);
        let (from_daemon, to_daemon) = tokio::io::split(channels.open(channel));
        let (from_client, to_client) = tokio::io::split(client);
        tokio::spawn(forward(from_client, to_daemon));
        tokio::spawn(forward(from_daemon, to_client));
        channel += 1;
    }
}
