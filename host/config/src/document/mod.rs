//! A settings file that is someone else's. It is changed as a value, and only what differs is rewritten, so
//! comments, order and layout stay.

mod json;
mod toml;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use cordon_home::files;
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

/// One assistant keeps its history in its settings.
const MAX_SIZE: u64 = 64 << 20;

const BOM: &str = "\u{feff}";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    /// With comments, and nothing else that JSON lacks.
    Json,
    /// With trailing commas too.
    LooseJson,
    Toml,
}

#[derive(Debug, Clone)]
pub struct Document {
    pub path: PathBuf,
    syntax: Syntax,
    /// None if there is no file.
    pub text: Option<String>,
    /// Always an object.
    pub value: Value,
}

impl Document {
    pub fn read(path: &Path, syntax: Syntax) -> Result<Self> {
        let text = match files::read_bounded(path, MAX_SIZE) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error.into()),
            Ok(bytes) if syntax == Syntax::LooseJson => files::decode_text(&bytes).map(Some),
            Ok(bytes) => String::from_utf8(bytes).map(Some).map_err(|_| anyhow!("it is not UTF-8")),
        };
        text.and_then(|text| Self::parse(path, syntax, text))
            .map_err(|why| anyhow!("can't use {}: {why:#}", path.display()))
    }

    pub fn parse(path: &Path, syntax: Syntax, text: Option<String>) -> Result<Self> {
        let body = text.as_deref().unwrap_or_default().trim_start_matches(BOM);
        let value = match syntax {
            Syntax::Toml => toml::parse(body)?,
            _ => json::parse(body, syntax)?,
        };
        ensure!(value.is_object(), "it must hold one object, as in {{\"key\": \"value\"}}");
        Ok(Self { path: path.into(), syntax, text, value })
    }

    /// The same file with another text.
    pub fn with_text(&self, text: Option<String>) -> Result<Self> {
        Self::parse(&self.path, self.syntax, text)
    }

    /// The same file, holding `value`.
    pub fn with_value(&self, value: &Value) -> Result<Self> {
        if *value == self.value {
            return Ok(self.clone());
        }
        let old = self.text.as_deref().unwrap_or_default();
        let body = old.trim_start_matches(BOM);
        let patched = match self.syntax {
            Syntax::Toml => with_trivia_of(body, &toml::patch(body, &self.value, value)?),
            _ => json::patch(body, self.syntax, &self.value, value)?,
        };
        match self.with_text(Some(old[..old.len() - body.len()].to_owned() + &patched)) {
            Ok(changed) if changed.value == *value => Ok(changed),
            _ => bail!(
                "can't change {} without damaging the rest of it\n  make the change by hand",
                self.path.display()
            ),
        }
    }

    /// Whether a reader of plain JSON would refuse it.
    pub fn has_comments(&self) -> bool {
        let body = self.text.as_deref().unwrap_or_default().trim_start_matches(BOM);
        self.syntax != Syntax::Toml && json::has_comments(body)
    }
}

/// The TOML library ends each line with a line feed alone, and drops the comments above what it removes.
fn with_trivia_of(old: &str, new: &str) -> String {
    let old_lines: Vec<&str> = old.split_inclusive('\n').collect();
    let (plain_old, plain_new) = (old.replace("\r\n", "\n"), new.replace("\r\n", "\n"));
    let ending = if old.contains("\r\n") { "\r\n" } else { "\n" };
    let leads_to_comment = |at: usize| {
        let text = old_lines[at..].iter().map(|line| line.trim()).find(|line| !line.is_empty());
        text.is_some_and(|text| text.starts_with('#')) && old_lines[at].ends_with('\n')
    };
    let diff = TextDiff::from_lines(&plain_old, &plain_new);
    let lines = diff.iter_all_changes().filter_map(|change| match (change.tag(), change.old_index()) {
        (ChangeTag::Delete, Some(at)) if !leads_to_comment(at) => None,
        (_, Some(at)) => Some(old_lines[at].to_owned()),
        (_, None) => Some(change.value().replace('\n', ending)),
    });
    lines.collect()
}

/// What becomes of one place in a list.
enum Step {
    /// The old item at the first index becomes the new one at the second.
    Change(usize, usize),
    Remove(usize),
    Insert(usize),
}

/// The steps that turn one list into another and leave equal items alone. Removals and insertions are in order.
fn steps(old: &[Value], new: &[Value]) -> Vec<Step> {
    let texts = |items: &[Value]| items.iter().map(Value::to_string).collect::<Vec<_>>();
    let operations = similar::capture_diff_slices(similar::Algorithm::Myers, &texts(old), &texts(new));
    let mut steps = Vec::new();
    for (tag, old, new) in operations.iter().map(similar::DiffOp::as_tag_tuple) {
        if tag != similar::DiffTag::Equal {
            let paired = old.len().min(new.len());
            steps.extend(old.clone().zip(new.clone()).map(|(old, new)| Step::Change(old, new)));
            steps.extend(old.skip(paired).map(Step::Remove));
            steps.extend(new.skip(paired).map(Step::Insert));
        }
    }
    steps
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn document(syntax: Syntax, text: &str) -> Result<Document> {
        Document::parse(Path::new("f"), syntax, Some(text.into()))
    }

    /// Adds a server and a list item, and takes them out again.
    fn there_and_back(syntax: Syntax, text: &str) -> (String, String) {
        let original = document(syntax, text).unwrap();
        let mut value = original.value.clone();
        value["servers"]["ours"] = json!({ "command": "a \"b\" \\", "env": { "A": "1" } });
        if let Some(list) = value.get_mut("list").and_then(Value::as_array_mut) {
            list.push("ours".into());
        }
        let changed = original.with_value(&value).unwrap();
        (changed.text.clone().unwrap(), changed.with_value(&original.value).unwrap().text.unwrap())
    }

    #[test]
    fn an_edit_keeps_everything_else() {
        for (syntax, text) in [
            (
                Syntax::Json,
                "{\n  // mine\n  \"z\": 1.0e3, /* too */\n  \"list\": [\n    \"a\" // last\n  ]\n}\n",
            ),
            (
                Syntax::Json,
                "\u{feff}{\r\n\t\"servers\": {\r\n\t\t\"other\": {}\r\n\t},\r\n\t\"a\": \"\\u00e9\"\r\n}",
            ),
            (Syntax::Json, "{\n  \"big\": 123456789012345678901234567890,\n  \"cut\": \"\\ud83d\"\n}\n"),
            (
                Syntax::Toml,
                "# top\nz = 0x10 # sixteen\nlist = ['a']\nat = 1979-05-27\n\n[servers.other]\nx = nan\n\n# end\n",
            ),
            (Syntax::Toml, "\u{feff}a = 1\r\nb = \"\"\"x\r\ny\"\"\"\n\r\n[t]\r\nc = 2\r\n"),
            (Syntax::Toml, "servers.other.x = 1\n\n[t]\na = 1\n"),
        ] {
            let (changed, restored) = there_and_back(syntax, text);
            assert_eq!(restored, text, "{changed}");
        }
        let (changed, _) = there_and_back(Syntax::Toml, "servers = { other = { x = 1 } } # inline\n");
        assert!(changed.starts_with("servers = { other = { x = 1 }") && changed.ends_with("# inline\n"));
        let (changed, _) = there_and_back(Syntax::Json, r#"{"servers": {"old": 1}, "servers": {"new": 1}}"#);
        assert!(changed.contains("old") && changed.contains("new"));
    }

    #[test]
    fn a_comment_at_the_end_stays_with_what_it_follows() {
        let text = "a = 1\n# b = 2\n";
        let (changed, restored) = there_and_back(Syntax::Toml, text);
        assert!(changed.starts_with(text) && restored == text, "{changed}{restored}");
    }

    #[test]
    fn an_empty_file_is_an_empty_object() {
        for (syntax, text) in [(Syntax::Json, ""), (Syntax::Json, " \n// soon\n"), (Syntax::Toml, "")] {
            assert!(there_and_back(syntax, text).0.contains(text.trim()));
        }
    }

    #[test]
    fn a_fault_has_its_line() {
        for (syntax, text, cause) in [
            (Syntax::Json, "{\n\"a\": 1,\n}", "line 2"),
            (Syntax::Json, "{\n\"a\": 1\n\"b\": 2}", "line 2"),
            (Syntax::Json, "[]", "one object"),
            (Syntax::Toml, "a = 1\na = 2", "line 2"),
        ] {
            let error = document(syntax, text).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
        assert!(document(Syntax::Json, &"[".repeat(100_000)).is_err());
        assert!(document(Syntax::LooseJson, "{\"a\": 1,}").is_ok());
    }
}
