//! What the owner's arguments and variables say about a server: the folders and hosts that it is to use, and passwords
//! that must not be written to `extensions.json`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cordon_policy::{Capability, EnvName, is_loopback_name};
use cordon_protocol::server::PROJECT;
use cordon_redaction::Redactor;
use url::Url;

/// The ports of databases, whose URLs mostly leave them out.
const PORTS: [(&str, u16); 6] = [
    ("postgres", 5432),
    ("postgresql", 5432),
    ("mysql", 3306),
    ("redis", 6379),
    ("rediss", 6379),
    ("mongodb", 27017),
];

/// SQLite writes files beside a database, whose names start with the database's.
const DATABASES: [&str; 4] = ["db", "sqlite", "sqlite3", "duckdb"];

/// A flag that ends in one of these takes a path.
const PATH_FLAGS: [&str; 4] = ["-file", "-dir", "-directory", "-folder"];

/// Makes paths absolute, since a server starts in each caller's checkout. `.` is that checkout, as it is to an assistant.
/// Moves each password into a variable.
pub fn to_store(
    typed: &[String],
    directory: Option<&Path>,
    variables: &mut BTreeMap<EnvName, String>,
) -> Vec<String> {
    let mut stored: Vec<String> = Vec::new();
    for (index, argument) in typed.iter().enumerate() {
        let (flag, value) = split(argument);
        let label = if flag.is_empty() { index.checked_sub(1).map_or("", |last| &typed[last]) } else { flag };
        let secret = password_in(value).or(Some(value).filter(|value| is_secret(label, value)));
        let path = directory.map(|directory| directory.join(value).components().collect::<PathBuf>());
        let is_path =
            |path: &PathBuf| names_new_file(label, value) || value.contains(['/', '.']) && path.exists();
        let value = match (secret.filter(|secret| !secret.contains("${")), path.filter(is_path)) {
            (Some(secret), _) => {
                let variable: EnvName =
                    format!("ARGUMENT_{}", index + 1).parse().expect("it is a valid name");
                let reference = format!("${{{variable}}}");
                variables.insert(variable, secret.into());
                match secret == value {
                    true => reference,
                    false => value.replacen(&format!(":{secret}@"), &format!(":{reference}@"), 1),
                }
            }
            _ if value == "." || value == "./" => PROJECT.into(),
            (_, Some(path)) if value.contains("..") => {
                cordon_home::files::resolve(&path).to_string_lossy().into()
            }
            (_, Some(path)) => path.to_string_lossy().into(),
            _ => value.into(),
        };
        stored.push(format!("{flag}{value}"));
    }
    stored
}

/// Whether a value is a path even if nothing is there yet. `label` is the flag that it follows.
fn names_new_file(label: &str, value: &str) -> bool {
    let label = label.trim_end_matches('=').to_lowercase();
    let is_labelled = label.starts_with('-') && PATH_FLAGS.iter().any(|word| label.ends_with(word));
    let is_plain = !value.is_empty() && !value.starts_with(['-', '/', '~']) && !value.contains([':', '$']);
    value.starts_with("./") || is_plain && (is_labelled || is_database(value))
}

fn is_database(path: &str) -> bool {
    DATABASES.contains(&cordon_skills::tree::extension_of(path).as_str())
}

/// Splits `--flag=` from its value.
fn split(argument: &str) -> (&str, &str) {
    let at = argument.find('=').filter(|_| argument.starts_with('-')).map_or(0, |at| at + 1);
    argument.split_at(at)
}

fn password_in(url: &str) -> Option<&str> {
    let authority = url.split_once("://")?.1.split('/').next()?;
    Some(authority.rsplit_once('@')?.0.split_once(':')?.1).filter(|password| !password.is_empty())
}

/// `label` is the flag that the value follows.
fn is_secret(label: &str, value: &str) -> bool {
    let label = label.trim_end_matches('=').to_lowercase();
    let is_labelled = label.starts_with('-')
        && ["key", "token", "secret", "password"].iter().any(|word| label.ends_with(word));
    is_labelled && !value.starts_with(['-', '/']) || Redactor::default().redact(value) != value
}

/// The grant that a server needs for what an argument or a variable names. `writes` is false if it only reads.
pub fn grant_for(argument: &str, writes: bool) -> Option<Capability> {
    let value = split(argument).1;
    let access = if writes { "write" } else { "read" };
    if value == PROJECT {
        return format!("{access}:project").parse().ok();
    }
    let path = Path::new(value.strip_prefix("sqlite://").unwrap_or(value));
    if !path.is_absolute() {
        return host_in(value);
    }
    let path = cordon_home::files::resolve(path);
    let grant = match path.is_file() {
        _ if crate::is_in_system(&path) || path.starts_with("/dev") || !path.parent()?.is_dir() => {
            return None;
        }
        _ if is_database(value) => format!("{access}:{}*", path.to_str()?),
        true => format!("read:{}", path.to_str()?),
        false => format!("{access}:{}", path.to_str()?),
    };
    grant.parse().ok()
}

pub fn host_in(url: &str) -> Option<Capability> {
    let url = Url::parse(url).ok()?;
    let host = url.host_str()?;
    let usual = || PORTS.iter().find(|(scheme, _)| *scheme == url.scheme()).map(|(_, port)| *port);
    let port = url.port_or_known_default().or_else(usual)?;
    if is_loopback_name(host) {
        let host = if host == "localhost" { "127.0.0.1" } else { host };
        return format!("net-private:{host}:{port}").parse().ok();
    }
    let is_web = url.port().is_none() && url.scheme().starts_with("http");
    let address = if is_web { host.into() } else { format!("{host}:{port}") };
    format!("net:{address}").parse().or_else(|_| format!("net-private:{address}").parse()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_password_is_stored() {
        let typed =
            ["postgresql://ada:s3cr%40t@db.example.com/app", "--api-key", "abc", "--token=xyz", ".", "stdio"];
        let mut variables = BTreeMap::new();
        let stored = to_store(&typed.map(Into::into), None, &mut variables);
        let expected = [
            "postgresql://ada:${ARGUMENT_1}@db.example.com/app",
            "--api-key",
            "${ARGUMENT_3}",
            "--token=${ARGUMENT_4}",
            "${project}",
            "stdio",
        ];
        assert_eq!(stored, expected);
        assert_eq!(Vec::from_iter(variables.values()), ["s3cr%40t", "abc", "xyz"]);
        assert_eq!(to_store(&stored, None, &mut BTreeMap::new()), stored);
    }

    #[test]
    fn a_file_that_is_yet_to_be_made_is_where_it_was_typed() {
        let typed = [
            "--db-path",
            "test.db",
            "--output-dir=shots",
            "--db",
            ":memory:",
            "--host",
            "a.example",
            "--dir",
            "-v",
        ];
        let stored = to_store(&typed.map(Into::into), Some("/none".as_ref()), &mut BTreeMap::new());
        assert_eq!(stored[..3], ["--db-path", "/none/test.db", "--output-dir=/none/shots"]);
        assert_eq!(stored[3..], typed[3..]);
    }

    #[test]
    fn an_argument_names_its_grant() {
        for (argument, grant) in [
            ("postgresql://ada:${ARGUMENT_1}@localhost/app", Some("net-private:127.0.0.1:5432")),
            ("--url=https://example.com/mcp", Some("net:example.com")),
            ("redis://10.0.0.5", Some("net-private:10.0.0.5:6379")),
            ("http://169.254.169.254/", None),
            ("${project}", Some("write:project")),
            ("--browser=/usr/bin/env", None),
            ("/dev/shm", None),
            ("stdio", None),
        ] {
            assert_eq!(
                grant_for(argument, true).map(|grant| grant.to_string()).as_deref(),
                grant,
                "{argument}"
            );
        }
    }
}
