//! Reads an assistant's JSON, in which any field may be missing or have another type.

use serde_json::Value;

/// The items of a list, and none of anything else.
pub fn each(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// A string, and the empty one for anything else.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The text in a list of content blocks.
pub fn text_of(blocks: &Value) -> String {
    let written = each(blocks).filter(|block| block["synthetic"] != true);
    written.filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
}

/// The text of a message's content, which is a string or a list of blocks.
pub fn content_text(content: &Value) -> String {
    content.as_str().map_or_else(|| text_of(content), Into::into)
}
