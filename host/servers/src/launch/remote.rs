//! Relays a remote server's messages, and logs in to one.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use cordon_catalog::InstalledExtension;
use cordon_container::Streams;
use cordon_policy::{Caller, ExtensionName, text};
use cordon_protocol::Error;
use cordon_protocol::audit::Entry;
use cordon_protocol::login::{BeginLogin, BegunLogin, LoggedOut};
use cordon_protocol::package::PartKind;
use cordon_protocol::server::{Launch, RunsIn};
use cordon_remote::{Fault, LOGIN_REQUIRED, Remote};
use cordon_runtime::{CallRecorder, Notes, Observer};
use futures::StreamExt;
use http::{HeaderMap, HeaderName, HeaderValue};
use tokio::net::unix::pipe;
use tokio_util::io::{ReaderStream, StreamReader};

use super::Stopped;
use super::values::{self, Values};
use crate::instance::Instance;
use crate::pool::Servers;
use crate::rpc::RpcError;

pub fn asks_for_login(error: &RpcError) -> bool {
    error.code == LOGIN_REQUIRED
}

impl Servers {
    pub(super) async fn relay(&self, instance: &Instance, streams: Streams) -> Result<Stopped> {
        let remote = self.remote(&instance.extension, Arc::clone(&instance.notes))?;
        let output = pipe::Sender::from_owned_fd(streams.output)?;
        // A relay whose input has ended tells the server that the session is over, which frees what it holds.
        let input = ReaderStream::new(pipe::Receiver::from_owned_fd(streams.input)?);
        let input = StreamReader::new(input.take_until(instance.stop.cancelled()));
        // After a revoke, not even that is sent.
        let revoked = async {
            instance.stop.cancelled().await;
            instance.state.lock().halted.as_ref()?.is_revoked.then_some(())
        };
        let ended = tokio::select! {
            biased;
            Some(()) = revoked => Ok(()),
            ended = cordon_remote::relay(remote, input, output) => ended,
        };
        Ok(Stopped::Crashed(match ended {
            Ok(()) => format!("the connection to {} was closed", instance.name()),
            Err(error) => format!("{error:#}"),
        }))
    }

    pub async fn begin_login(
        &self,
        caller: &Caller,
        server: &InstalledExtension,
        asked: &BeginLogin,
    ) -> Result<BegunLogin, Error> {
        self.logins.begin(&self.installed_remote(caller, server)?, asked).await.map_err(login_error)
    }

    /// Also has the server list its tools, and gives a note if it can't.
    pub async fn finish_login(
        self: &Arc<Self>,
        caller: &Caller,
        server: Arc<InstalledExtension>,
        redirect: &str,
    ) -> Result<Option<String>, Error> {
        self.logins.finish(&self.installed_remote(caller, &server)?, redirect).await.map_err(login_error)?;
        self.after_login_change(&server, "logged in");
        Ok(self.list_again(server, caller.project.clone()).await.err().map(|error| error.message))
    }

    pub async fn log_out(&self, caller: &Caller, server: &InstalledExtension) -> Result<LoggedOut, Error> {
        let logged_out = self.logins.log_out(&self.installed_remote(caller, server)?).await;
        self.after_login_change(server, "logged out");
        logged_out.map_err(login_error)
    }

    /// The server that a login is for. `member` chooses among a plugin's.
    pub fn for_login(
        &self,
        name: &ExtensionName,
        member: Option<&str>,
    ) -> Result<Arc<InstalledExtension>, Error> {
        let set = self.runtime.catalog.installed()?;
        let whole = set.get(name)?;
        let is_remote = |server: &&Arc<InstalledExtension>| {
            server.name() == name && server.server().is_some_and(|server| server.runs_in == RunsIn::Remote)
        };
        let remote: Vec<_> = set.servers.iter().filter(is_remote).collect();
        match (&remote[..], remote.iter().find(|server| server.member() == member)) {
            (_, Some(server)) => Ok(Arc::clone(server)),
            ([], _) => Ok(Arc::clone(whole)),
            ([only], _) if member.is_none() || only.member().is_none() => Ok(Arc::clone(only)),
            _ => Err(Error::invalid(format!(
                "the remote servers of {name} are {}\n  choose one with: cordon ext login {name} --server NAME",
                text::list(remote.iter().filter_map(|server| server.member()))
            ))),
        }
    }

    /// A session belongs to the account that began it, so the next call begins a new one.
    fn after_login_change(&self, server: &InstalledExtension, what: &str) {
        self.runtime.audit.record(Entry::change(Some(server.name()), what));
        self.running
            .lock()
            .iter()
            .filter(|instance| instance.extension.is_same_server(server))
            .for_each(|own| own.retire());
    }

    fn installed_remote(&self, caller: &Caller, server: &InstalledExtension) -> Result<Remote, Error> {
        let recorder = CallRecorder::new(Arc::clone(&self.runtime.audit), caller, server.name());
        self.remote(server, Notes::new(Arc::new(recorder)))
            .map_err(|error| Error::invalid(format!("{error:#}")))
    }

    fn remote(&self, extension: &InstalledExtension, notes: Arc<Notes>) -> Result<Remote> {
        let Some(Launch::Remote { url, headers }) = extension.server().map(|server| &server.launch) else {
            bail!(
                "{} is not a remote server, so it has no login\n  give it a token with: cordon secret set",
                extension.name()
            );
        };
        let running = values::as_it_runs(extension, false);
        let values = Values::new(&running, None)?;
        let url = values.fill(url)?.filter(|url| !url.contains("${")).ok_or_else(|| {
            let name = extension.name();
            let to_do = extension.missing_values().into_iter().next();
            let to_do = to_do.unwrap_or(format!("install {name} with: --env NAME=VALUE"));
            anyhow!("its URL names a variable that has no value\n  {to_do}")
        })?;
        let mut filled = HeaderMap::new();
        for (name, template) in headers {
            // A server often works in part without its optional key.
            let Some(value) = values.fill(template)? else { continue };
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
            filled.extend([header.with_context(|| format!("its header {name:?} can't be sent over HTTP"))?]);
        }
        Ok(Remote {
            url: url.parse().context("its URL is not valid with its variables' values")?,
            headers: filled,
            identity: running.identity.for_login(running.member()),
            gate: running.gate(),
            secrets: running.secrets.clone(),
            daemon_port: self.scripts.daemon_port,
            limits: running.limits(PartKind::Server),
            refused: Arc::new(move |refusal| notes.refusal(&refusal)),
            clients: Arc::default(),
            logins: Arc::clone(&self.logins),
        })
    }
}

fn login_error(fault: Fault) -> Error {
    Error::conflict(fault.message)
}
