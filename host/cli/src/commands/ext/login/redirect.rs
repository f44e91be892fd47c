//! Waits for a login's redirect: from the browser on the loopback address, or pasted by someone whose browser is elsewhere.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use cordon_protocol::login::CALLBACK_PATH;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::output;

/// Long enough to find a password and a second factor. A script that nobody attends still ends.
const PATIENCE: Duration = Duration::from_secs(10 * 60);
/// A browser sends its request in one piece, and opens spare connections on which it sends nothing.
const REQUEST_PATIENCE: Duration = Duration::from_secs(2);
const MAX_REQUEST: u64 = 64 << 10;

pub struct Callback {
    listener: TcpListener,
    pub port: u16,
}

impl Callback {
    /// Port 0 stands for any free one.
    pub fn listen(port: u16) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).with_context(|| {
            format!("can't wait for the browser on port {port}; name another with --callback-port")
        })?;
        Ok(Self { port: listener.local_addr()?.port(), listener })
    }

    /// Gives the first URL that has this `state`. Any program or page can reach the port, so the others are ignored.
    ///
    /// It polls, because a thread that was left reading the terminal would take the answer to the next question.
    pub fn wait(self, state: &str) -> Result<String> {
        let stdin = io::stdin();
        let mut has_input = true;
        let deadline = Instant::now() + PATIENCE;
        loop {
            let left = Timespec::try_from(deadline.saturating_duration_since(Instant::now()))?;
            let mut sources =
                [PollFd::new(&self.listener, PollFlags::IN), PollFd::new(&stdin, PollFlags::IN)];
            let watched = if has_input { 2 } else { 1 };
            let ready = rustix::io::retry_on_intr(|| poll(&mut sources[..watched], Some(&left)))?;
            ensure!(ready > 0, "the browser did not come back within 10 minutes; run the command again");

            if !sources[0].revents().is_empty() {
                let answered = self.listener.accept().and_then(|(browser, _)| self.answer(&browser, state));
                if let Ok(Some(url)) = answered {
                    return Ok(url);
                }
                continue;
            }
            let mut pasted = String::new();
            has_input = stdin.read_line(&mut pasted).is_ok_and(|read| read > 0);
            if has_state(pasted.trim(), state) {
                return Ok(pasted.trim().into());
            } else if !pasted.trim().is_empty() {
                output::note(format!(
                    "That is not it. Paste the whole address, which starts with {}?",
                    self.url(CALLBACK_PATH)
                ));
            }
        }
    }

    fn answer(&self, mut browser: &TcpStream, state: &str) -> io::Result<Option<String>> {
        browser.set_read_timeout(Some(REQUEST_PATIENCE))?;
        let lines = BufReader::new(browser.take(MAX_REQUEST)).lines();
        // All the headers are read, or closing the connection would reset it before the browser has the page.
        let head: Vec<String> = lines.map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let url = head.first().and_then(|line| line.split(' ').nth(1)).map(|target| self.url(target));
        let url = url.filter(|url| has_state(url, state));
        let (status, page) = match url {
            Some(_) => ("200 OK", "Cordon has the answer. Close this page, and go back to the terminal."),
            None => ("404 Not Found", "This is not the login that Cordon waits for."),
        };
        let length = page.len();
        let _ = write!(
            browser,
            "HTTP/1.1 {status}\r\ncontent-type: text/plain\r\ncontent-length: {length}\r\nconnection: close\r\n\r\n{page}"
        );
        Ok(url)
    }

    fn url(&self, target: &str) -> String {
        format!("http://127.0.0.1:{}{target}", self.port)
    }
}

/// The address of the login page has the state too, but not the callback's path.
fn has_state(url: &str, state: &str) -> bool {
    url.split_once('?').is_some_and(|(place, query)| {
        place.ends_with(CALLBACK_PATH)
            && query.split(['&', '#']).any(|pair| pair.strip_prefix("state=") == Some(state))
    })
}
