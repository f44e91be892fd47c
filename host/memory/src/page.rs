//! A Markdown file with front matter, of which Cordon replaces only what it wrote itself.
//!
//! The field `written` holds the length and digest of the text with which Cordon last ended the file. If the file
//! still ends so, that text is its own. All else is kept, as are the lines of the fields that it doesn't set.

use std::path::Path;

use anyhow::Result;
use cordon_config::front_matter::Markdown;
use cordon_protocol::Object;
use serde_json::Value;

const WRITTEN: &str = "written";

/// The digest of these fields, as Cordon last set them.
const DESCRIBED: &str = "described";
const DESCRIPTION: [&str; 3] = ["title", "confidence", "summary"];

#[derive(Debug, Default, Clone, PartialEq)]
pub struct Page {
    /// Each field's lines.
    front: Vec<String>,
    fields: Object,
    pub kept: String,
    pub own: String,
}

impl Page {
    pub fn read(path: &Path) -> Result<Self> {
        Ok(Self::parse(&crate::read(path)?))
    }

    pub fn parse(text: &str) -> Self {
        let (front, body) = split(text);
        let parse = |lines: &str| Markdown::parse(&format!("---\n{lines}---\n")).map(|parsed| parsed.fields);
        // One broken field doesn't hide the others.
        let each = |_| front.iter().filter_map(|field| parse(field).ok()).flatten().collect();
        let mut page = Self { fields: parse(&front.concat()).unwrap_or_else(each), front, ..Self::default() };
        let own = page.text(WRITTEN).and_then(|mark| {
            let own = body.get(body.len().checked_sub(mark.split_once('/')?.0.parse().ok()?)?..)?;
            (mark_of(own) == mark).then_some(own)
        });
        page.own = own.unwrap_or_default().into();
        page.kept = body[..body.len() - page.own.len()].into();
        page
    }

    pub fn is_empty(&self) -> bool {
        self.front.is_empty() && self.body().trim().is_empty()
    }

    pub fn body(&self) -> String {
        format!("{}{}", self.kept, self.own)
    }

    pub fn text(&self, key: &str) -> Option<String> {
        as_text(self.fields.get(key)?)
    }

    pub fn list(&self, key: &str) -> Vec<String> {
        match self.fields.get(key) {
            Some(Value::Array(items)) => items.iter().filter_map(as_text).collect(),
            _ => Vec::from_iter(self.text(key)),
        }
    }

    pub fn title(&self) -> Option<String> {
        let heading =
            || self.body().lines().find_map(|line| Some(line.strip_prefix("# ")?.trim().to_owned()));
        self.text("title").or_else(heading)
    }

    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        let value = value.into();
        if self.fields.get(key) == Some(&value) {
            return;
        }
        let line = format!(
            "{key}: {}\n",
            value.as_str().filter(|text| is_bare(text)).map_or(value.to_string(), Into::into)
        );
        let is_named = |line: &str| line.split_once(':').is_some_and(|(name, _)| name.trim_end() == key);
        match self.front.iter_mut().find(|field| field.lines().any(is_named)) {
            // What couldn't be read stays, as a comment.
            Some(field) if !self.fields.contains_key(key) => {
                *field = field.lines().map(|own| format!("# {own}\n")).chain([line]).collect()
            }
            Some(field) => *field = line,
            None => self.front.push(line),
        }
        self.fields.insert(key.into(), value);
    }

    /// Sets a field unless it is set, since the user may have corrected it.
    pub fn offer(&mut self, key: &str, value: impl Into<Value>) {
        if !self.fields.contains_key(key) {
            self.set(key, value);
        }
    }

    /// Takes the title, the confidence and the summary. Once the user has changed any, all stay.
    pub fn describe(&mut self, values: [String; 3]) {
        let mark = |page: &Self| {
            crate::digest(&DESCRIPTION.map(|key| page.text(key).unwrap_or_default()).join("\n"), 8)
        };
        let is_own = self.text(DESCRIBED) == Some(mark(self))
            || DESCRIPTION.iter().all(|key| !self.fields.contains_key(*key));
        for (key, value) in DESCRIPTION.into_iter().zip(values) {
            if is_own { self.set(key, value) } else { self.offer(key, value) }
        }
        if is_own {
            self.set(DESCRIBED, mark(self));
        }
    }

    /// Adds to a list, and keeps what it had.
    pub fn extend(&mut self, key: &str, more: impl IntoIterator<Item = String>) {
        let mut all = match self.fields.get(key).cloned().unwrap_or_default() {
            Value::Array(items) => items,
            Value::Null => Vec::new(),
            item => vec![item],
        };
        for item in more.into_iter().map(Value::from) {
            if !all.contains(&item) {
                all.push(item);
            }
        }
        self.set(key, all);
    }

    /// From now on its own text is kept too.
    pub fn keep_own(&mut self) {
        self.kept += &std::mem::take(&mut self.own);
    }

    pub fn render(mut self) -> String {
        if !self.own.is_empty() {
            self.own = format!("{}\n", self.own.trim());
            self.set(WRITTEN, mark_of(&self.own));
            while !self.kept.ends_with("\n\n") && self.kept != "\n" {
                self.kept.push('\n');
            }
        }
        format!("---\n{}---\n{}", self.front.concat(), self.body())
    }
}

/// The text under a `##` heading, each time that it occurs.
pub fn sections<'a>(body: &'a str, heading: &str) -> Vec<&'a str> {
    let within = |section: &'a str| {
        let (name, text) = section.trim_start_matches("## ").split_once('\n')?;
        name.trim().eq_ignore_ascii_case(heading).then(|| text.split("\n# ").next().unwrap_or(text).trim())
    };
    body.split("\n## ").filter_map(within).collect()
}

fn mark_of(own: &str) -> String {
    format!("{}/{}", own.len(), crate::digest(own, 8))
}

fn as_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// Whether every reader takes it for this text, or for this date.
fn is_bare(text: &str) -> bool {
    let is_word = text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/')
        && !["true", "false", "null", "yes", "no", "on", "off", "y", "n"]
            .contains(&text.to_lowercase().as_str());
    let is_date = text
        .get(..5)
        .is_some_and(|start| start.ends_with('-') && start[..4].bytes().all(|c| c.is_ascii_digit()));
    (is_word || is_date) && text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c))
}

/// Front matter that never closes is part of the body.
fn split(text: &str) -> (Vec<String>, &str) {
    let (mut rest, mut front) = (text.trim_start(), Vec::<String>::new());
    for (number, line) in text.trim_start().split_inclusive('\n').enumerate() {
        rest = &rest[line.len()..];
        match (number, line.trim_end() == "---", front.last_mut()) {
            (0, true, _) => {}
            (0, false, _) => break,
            (_, true, _) => return (front, rest),
            (_, _, Some(field)) if line.starts_with([' ', '\t', '-', ']', '\r', '\n']) => *field += line,
            _ => front.push(line.into()),
        }
    }
    (Vec::new(), text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rewritten(text: &str, own: &str) -> String {
        let mut page = Page::parse(text);
        page.set("date", "2026-03-04");
        page.own = own.into();
        page.render()
    }

    #[test]
    fn only_its_own_text_is_replaced() {
        let first = rewritten("", "# One");
        let second = rewritten(&first, "# Two");
        assert!(second.ends_with("---\n\n# Two\n") && !second.contains("One"), "{second}");
        let edited = rewritten(&rewritten(&second.replace("Two", "Mine"), "# Three"), "# Four");
        assert!(edited.ends_with("---\n\n# Mine\n\n# Four\n"), "{edited}");
    }

    #[test]
    fn nothing_is_lost_from_a_strange_file() {
        for text in [
            "---\r\n# why\r\nmood:\r\n  - calm\r\nbroken: [\"\r\ncwd: /a\r\n---\r\nText",
            "---\ncwd: /a\nnever closed",
            "\n\nplain\n---\nmore",
        ] {
            let after = rewritten(text, "New");
            assert!(text.lines().all(|line| after.contains(line.trim())), "{after}");
            assert_eq!(Page::parse(&after).text("date").as_deref(), Some("2026-03-04"));
        }
    }

    #[test]
    fn a_field_that_was_edited_or_broken_stays() {
        let described = |text: &str, title: &str| {
            let mut page = Page::parse(text);
            page.describe([title, "low", "About"].map(Into::into));
            page.extend("tags", ["new".into()]);
            page.render()
        };
        let second = described(&described("---\ntags: [\"torn\n---\n", "One"), "Two");
        assert!(second.contains("title: Two\n") && second.contains("torn"), "{second}");
        let edited = described(&described(&second.replace("Two", "Mine"), "Three"), "Four");
        assert!(edited.contains("title: Mine\n"), "{edited}");
    }

    #[test]
    fn any_value_comes_back() {
        for value in ["no", "1e3", "a: b", "/a b#c", "x\n---\ny", "2026-W10", "日本", ""] {
            let mut page = Page::default();
            page.set("cwd", value);
            assert_eq!(Page::parse(&page.render()).text("cwd").as_deref(), Some(value));
        }
    }
}
