//! JSON to WIT values.

use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use cordon_protocol::Object;
use serde_json::Value;
use wasmtime::component::{Type, Val};

use super::{MAX_EXACT, bounds, cases, is_option};

/// A value that its type can't hold. The schema has caught most before this.
pub struct Mismatch {
    /// As a JSON pointer.
    place: String,
    expected: String,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: expected {}", self.place, self.expected)
    }
}

fn expected(what: impl Into<String>) -> Mismatch {
    Mismatch { place: String::new(), expected: what.into() }
}

fn inside(step: impl fmt::Display, result: Result<Val, Mismatch>) -> Result<Val, Mismatch> {
    result.map_err(|mismatch| Mismatch { place: format!("/{step}{}", mismatch.place), ..mismatch })
}

/// A field that is left out counts as null.
pub fn field(object: &Object, name: &str, kind: &Type) -> Result<Val, Mismatch> {
    inside(name, value(object.get(name).unwrap_or(&Value::Null), kind))
}

fn value(json: &Value, kind: &Type) -> Result<Val, Mismatch> {
    let boxed = |value: Val| Some(Box::new(value));
    Ok(match (kind, json) {
        (Type::Bool, Value::Bool(value)) => Val::Bool(*value),
        (Type::U8, _) => Val::U8(integer(json, kind)?),
        (Type::U16, _) => Val::U16(integer(json, kind)?),
        (Type::U32, _) => Val::U32(integer(json, kind)?),
        (Type::U64, _) => Val::U64(integer(json, kind)?),
        (Type::S8, _) => Val::S8(integer(json, kind)?),
        (Type::S16, _) => Val::S16(integer(json, kind)?),
        (Type::S32, _) => Val::S32(integer(json, kind)?),
        (Type::S64, _) => Val::S64(integer(json, kind)?),
        (Type::Float64, _) => Val::Float64(float(json)?),
        (Type::Float32, _) => match float(json)? {
            wide if wide.is_finite() && (wide as f32).is_infinite() => {
                return Err(expected("a number that fits 32 bits"));
            }
            wide => Val::Float32(wide as f32),
        },
        (Type::Char, Value::String(text)) => Val::Char(text.parse().map_err(|_| expected("one character"))?),
        (Type::String, Value::String(text)) => Val::String(text.clone()),
        (Type::List(list), Value::String(text)) if list.ty() == Type::U8 => Val::List(
            BASE64_STANDARD
                .decode(text)
                .map_err(|_| expected("bytes in base64"))?
                .into_iter()
                .map(Val::U8)
                .collect(),
        ),
        (Type::List(list), Value::Array(items)) => Val::List(sequence(items, std::iter::repeat(list.ty()))?),
        (Type::Tuple(tuple), Value::Array(items)) if items.len() == tuple.types().len() => {
            Val::Tuple(sequence(items, tuple.types())?)
        }
        (Type::Record(record), Value::Object(object)) => {
            let fields =
                record.fields().map(|one| Ok((one.name.to_owned(), field(object, one.name, &one.ty)?)));
            Val::Record(fields.collect::<Result<_, _>>()?)
        }
        (Type::Variant(_) | Type::Result(_), Value::Object(object)) => {
            let case =
                cases(kind).into_iter().find(|(name, _)| object.get("tag").is_some_and(|tag| tag == name));
            let (name, payload) = case.ok_or_else(|| expected("a `tag` that names a case"))?;
            let payload =
                payload.map(|payload| field(object, "value", &payload)).transpose()?.and_then(boxed);
            match (kind, name) {
                (Type::Result(_), "ok") => Val::Result(Ok(payload)),
                (Type::Result(_), _) => Val::Result(Err(payload)),
                _ => Val::Variant(name.into(), payload),
            }
        }
        (Type::Enum(names), Value::String(name)) if names.names().any(|known| known == name) => {
            Val::Enum(name.clone())
        }
        (Type::Flags(names), Value::Array(given))
            if given.iter().all(|flag| names.names().any(|name| flag == name)) =>
        {
            Val::Flags(given.iter().filter_map(Value::as_str).map(Into::into).collect())
        }
        (Type::Option(_), Value::Null) => Val::Option(None),
        (Type::Option(option), Value::Object(object)) if is_option(&option.ty()) => {
            Val::Option(boxed(field(object, "some", &option.ty())?))
        }
        (Type::Option(option), _) if !is_option(&option.ty()) => {
            Val::Option(boxed(value(json, &option.ty())?))
        }
        _ => return Err(expected("what the tool's schema describes")),
    })
}

fn sequence(items: &[Value], kinds: impl Iterator<Item = Type>) -> Result<Vec<Val>, Mismatch> {
    items
        .iter()
        .zip(kinds)
        .enumerate()
        .map(|(index, (item, kind))| inside(index, value(item, &kind)))
        .collect()
}

fn integer<T: TryFrom<i128>>(json: &Value, kind: &Type) -> Result<T, Mismatch> {
    let exact = match json {
        Value::String(digits) => digits.parse().ok(),
        // JSON Schema counts 1.0 as an integer. Past the exact range such a number has already lost digits.
        Value::Number(number) => number.as_i128().or_else(|| {
            number
                .as_f64()
                .filter(|float| float.fract() == 0.0 && float.abs() <= MAX_EXACT as f64)
                .map(|float| float as i128)
        }),
        _ => None,
    };
    exact.and_then(|exact| exact.try_into().ok()).ok_or_else(|| {
        let (minimum, maximum) = bounds(kind).unwrap_or_default();
        expected(format!("an integer from {minimum} to {maximum}"))
    })
}

fn float(json: &Value) -> Result<f64, Mismatch> {
    match json.as_str() {
        Some("NaN") => Ok(f64::NAN),
        Some("Infinity") => Ok(f64::INFINITY),
        Some("-Infinity") => Ok(f64::NEG_INFINITY),
        _ => json.as_f64().ok_or_else(|| expected("a number")),
    }
}
