//! The format of `patterns.yaml`, and the limits that keep reading it cheap.

use std::fmt;
use std::marker::PhantomData;

use cordon_sdk::serde::de::{Error, SeqAccess, Visitor};
use cordon_sdk::serde::{Deserialize, Deserializer};

const MAX_FILE: usize = 256 << 10;

// Aliases let a small file repeat a large value, so what is read is bounded as well.
const MAX_ENTRIES: usize = 1000;
const MAX_TEXT: usize = 1000;

/// The YAML reader's time grows with the square of the open brackets.
const MAX_BRACKETS: usize = 100;

#[derive(Default, Deserialize)]
#[serde(
    crate = "cordon_sdk::serde",
    default,
    deny_unknown_fields,
    expecting = "`version`, `bash` and `paths`"
)]
pub struct File {
    version: Option<Text>,
    pub bash: Option<Commands>,
    pub paths: Option<Paths>,
}

#[derive(Default, Deserialize)]
#[serde(
    crate = "cordon_sdk::serde",
    default,
    deny_unknown_fields,
    expecting = "`blocked`, `confirm` and `alert`"
)]
pub struct Commands {
    pub blocked: Option<List<Command>>,
    pub confirm: Option<List<Command>>,
    pub alert: Option<List<Command>>,
}

#[derive(Deserialize)]
#[serde(crate = "cordon_sdk::serde", deny_unknown_fields, expecting = "`pattern` and `reason`")]
pub struct Command {
    pub pattern: Text,
    pub reason: Option<Text>,
    /// The rule's name. Without one it is named after its reason.
    pub id: Option<Text>,
}

#[derive(Default, Deserialize)]
#[serde(
    crate = "cordon_sdk::serde",
    default,
    deny_unknown_fields,
    rename_all = "camelCase",
    expecting = "lists such as `zeroAccess`"
)]
pub struct Paths {
    pub zero_access: Option<List<Text>>,
    pub read_only: Option<List<Text>>,
    pub confirm_write: Option<List<Text>>,
    pub no_delete: Option<List<Text>>,
}

pub struct Text(pub String);
pub struct List<T>(pub Vec<T>);

impl File {
    pub fn read(text: &str) -> Result<Self, String> {
        if text.len() > MAX_FILE {
            return Err(format!("it is larger than {} KiB", MAX_FILE >> 10));
        }
        let mut open = 0usize;
        for (line, number) in text.lines().zip(1..) {
            for byte in line.bytes() {
                open =
                    (open + usize::from(b"[{".contains(&byte))).saturating_sub(b"]}".contains(&byte).into());
                if open > MAX_BRACKETS {
                    return Err(format!("it is nested too deeply at line {number}"));
                }
            }
        }
        // Pasting from a page brings no-break spaces, and editors indent with tabs, which YAML forbids.
        let text = text.replace('\u{a0}', " ");
        let untabbed = |line: &str| {
            let rest = line.trim_start_matches([' ', '\t']);
            line[..line.len() - rest.len()].replace('\t', "  ") + rest
        };
        let file = yaml_serde::from_str::<Option<Self>>(
            &text.split_inclusive('\n').map(untabbed).collect::<String>(),
        );
        let file = file.map_err(|error| with_line(&error))?.unwrap_or_default();
        match &file.version {
            Some(Text(version))
                if version.split('.').next().and_then(|major| major.parse().ok()) > Some(1u32) =>
            {
                Err(format!("it has version {version}, and this Cordon reads version 1"))
            }
            _ => Ok(file),
        }
    }
}

/// The reader leaves the place out when it is the very start.
fn with_line(error: &yaml_serde::Error) -> String {
    let mut message = error.to_string();
    let line = error.location().map_or(1, |location| location.line());
    // It may quote a value of any length.
    message.truncate(message.floor_char_boundary(400));
    if message.contains(" at line ") { message } else { format!("{message} at line {line}") }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Bounded;
        impl Visitor<'_> for Bounded {
            type Value = Text;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("text")
            }

            fn visit_str<E: Error>(self, text: &str) -> Result<Text, E> {
                match text.len() {
                    0..=MAX_TEXT => Ok(Text(text.into())),
                    _ => Err(E::custom(format!("it is longer than {MAX_TEXT} bytes"))),
                }
            }
        }
        deserializer.deserialize_str(Bounded)
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Bounded<T>(PhantomData<T>);
        impl<'de, T: Deserialize<'de>> Visitor<'de> for Bounded<T> {
            type Value = List<T>;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a list")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut entries: A) -> Result<List<T>, A::Error> {
                let mut list = Vec::new();
                for _ in 0..=MAX_ENTRIES {
                    // A dash with nothing after it is no entry.
                    let Some(entry) = entries.next_element::<Option<T>>()? else { return Ok(List(list)) };
                    list.extend(entry);
                }
                Err(Error::custom(format!("it has more than {MAX_ENTRIES} entries")))
            }
        }
        deserializer.deserialize_seq(Bounded(PhantomData))
    }
}
