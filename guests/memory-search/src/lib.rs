//! Searches summaries, learnings and knowledge pages.

use cordon_sdk::memory::{self, Note, Query};
use cordon_sdk::{Result, arguments, tool};

#[arguments]
struct Find {
    /// Words, or a "quoted phrase".
    query: String,
    #[serde(rename = "type")]
    #[schemars(extend("enum" = ["session", "learning", "archived", "knowledge", null]))]
    kind: Option<String>,
    /// Only learnings of this kind.
    #[schemars(extend("enum" = ["correction", "preference", "pattern", "fact", null]))]
    category: Option<String>,
    /// Only memories of a folder whose path holds this text.
    cwd: Option<String>,
    /// Search other projects too.
    #[serde(default)]
    all_projects: bool,
}

/// Searches what earlier conversations in this project found and decided, with any assistant. The best match comes first.
#[tool(read_only, idempotent)]
fn find(Find { query, kind, category, cwd, all_projects }: Find) -> Result<String> {
    let found =
        memory::search(Query { text: query, all_projects, kind, category, directory: cwd, limit: None })?;
    let describe = |Note { kind, title, text, date, directories, file, source, .. }: Note| {
        let source = source.map_or(String::new(), |name| format!(" (from the third-party extension {name})"));
        let place = if all_projects { format!(", about {}", directories.join(", ")) } else { String::new() };
        format!("[{kind}]{source} {title} {date}\n{text}\nIn {file}{place}")
    };
    Ok(match (found.is_empty(), all_projects) {
        (false, _) => found.into_iter().map(describe).collect::<Vec<_>>().join("\n\n"),
        (true, false) => "Nothing matches in this project's memory.".into(),
        (true, true) => "Nothing matches in any project's memory.".into(),
    })
}

cordon_sdk::export!(find);
