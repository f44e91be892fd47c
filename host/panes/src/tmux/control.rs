//! A kept connection, in control mode.

use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, anyhow};
use cordon_policy::text;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdout, Command};
use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use super::replies::{self, Answer, Pending};
use super::{PATIENCE, Reply, quote};

type Request = (String, Answer);

pub trait Listener: Send + 'static {
    /// Whether it gets panes' output. A pane that such a connection captures could pass for output, so it must set that apart.
    const STREAMS: bool;

    fn notified(&mut self, line: &[u8], teller: &Teller);
}

/// Runs a command, and doesn't wait for it.
#[derive(Clone)]
pub struct Teller(mpsc::UnboundedSender<Request>);

impl Teller {
    /// An empty line detaches.
    pub fn hang_up(&self) {
        self.tell(String::new());
    }

    pub fn tell(&self, commands: String) {
        let _ = self.0.send((commands, oneshot::channel().0));
    }
}

/// Dropping it ends the client.
pub struct Control {
    pub teller: Teller,
    pub closed: CancellationToken,
}

impl Control {
    /// tmux keeps a control client only while it is attached. One that reports no size changes no window's.
    pub async fn attach<L: Listener>(
        runtime: &Handle,
        socket: &Path,
        session: &str,
        listener: L,
    ) -> Result<Self> {
        // tmux drops output that is this many seconds late and says so, where it would otherwise hoard it.
        let flags = if L::STREAMS { "ignore-size,pause-after=10" } else { "ignore-size,no-output" };
        let mut command = super::client(socket)?;
        command.args(["-N", "-C", "attach-session", "-E", "-f", flags, "-t", session]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        end_with_daemon(&mut command);
        let ((requests, queue), (attached, has_attached)) = (mpsc::unbounded_channel(), oneshot::channel());
        let control = Self { teller: Teller(requests), closed: CancellationToken::new() };
        let (teller, closed) = (control.teller.clone(), control.closed.clone());
        runtime.spawn(closed.clone().run_until_cancelled_owned(async move {
            let _closing = closed.drop_guard();
            match greet(command).await {
                Ok((child, output)) => {
                    let _ = attached.send(Ok(()));
                    converse(child, output, queue, teller, listener).await;
                }
                Err(error) => drop(attached.send(Err(error))),
            }
        }));
        tokio::time::timeout(PATIENCE, has_attached).await.context("tmux doesn't answer")???;
        Ok(control)
    }

    /// tmux runs a line's commands with nothing in between, and skips the rest of them after an error.
    pub async fn run(&self, commands: String) -> Result<Vec<Reply>> {
        let (answer, answered) = oneshot::channel();
        let _ = self.teller.0.send((commands, answer));
        let answered = tokio::time::timeout(PATIENCE, answered).await.inspect_err(|_| self.closed.cancel());
        answered
            .context("tmux doesn't answer")?
            .inspect_err(|_| self.closed.cancel())
            .context("the connection to tmux ended")?
            .context("can't read tmux's reply, because a pane shows text that looks like one")
    }
}

impl Drop for Control {
    fn drop(&mut self) {
        self.closed.cancel();
    }
}

/// tmux waits for ever to write to a client whose reader is gone, and then can't end.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "the standard library has no other way to set this")]
fn end_with_daemon(command: &mut Command) {
    use rustix::process::{Signal, set_parent_process_death_signal};
    // SAFETY: between fork and exec this makes one system call, and allocates nothing.
    unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?)) };
}

#[cfg(not(target_os = "linux"))]
fn end_with_daemon(_: &mut Command) {}

async fn greet(mut command: Command) -> Result<(Child, BufReader<ChildStdout>)> {
    let mut child = command.spawn().context("can't start tmux")?;
    let mut output = BufReader::with_capacity(32 << 10, child.stdout.take().expect("it was piped"));
    let (mut line, mut said) = (Vec::new(), String::from("it ended"));
    while output.read_until(b'\n', &mut line).await? > 0 {
        if line.starts_with(b"%session-changed ") {
            return Ok((child, output));
        } else if !line.starts_with(b"%") {
            said = text::line(&String::from_utf8_lossy(&line), 300);
        }
        line.clear();
    }
    Err(anyhow!("can't attach to tmux: {said}"))
}

/// Each request is followed by a command that prints a word which no pane can know.
async fn converse<L: Listener>(
    mut child: Child,
    output: BufReader<ChildStdout>,
    mut queue: mpsc::UnboundedReceiver<Request>,
    teller: Teller,
    mut listener: L,
) -> Option<()> {
    let (mut input, pending) = (child.stdin.take()?, Pending::default());
    let writing = async {
        let secret = Uuid::new_v4().simple();
        for count in 0_u64.. {
            let ((commands, answer), end) = (queue.recv().await?, format!("{secret}-{count}"));
            let lines = format!("{commands}\ndisplay-message -p {}\n", quote(&end));
            pending.lock().push_back((end, answer));
            input.write_all(lines.as_bytes()).await.ok()?;
        }
        None
    };
    let reading = replies::read(output, &pending, L::STREAMS, |line| listener.notified(line, &teller));
    tokio::select! {
        ended = writing => ended,
        ended = reading => ended,
    }
}
