//! `cordon ext login`.

mod redirect;

use anyhow::{Context, Result, ensure};
use cordon_policy::ExtensionName;
use cordon_protocol::extension::Extension;
use cordon_protocol::login::{BeginLogin, BegunLogin, FinishLogin, LoggedOut};
use cordon_protocol::server::RunsIn;

use self::redirect::Callback;
use crate::commands::{browser, secret};
use crate::connect::owner;
use crate::help::example;
use crate::output;

/// Log in to a remote server with OAuth
///
/// It opens the service's page in your browser. If the browser is on another machine, paste the address at which it ends up.
#[derive(clap::Args)]
#[command(after_help = example!(
    "cordon ext login linear",
    "cordon ext login tracker --client-id my-app --client-secret --callback-port 8765 < secret.txt"
))]
pub struct Args {
    name: ExtensionName,
    /// Of a plugin's servers, this one
    #[arg(long, value_name = "NAME")]
    server: Option<String>,
    /// Delete the login, and have the service revoke it
    #[arg(long, conflicts_with = "Options")]
    logout: bool,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args, Default)]
struct Options {
    /// Ask for this scope in the place of those that the server names. The last login's scopes are kept
    #[arg(long = "scope", value_name = "SCOPE")]
    scopes: Vec<String>,
    /// Use a client that you registered with the service. Later logins remember it
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,
    /// Read that client's secret from standard input
    #[arg(long, requires = "client_id")]
    client_secret: bool,
    /// Have the browser sent back to http://127.0.0.1:PORT/callback
    #[arg(long, value_name = "PORT", value_parser = clap::value_parser!(u16).range(1..))]
    callback_port: Option<u16>,
    /// Only print the page's address
    #[arg(long)]
    no_browser: bool,
}

pub fn run(Args { name, server, logout, options }: Args) -> Result<()> {
    if !logout {
        return log_in(&name, server.as_deref(), options).map(drop);
    }
    let LoggedOut { notes } = owner()?.delete(&route(&name, server.as_deref()))?;
    output::note(format!("Logged out of {name}."));
    output::notes(&notes);
    Ok(())
}

/// Offers the login to someone at a terminal, if a new extension's notes ask for one. Gives the extension as it is then.
pub fn offer(extension: Extension, is_attended: bool) -> Result<Extension> {
    let command = format!("cordon ext login {}", extension.name);
    let needs_login = extension.runs_in == Some(RunsIn::Remote)
        && extension.notes.iter().any(|note| note.contains(&command));
    if !(is_attended && needs_login && output::confirm("Log in now?", true)?) {
        return Ok(extension);
    }
    log_in(&extension.name, None, Options::default())
        .context(format!("{} is installed, but has no login", extension.name))
}

fn log_in(name: &ExtensionName, server: Option<&str>, options: Options) -> Result<Extension> {
    let client_secret = options.client_secret.then(secret::read_value).transpose()?;
    ensure!(client_secret.as_deref() != Some(""), "--client-secret found no secret on standard input");
    let mut callback = Callback::listen(options.callback_port.unwrap_or(0))?;
    let asked = BeginLogin {
        client_id: options.client_id,
        client_secret,
        callback_port: options.callback_port,
        free_port: callback.port,
        scopes: options.scopes,
    };
    let daemon = owner()?;
    let route = route(name, server);
    let begun: BegunLogin =
        output::with_progress("Finding where to log in", || daemon.send("POST", &route, &asked))?;
    if begun.callback_port != callback.port {
        callback = Callback::listen(begun.callback_port)?;
    }

    output::note(format!("{name} has you log in at {}.", begun.host));
    if !begun.scopes.is_empty() {
        output::note(format!("It asks for: {}", cordon_policy::text::line(&begun.scopes.join(" "), 2000)));
    }
    // It goes to standard error, since standard output may be an install's JSON.
    output::note(format!("Open this page:\n{}", begun.url));
    if !options.no_browser && browser::has_display() {
        output::warnings(browser::open_page(&begun.url).err());
    }
    output::note(
        "Waiting for the browser. If it is on another machine, paste the address at which it ends up.",
    );
    let finish = FinishLogin { redirect: callback.wait(&begun.state)? };
    let extension: Extension = output::with_progress("Logging in", || daemon.send("PUT", &route, &finish))?;
    super::announce(&extension, format!("Logged in to {name}. Its tools: {}", extension.tools.len()));
    Ok(extension)
}

fn route(name: &ExtensionName, server: Option<&str>) -> String {
    let query = url::form_urlencoded::Serializer::new(String::new())
        .extend_pairs(server.map(|server| ("server", server)))
        .finish();
    format!("/api/extensions/{name}/login?{query}")
}
