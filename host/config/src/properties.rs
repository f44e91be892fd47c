//! What must hold for any input. Each function panics where it doesn't.

use cordon_protocol::Object;
use serde_json::{Value, json};

use crate::front_matter::Markdown;

/// Escaped in four values, a longer text could pass the limit on front matter.
const MAX_TEXT: usize = 2048;

/// The limit on nesting counts quoted brackets too, so with four values and a list more could pass it.
const MAX_BRACKETS: usize = 15;

/// YAML takes a key of up to 1024 characters, and an escape has six.
const MAX_KEY: usize = 160;

/// The input is a file, the lines between its fences, and the text of a value. Line endings don't matter, and what is
/// rendered means the same to a strict reader.
pub fn front_matter(input: &[u8]) {
    let text = String::from_utf8_lossy(input).into_owned();
    for file in [text.clone(), format!("---\n{text}\n---\nbody\n")] {
        let parsed = Markdown::parse(&file).ok();
        if !file.contains('\r') {
            assert_eq!(Markdown::parse(&file.replace('\n', "\r\n")).ok(), parsed);
        }
        let markdown = parsed.unwrap_or_else(|| {
            let salvaged = Markdown::salvage(&file);
            let is_prose = |key: &String| ["name", "description", "argument-hint"].contains(&key.as_str());
            assert!(salvaged.fields.keys().all(is_prose), "{salvaged:?}");
            salvaged
        });
        if !has_long_key(&Value::Object(markdown.fields.clone())) {
            is_rendered_strictly(&markdown);
        }
    }
    if text.len() <= MAX_TEXT && text.matches(['[', '{']).count() <= MAX_BRACKETS {
        let fields = json!({ "name": text, "description": text, "list": [text], "inner": { "note": text } });
        let markdown = Markdown { fields: fields.as_object().unwrap().clone(), body: "body".into() };
        is_rendered_strictly(&markdown);
        assert_eq!(Markdown::parse(&markdown.render("note")).unwrap(), markdown);
    }
}

/// Reads it as the least careful assistant does: up to the next `---`, wherever that is.
fn is_rendered_strictly(markdown: &Markdown) {
    let rendered = markdown.render("note");
    let (front, body) = rendered.strip_prefix("---").and_then(|rest| rest.split_once("---")).unwrap();
    let fields = match yaml_serde::from_str::<Value>(front) {
        Ok(Value::Object(fields)) => fields,
        Ok(Value::Null) => Object::new(),
        other => panic!("{rendered:?} reads as {other:?}"),
    };
    assert_eq!((&fields, body.trim()), (&markdown.fields, markdown.body.trim()), "{rendered:?}");
}

fn has_long_key(value: &Value) -> bool {
    match value {
        Value::Object(members) => {
            members.iter().any(|(key, inner)| key.len() > MAX_KEY || has_long_key(inner))
        }
        Value::Array(items) => items.iter().any(has_long_key),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn front_matter() {
        #[rustfmt::skip]
        let pieces = [
            "\nname: ", "\ndescription: ", "\ndescription: ", "\nargument-hint: ", "\nx: ", "\ny: ", "\nz:\n  k: ",
            "\nl:\n- ", "\n  ", "\n\t", "word", "word", " ", ": ", " #", "\"", "'", "[a, b]", "{a: 1}", "[", "|\n  ", "~",
            "&a ", "*a", "no", "1.5", "--", "---", "\\", "é", "\u{85}", "\u{2028}",
        ];
        cordon_seeded::run(300, 7, &pieces, super::front_matter);
    }
}
