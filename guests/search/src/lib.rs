//! Searches and reads the project's files.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use cordon_sdk::{Context, Page, Result, arguments, bail, log, progress, settings, tool};
use globset::GlobBuilder;
use ignore::WalkBuilder;
use regex::bytes::RegexBuilder;

/// A match in minified code is no use in full.
const MAX_MATCH: usize = 300;

/// Lines of a file on one page.
const READ_PAGE: usize = 200;

#[arguments]
struct Text {
    /// A regular expression, matched against each line. Case counts only if it has a capital letter.
    pattern: String,
    /// Take the pattern as plain text.
    #[serde(default)]
    literal: bool,
    /// Search only files that match, such as `*.rs` or `src/**/*.ts`.
    glob: Option<String>,
    /// The folder or file to search. The default is the whole project.
    path: Option<String>,
    /// Where to go on from, as the last result gave it.
    cursor: Option<usize>,
}

/// Finds lines in the project's files, as `path:line: text`.
///
/// Hidden, binary and git-ignored files are skipped.
#[tool(read_only)]
fn text(Text { pattern, literal, glob, path, cursor }: Text) -> Result<String> {
    let source = if literal { regex::escape(&pattern) } else { pattern.clone() };
    let regex = RegexBuilder::new(&source).case_insensitive(!pattern.chars().any(char::is_uppercase)).build();
    let regex =
        regex.context("the pattern is not a regular expression; for plain text, pass \"literal\": true")?;
    let mut page = Page::new(cursor, settings::get("results")?);
    'files: for (searched, file) in walk(path, glob)?.enumerate() {
        if searched % 500 == 499 {
            progress(searched as u64 + 1, None, Some("files searched"));
        }
        let Ok(lines) = lines(&file).inspect_err(|error| log::debug(format!("{error:#}"))) else { continue };
        for (index, line) in lines.into_iter().flatten().enumerate() {
            let Some(found) = regex.find(&line) else { continue };
            let shown = format!("{}:{}: {}", file.display(), index + 1, excerpt(&line, found.start()));
            if page.push(&shown).is_break() {
                break 'files;
            }
        }
    }
    Ok(page.finish("No line matches."))
}

#[arguments]
struct Files {
    /// Such as `*.md` or `src/**/test_*.py`. The default is every file.
    glob: Option<String>,
    /// The folder to look in. The default is the whole project.
    path: Option<String>,
    /// Where to go on from, as the last result gave it.
    cursor: Option<usize>,
}

/// Lists the project's files by name.
///
/// Hidden and git-ignored files are skipped.
#[tool(read_only)]
fn files(Files { glob, path, cursor }: Files) -> Result<String> {
    let mut page = Page::new(cursor, settings::get("results")?);
    let _ = walk(path, glob)?.try_for_each(|file| page.push(&file.to_string_lossy()));
    Ok(page.finish("No file matches."))
}

#[arguments]
struct Read {
    /// Relative to the project, or absolute.
    path: String,
    /// How many lines to skip.
    cursor: Option<usize>,
}

/// Reads a text file, with line numbers.
#[tool(read_only)]
fn read(Read { path, cursor }: Read) -> Result<String> {
    let Some(lines) = lines(Path::new(&path))? else { bail!("{path} is not a text file") };
    let mut page = Page::new(cursor, READ_PAGE);
    let _ = lines
        .zip(1..)
        .try_for_each(|(line, number)| page.push(&format!("{number}: {}", String::from_utf8_lossy(&line))));
    Ok(page.finish("There are no lines here."))
}

cordon_sdk::export!(text, files, read);

/// In the order of their names, so that a cursor means the same in the next call.
fn walk(path: Option<String>, glob: Option<String>) -> Result<impl Iterator<Item = PathBuf>> {
    let root = PathBuf::from(path.unwrap_or(".".into()));
    if !root.is_file() {
        root.read_dir().with_context(|| format!("can't search {}", root.display()))?;
    }
    // As in git, a pattern with no slash matches a name in any folder.
    let glob = glob.map(|glob| if glob.contains('/') { glob } else { format!("**/{glob}") });
    let glob = glob.map(|glob| GlobBuilder::new(&glob).literal_separator(true).build()).transpose()?;
    let matcher = glob.map(|glob| glob.compile_matcher());

    // The walker's own support for git reads every folder up to `/`, and each would be refused.
    let mut walker = WalkBuilder::new(&root);
    walker.standard_filters(false).hidden(true).add_custom_ignore_filename(".gitignore");
    walker.sort_by_file_name(Ord::cmp);
    for above in root.ancestors().skip(1).filter(|above| above.is_relative()) {
        walker.add_ignore(above.join(".gitignore"));
    }
    let files = walker.build().flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
    let files = files.map(|entry| entry.path().strip_prefix(".").unwrap_or(entry.path()).to_owned());
    Ok(files.filter(move |file| {
        matcher.as_ref().is_none_or(|glob| {
            glob.is_match(file) || file.strip_prefix(&root).is_ok_and(|below| glob.is_match(below))
        })
    }))
}

/// None for a binary file.
fn lines(path: &Path) -> Result<Option<impl Iterator<Item = Vec<u8>> + use<>>> {
    let unreadable = || format!("can't read {}", path.display());
    let mut reader = BufReader::with_capacity(64 << 10, File::open(path).with_context(unreadable)?);
    let is_text = !reader.fill_buf().with_context(unreadable)?.contains(&0);
    Ok(is_text.then(|| {
        reader.split(b'\n').map_while(Result::ok).map(|mut line| {
            line.pop_if(|last| *last == b'\r');
            line
        })
    }))
}

/// The line, or if it is long, the part around the match.
fn excerpt(line: &[u8], at: usize) -> String {
    if line.len() <= MAX_MATCH {
        return String::from_utf8_lossy(line).trim().into();
    }
    let start = at.saturating_sub(MAX_MATCH / 3);
    let part = String::from_utf8_lossy(&line[start..line.len().min(start + MAX_MATCH)]);
    format!("…{}…", part.trim_matches(char::REPLACEMENT_CHARACTER))
}
