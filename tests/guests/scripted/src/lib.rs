//! Implements `tools` without the SDK, and offers whatever its `tools` setting says, however malformed.
//!
//! The setting is the text of a JSON list. Each tool has a `name`, and may have a `description`, a `schema`
//! and `hints` (JSON, or a string to pass as it is), `progress` (a list of `[done, total]`), and an `error`
//! or `content`. A piece of content is `{"text": …}`, `{"image": [bytes], "type": …}`, `{"structured": …}`
//! or `{"kind": …, "fields": …}`. With neither, a tool returns its arguments.

use serde_json::{Value, json};

use crate::exports::cordon::ext::tools::{Content, Guest, Image, OtherContent, Tool};

wit_bindgen::generate!({ path: "../../../wit/0.1.0", world: "tool-extension" });

struct Scripted;

fn script() -> Vec<Value> {
    let setting: String = serde_json::from_str(&cordon::ext::settings::get("tools").unwrap()).unwrap();
    serde_json::from_str(&setting).unwrap()
}

fn raw(value: Option<&Value>, default: Value) -> String {
    let value = value.unwrap_or(&default);
    value.as_str().map_or(value.to_string(), Into::into)
}

impl Guest for Scripted {
    fn list_tools() -> Vec<Tool> {
        let listed = |tool: &Value| Tool {
            name: raw(tool.get("name"), json!("")),
            description: raw(tool.get("description"), json!("A scripted tool.")),
            input_schema: raw(tool.get("schema"), json!({ "type": "object" })),
            hints: raw(tool.get("hints"), json!({})),
        };
        script().iter().map(listed).collect()
    }

    fn call_tool(name: String, arguments: String) -> Result<Vec<Content>, String> {
        let tool = script().into_iter().find(|tool| tool["name"] == name).unwrap();
        for step in tool["progress"].as_array().into_iter().flatten() {
            cordon::ext::progress::report(step[0].as_f64().unwrap(), step[1].as_f64(), None);
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        if let Some(error) = tool["error"].as_str() {
            return Err(error.into());
        }
        Ok(tool["content"]
            .as_array()
            .map_or(vec![Content::Text(arguments)], |pieces| pieces.iter().map(piece).collect()))
    }
}

fn piece(piece: &Value) -> Content {
    let field = |name: &str| raw(piece.get(name), Value::Null);
    match piece.get("image") {
        Some(bytes) => Content::Image(Image {
            media_type: field("type"),
            data: serde_json::from_value(bytes.clone()).unwrap(),
        }),
        None if piece.get("text").is_some() => Content::Text(field("text")),
        None if piece.get("structured").is_some() => Content::Structured(field("structured")),
        None => Content::Other(OtherContent { kind: field("kind"), fields: field("fields") }),
    }
}

#[cfg(target_family = "wasm")]
export!(Scripted);
