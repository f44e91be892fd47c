//! The headers that repeat parts of a stateless request, so that a gateway can route it without reading its body.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;

use crate::message::Outgoing;

pub const PROTOCOL_VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");

/// The keyword by which a tool's schema asks for an argument in a header.
const ANNOTATION: &str = "x-mcp-header";
/// The keywords whose values are data, where an annotation means nothing.
const DATA_KEYWORDS: [&str; 4] = ["const", "default", "enum", "examples"];

/// For each tool that has any: its headers, with the JSON pointer to the argument that each repeats.
#[derive(Default)]
pub struct ToolHeaders(HashMap<String, HashMap<HeaderName, String>>);

impl ToolHeaders {
    pub fn learn(&mut self, tool: &Value) -> Result<(), &'static str> {
        let name = tool["name"].as_str().unwrap_or_default();
        self.0.remove(name);
        let mut headers = HashMap::new();
        collect(&tool["inputSchema"], Some(""), &mut headers)?;
        if !headers.is_empty() {
            self.0.insert(name.into(), headers);
        }
        Ok(())
    }

    /// A message in a session has none.
    pub fn mirror(&self, request: &Outgoing) -> HeaderMap {
        let Some(version) = request.stateless_version() else { return HeaderMap::new() };
        let mut headers = HeaderMap::new();
        headers.insert(PROTOCOL_VERSION, encode(version));
        headers.insert("mcp-method", encode(request.method()));
        let name = match request.method() {
            "tools/call" | "prompts/get" => request.parameter("name"),
            "resources/read" => request.parameter("uri"),
            _ => None,
        };
        let Some(name) = name else { return headers };
        headers.insert("mcp-name", encode(name));
        for (header, pointer) in
            self.0.get(name).filter(|_| request.method() == "tools/call").into_iter().flatten()
        {
            match request.json["params"]["arguments"].pointer(pointer) {
                Some(Value::String(text)) => headers.insert(header, encode(text)),
                Some(other @ (Value::Number(_) | Value::Bool(_))) => {
                    headers.insert(header, encode(&other.to_string()))
                }
                _ => None,
            };
        }
        headers
    }
}

/// `pointer` leads to the argument that this schema describes. There is none below any keyword but `properties`.
fn collect(
    schema: &Value,
    pointer: Option<&str>,
    headers: &mut HashMap<HeaderName, String>,
) -> Result<(), &'static str> {
    if let Value::Array(schemas) = schema {
        return schemas.iter().try_for_each(|schema| collect(schema, None, headers));
    }
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        match keyword.as_str() {
            ANNOTATION => {
                let pointer = pointer.filter(|pointer| !pointer.is_empty());
                let pointer = pointer.ok_or("x-mcp-header is on something other than a plain property")?;
                if headers.insert(header_for(value, &schema["type"])?, pointer.into()).is_some() {
                    return Err("two properties have the same x-mcp-header");
                }
            }
            "properties" => {
                for (name, property) in value.as_object().into_iter().flatten() {
                    let step = name.replace('~', "~0").replace('/', "~1");
                    collect(
                        property,
                        pointer.map(|pointer| format!("{pointer}/{step}")).as_deref(),
                        headers,
                    )?;
                }
            }
            keyword if DATA_KEYWORDS.contains(&keyword) => {}
            _ => collect(value, None, headers)?,
        }
    }
    Ok(())
}

fn header_for(annotation: &Value, kind: &Value) -> Result<HeaderName, &'static str> {
    let kinds = kind.as_array().map_or(std::slice::from_ref(kind), Vec::as_slice);
    let is_primitive = |kind: &Value| matches!(kind.as_str(), Some("string" | "integer" | "boolean"));
    if !kinds.iter().any(is_primitive) || !kinds.iter().all(|kind| is_primitive(kind) || kind == "null") {
        return Err("x-mcp-header is on a property that is no string, integer or boolean");
    }
    let name = annotation.as_str().filter(|name| !name.is_empty());
    name.and_then(|name| format!("mcp-param-{name}").parse().ok()).ok_or("x-mcp-header is no header's name")
}

/// Uses the specification's Base64 form for text that a header would not carry unchanged.
fn encode(text: &str) -> HeaderValue {
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && text.trim() == text
        && !(text.starts_with("=?base64?") && text.ends_with("?="));
    let value = if is_plain { text.into() } else { format!("=?base64?{}?=", BASE64_STANDARD.encode(text)) };
    HeaderValue::try_from(value).expect("it is printable ASCII")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_plain_text_goes_unencoded() {
        for (text, sent) in [
            ("us west", "us west"),
            (" padded ", "=?base64?IHBhZGRlZCA=?="),
            ("a\nb", "=?base64?YQpi?="),
            ("é", "=?base64?w6k=?="),
            ("=?base64?x?=", "=?base64?PT9iYXNlNjQ/eD89?="),
        ] {
            assert_eq!(encode(text), sent);
        }
    }

    #[test]
    fn a_header_is_declared_only_on_a_plain_primitive_property() {
        let text = json!({ "type": "string", "x-mcp-header": "A" });
        for (properties, is_valid) in [
            (json!({ "a": text, "x-mcp-header": { "default": text } }), true),
            (json!({ "a": { "properties": { "b": text } } }), true),
            (json!({ "a": { "type": ["integer", "null"], "x-mcp-header": "A" } }), true),
            (json!({ "a": text, "b": { "type": "string", "x-mcp-header": "a" } }), false),
            (json!({ "a": { "items": text } }), false),
            (json!({ "a": { "anyOf": [{ "properties": { "b": text } }] } }), false),
            (json!({ "a": { "type": "number", "x-mcp-header": "A" } }), false),
            (json!({ "a": { "type": "string", "x-mcp-header": "A B" } }), false),
            (json!({ "a": { "type": "string", "x-mcp-header": "" } }), false),
        ] {
            let tool = json!({ "name": "t", "inputSchema": { "properties": properties } });
            assert_eq!(ToolHeaders::default().learn(&tool).is_ok(), is_valid, "{properties}");
        }
    }
}
