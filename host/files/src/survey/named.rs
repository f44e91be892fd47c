//! Finds the files that assistants' hooks and MCP lists name. An assistant runs those unasked.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use cordon_config::{Document, Syntax};
use cordon_home::files::{Stamp, resolve};
use parking_lot::Mutex;
use regex::Regex;
use serde_json::Value;

/// The keys below which the assistants' settings have commands, servers and plugins.
#[rustfmt::skip]
const KEYS: [&str; 18] = [
    "hooks", "mcpServers", "mcp_servers", "mcp", "servers", "statusLine", "fileSuggestion", "apiKeyHelper",
    "awsAuthRefresh", "awsCredentialExport", "otelHeadersHelper", "notify", "plugin", "plugins", "extensions",
    "formatter", "lsp", "packages",
];

/// A missing file with one of these endings is protected too, since making it would be enough.
const SCRIPTS: [&str; 14] =
    ["sh", "bash", "zsh", "py", "js", "mjs", "cjs", "ts", "mts", "rb", "pl", "php", "jar", "wasm"];

const MAX_REMEMBERED: usize = 256;

/// How commands spell the project's folder.
static PROJECT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"\$\{?(?:\w*PROJECT_(?:DIR|ROOT)|PWD|workspaceFolder)(?::-[^}]*)?\}?|\$\(git rev-parse --show-toplevel[^)]*\)|\$\(pwd\)|file://";
    Regex::new(pattern).expect("it is valid")
});

/// The words of one hook or server, and the project that it is for if the settings say.
type Command = (Option<PathBuf>, Vec<String>);

type Commands = Arc<Vec<Command>>;

/// The commands in each settings file, read again only when the file changes.
#[derive(Default)]
pub struct NamedFiles(Mutex<HashMap<PathBuf, (Stamp, Commands)>>);

impl NamedFiles {
    /// Relative names are taken from `project`.
    pub fn in_settings(&self, settings: &Path, project: Option<&Path>, home: &Path) -> Vec<PathBuf> {
        let mut files = Vec::new();
        for (own_project, words) in self.commands(settings).iter() {
            // A list of plugins names them from beside itself.
            let mut folders: Vec<PathBuf> = own_project
                .as_deref()
                .or(project)
                .into_iter()
                .chain(settings.parent())
                .map(Into::into)
                .collect();
            let paths: Vec<PathBuf> = words.iter().map(|word| expand(word, home)).collect();
            // A command may first enter a folder, as with `cd tools` or `--directory tools`.
            let entered = paths
                .iter()
                .filter_map(|path| Some(folders.first()?.join(path)))
                .filter(|path| path.is_dir());
            folders.extend(entered.collect::<Vec<_>>());
            let is_script =
                |path: &Path| path.extension().is_some_and(|ending| SCRIPTS.iter().any(|own| ending == *own));
            for path in folders.iter().flat_map(|folder| paths.iter().map(move |path| folder.join(path))) {
                if path.metadata().map_or(is_script(&path), |found| found.is_file()) {
                    files.push(resolve(&path));
                }
            }
        }
        files
    }

    fn commands(&self, settings: &Path) -> Commands {
        let syntax = match settings.extension().and_then(|ending| ending.to_str()) {
            Some("json" | "jsonc") => Syntax::LooseJson,
            Some("toml") => Syntax::Toml,
            _ => return Arc::default(),
        };
        let stamp = Stamp::of(settings);
        if let Some((_, commands)) = self.0.lock().get(settings).filter(|(known, _)| *known == stamp) {
            return Arc::clone(commands);
        }
        let mut commands = Vec::new();
        // An assistant runs nothing from settings that it can't read either.
        if let Ok(document) = Document::read(settings, syntax) {
            find_commands(&document.value, None, false, &mut commands);
        }
        let commands = Arc::new(commands);
        let mut remembered = self.0.lock();
        if remembered.len() >= MAX_REMEMBERED {
            remembered.clear();
        }
        remembered.insert(settings.into(), (stamp, Arc::clone(&commands)));
        commands
    }
}

fn find_commands(value: &Value, project: Option<&Path>, is_run: bool, found: &mut Vec<Command>) {
    match value {
        Value::Object(fields) if !is_run => {
            for (key, value) in fields {
                // Claude Code keeps each project's own servers under the project's path.
                let project = if key.starts_with('/') { Some(Path::new(key)) } else { project };
                find_commands(value, project, KEYS.contains(&key.as_str()), found);
            }
        }
        Value::Object(fields) if !fields.contains_key("command") => {
            fields.values().for_each(|value| find_commands(value, project, true, found));
        }
        Value::Array(values) if values.iter().any(Value::is_object) => {
            values.iter().for_each(|value| find_commands(value, project, is_run, found));
        }
        _ if is_run => {
            let mut words = Vec::new();
            add_words(value, &mut words);
            let modules: Vec<String> = words
                .windows(2)
                .filter(|pair| pair[0] == "-m")
                .map(|pair| pair[1].replace('.', "/"))
                .collect();
            words.extend(
                modules.iter().flat_map(|module| [format!("{module}.py"), format!("{module}/__main__.py")]),
            );
            found.push((project.map(Into::into), words));
        }
        _ => {}
    }
}

fn add_words(value: &Value, words: &mut Vec<String>) {
    match value {
        Value::String(text) => {
            let replace = |found: &regex::Captures| if &found[0] == "file://" { "" } else { "." };
            add_text(&PROJECT.replace_all(text, replace), words);
        }
        Value::Array(values) => values.iter().for_each(|value| add_words(value, words)),
        Value::Object(fields) => {
            let runs = ["command", "args", "cwd"].iter().filter_map(|key| fields.get(*key));
            runs.for_each(|value| add_words(value, words));
        }
        _ => {}
    }
}

/// A text may be one path with spaces in it, or a command, and so may each of its words.
fn add_text(text: &str, words: &mut Vec<String>) {
    let pieces = text.split(|c| ";&|()<>=`".contains(c)).map(str::trim);
    words.extend(pieces.filter(|piece| !piece.is_empty()).map(Into::into));
    for word in shlex::split(text).into_iter().flatten().filter(|word| word.len() < text.len()) {
        add_text(&word, words);
    }
}

fn expand(word: &str, home: &Path) -> PathBuf {
    let below = ["~/", "$HOME/", "${HOME}/"].iter().find_map(|start| word.strip_prefix(start));
    below.map_or(word.into(), |below| home.join(below))
}
