//! How an assistant starts or reaches an MCP server, with its variables filled in.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;
use serde_json::Value;

use super::Machine;

/// It has no `Debug`, since it holds tokens.
#[derive(Clone, PartialEq, Serialize)]
pub struct Definition {
    pub transport: Transport,
    /// The user's own variables that were filled in, with their values.
    #[serde(skip)]
    pub filled_in: BTreeMap<String, String>,
    /// Whether the server also gets all the variables of the shell that started the assistant.
    #[serde(skip)]
    pub inherits_variables: bool,
}

#[derive(Clone, PartialEq, Serialize)]
pub enum Transport {
    Stdio {
        command: String,
        arguments: Vec<String>,
        variables: BTreeMap<String, String>,
        /// Where it starts, if that isn't the project.
        folder: Option<PathBuf>,
    },
    Remote {
        url: String,
        headers: BTreeMap<String, String>,
    },
}

/// Reads the texts of one entry. An error completes "it stays, since …", and never quotes a value.
pub(super) struct Reader<'a> {
    machine: &'a dyn Machine,
    expand: &'a Expand<'a>,
    filled_in: BTreeMap<String, String>,
}

/// Fills in the references of one assistant's syntax.
pub(super) type Expand<'a> = dyn Fn(&mut Reader, &str) -> Result<String, String> + 'a;

impl<'a> Reader<'a> {
    pub fn new(machine: &'a dyn Machine, expand: &'a Expand<'a>) -> Self {
        Self { machine, expand, filled_in: BTreeMap::new() }
    }

    pub fn variable(&mut self, name: &str) -> Result<String, String> {
        let value = self.machine.variable(name);
        let value = value.ok_or_else(|| format!("it needs the variable {name}, which this shell lacks"))?;
        Ok(self.note(name, value))
    }

    /// Records a value that came from outside the entry.
    pub fn note(&mut self, name: &str, value: String) -> String {
        self.filled_in.insert(name.into(), value.clone());
        value
    }

    /// Replaces each `OPENING…}` in a text. What is filled in is not looked at again.
    pub fn replace(
        &mut self,
        text: &str,
        opening: &str,
        fill: impl Fn(&mut Self, &str) -> Result<String, String>,
    ) -> Result<String, String> {
        let mut filled = String::new();
        let mut rest = text;
        while let Some((before, inside)) = rest.split_once(opening)
            && let Some((reference, after)) = inside.split_once('}')
        {
            filled += before;
            filled += &fill(self, reference)?;
            rest = after;
        }
        Ok(filled + rest)
    }

    pub fn text(&mut self, value: &Value, key: &str) -> Result<String, String> {
        match value {
            Value::String(text) => (self.expand)(self, text),
            Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
            _ => Err(format!("its `{key}` must hold text")),
        }
    }

    pub fn list(&mut self, entry: &Value, key: &str) -> Result<Vec<String>, String> {
        match &entry[key] {
            Value::Null => Ok(Vec::new()),
            Value::Array(items) => items.iter().map(|item| self.text(item, key)).collect(),
            _ => Err(format!("its `{key}` must be a list")),
        }
    }

    pub fn table(&mut self, entry: &Value, key: &str) -> Result<BTreeMap<String, String>, String> {
        match &entry[key] {
            Value::Null => Ok(BTreeMap::new()),
            Value::Object(members) => {
                members.iter().map(|(name, value)| Ok((name.clone(), self.text(value, key)?))).collect()
            }
            _ => Err(format!("its `{key}` must hold names and values")),
        }
    }

    pub fn folder(&mut self, entry: &Value) -> Result<Option<PathBuf>, String> {
        entry.get("cwd").map(|folder| self.text(folder, "cwd").map(Into::into)).transpose()
    }

    /// Reads the `command`, `args`, `env` and `cwd` that most assistants have, or else `url` and its headers.
    pub fn transport(&mut self, entry: &Value, headers: &str) -> Result<Transport, String> {
        if let Some(command) = entry.get("command") {
            return Ok(Transport::Stdio {
                command: self.text(command, "command")?,
                arguments: self.list(entry, "args")?,
                variables: self.table(entry, "env")?,
                folder: self.folder(entry)?,
            });
        }
        self.remote(entry, headers)
    }

    pub fn remote(&mut self, entry: &Value, headers: &str) -> Result<Transport, String> {
        let url = entry.get("url").ok_or("it has neither a `command` nor a `url`")?;
        Ok(Transport::Remote { url: self.text(url, "url")?, headers: self.table(entry, headers)? })
    }

    pub fn finish(self, transport: Transport, inherits_variables: bool) -> Definition {
        Definition { transport, filled_in: self.filled_in, inherits_variables }
    }
}
