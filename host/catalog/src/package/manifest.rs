//! Reads `cordon.toml`.

use anyhow::{Result, anyhow, bail};
use cordon_policy::text;
use cordon_protocol::manifest::{FORMAT, Manifest};
use serde_json::Value;

pub const FILE: &str = "cordon.toml";
pub const MAX_SIZE: u64 = 64 << 10;

/// More would scroll the consent screen's top out of sight.
const MAX_CAPABILITIES: usize = 64;

pub fn parse(bytes: &[u8]) -> Result<Manifest> {
    if bytes.len() as u64 > MAX_SIZE {
        bail!("it is larger than 64KiB");
    }
    let source = cordon_home::files::decode_text(bytes)?;
    let located = |error: toml::de::Error| {
        let before = error.span().and_then(|span| source.get(..span.start)).unwrap_or_default();
        let message = text::line(&text::without_type_names(error.message()), 400);
        if message.starts_with("missing field") {
            return anyhow!(
                "{message}; it needs `format = {FORMAT}`, a `name` and a `version`, above any [table]"
            );
        }
        let number = 1 + before.matches('\n').count();
        let line = source.lines().nth(number - 1).unwrap_or_default();
        anyhow!("line {number}: {message}\n  {}", text::line(line, 120))
    };
    // A newer format may have keys that this one doesn't, so its number is read first.
    let table: toml::Table = source.parse().map_err(located)?;
    match table.get("format").and_then(toml::Value::as_integer) {
        Some(format) if format > FORMAT.into() => {
            bail!("it has format {format}, and this Cordon reads format {FORMAT}\n  install a newer Cordon")
        }
        Some(format) if format < 1 => bail!("there is no format {format}; write `format = {FORMAT}`"),
        _ => check(toml::from_str(&source).map_err(located)?),
    }
}

fn check(mut manifest: Manifest) -> Result<Manifest> {
    if manifest.capabilities.len() > MAX_CAPABILITIES {
        bail!("it asks for more than {MAX_CAPABILITIES} capabilities");
    }
    if manifest.version.to_string().len() > 64 {
        bail!("its version is longer than 64 characters");
    }
    cordon_skills::needs::check_packages(&manifest.packages)?;
    manifest.description = text::line(&manifest.description, 300);
    for (capability, reason) in &mut manifest.capabilities {
        *reason = text::line(reason, 200);
        if reason.is_empty() {
            bail!(
                "`{capability}` has no reason; users are shown one, as in \"{capability}\" = \"to find TODO comments\""
            );
        }
    }
    for (key, value) in &manifest.settings {
        let is_plain = key.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        if !is_plain || !(1..=64).contains(&key.len()) {
            let key = text::line(key, 80);
            bail!("the setting `{key}` needs a name of up to 64 letters, digits, `-` and `_`");
        }
        if !is_setting(value) {
            bail!("the setting `{key}` must be a string, a finite number, a boolean or a list of those");
        }
    }
    Ok(manifest)
}

pub fn is_setting(value: &Value) -> bool {
    let is_scalar = |value: &Value| value.is_string() || value.is_number() || value.is_boolean();
    value.as_array().map_or(is_scalar(value), |items| items.iter().all(is_scalar))
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: &str = "format = 1\nname = \"notes\"\nversion = \"0.1.0\"\n";

    #[test]
    fn it_loads_as_windows_saves_it() {
        let text =
            format!("\u{feff}{START}[capabilities]\nkv = \"to \\u001b[2Jremember\"\n").replace('\n', "\r\n");
        let manifest = parse(text.as_bytes()).unwrap();
        assert_eq!(manifest.capabilities[&cordon_policy::Capability::Kv], "to remember");
    }

    #[test]
    fn a_fault_is_named_with_its_line() {
        for (text, cause) in [
            (format!("{START}descripton = \"x\""), "line 4: unknown field `descripton`, expected one of"),
            (format!("{START}instance = \"hot\""), "line 4: unknown variant `hot`"),
            (
                format!("{START}[capabilities]\n\"raed:project\" = \"x\""),
                "line 5: `raed:project` is not a capability",
            ),
            (format!("{START}[capabilities]\nkv = \" \""), "`kv` has no reason"),
            (format!("{START}[settings]\nwhen = 2026-01-01"), "the setting `when` must be"),
            (format!("{START}[settings]\nx = {}{}", "[".repeat(5000), "]".repeat(5000)), "line 5"),
            (START.replace("= 1", "= 2") + "later = true", "format 2"),
            (START.replace("format = 1", ""), "missing field `format`"),
            (START.replace("notes", "My Notes"), "line 2: `My Notes` can't be an extension's name"),
            (START.replace("0.1.0", "1.0"), "line 3"),
        ] {
            let message = parse(text.as_bytes()).unwrap_err().to_string();
            assert!(message.contains(cause), "{cause}: {message}");
        }
    }
}
