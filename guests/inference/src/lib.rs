//! One question to the user's cheap model.

use cordon_sdk::serde_json::Value;
use cordon_sdk::{Result, arguments, inference, tool};

#[arguments]
#[serde(rename_all = "camelCase")]
struct Ask {
    prompt: String,
    system_prompt: Option<String>,
    /// Fail unless the answer is JSON, and give only that.
    #[serde(default)]
    expect_json: bool,
}

/// Asks the user's cheap model one question. It has no tools, and sees nothing but the prompt.
#[tool(read_only, open_world)]
fn ask(Ask { prompt, system_prompt, expect_json }: Ask) -> Result<String> {
    if !expect_json {
        return inference::ask(&prompt, system_prompt.as_deref());
    }
    let system = format!("{}\nAnswer with JSON and nothing else.", system_prompt.unwrap_or_default());
    Ok(inference::ask_json::<Value>(&prompt, Some(system.trim()))?.to_string())
}

cordon_sdk::export!(ask);
