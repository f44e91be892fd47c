use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use cordon_home::files;
use cordon_policy::{Principal, text};
use cordon_protocol::Object;
use cordon_protocol::tool::{Content, ToolResult};
use serde_json::{Value, json};

use crate::help::example;
use crate::output::Format;

/// The largest text. It is below the limit on a tool's arguments, with room for JSON's escapes.
const MAX_TEXT: u64 = 2 << 20;

/// Score prose for the habits of machine writing, and exit with 1 if any text is below 80
#[derive(clap::Args)]
#[command(after_help = example!("cordon scan README.md", "cordon scan --dir docs --summary"))]
#[group(skip)]
pub struct Args {
    #[arg(value_name = "FILE", required_unless_present_any = ["dir", "stdin"])]
    files: Vec<PathBuf>,
    /// Every .md file below this folder
    #[arg(long)]
    dir: Option<PathBuf>,
    /// The text on standard input
    #[arg(long)]
    stdin: bool,
    /// One line for each file
    #[arg(long)]
    summary: bool,
    /// Also score each paragraph
    #[arg(long)]
    paragraph: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(Args { mut files, dir, stdin, summary, paragraph, format }: Args) -> Result<()> {
    let is_single = dir.is_none() && files.len() + usize::from(stdin) == 1;
    if let Some(folder) = &dir {
        let before = files.len();
        find_markdown(folder, &mut files).with_context(|| format!("can't read {}", folder.display()))?;
        anyhow::ensure!(files.len() > before, "{} has no .md files", folder.display());
    }
    let client = crate::connect::client(Principal::Agent)?;
    let mut reports = Vec::new();
    for file in files.iter().map(Some).chain(stdin.then_some(None)) {
        let name = file.map_or("<stdin>".into(), |file| file.display().to_string());
        let text = read(file).with_context(|| format!("can't scan {name}"))?;
        let arguments = json!({ "text": text, "paragraph": paragraph });
        let result: ToolResult = client.send("POST", "/api/tools/cordon_scan", &arguments)?;
        match (result.structured_content, result.content.first()) {
            (Some(Value::Object(report)), _) if !result.is_error => reports.push(Value::Object(
                [("file".into(), name.into())].into_iter().chain(report).collect::<Object>(),
            )),
            (_, Some(Content::Text { text })) => bail!("can't scan {name}: {text}"),
            _ => bail!("can't scan {name}: the scanner gave no report"),
        }
    }
    let whole = if is_single { reports[0].clone() } else { reports.clone().into() };
    format.report(&whole, |_| reports.iter().map(|report| in_words(report, summary)).collect())?;
    match reports.iter().filter(|report| report["passesReview"] != true).count() {
        0 => Ok(()),
        failed => bail!("{failed} of {} scored below 80", reports.len()),
    }
}

fn read(file: Option<&PathBuf>) -> Result<String> {
    let mut bytes = Vec::new();
    match file {
        Some(file) => bytes = files::read_bounded(file, MAX_TEXT)?,
        None => anyhow::ensure!(
            io::stdin().take(MAX_TEXT + 1).read_to_end(&mut bytes)? as u64 <= MAX_TEXT,
            "it is larger than 2MiB"
        ),
    }
    files::decode_text(&bytes)
}

fn find_markdown(folder: &Path, found: &mut Vec<PathBuf>) -> io::Result<()> {
    let mut entries = folder.read_dir()?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_key(std::fs::DirEntry::file_name);
    for entry in entries {
        let path = entry.path();
        let name = entry.file_name();
        let is_skipped = name == "node_modules" || name.as_encoded_bytes().starts_with(b".");
        let is_markdown = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("md"));
        if entry.file_type()?.is_dir() && !is_skipped {
            find_markdown(&path, found)?;
        } else if is_markdown && path.is_file() {
            found.push(path);
        }
    }
    Ok(())
}

fn in_words(report: &Value, is_summary: bool) -> String {
    let words = |value: &Value| text::line(value.as_str().unwrap_or_default(), 200);
    let file = words(&report["file"]);
    let verdict = if report["passesReview"] == true { "passes" } else { "fails" };
    let mut lines = String::new();
    for one in report["violations"].as_array().into_iter().flatten().filter(|_| !is_summary) {
        let kind = words(&one["type"]);
        let found = words(&one["text"]);
        let suggestion = words(&one["suggestion"]);
        lines += &format!("{file}:{}:{}: {kind}: \"{found}\". {suggestion}\n", one["line"], one["column"]);
    }
    for one in report["paragraphs"].as_array().into_iter().flatten() {
        let start = words(&one["text"]);
        lines += &format!("{file}:{}: this paragraph scores {}: {start}\n", one["line"], one["score"]);
    }
    lines + &format!("{file}: {} of 100, which {verdict} ({} words)\n", report["score"], report["wordCount"])
}
