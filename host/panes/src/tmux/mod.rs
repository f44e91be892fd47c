//! The tmux program, and its command language.

mod control;
pub mod replies;

use std::ffi::OsStr;
use std::fmt::Write;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use cordon_home::socket::MAX_ADDRESS;
use cordon_policy::text;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

pub use self::control::{Control, Listener, Teller};
pub use self::replies::{Notice, Reply, split, unescape};

/// A server that is silent for this long is stopped or stuck.
const PATIENCE: Duration = Duration::from_secs(10);

pub fn program() -> Result<PathBuf> {
    cordon_home::files::find_program("tmux")
        .context("tmux is not installed\n  install version 3.2 or later, as with: sudo apt install tmux")
}

/// Whether one of this user's own programs listens there.
pub fn is_listening(socket: &Path) -> bool {
    socket.metadata().is_ok_and(|found| {
        found.file_type().is_socket() && found.uid() == rustix::process::geteuid().as_raw()
    }) && cordon_home::socket::connect(socket).is_ok()
}

/// A client of this server, which tmux can't take for one in a pane or at a terminal.
pub fn client(socket: &Path) -> Result<Command> {
    let mut command = Command::new(program()?);
    match socket.parent().zip(socket.file_name()).filter(|_| socket.as_os_str().len() > MAX_ADDRESS) {
        Some((folder, name)) => command.current_dir(folder).arg("-S").arg(name),
        None => command.current_dir("/").arg("-S").arg(socket),
    };
    command.arg("-u").env_remove("TMUX").env_remove("TMUX_PANE").stdin(Stdio::null()).kill_on_drop(true);
    Ok(command)
}

/// Runs one command in a client of its own, and starts no server for it.
pub async fn once(socket: &Path, arguments: &[&str]) -> Result<String> {
    let mut command = client(socket)?;
    command.arg("-N").args(arguments);
    output_of(command).await
}

pub async fn load_buffer(socket: &Path, name: &str, text: &str) -> Result<()> {
    let (mut command, (input, writing)) = (client(socket)?, std::io::pipe()?);
    command.args(["-N", "load-buffer", "-b", name, "-"]).stdin(input);
    let writing = async {
        Ok(tokio::net::unix::pipe::Sender::from_owned_fd(writing.into())?.write_all(text.as_bytes()).await?)
    };
    tokio::try_join!(output_of(command), writing).map(drop)
}

pub async fn output_of(mut command: Command) -> Result<String> {
    let output = tokio::time::timeout(PATIENCE, command.output()).await.context("tmux doesn't answer")??;
    ensure!(
        output.status.success(),
        "tmux says: {}",
        text::line(&String::from_utf8_lossy(&output.stderr), 300)
    );
    Ok(String::from_utf8_lossy(&output.stdout).trim_end().into())
}

/// One word of a command that stands for exactly this text, on one line.
pub fn quote(text: &str) -> String {
    let mut word = String::with_capacity(text.len() + 2);
    word.push('"');
    for byte in text.bytes() {
        if byte.is_ascii_alphanumeric() || b" %-.:@_".contains(&byte) {
            word.push(byte.into());
        } else {
            let _ = write!(word, "\\{byte:03o}");
        }
    }
    word + "\""
}

/// On a command line, tmux takes a word's last `;` for the end of a command.
pub fn argument(word: impl AsRef<OsStr>) -> std::ffi::OsString {
    use std::os::unix::ffi::OsStringExt;
    let mut bytes = word.as_ref().as_encoded_bytes().to_vec();
    if bytes.ends_with(b";") {
        bytes.insert(bytes.len() - 1, b'\\');
    }
    std::ffi::OsString::from_vec(bytes)
}
