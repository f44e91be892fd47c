//! Finds or starts the daemon and talks to it. There is no async runtime here, so that programs which
//! assistants start often stay quick to start.

mod automation;
pub mod hook;
mod http;
mod launch;
mod run;
pub mod stdio;

use std::cmp::Ordering;
use std::fs;
use std::io;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use cordon_home::Home;
use cordon_policy::Principal;
use cordon_protocol::automation::FaultBody;
use cordon_protocol::daemon::Status;
use cordon_protocol::{ErrorBody, ErrorCode};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::http::{Request, Response};

/// How long a daemon may take to say who it is, or that it will stop.
const CONTROL_TIMEOUT: Duration = Duration::from_secs(10);

/// How long a process that has been killed may keep its socket open.
const ENDING: Duration = Duration::from_secs(3);

/// A failure whose body is not in the usual form, as the bridge's are not.
#[derive(Debug, thiserror::Error)]
#[error("the daemon answered {status}: {body}")]
pub struct Refused {
    pub status: u16,
    pub body: String,
}

pub struct Client {
    home: Home,
    principal: Principal,
    /// Finds the `cordon` program, which a daemon is started from.
    program: Box<dyn Fn() -> io::Result<PathBuf>>,
}

impl Client {
    pub fn new(
        home: Home,
        principal: Principal,
        program: impl Fn() -> io::Result<PathBuf> + 'static,
    ) -> Self {
        Self { home, principal, program: Box::new(program) }
    }

    pub fn home(&self) -> &Home {
        &self.home
    }

    pub fn get<T: DeserializeOwned>(&self, route: &str) -> Result<T> {
        self.exchange(&Request::new("GET", route, Vec::new()))?.json()
    }

    pub fn delete<T: DeserializeOwned>(&self, route: &str) -> Result<T> {
        self.exchange(&Request::new("DELETE", route, Vec::new()))?.json()
    }

    pub fn send<T: DeserializeOwned>(&self, method: &str, route: &str, body: &impl Serialize) -> Result<T> {
        self.exchange(&Request::new(method, route, serde_json::to_vec(body)?))?.json()
    }

    /// Asks without starting a daemon. Any version answers.
    pub fn status(&self) -> Result<Status> {
        let start = Instant::now();
        while let Some(stream) = self.connect()? {
            match self.control(stream, "GET", "/api/status") {
                // One that is just ending accepts the connection and then drops it.
                Err(_) if start.elapsed() < ENDING => std::thread::sleep(Duration::from_millis(10)),
                answer => return answer?.json(),
            }
        }
        Ok(Status::default())
    }

    /// Makes sure that a daemon of this version runs.
    pub fn start(&self) -> Result<Status> {
        let _turn = launch::take_turn(&self.home)?;
        let status = self.status()?;
        if let Some(running) = &status.version {
            match running.parse::<semver::Version>()?.cmp(&cordon_protocol::version()) {
                Ordering::Equal => return Ok(status),
                Ordering::Less => drop(self.stop()?),
                Ordering::Greater => bail!(cordon_protocol::Error::older_client(running)),
            }
        }
        launch::spawn(&self.home, &(self.program)()?)?;
        self.status()
    }

    /// Stops a daemon of any version and waits for its end. Says whether there was one.
    pub fn stop(&self) -> Result<bool> {
        let Some(stream) = self.connect()? else { return Ok(false) };
        let answer = self.control(stream, "POST", "/api/daemon/stop");
        launch::await_exit(&self.home).map_err(|error| answer.err().unwrap_or(error))?;
        Ok(true)
    }

    fn control(&self, stream: UnixStream, method: &str, route: &str) -> Result<Response> {
        let token = self.token(if method == "GET" { self.principal } else { Principal::Owner })?;
        let response = Request::new(method, route, Vec::new()).within(CONTROL_TIMEOUT).send(stream, &token);
        response.with_context(|| launch::unresponsive(&self.home))?.checked()
    }

    /// Sends a request to a daemon of this version, starting or replacing one first if need be.
    fn exchange(&self, request: &Request) -> Result<Response> {
        if let Some(stream) = self.connect()? {
            match self.attempt(stream, request) {
                // In both cases the daemon did nothing, so it is safe to ask again.
                Err(error) if is_other_version(&error) || error.is::<http::NotSent>() => {}
                done => return done,
            }
        }
        self.start()?;
        self.attempt_after_start(request)
    }

    fn attempt_after_start(&self, request: &Request) -> Result<Response> {
        self.attempt(self.connect()?.context("the daemon stopped as soon as it had started")?, request)
    }

    fn attempt(&self, stream: UnixStream, request: &Request) -> Result<Response> {
        match request.send(stream, &self.token(self.principal)?) {
            Err(error) if error.is::<http::Silent>() => bail!(launch::unresponsive(&self.home)),
            response => {
                let log = self.home.daemon_log();
                response
                    .with_context(|| {
                        format!("the daemon stopped before it answered (its log is {})", log.display())
                    })?
                    .checked()
            }
        }
    }

    fn connect(&self) -> Result<Option<UnixStream>> {
        let socket = self.home.socket();
        match cordon_home::socket::connect(&socket) {
            Ok(stream) => Ok(Some(stream)),
            Err(error)
                if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::ConnectionRefused) =>
            {
                Ok(None)
            }
            Err(error) => {
                Err(error).with_context(|| format!("can't reach the daemon at {}", socket.display()))
            }
        }
    }

    fn token(&self, principal: Principal) -> Result<String> {
        let file = match principal {
            Principal::Owner => self.home.owner_token(),
            Principal::Agent | Principal::ContainedAgent => self.home.agent_token(),
        };
        if principal == Principal::Owner && self.home.is_in_workspace() {
            bail!(
                "only the owner can run this command, and a workspace has only an agent's rights\n  use `cordon tool` or `cordon mcp`"
            );
        }
        let token = fs::read_to_string(&file).with_context(|| {
            format!(
                "can't read {}; a new daemon makes it again. {}",
                file.display(),
                launch::how_to_end(&self.home)
            )
        })?;
        Ok(token.trim().to_owned())
    }
}

fn is_other_version(error: &anyhow::Error) -> bool {
    error.downcast_ref::<cordon_protocol::Error>().is_some_and(|error| error.code == ErrorCode::Version)
}

impl Response {
    fn checked(self) -> Result<Self> {
        if self.status < 400 {
            return Ok(self);
        }
        if let Some((reason, FaultBody { error })) = self.reason.zip(serde_json::from_slice(&self.body).ok())
        {
            return Err(error.code.because(reason).into());
        }
        match serde_json::from_slice::<ErrorBody>(&self.body) {
            Ok(body) => Err(body.error.into()),
            Err(_) => {
                Err(Refused { status: self.status, body: String::from_utf8_lossy(&self.body).into() }.into())
            }
        }
    }

    fn json<T: DeserializeOwned>(self) -> Result<T> {
        serde_json::from_slice(&self.body).context("can't read the daemon's answer")
    }
}
