//! Relays a remote server's messages, and logs in to one.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use cordon_catalog::InstalledExtension;
use cordon_container::Streams;
use cordon_policy::{Caller, ExtensionName};
use cordon_protocol::Error;
use cordon_protocol::audit::Entry;
use cordon_protocol::login::{BeginLogin, BegunLogin, LoggedOut};
use cordon_protocol::package::PartKind;
use cordon_protocol::server::Launch;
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
        name: &ExtensionName,
        asked: &BeginLogin,
    ) -> Result<BegunLogin, Error> {
        self.logins.begin(&self.installed_remote(caller, name)?, asked).await.map_err(login_error)
    }

    /// Also has the server list its tools, and gives a note if it can't.
    pub async fn finish_login(
        self: &Arc<Self>,
        caller: &Caller,
        name: &ExtensionName,
        redirect: &str,
    ) -> Result<Option<String>, Error> {
        self.logins.finish(&self.installed_remote(caller, name)?, redirect).await.map_err(login_error)?;
        self.after_login_change(name, "logged in");
        Ok(self.list_again(name, caller.project.clone()).await.err().map(|error| error.message))
    }

    pub async fn log_out(&self, caller: &Caller, name: &ExtensionName) -> Result<LoggedOut, Error> {
        let logged_out = self.logins.log_out(&self.installed_remote(caller, name)?).await;
        self.after_login_change(name, "logged out");
        logged_out.map_err(login_error)
    }

    /// A session belongs to the account that began it, so the next call begins a new one.
    fn after_login_change(&self, name: &ExtensionName, what: &str) {
        self.runtime.audit.record(Entry::change(Some(name), what));
        self.running.lock().iter().filter(|instance| instance.name() == name).for_each(|own| own.retire());
    }

    fn installed_remote(&self, caller: &Caller, name: &ExtensionName) -> Result<Remote, Error> {
        let recorder = CallRecorder::new(Arc::clone(&self.runtime.audit), caller, name);
        let remote =
            self.remote(self.runtime.catalog.installed()?.get(name)?, Notes::new(Arc::new(recorder)));
        remote.map_err(|error| Error::invalid(format!("{error:#}")))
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
            identity: running.identity.clone(),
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
