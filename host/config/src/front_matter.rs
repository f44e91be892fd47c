//! Markdown with YAML front matter, as people really write it: a value that YAML would refuse or cut short
//! is taken as the text that it looks like.

use anyhow::{Result, bail};
use cordon_protocol::Object;
use serde_json::Value;

const MAX_FRONT_MATTER: usize = 64 << 10;

/// Of brackets. The YAML reader's time grows with the square of those that are open.
const MAX_DEPTH: usize = 64;

/// Their values are prose, in which `[a]` is no list, `#12` no comment and `yes` no truth value.
const TEXT_KEYS: [&str; 3] = ["name", "description", "argument-hint"];

#[derive(Debug, Clone, PartialEq)]
pub struct Markdown {
    pub fields: Object,
    pub body: String,
}

impl Markdown {
    /// A text without front matter is all body.
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let lines: Vec<&str> = text.split('\n').collect();
        let is_fence = |line: &&str| line.trim_end().len() >= 3 && line.trim_end().bytes().all(|c| c == b'-');
        let Some(open) =
            lines.iter().position(|line| !line.trim().is_empty()).filter(|&at| is_fence(&lines[at].trim()))
        else {
            return Ok(Self { fields: Object::new(), body: text.trim().into() });
        };
        let Some(length) =
            lines[open + 1..].iter().position(|line| is_fence(line) || line.trim_end() == "...")
        else {
            bail!("the front matter that opens on line {} has no closing `---`", open + 1);
        };
        let (front, body) = lines[open + 1..].split_at(length);
        if front.iter().map(|line| line.len() + 1).sum::<usize>() > MAX_FRONT_MATTER {
            bail!("the front matter is larger than 64KiB");
        }
        let opened = |open: usize, byte| {
            Some((open + usize::from(b"[{".contains(&byte))).saturating_sub(b"]}".contains(&byte).into()))
                .filter(|open| *open <= MAX_DEPTH)
        };
        if front.iter().flat_map(|line| line.bytes()).try_fold(0, opened).is_none() {
            bail!("the front matter nests more than {MAX_DEPTH} deep");
        }
        // The blank lines make a fault's line number the file's.
        let fields = match yaml_serde::from_str(&("\n".repeat(open + 1) + &mended(front)))? {
            Value::Object(fields) => fields,
            Value::Null => Object::new(),
            _ => bail!("the front matter must be lines of `key: value`"),
        };
        Ok(Self { fields, body: body[1..].join("\n").trim_start_matches('\n').trim_end().into() })
    }

    /// For front matter that [`Markdown::parse`] refuses: only the name and the description, each from its own line.
    pub fn salvage(text: &str) -> Self {
        let lines: Vec<&str> = text.trim_start().lines().skip(1).collect();
        let end = lines
            .iter()
            .position(|line| line.trim_end() == "---")
            .or_else(|| lines.iter().position(|line| line.trim().is_empty()));
        let (front, body) = lines
            .split_at(end.unwrap_or_else(|| lines.iter().take_while(|line| split(line).is_some()).count()));
        let named = front
            .iter()
            .filter_map(|line| split(line))
            .filter(|(head, key, _)| TEXT_KEYS.contains(key) && head.starts_with(key));
        let fields =
            named.map(|(_, key, value)| (key.to_owned(), value.trim_matches(['"', '\'']).into())).collect();
        Self { fields, body: body[usize::from(end.is_some())..].join("\n").trim().into() }
    }

    /// Each value is JSON, which every YAML reader takes the same way.
    pub fn render(&self, comment: &str) -> String {
        let mut text = String::from("---\n");
        write_fields(&mut text, &self.fields, "");
        format!("{text}# {comment}\n---\n\n{}\n", self.body)
    }
}

fn write_fields(text: &mut String, fields: &Object, indent: &str) {
    for (key, value) in fields {
        let key = if is_word(key) { key.clone() } else { quoted(key) };
        match value {
            Value::Object(inner) if !inner.is_empty() => {
                *text += &format!("{indent}{key}:\n");
                write_fields(text, inner, &format!("{indent}  "));
            }
            Value::String(word) if is_word(word) && !is_keyword(word) => {
                *text += &format!("{indent}{key}: {word}\n")
            }
            _ => *text += &format!("{indent}{key}: {}\n", as_json(value)),
        }
    }
}

fn is_word(word: &str) -> bool {
    word.starts_with(char::is_alphabetic) && word.chars().all(is_key_character) && !word.contains("---")
}

fn is_key_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '-' || c == '_'
}

fn is_keyword(word: &str) -> bool {
    ["true", "false", "null", "yes", "no", "on", "off", "y", "n"]
        .iter()
        .any(|key| word.eq_ignore_ascii_case(key))
}

fn quoted(text: &str) -> String {
    as_json(&text.into())
}

/// Some readers end the front matter at any `---`, and YAML forbids a few characters that JSON allows.
fn as_json(value: &Value) -> String {
    let escape = |c: char| match c {
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}' => {
            format!("\\u{:04x}", u32::from(c))
        }
        _ => c.into(),
    };
    value.to_string().chars().map(escape).collect::<String>().replace("---", "--\\u002d")
}

/// The same lines, with each value that needs it in quotes.
fn mended(lines: &[&str]) -> String {
    let untabbed = |line: &&str| {
        let rest = line.trim_start_matches([' ', '\t', '\u{a0}']);
        line[..line.len() - rest.len()].replace('\t', "  ").replace('\u{a0}', " ") + rest
    };
    let lines: Vec<String> = lines.iter().map(untabbed).collect();
    let indent = |line: &str| line.len() - line.trim_start_matches(' ').len();
    let (mut mended, mut at) = (String::new(), 0);
    while let Some(line) = lines.get(at) {
        let Some((head, key, value)) = split(line) else {
            mended += &format!("{line}\n");
            at += 1;
            continue;
        };
        let depth = if key.is_empty() { indent(line) } else { head.find(key).unwrap_or(0) };
        let continues = |next: &&String| {
            next.trim().is_empty() || indent(next) > depth || next.trim_start().starts_with([']', '}'])
        };
        let more = &lines[at + 1..][..lines[at + 1..].iter().take_while(continues).count()];
        let whole = more.iter().fold(format!("{head} {value}\n"), |whole, next| whole + next + "\n");
        let is_prose = TEXT_KEYS.contains(&key) && !value.starts_with(['"', '\'', '|', '>']);
        let is_prose = is_prose || value == "~";
        let is_alias = value.len() > 1 && value.starts_with('*') && value[1..].chars().all(is_key_character);
        if is_prose || !is_alias && yaml_serde::from_str::<Value>(&whole).is_err() {
            let pieces = [value].into_iter().chain(more.iter().map(|next| next.trim()));
            let text = pieces.filter(|piece| !piece.is_empty()).collect::<Vec<_>>().join(" ");
            mended += &format!("{head} {}{}", quoted(&text), "\n".repeat(1 + more.len()));
        } else {
            mended += &whole;
        }
        at += 1 + more.len();
    }
    mended
}

/// A line with a value: up to its `:` or `-`, its key, and the value.
fn split(line: &str) -> Option<(&str, &str, &str)> {
    let entry = line.trim_start();
    let item = entry.strip_prefix("- ").map(str::trim_start);
    let keyed = item.unwrap_or(entry).split_once(':').filter(|(key, value)| {
        let is_key = !key.is_empty() && key.trim_end().chars().all(is_key_character);
        is_key && (item.is_none() || value.is_empty() || value.starts_with(' '))
    });
    let (key, value) = match keyed {
        Some((key, value)) => (key.trim_end(), value),
        None => ("", item?),
    };
    let is_value =
        !value.trim().is_empty() && (!value.trim_start().starts_with('#') || TEXT_KEYS.contains(&key));
    let is_quoted = value.trim_start().starts_with(['"', '\'']) && value.trim_end().ends_with(['"', '\'']);
    let text = if key == "name" && !is_quoted { value.split(" #").next().unwrap_or(value) } else { value };
    is_value.then(|| (line[..line.len() - value.len()].trim_end(), key, text.trim()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn loose_front_matter_gives_what_was_meant() {
        for (front, expected) in [
            ("description: Use when: always", json!({ "description": "Use when: always" })),
            ("description: Fix entry #12", json!({ "description": "Fix entry #12" })),
            ("description: \"Fast\" and good", json!({ "description": "\"Fast\" and good" })),
            ("description: 'a' # note", json!({ "description": "a" })),
            ("description:no space", json!({ "description": "no space" })),
            ("description: one\n  two: three\nx: 1", json!({ "description": "one two: three", "x": 1 })),
            ("description: >\n  a: b\n\n  c\nx: 1", json!({ "description": "a: b\nc\n", "x": 1 })),
            ("name: 2048 # mine\ncwd: ~", json!({ "name": "2048", "cwd": "~" })),
            ("name: \"a #1\"", json!({ "name": "a #1" })),
            ("argument-hint: [a] [b]", json!({ "argument-hint": "[a] [b]" })),
            ("argument-hint: [branch|#pr]", json!({ "argument-hint": "[branch|#pr]" })),
            ("cwd:\n- *\n- ~/a # mine", json!({ "cwd": ["*", "~/a"] })),
            ("cwd: [\n  a,\n  b\n]", json!({ "cwd": ["a", "b"] })),
            ("p:\n\tc:\n\t\targument-hint: [a]", json!({ "p": { "c": { "argument-hint": "[a]" } } })),
            (
                "l:\n  - name: a\n    x: 1\n  - http://b",
                json!({ "l": [{ "name": "a", "x": 1 }, "http://b"] }),
            ),
            ("a: &x [1]\nb: *x", json!({ "a": [1], "b": [1] })),
            ("# nothing", json!({})),
        ] {
            for ending in ["\n", "\r\n"] {
                let parsed =
                    Markdown::parse(&format!("\n--- \n{front}\n---\n\nbody\n---\n").replace('\n', ending));
                let Markdown { fields, body } = parsed.unwrap();
                assert_eq!(
                    (Value::Object(fields), body.as_str()),
                    (expected.clone(), "body\n---"),
                    "{front}"
                );
            }
        }
    }

    #[test]
    fn a_fault_names_its_line() {
        for (text, cause) in [
            ("---\na: 1\n", "line 1 has no closing"),
            ("---\ndescription: a\n  b\nx: 1\n- y\n---", "line 5"),
            (&format!("---\na: {}\n---", "[".repeat(20_000)), "nests more than 64 deep"),
            ("---\njust words\n---", "`key: value`"),
            (&format!("---\n{}---", "a: 1\n".repeat(20_000)), "64KiB"),
        ] {
            let error = Markdown::parse(text).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn what_is_rendered_is_strict_yaml_with_the_same_values() {
        let fields = json!({
            "a": "no", "b": "x: [y]\n---\n\u{85}#", "c": { "*": "deny" }, "d": ["e", "---\u{7f}"], "f": true,
            "g": "-----", "h---i": "j---k",
        });
        let markdown = Markdown { fields: fields.as_object().unwrap().clone(), body: "text".into() };
        let rendered = markdown.render("note");
        assert_eq!(yaml_serde::from_str::<Value>(rendered.split("---").nth(1).unwrap()).unwrap(), fields);
        assert_eq!(Markdown::parse(&rendered).unwrap(), markdown);
    }
}
