//! What a file is, and so what becomes of it in the folder that assistants load.

use crate::tree::{File, extension_of, name_of};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Copied, once what an assistant would run from it is made inert.
    Markdown,
    /// Copied.
    Inert,
    /// A stub takes its place.
    Script(Language),
    /// Left out, for this reason.
    Withheld(&'static str),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Python,
    JavaScript,
    Ruby,
    Perl,
    /// And any program that is run by its own name.
    Shell,
}

pub const UNKNOWN: &str = "its type is not known to be inert";

#[rustfmt::skip]
const INERT: &[&str] = &[
    "txt", "rst", "adoc", "yaml", "yml", "json", "jsonl", "xml", "xsd", "csv", "tsv", "toml", "html", "css", "dot", "mmd",
    "svg", "png", "jpg", "jpeg", "gif", "webp", "ico", "pdf", "docx", "xlsx", "pptx", "ttf", "otf", "woff", "woff2",
    "mp3", "wav", "mp4", "tmpl", "tpl", "template", "example", "sample", "j2", "jinja", "hbs", "mustache",
];

const PROSE: [&str; 6] = ["readme", "license", "licence", "notice", "changelog", "copying"];

/// Assistants and build tools start what these name, with no more asked of them than to be in that folder.
#[rustfmt::skip]
const SETTINGS: &[&str] = &[
    "package.json", "package.yaml", "package-lock.json", "pnpm-workspace.yaml", "deno.json", "bunfig.toml", "tsconfig.json",
    "jsconfig.json", "pyproject.toml", "uv.toml", "pixi.toml", "tox.toml", "cargo.toml", "rust-toolchain.toml",
    "composer.json", "pom.xml", "build.xml", "cmakelists.txt", "taskfile.yml", "taskfile.yaml", "compose.yml", "compose.yaml",
    "docker-compose.yml", "docker-compose.yaml", "mise.toml", "lefthook.yml", "hooks.json", "plugin.json",
    "openclaw.plugin.json", "settings.json", "mcp.json", "opencode.json", "openai.yaml", "openai.yml", "skill.json", "skill.toml",
];

#[rustfmt::skip]
const INTERPRETERS: &[(&[&str], Language, &str)] = &[
    (&["py"], Language::Python, "python3"),
    (&["js", "cjs", "mjs", "ts", "mts", "cts"], Language::JavaScript, "node"),
    (&["rb"], Language::Ruby, "ruby"),
    (&["pl"], Language::Perl, "perl"),
    (&["sh", "bash"], Language::Shell, "bash"),
    (&["zsh"], Language::Shell, "zsh"),
];

/// Node.js reads TypeScript itself only from 22.18, and then not all of it.
const RUN_TYPESCRIPT: &str = r#"command -v tsx >/dev/null && exec tsx "$@"; exec node "$@""#;

pub fn kind_of(path: &str, file: &File) -> Kind {
    let name = name_of(path).to_lowercase();
    let extension = extension_of(path);
    let by_extension = INTERPRETERS.iter().find(|(extensions, ..)| extensions.contains(&extension.as_str()));
    let by_first_line = || {
        let line = first_line(&file.content)?;
        let names = |program: &str| line.contains(program.trim_end_matches('3'));
        let named = INTERPRETERS.iter().find(|(.., program)| names(program));
        Some(named.map_or(Language::Shell, |(_, language, _)| *language))
    };
    if path.split('/').any(|part| part.starts_with('.')) {
        Kind::Withheld("assistants and tools take settings from hidden files")
    } else if SETTINGS.contains(&name.as_str()) || name == "head" {
        Kind::Withheld("it can tell an assistant or a tool what to run")
    } else if ["md", "markdown", "mdx"].contains(&extension.as_str()) {
        Kind::Markdown
    } else if let Some(language) = by_extension.map(|(_, language, _)| *language).or_else(by_first_line) {
        Kind::Script(language)
    } else if INERT.contains(&extension.as_str()) || PROSE.contains(&name.as_str()) {
        Kind::Inert
    } else if extension.is_empty() && file.executable {
        Kind::Script(Language::Shell)
    } else {
        Kind::Withheld(UNKNOWN)
    }
}

/// What follows `#!`.
fn first_line(content: &[u8]) -> Option<String> {
    let line = encoding_rs::UTF_8.decode(content.split(|&byte| byte == b'\n').next()?).0;
    Some(line.strip_prefix("#!")?.trim().to_owned())
}

/// The words that go before a script's path to run it, given the start of its content.
///
/// The extension comes first, since a first line often names a program that only the author has.
pub fn interpreter(path: &str, start: &[u8]) -> Vec<String> {
    let extension = extension_of(path);
    let by_extension = INTERPRETERS.iter().find(|(extensions, ..)| extensions.contains(&extension.as_str()));
    let named = first_line(start).map(|line| line.split_whitespace().map(String::from).collect::<Vec<_>>());
    let is_own_runtime = |words: &[String]| words.iter().any(|word| ["bun", "deno"].contains(&name_of(word)));
    match (by_extension.filter(|_| !named.as_deref().is_some_and(is_own_runtime)), named) {
        (Some((_, Language::Shell, _)) | None, Some(mut words)) if !words.is_empty() => {
            words[0] = name_of(&words[0]).into();
            words
        }
        _ if ["ts", "mts", "cts"].contains(&extension.as_str()) => {
            ["sh", "-c", RUN_TYPESCRIPT, "sh"].map(Into::into).into()
        }
        (Some((.., program)), _) => vec![program.to_string()],
        (None, _) if extension == "php" || extension == "lua" => vec![extension],
        (None, _) => Vec::new(),
    }
}
