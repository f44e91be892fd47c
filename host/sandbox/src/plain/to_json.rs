//! WIT values to JSON.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use wasmtime::component::{Type, Val};

use super::{MAX_EXACT, cases, is_option};

pub fn value(returned: Val, kind: &Type) -> Value {
    match (returned, kind) {
        (Val::Bool(value), _) => value.into(),
        (Val::U8(value), _) => value.into(),
        (Val::U16(value), _) => value.into(),
        (Val::U32(value), _) => value.into(),
        (Val::S8(value), _) => value.into(),
        (Val::S16(value), _) => value.into(),
        (Val::S32(value), _) => value.into(),
        (Val::U64(value), _) if value <= MAX_EXACT => value.into(),
        (Val::S64(value), _) if value.unsigned_abs() <= MAX_EXACT => value.into(),
        (Val::U64(value), _) => value.to_string().into(),
        (Val::S64(value), _) => value.to_string().into(),
        // By way of its shortest text, so that 0.1 doesn't become 0.10000000149.
        (Val::Float32(value), _) => {
            let short = value.to_string().parse::<f64>().ok().filter(|&short| short as f32 == value);
            float(short.unwrap_or(value.into()))
        }
        (Val::Float64(value), _) => float(value),
        (Val::Char(value), _) => value.to_string().into(),
        (Val::String(text) | Val::Enum(text), _) => text.into(),
        (Val::List(items), Type::List(list)) if list.ty() == Type::U8 => {
            let bytes =
                items.into_iter().filter_map(|item| if let Val::U8(byte) = item { Some(byte) } else { None });
            BASE64_STANDARD.encode(bytes.collect::<Vec<_>>()).into()
        }
        (Val::List(items), Type::List(list)) => {
            let kind = list.ty();
            items.into_iter().map(|item| value(item, &kind)).collect()
        }
        (Val::Tuple(items), Type::Tuple(tuple)) => {
            items.into_iter().zip(tuple.types()).map(|(item, kind)| value(item, &kind)).collect()
        }
        (Val::Record(fields), Type::Record(record)) => fields
            .into_iter()
            .zip(record.fields())
            .map(|((name, item), field)| (name, value(item, &field.ty)))
            .collect(),
        (Val::Variant(name, payload), _) => case(&name, payload, kind),
        (Val::Result(Ok(payload)), _) => case("ok", payload, kind),
        (Val::Result(Err(payload)), _) => case("err", payload, kind),
        (Val::Flags(names), _) => names.into(),
        (Val::Option(Some(item)), Type::Option(option)) if is_option(&option.ty()) => {
            json!({ "some": value(*item, &option.ty()) })
        }
        (Val::Option(Some(item)), Type::Option(option)) => value(*item, &option.ty()),
        // `none`. Functions that return any other type were withheld.
        _ => Value::Null,
    }
}

fn case(name: &str, payload: Option<Box<Val>>, kind: &Type) -> Value {
    let payload_kind = cases(kind).into_iter().find(|(case, _)| *case == name).and_then(|(_, kind)| kind);
    match payload.zip(payload_kind) {
        Some((payload, kind)) => json!({ "tag": name, "value": value(*payload, &kind) }),
        None => json!({ "tag": name }),
    }
}

fn float(value: f64) -> Value {
    match value {
        f64::INFINITY => "Infinity".into(),
        f64::NEG_INFINITY => "-Infinity".into(),
        _ if value.is_nan() => "NaN".into(),
        _ => value.into(),
    }
}
