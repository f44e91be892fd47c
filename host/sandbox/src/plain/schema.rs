//! The JSON Schema of a WIT type.

use std::cell::Cell;

use cordon_protocol::Object;
use serde_json::{Value, json};
use wasmtime::component::Type;
use wasmtime::component::types::ComponentFunc;

use super::docs::Docs;
use super::{MAX_EXACT, bounds, cases, is_option};

/// A few lines of WIT can name a type that unfolds to a million parts.
const MAX_PARTS: usize = 2000;

/// The schema of the arguments, or why the function can't be a tool.
pub fn of_function(function: &ComponentFunc, docs: &Docs) -> Result<Value, String> {
    let builder = Builder { docs, parts: Cell::new(0) };
    function.results().try_for_each(|kind| builder.schema(&kind).map(drop))?;
    builder.object(function.params().map(|(name, kind)| (name, kind, None)))
}

struct Builder<'a> {
    docs: &'a Docs,
    parts: Cell<usize>,
}

impl Builder<'_> {
    fn schema(&self, kind: &Type) -> Result<Value, String> {
        if self.parts.replace(self.parts.get() + 1) > MAX_PARTS {
            return Err(format!("its types have more than {MAX_PARTS} parts"));
        }
        let unsupported = |what| Err(format!("it passes {what}, which has no JSON form"));
        let schema = match kind {
            Type::Bool => json!({ "type": "boolean" }),
            Type::U8 | Type::U16 | Type::U32 | Type::U64 | Type::S8 | Type::S16 | Type::S32 | Type::S64 => {
                integer(kind)
            }
            Type::Float32 | Type::Float64 => {
                json!({ "type": ["number", "string"], "pattern": "^(NaN|-?Infinity)$" })
            }
            Type::Char => json!({ "type": "string", "minLength": 1, "maxLength": 1 }),
            Type::String => json!({ "type": "string" }),
            Type::List(list) if list.ty() == Type::U8 => {
                json!({ "type": "string", "contentEncoding": "base64", "description": "Bytes in base64." })
            }
            Type::List(list) => json!({ "type": "array", "items": self.schema(&list.ty())? }),
            Type::Tuple(tuple) => {
                let items = tuple.types().map(|item| self.schema(&item)).collect::<Result<Vec<_>, _>>()?;
                // `items` allows nothing further here, but some model APIs refuse an array without it.
                json!({ "type": "array", "minItems": items.len(), "maxItems": items.len(), "prefixItems": items, "items": {} })
            }
            Type::Record(record) => self.object(
                record.fields().map(|field| (field.name, field.ty, self.docs.member(kind, field.name))),
            )?,
            Type::Variant(_) | Type::Result(_) => {
                let cases = cases(kind).into_iter().map(|(name, payload)| self.case(kind, name, payload));
                json!({ "type": "object", "anyOf": cases.collect::<Result<Vec<_>, _>>()? })
            }
            Type::Enum(names) => json!({ "type": "string", "enum": names.names().collect::<Vec<_>>() }),
            Type::Flags(names) => {
                let names: Vec<_> = names.names().collect();
                json!({ "type": "array", "items": { "type": "string", "enum": names }, "uniqueItems": true })
            }
            Type::Option(option) if is_option(&option.ty()) => {
                let some = json!({ "some": self.schema(&option.ty())? });
                or_null(
                    json!({ "type": "object", "properties": some, "required": ["some"], "additionalProperties": false }),
                )
            }
            Type::Option(option) => or_null(self.schema(&option.ty())?),
            Type::Own(_) | Type::Borrow(_) => return unsupported("a resource"),
            Type::Stream(_) => return unsupported("a stream"),
            Type::Future(_) => return unsupported("a future"),
            Type::ErrorContext | Type::Map(_) | Type::FixedLengthList(_) => {
                return unsupported("a type newer than WASI 0.2");
            }
        };
        Ok(described(schema, self.docs.of_type(kind)))
    }

    fn object<'a>(
        &self,
        fields: impl Iterator<Item = (&'a str, Type, Option<&'a str>)>,
    ) -> Result<Value, String> {
        let (mut properties, mut required) = (Object::new(), Vec::new());
        for (name, kind, docs) in fields {
            properties.insert(name.into(), described(self.schema(&kind)?, docs));
            required.extend((!is_option(&kind)).then_some(name));
        }
        Ok(
            json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false }),
        )
    }

    fn case(&self, kind: &Type, name: &str, payload: Option<Type>) -> Result<Value, String> {
        let mut schema = self.object(payload.into_iter().map(|payload| ("value", payload, None)))?;
        schema["properties"]["tag"] = json!({ "type": "string", "enum": [name] });
        schema["required"].as_array_mut().into_iter().for_each(|required| required.insert(0, "tag".into()));
        Ok(described(schema, self.docs.member(kind, name)))
    }
}

fn integer(kind: &Type) -> Value {
    let (minimum, maximum) = bounds(kind).unwrap_or_default();
    if maximum <= MAX_EXACT {
        return json!({ "type": "integer", "minimum": minimum, "maximum": maximum });
    }
    json!({
        "type": ["integer", "string"],
        "minimum": minimum,
        "maximum": maximum,
        "pattern": "^-?[0-9]+$",
        "description": format!("From {minimum} to {maximum}. Write a large one as a string."),
    })
}

fn or_null(mut schema: Value) -> Value {
    let mut kinds = schema["type"].as_array().cloned().unwrap_or_else(|| vec![schema["type"].clone()]);
    kinds.push("null".into());
    schema["type"] = kinds.into();
    for (keyword, null) in [("enum", Value::Null), ("anyOf", json!({ "type": "null" }))] {
        if let Some(Value::Array(choices)) = schema.get_mut(keyword) {
            choices.push(null);
        }
    }
    schema
}

/// Puts the docs in front of any description that the schema has.
fn described(mut schema: Value, docs: Option<&str>) -> Value {
    if let Some(docs) = docs {
        schema["description"] =
            schema["description"].as_str().map_or(docs.into(), |own| format!("{docs} {own}")).into();
    }
    schema
}
