//! The user's cheap model, which has no tools. Needs the `inference` capability.

use std::fmt;

use serde::de::DeserializeOwned;

use crate::__private::bindings::cordon::ext::inference;
use crate::Result;

/// What `downcast_ref` finds in this module's errors.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Error {
    Denied,
    /// There is no model, or the day's calls are used up.
    Unavailable(String),
    Failed(String),
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            // Cordon adds the cause, and the line that mends it, to the result.
            Self::Denied => "the use of a model was refused",
            Self::Unavailable(message) | Self::Failed(message) => message,
        })
    }
}

impl std::error::Error for Error {}

pub fn ask(prompt: &str, system: Option<&str>) -> Result<String> {
    inference::ask(prompt, system).map_err(|error| {
        crate::Error::new(match error {
            inference::Error::Denied(_) => Error::Denied,
            inference::Error::Unavailable(message) => Error::Unavailable(message),
            inference::Error::Failed(message) => Error::Failed(message),
        })
    })
}

/// Gives the first JSON of this type in the answer, whatever stands around it. The prompt must ask for it.
pub fn ask_json<T: DeserializeOwned>(prompt: &str, system: Option<&str>) -> Result<T> {
    let answer = ask(prompt, system)?;
    let starts = [0].into_iter().chain(answer.match_indices(['{', '[']).map(|(at, _)| at).take(20));
    let mut found = starts.filter_map(|at| match answer[at..].starts_with(['{', '[']) {
        true => serde_json::Deserializer::from_str(&answer[at..]).into_iter().next()?.ok(),
        false => serde_json::from_str(&answer).ok(),
    });
    found
        .next()
        .ok_or_else(|| Error::Failed("the model's answer is not the JSON that was asked for".into()).into())
}
