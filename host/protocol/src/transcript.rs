//! A conversation in the one form that hooks see, and the context in which an extension is called.

use std::path::PathBuf;

use cordon_policy::Caller;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// Set for the programs that Cordon starts to ask a model. The hook command does nothing under it.
pub const INFERENCE_VARIABLE: &str = "CORDON_INFERENCE";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub entries: Vec<Entry>,
    pub omitted: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// One of those that `wit/` lists.
    pub kind: String,
    pub text: String,
}

/// Who a tool or a hook is called for.
#[derive(Debug, Clone)]
pub struct CallContext {
    pub caller: Caller,
    /// The conversation, for a `session.end` hook.
    pub ending: Option<Ending>,
}

/// A conversation that has ended.
#[derive(Debug, Clone)]
pub struct Ending {
    pub assistant: &'static str,
    pub id: String,
    pub time: Timestamp,
    /// Free of secrets.
    pub conversation: Conversation,
    /// False once the model has failed too often on it.
    pub has_model: bool,
}

impl CallContext {
    pub fn checkout(&self) -> Option<PathBuf> {
        self.caller.project.as_ref().map(|project| project.checkout.clone())
    }
}

impl From<&Caller> for CallContext {
    fn from(caller: &Caller) -> Self {
        Self { caller: caller.clone(), ending: None }
    }
}
