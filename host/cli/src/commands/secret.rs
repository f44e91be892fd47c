use std::io::{self, IsTerminal, Read};

use anyhow::{Context, Result};
use cordon_policy::{HostList, HostPattern, SecretName};
use cordon_protocol::secret::{DEFAULT_HEADER, Secret, SecretInfo};
use rustix::termios::{LocalModes, OptionalActions, tcgetattr, tcsetattr};

use crate::connect::owner;
use crate::help::example;
use crate::output::{self, Format};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Store a secret, read from standard input, and bind it to its host
    #[command(after_help = example!(
        "gh auth token | cordon secret set github --host api.github.com",
        "cordon secret set maps --host api.example.com --header 'X-Api-Key: {}' < key.txt"
    ))]
    Set {
        name: SecretName,
        /// The only host that it is sent to, as HOST or HOST:PORT; repeat it for a service that has several
        #[arg(long, required = true, value_delimiter = ',')]
        host: Vec<HostPattern>,
        /// The header that it travels in, with {} for the value
        #[arg(long, default_value = DEFAULT_HEADER)]
        header: String,
    },
    /// List the secrets, without their values
    #[command(after_help = example!("cordon secret list"))]
    List(Format),
    /// Delete a secret
    #[command(after_help = example!("cordon secret remove github"))]
    Remove { name: SecretName },
}

pub fn run(command: Command) -> Result<()> {
    match command {
        Command::Set { name, host, header } => {
            let secret =
                Secret { host: HostList(host), header, value: read_value()?, placeholder_key: String::new() };
            owner()?.send::<()>("PUT", &format!("/api/secrets/{name}"), &secret)?;
            let host = secret.host;
            output::note(format!(
                "Stored `{name}`. Extensions with secret:{name} can have it sent to {host}."
            ));
        }
        Command::List(format) => {
            let secrets: Vec<SecretInfo> = owner()?.get("/api/secrets")?;
            let row = |one: &SecretInfo| [one.name.to_string(), one.host.to_string(), one.header.clone()];
            format.report(&secrets, |secrets| output::table("", secrets.iter().map(row)))?
        }
        Command::Remove { name } => {
            owner()?.delete::<()>(&format!("/api/secrets/{name}"))?;
            output::note(format!("Removed `{name}`."));
        }
    }
    Ok(())
}

pub fn read_value() -> Result<String> {
    let stdin = io::stdin();
    if !stdin.is_terminal() {
        let mut bytes = Vec::new();
        stdin.take(1 << 20).read_to_end(&mut bytes)?;
        return Ok(cordon_home::files::decode_text(&bytes).context("can't read the secret")?.trim().into());
    }
    let usual = tcgetattr(&stdin)?;
    let mut quiet = usual.clone();
    quiet.local_modes.remove(LocalModes::ECHO);
    quiet.local_modes.insert(LocalModes::ECHONL);
    tcsetattr(&stdin, OptionalActions::Now, &quiet)?;
    let value = output::ask("Value (not shown):");
    tcsetattr(&stdin, OptionalActions::Now, &usual)?;
    value
}
