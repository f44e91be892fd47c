//! The user's cheap model, which has no tools. Needs the `inference` capability.

use std::fmt;

use serde::de::{self, DeserializeOwned, Deserializer, Visitor};
use serde_json::Value;

use crate::__private::bindings::cordon::ext::inference;
use crate::Result;

/// Each try may read the rest of the answer.
const MAX_STARTS: usize = 20;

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
    let alone = (!answer.starts_with(['{', '['])).then(|| serde_json::from_str(&answer).ok()).flatten();
    let mut values = values_in(&answer).filter(|value| value.is_object() || !is_struct::<T>());
    let found = alone.or_else(|| values.find_map(|value| serde_json::from_value(value).ok()));
    found.ok_or_else(|| Error::Failed("the model's answer is not the JSON that was asked for".into()).into())
}

/// Serde fills a struct from an array too, and would take a citation such as `[1]` for the answer.
fn is_struct<T: DeserializeOwned>() -> bool {
    struct Probe<'a>(&'a mut bool);

    impl<'de> Deserializer<'de> for Probe<'_> {
        type Error = de::value::Error;

        fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Self::Error> {
            Err(de::Error::custom("there is no value"))
        }

        fn deserialize_struct<V: Visitor<'de>>(
            self,
            _: &str,
            _: &[&str],
            visitor: V,
        ) -> Result<V::Value, Self::Error> {
            *self.0 = true;
            self.deserialize_any(visitor)
        }

        serde::forward_to_deserialize_any! {
            bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
            newtype_struct seq tuple tuple_struct map enum identifier ignored_any
        }
    }

    let mut is_struct = false;
    let _ = T::deserialize(Probe(&mut is_struct));
    is_struct
}

/// The objects and arrays in a text, but none that is part of a torn one.
fn values_in(mut text: &str) -> impl Iterator<Item = Value> {
    let next = move || {
        text = &text[text.find(['{', '['])?..];
        let read = serde_json::Deserializer::from_str(text).into_iter().next()?;
        let past = read.as_ref().map_or_else(|error| offset_of(error, text), |_| 1);
        text = &text[text.ceil_char_boundary(past.max(1))..];
        Some(read.ok())
    };
    std::iter::from_fn(next).take(MAX_STARTS).flatten()
}

fn offset_of(error: &serde_json::Error, text: &str) -> usize {
    let above: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    above + error.column().saturating_sub(1)
}
