//! One HTTP/1.1 exchange on the daemon's socket.

use std::env;
use std::fmt::Write as _;
use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use anyhow::{Result, bail};
use cordon_protocol::PRODUCT;
use cordon_protocol::automation::{PANE_HEADER, REASON_HEADER};
use cordon_protocol::daemon::{DIRECTORY_HEADER, PATHS_HEADER};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b':').remove(b'.').remove(b'-').remove(b'_');

/// Well below the 400 KiB of headers that the daemon reads.
const MAX_PATHS: usize = 128 * 1024;

pub struct Request<'a> {
    method: &'a str,
    route: &'a str,
    body: Vec<u8>,
    upgrade: Option<&'a str>,
    patience: Option<Duration>,
}

pub struct Response {
    pub status: u16,
    pub body: Vec<u8>,
    /// Why pane automation failed.
    pub reason: Option<String>,
    /// What follows the answer, after an upgrade.
    pub connection: BufReader<UnixStream>,
}

/// The daemon closed the connection without reading the request.
#[derive(Debug, thiserror::Error)]
#[error("it closed the connection")]
pub struct NotSent;

#[derive(Debug, thiserror::Error)]
#[error("it was silent")]
pub struct Silent;

impl<'a> Request<'a> {
    pub fn new(method: &'a str, route: &'a str, body: Vec<u8>) -> Self {
        Self { method, route, body, upgrade: None, patience: None }
    }

    /// Gives up on a daemon that is silent for this long.
    pub fn within(self, patience: Duration) -> Self {
        Self { patience: Some(patience), ..self }
    }

    pub fn upgrade(route: &'a str, protocol: &'a str) -> Self {
        Self::new("POST", route, Vec::new()).upgraded_to(protocol)
    }

    pub fn upgraded_to(self, protocol: &'a str) -> Self {
        Self { upgrade: Some(protocol), ..self }
    }

    pub fn send(&self, mut stream: UnixStream, token: &str) -> Result<Response> {
        let mut message = self.head(token).into_bytes();
        message.extend_from_slice(&self.body);
        if self.patience.is_some() {
            stream.set_read_timeout(self.patience).and(stream.set_write_timeout(self.patience))?;
        }
        let is_timeout =
            |error: &std::io::Error| matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut);
        // A daemon that refuses a request early has answered by the time that the write fails.
        let written = stream.write_all(&message);
        if written.as_ref().is_err_and(is_timeout) {
            return Err(Silent.into());
        }
        match (Response::read(stream), written) {
            (Err(_), Err(_)) => Err(NotSent.into()),
            // A Unix socket is reset only if its other end is closed with something unread.
            (Err(error), _)
                if error
                    .downcast_ref::<std::io::Error>()
                    .is_some_and(|error| error.kind() == ErrorKind::ConnectionReset) =>
            {
                Err(NotSent.into())
            }
            (Err(error), _) if error.downcast_ref().is_some_and(is_timeout) => Err(Silent.into()),
            (response, _) => response,
        }
    }

    fn head(&self, token: &str) -> String {
        let mut head = format!(
            "{} {} HTTP/1.1\r\nhost: localhost\r\nuser-agent: {PRODUCT}\r\nauthorization: Bearer {token}\r\n\
             content-type: application/json\r\ncontent-length: {}\r\n{PATHS_HEADER}: {}\r\n",
            self.method,
            self.route,
            self.body.len(),
            path_variables()
        );
        if let Ok(folder) = env::current_dir() {
            let _ = write!(
                head,
                "{DIRECTORY_HEADER}: {}\r\n",
                percent_encode(folder.as_os_str().as_bytes(), ESCAPED)
            );
        }
        if let Some(pane) =
            env::var_os("TMUX_PANE").filter(|pane| pane.as_bytes().iter().all(u8::is_ascii_graphic))
        {
            let _ = write!(head, "{PANE_HEADER}: {}\r\n", pane.display());
        }
        match self.upgrade {
            Some(protocol) => head + "connection: upgrade\r\nupgrade: " + protocol + "\r\n\r\n",
            None => head + "connection: close\r\n\r\n",
        }
    }
}

/// `PATH`, and each variable that holds a path. The daemon may have been started with other values.
fn path_variables() -> String {
    let mut form = String::new();
    for (name, value) in env::vars_os() {
        if name == "PATH" || value.as_bytes().starts_with(b"/") && form.len() + 3 * value.len() < MAX_PATHS {
            let (name, value) =
                (percent_encode(name.as_bytes(), ESCAPED), percent_encode(value.as_bytes(), ESCAPED));
            let _ = write!(form, "{name}={value}&");
        }
    }
    form
}

impl Response {
    fn read(stream: UnixStream) -> Result<Self> {
        let mut connection = BufReader::new(stream);
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") {
            if connection.read_until(b'\n', &mut head)? == 0 {
                bail!("it closed the connection");
            }
        }
        let mut headers = [httparse::EMPTY_HEADER; 32];
        let mut parsed = httparse::Response::new(&mut headers);
        parsed.parse(&head)?;
        let length = parsed.headers.iter().find(|header| header.name.eq_ignore_ascii_case("content-length"));
        let mut body = vec![0; length.map_or(Ok(0), |header| String::from_utf8_lossy(header.value).parse())?];
        connection.read_exact(&mut body)?;
        if parsed.headers.iter().any(|header| header.name.eq_ignore_ascii_case("transfer-encoding")) {
            body = read_chunks(&mut connection)?;
        }
        let reason = parsed.headers.iter().find(|header| header.name.eq_ignore_ascii_case(REASON_HEADER));
        let reason =
            reason.map(|header| percent_encoding::percent_decode(header.value).decode_utf8_lossy().into());
        Ok(Self { status: parsed.code.unwrap_or_default(), body, reason, connection })
    }
}

/// An answer that takes long comes in chunks, each of which starts the caller's patience anew.
fn read_chunks(connection: &mut impl BufRead) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    loop {
        let mut line = Vec::new();
        connection.read_until(b'\n', &mut line)?;
        let Ok(httparse::Status::Complete((_, size))) = httparse::parse_chunk_size(&line) else {
            bail!("it closed the connection");
        };
        if size == 0 {
            return Ok(body);
        }
        connection.by_ref().take(size).read_to_end(&mut body)?;
        connection.skip_until(b'\n')?;
    }
}
