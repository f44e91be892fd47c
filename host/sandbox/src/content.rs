//! Turns what a tool returned into a result that is safe to show.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use cordon_egress::Scrubber;
use cordon_policy::text;
use cordon_protocol::Object;
use cordon_protocol::tool::{Content, Resource, ResourceBody, ToolResult};
use serde_json::Value;

use crate::bindings::tools::{Content as Returned, OtherContent};

/// What each piece adds on the wire beside its own bytes.
const PIECE_COST: usize = 32;

pub fn size(returned: &Result<Vec<Returned>, String>) -> usize {
    let piece = |piece: &Returned| match piece {
        Returned::Text(text) | Returned::Structured(text) => text.len(),
        Returned::Image(image) => image.media_type.len() + image.data.len(),
        Returned::Other(other) => other.kind.len() + other.fields.len(),
    };
    match returned {
        Ok(pieces) => pieces.iter().map(piece).sum::<usize>() + PIECE_COST * pieces.len().saturating_sub(1),
        Err(message) => message.len(),
    }
}

pub fn to_result(returned: Result<Vec<Returned>, String>) -> ToolResult {
    let malformed = |why| format!("the tool returned a malformed result: {why}");
    returned.and_then(|pieces| convert(pieces).map_err(malformed)).unwrap_or_else(ToolResult::error)
}

fn convert(pieces: Vec<Returned>) -> Result<ToolResult, String> {
    let mut result = ToolResult::default();
    for piece in pieces {
        match piece {
            Returned::Text(text) => result.content.push(Content::Text { text }),
            Returned::Image(image) => {
                check_media_type(&image.media_type, "image/")?;
                result.content.push(Content::Image {
                    data: BASE64_STANDARD.encode(image.data),
                    mime_type: image.media_type,
                });
            }
            Returned::Structured(json) => {
                let value =
                    serde_json::from_str(&json).map_err(|error| format!("its value is not JSON: {error}"))?;
                if result.structured_content.replace(value).is_some() {
                    return Err("it has more than one structured value".into());
                }
            }
            Returned::Other(other) => result.content.push(convert_other(other)?),
        }
    }
    if let Some(value) = result.structured_content.take() {
        if !result.content.iter().any(|content| matches!(content, Content::Text { .. })) {
            result.content.push(Content::Text { text: text::inert_json(value.to_string()) });
        }
        // Before revision 2026-07-28, MCP takes only an object here.
        result.structured_content =
            Some(if value.is_object() { value } else { serde_json::json!({ "result": value }) });
    }
    Ok(result)
}

fn convert_other(OtherContent { kind, fields }: OtherContent) -> Result<Content, String> {
    if kind != "audio" && kind != "resource" {
        return Ok(Content::Text { text: format!("{kind}: {fields}") });
    }
    let unreadable = |error| format!("its {kind} can't be read: {error}");
    let mut fields: Object = serde_json::from_str(&fields).map_err(unreadable)?;
    fields.insert("type".into(), kind.as_str().into());
    let content = serde_json::from_value(fields.into()).map_err(unreadable)?;
    if let Content::Other(_) = content {
        return Err(format!("its {kind} can't be read: it lacks a field that MCP requires"));
    }
    let encoded = match &content {
        Content::Audio { data, mime_type } => check_media_type(mime_type, "audio/").map(|()| Some(data))?,
        Content::Resource { resource } => {
            resource.mime_type.as_deref().map(|media_type| check_media_type(media_type, "")).transpose()?;
            if let ResourceBody::Blob(data) = &resource.body { Some(data) } else { None }
        }
        _ => None,
    };
    encoded
        .map(|data| BASE64_STANDARD.decode(data))
        .transpose()
        .map_err(|_| format!("its {kind} is not base64"))?;
    Ok(content)
}

fn check_media_type(media_type: &str, family: &str) -> Result<(), String> {
    let is_plain = media_type.len() < 128 && media_type.bytes().all(|byte| (b' '..=b'~').contains(&byte));
    if is_plain && media_type.starts_with(family) && media_type.contains('/') {
        return Ok(());
    }
    Err(format!("`{}` is not a media type of the form {family}…", text::line(media_type, 40)))
}

/// Text loses its escape sequences. A structured value is for programs, so it keeps every character.
pub fn clean(result: &mut ToolResult, scrubber: &Scrubber) {
    let clean = |text: &mut String| {
        if let Cow::Owned(printable) = text::printable(text) {
            *text = printable;
        }
        *text = scrubber.text(std::mem::take(text));
    };
    for content in &mut result.content {
        match content {
            Content::Text { text } => clean(text),
            Content::Resource { resource: Resource { uri, body, .. } } => {
                clean(uri);
                if let ResourceBody::Text(text) = body {
                    clean(text);
                }
            }
            Content::Image { .. } | Content::Audio { .. } | Content::Other(_) => {}
        }
    }
    if let (Some(value), false) = (&mut result.structured_content, scrubber.is_idle()) {
        scrub_value(value, scrubber);
    }
}

fn scrub_value(value: &mut Value, scrubber: &Scrubber) {
    match value {
        Value::String(text) => *text = scrubber.text(std::mem::take(text)),
        Value::Array(items) => items.iter_mut().for_each(|item| scrub_value(item, scrubber)),
        Value::Object(fields) => fields.values_mut().for_each(|field| scrub_value(field, scrubber)),
        _ => {}
    }
}
