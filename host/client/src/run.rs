//! Relays between this process and a job in a container.

use std::io::{self, ErrorKind, Read, Write};
use std::sync::{Arc, Mutex, mpsc};

use anyhow::{Context, Result, ensure};
use cordon_policy::ExtensionName;
use cordon_protocol::Error;
use cordon_protocol::skill::frame::FrameKind;
use cordon_protocol::skill::{Finished, RunRequest, frame};

use crate::Client;
use crate::http::Request;

impl Client {
    /// `output` is given each piece with its kind. If it finds a pipe closed, the job does too.
    pub fn run_skill(
        &self,
        name: &ExtensionName,
        request: &RunRequest,
        mut input: impl Read + Send + 'static,
        mut output: impl FnMut(FrameKind, &[u8]) -> io::Result<()>,
    ) -> Result<Finished> {
        let route = format!("/api/skills/{name}/run");
        let request = Request::new("POST", &route, serde_json::to_vec(request)?).upgraded_to(frame::PROTOCOL);
        let mut connection = self.exchange(&request)?.connection;
        let to_daemon = Arc::new(Mutex::new(connection.get_ref().try_clone()?));
        let send = move |kind, data: &[u8]| to_daemon.lock().ok()?.write_all(&frame::encode(kind, data)).ok();
        let (room, ahead) = mpsc::sync_channel(frame::INPUT_AHEAD);
        let send_input = send.clone();
        // It may wait for input that never comes, and ends with the process.
        std::thread::spawn(move || {
            let mut piece = vec![0; 64 << 10];
            while room.send(()).is_ok() {
                let length = input.read(&mut piece).unwrap_or(0);
                if send_input(FrameKind::Input, &piece[..length]).is_none() || length == 0 {
                    break;
                }
            }
        });
        loop {
            let mut head = [0; 5];
            connection
                .read_exact(&mut head)
                .context("the daemon stopped, and with it the script; the script's changes to files are rolled back when the daemon next starts")?;
            let [kind, length @ ..] = head;
            ensure!(u32::from_be_bytes(length) as usize <= frame::MAX, "can't read the daemon's answer");
            let mut data = vec![0; u32::from_be_bytes(length) as usize];
            connection.read_exact(&mut data)?;
            match FrameKind::of(kind).context("can't read the daemon's answer")? {
                FrameKind::End => return Ok(serde_json::from_slice::<Result<Finished, Error>>(&data)??),
                FrameKind::Taken => ahead.try_recv().unwrap_or_default(),
                stream => match output(stream, &data) {
                    Err(error) if error.kind() == ErrorKind::BrokenPipe => {
                        send(FrameKind::Unread, &[kind]);
                    }
                    passed => passed?,
                },
            }
        }
    }
}
