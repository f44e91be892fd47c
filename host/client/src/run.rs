//! Relays between this process and a job in a container.

use std::io::{self, Read, Write};

use anyhow::{Context, Result, ensure};
use cordon_policy::ExtensionName;
use cordon_protocol::Error;
use cordon_protocol::skill::{Finished, RunRequest, frame};

use crate::Client;
use crate::http::Request;

impl Client {
    /// `output` is given each piece with its kind of [`frame`].
    pub fn run_skill(
        &self,
        name: &ExtensionName,
        request: &RunRequest,
        mut input: impl Read + Send + 'static,
        mut output: impl FnMut(u8, &[u8]) -> io::Result<()>,
    ) -> Result<Finished> {
        let route = format!("/api/skills/{name}/run");
        let request = Request::new("POST", &route, serde_json::to_vec(request)?).upgraded_to(frame::PROTOCOL);
        let mut connection = self.exchange(&request)?.connection;
        let mut to_daemon = connection.get_ref().try_clone()?;
        // It may wait for input that never comes, and ends with the process.
        std::thread::spawn(move || {
            let mut piece = vec![0; 64 << 10];
            loop {
                let length = input.read(&mut piece).unwrap_or(0);
                if to_daemon.write_all(&frame::encode(frame::INPUT, &piece[..length])).is_err() || length == 0
                {
                    break;
                }
            }
        });
        loop {
            let mut head = [0; 5];
            connection
                .read_exact(&mut head)
                .context("the daemon stopped, and with it the script; none of its changes was made")?;
            let [kind, length @ ..] = head;
            ensure!(u32::from_be_bytes(length) as usize <= frame::MAX, "can't read the daemon's answer");
            let mut data = vec![0; u32::from_be_bytes(length) as usize];
            connection.read_exact(&mut data)?;
            if kind == frame::END {
                return Ok(serde_json::from_slice::<Result<Finished, Error>>(&data)??);
            }
            output(kind, &data)?;
        }
    }
}
