//! Claude Code's and Codex's plugins as files: marketplaces, manifests, and the copies that assistants load.

mod blocks;
pub mod definition;
pub mod hooks;
pub mod marketplace;
pub mod needs;
pub mod render;

use cordon_home::files::decode_text;
use cordon_policy::text;
use cordon_protocol::Object;

/// Reads a file that must hold a JSON object. The error names the file, and the line.
pub fn read_object(path: &str, content: &[u8]) -> Result<Object, String> {
    let read = || anyhow::Ok(serde_json::from_str(&decode_text(content)?)?);
    read().map_err(|error| {
        format!("{} can't be read: {}", text::line(path, 200), text::line(&error.to_string(), 200))
    })
}
