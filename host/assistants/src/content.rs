//! Commands and agents in Cordon's form, which each assistant turns into its own.

use std::path::PathBuf;

use cordon_protocol::Object;
use serde_json::Value;

/// A prompt template, with one assistant's overrides applied.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Command {
    pub name: String,
    pub description: String,
    pub argument_hint: Option<String>,
    pub subtask: bool,
    pub model: Option<Model>,
    pub user_invocable: bool,
    pub only_by_user: bool,
    /// Fields that the user wrote for this assistant alone.
    pub extra: Object,
    /// With `$ARGUMENTS`, and `$1` for the first.
    pub body: String,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Agent {
    pub name: String,
    pub description: String,
    pub model: Option<Model>,
    /// None for all of them.
    pub tools: Option<Vec<String>>,
    pub denied: Vec<String>,
    /// Those of its tools that the user wants to be asked about, where an assistant can.
    pub asked: Vec<String>,
    pub mode: Option<String>,
    pub hidden: bool,
    pub extra: Object,
    pub body: String,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Model {
    /// Named for every assistant, though no name suits them all.
    Shared(String),
    Own(String),
}

/// A file that Cordon makes and owns.
#[derive(Debug, Clone, PartialEq)]
pub struct Generated {
    pub path: PathBuf,
    pub content: Content,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Content {
    Markdown { fields: Object, body: String },
    Toml(Object),
    Script(String),
}

impl Model {
    /// The name, unless it was meant for all and doesn't look like one of this assistant's.
    pub(crate) fn name_if(model: &Option<Self>, suits: fn(&str) -> bool) -> Option<&str> {
        match model.as_ref()? {
            Self::Shared(name) if !suits(name) => None,
            Self::Shared(name) | Self::Own(name) => Some(name),
        }
    }
}

impl Agent {
    pub(crate) fn may_use(&self, tool: &str) -> bool {
        let lists = |tools: &[String]| tools.iter().any(|listed| listed == tool);
        self.tools.as_deref().is_none_or(lists) && !self.denied.iter().any(|denied| denied == tool)
    }

    /// For an assistant that can't take tools away from an agent.
    pub(crate) fn instructions_with_limits(&self) -> String {
        let may_edit = self.may_use("Edit") || self.may_use("Write");
        self.body.clone() + if may_edit { "" } else { "\n\nIn this role you change no files." }
    }
}

impl Generated {
    /// Fields that are null are left out.
    pub(crate) fn markdown(path: PathBuf, fields: Value, body: String) -> Self {
        Self { path, content: Content::Markdown { fields: present(fields), body } }
    }

    pub fn with(mut self, extra: &Object) -> Self {
        if let Content::Markdown { fields, .. } | Content::Toml(fields) = &mut self.content {
            fields.extend(present(extra.clone().into()));
        }
        self
    }

    pub(crate) fn toml(path: PathBuf, fields: Value) -> Self {
        Self { path, content: Content::Toml(present(fields)) }
    }
}

fn present(fields: Value) -> Object {
    let Value::Object(mut fields) = fields else { return Object::new() };
    fields.retain(|_, value| !value.is_null());
    fields
}

/// Replaces each of `$0` to `$9`. An amount such as `$50` or `$1.99` is text.
pub fn replace_positions(body: &str, mut replacement: impl FnMut(u8) -> String) -> String {
    let mut pieces = body.split('$');
    let mut replaced = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.as_bytes() {
            [_, b'0'..=b'9', ..] | [_, b'.' | b',', b'0'..=b'9', ..] => replaced += &format!("${piece}"),
            [position @ b'0'..=b'9', ..] if !replaced.ends_with('\\') && !is_quoted_in_block(&replaced) => {
                replaced += &(replacement(position - b'0') + &piece[1..])
            }
            _ => replaced += &format!("${piece}"),
        }
    }
    replaced
}

/// Whether the text ends inside single quotes in a shell block, where a `$1` is meant for a program such as awk.
fn is_quoted_in_block(text: &str) -> bool {
    text.rsplit_once('`')
        .is_some_and(|(before, block)| before.ends_with('!') && block.matches('\'').count() % 2 == 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_positions_are_replaced() {
        let replaced = replace_positions("$1$2, $3. $50 $1.99 $0 \\$1 $HOME $é $", |at| format!("<{at}>"));
        assert_eq!(replaced, "<1><2>, <3>. $50 $1.99 <0> \\$1 $HOME $é $");
        assert_eq!(
            replace_positions("!`a $1 | awk '$2'` it's $2", |at| format!("<{at}>")),
            "!`a <1> | awk '$2'` it's <2>"
        );
    }
}
