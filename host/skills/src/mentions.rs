//! The paths in a document that may lead out of its skill's folder.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

/// The names of folders that a collection's skills share.
const SHARED: &str = "references|reference|resources|shared|templates|assets";

/// How skills name their own folder.
const SKILL_FOLDER: [&str; 4] = ["SKILL_DIR}/", "SKILL_DIR/", "{baseDir}/", "SKILL_ROOT}/"];

const PATH: &str = "[0-9A-Za-z_./%+-]*[0-9A-Za-z_/]";

static OUTWARD: LazyLock<Regex> = LazyLock::new(|| compile(&format!(r"(\./)?\.\./{PATH}|({SHARED})/{PATH}")));
static ANY_LINK: LazyLock<Regex> = LazyLock::new(|| compile(&format!(r"\]\({PATH}|{}", OUTWARD.as_str())));

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Form {
    /// A link's destination, which starts in the document's folder.
    Link,
    /// Any other path that starts there.
    Plain,
    /// It follows a variable for the skill's folder.
    FromSkill,
    /// It starts with the name of a folder that may be the skill's own, or its collection's.
    Shared,
}

pub struct Mention {
    pub range: Range<usize>,
    pub path: String,
    pub form: Form,
}

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("it is a valid pattern")
}

/// With `every_link`, links that go down from the document's folder count too.
pub fn in_document(text: &str, every_link: bool) -> Vec<Mention> {
    let mention = |found: regex::Match| {
        let start = found.start() + if found.as_str().starts_with(']') { 2 } else { 0 };
        let (before, path) = (&text[..start], &text[start..found.end()]);
        let continues_path = before.ends_with(|c: char| c.is_alphanumeric() || "/._-".contains(c));
        let form = match path.starts_with('.') {
            true if SKILL_FOLDER.iter().any(|variable| before.ends_with(variable)) => Form::FromSkill,
            _ if continues_path || path.starts_with('/') => return None,
            is_outward if before.ends_with("](") && (is_outward || every_link) => Form::Link,
            true => Form::Plain,
            false => Form::Shared,
        };
        Some(Mention { range: start..found.end(), path: path.replace("%20", " "), form })
    };
    (if every_link { &ANY_LINK } else { &OUTWARD }).find_iter(text).filter_map(mention).collect()
}
