//! Cordon's types as the MCP library's.

use cordon_policy::text;
use cordon_protocol::tool::{Content, Hints, Resource, ResourceBody, Tool, ToolResult};
use cordon_protocol::{Error, ErrorCode};
use rmcp::ErrorData;
use rmcp::model::{self, CallToolResult, ContentBlock, ResourceContents, ToolAnnotations};
use serde::Deserialize;
use serde_json::Value;

pub fn tool(tool: Tool) -> model::Tool {
    let mut listed = model::Tool::new(tool.name.to_string(), tool.description, tool.input_schema);
    for (field, value) in tool.other {
        match (field.as_str(), value) {
            ("title", Value::String(title)) => listed.title = Some(title),
            ("outputSchema", Value::Object(schema)) => listed.output_schema = Some(schema.into()),
            ("_meta", meta) => listed.meta = serde_json::from_value(meta).ok(),
            _ => {}
        }
    }
    if tool.annotations == Hints::default() {
        return listed;
    }
    let Hints { title, read_only_hint, destructive_hint, idempotent_hint, open_world_hint } =
        tool.annotations;
    let hints =
        ToolAnnotations::from_raw(title, read_only_hint, destructive_hint, idempotent_hint, open_world_hint);
    listed.annotate(hints)
}

/// Refusals follow the tool's own content, so that the model can tell the user what to allow.
pub fn result(result: ToolResult) -> CallToolResult {
    let mut structured = result.structured_content;
    let mut texts = Vec::new();
    if !result.refusals.is_empty() {
        // Claude Code and Codex give the model nothing but the structured result if there is one, so it goes as text.
        let untold =
            structured.take().filter(|value| !result.content.iter().any(|block| is_text_of(block, value)));
        texts.extend(untold.map(|value| text::inert_json(value.to_string())));
        texts.push(result.refusals.join("\n"));
    }
    let blocks =
        result.content.into_iter().map(content).chain(texts.into_iter().map(ContentBlock::text)).collect();
    let mut converted =
        if result.is_error { CallToolResult::error(blocks) } else { CallToolResult::success(blocks) };
    converted.structured_content = structured;
    converted
}

/// A value that is no object is wrapped in one, with a single field.
fn is_text_of(block: &Content, value: &Value) -> bool {
    let Content::Text { text } = block else { return false };
    let told = [serde_json::from_str(text).unwrap_or_default(), Value::from(text.as_str())];
    let unwrapped =
        value.as_object().filter(|fields| fields.len() == 1).and_then(|fields| fields.values().next());
    told.iter().any(|told| told == value || Some(told) == unwrapped)
}

fn content(content: Content) -> ContentBlock {
    match content {
        Content::Text { text } => ContentBlock::text(text),
        Content::Image { data, mime_type } => ContentBlock::image(data, mime_type),
        Content::Audio { data, mime_type } => ContentBlock::audio(data, mime_type),
        Content::Other(fields) => {
            let block = Value::from(fields);
            ContentBlock::deserialize(&block).unwrap_or_else(|_| ContentBlock::text(block.to_string()))
        }
        Content::Resource { resource: Resource { uri, mime_type, body } } => {
            let contents = match body {
                ResourceBody::Text(text) => ResourceContents::text(text, uri),
                ResourceBody::Blob(blob) => ResourceContents::blob(blob, uri),
            };
            ContentBlock::resource(match mime_type {
                Some(mime_type) => contents.with_mime_type(mime_type),
                None => contents,
            })
        }
    }
}

pub fn error(error: Error) -> ErrorData {
    match error.code {
        ErrorCode::NotFound => ErrorData::invalid_params(error.message, None),
        _ => ErrorData::internal_error(error.message, None),
    }
}

pub fn resource_error(failure: Error, uri: &str) -> ErrorData {
    match failure.code {
        ErrorCode::NotFound => {
            ErrorData::resource_not_found(failure.message, Some(serde_json::json!({ "uri": uri })))
        }
        ErrorCode::Invalid => ErrorData::invalid_params(failure.message, None),
        _ => error(failure),
    }
}
