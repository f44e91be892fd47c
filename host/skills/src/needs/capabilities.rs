//! The capabilities that code shows signs of needing. A sign that is missed costs one refusal, which names its grant.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use cordon_policy::{Capability, text};
use regex::Regex;

use super::imports::modules_of;
use super::{Code, Sources, pattern};
use crate::render::Language;

/// A skill that shows more signs has lists of addresses or folders, and doesn't use them all.
const MAX_NAMED: usize = 8;

/// Where a command starts in a shell script.
const COMMAND: &str = r"(?:^|[;&|(]|\bthen|\bdo|\bexec)[ \t]*";

struct Sign {
    capability: &'static str,
    /// It follows a script's path.
    reason: &'static str,
    in_shell: &'static str,
    in_others: &'static str,
}

const WRITING: &str = "write:project";

const SIGNS: [Sign; 4] = [
    Sign {
        capability: WRITING,
        reason: "makes or changes files, or runs your project's commands",
        in_shell: r#"COMMAND(?:mkdir|cp|mv|rm|touch|tee|unzip|sed -i|tar -?x\w*|make|pytest|(?:npm|pnpm|yarn) (?:test|run|create|add)) |[ \t]>>?[ \t]*["']?[$.A-Za-z_]"#,
        in_others: r#"\bopen\(.*, *(?:mode *= *)?["'][wax][bt+]*["']|\.open\(["'][wax]|\bZipFile\(.*["'][wa]["']|\.(?:write_text|write_bytes|mkdir|makedirs|save|savefig|imwrite|mimsave|to_csv|to_excel|extractall|screenshot)\(|\bshutil\.(?:copy|move|rmtree)|\b(?:writeFile|appendFile|mkdir|copyFile|rename)(?:Sync)?\(|\bcreateWriteStream\(|\.toFile\(|\bFile\.write|\bshell=True"#,
    },
    Sign {
        capability: "listen",
        reason: "starts a server",
        in_shell: r"COMMANDpython3? -m http\.server",
        in_others: r"\.listen\(|\.serve_forever\(|\b(?:app|uvicorn)\.run\(.*\b(?:port|host)\b|\bweb\.run_app\(|\b(?:Bun|Deno)\.serve\(",
    },
    Sign {
        capability: "packages",
        reason: "installs packages as it runs",
        in_shell: r"COMMAND(?:(?:npm|pnpm|yarn|bun) (?:install|i|ci|add|create|dlx)|npx|uvx|uv (?:run|sync|pip)|(?:python3? -m )?pip3? install)\b",
        in_others: r#"["']pip3?["'], *["']install["']|["']npm["'], *\[?["'](?:install|ci)["']|\bexec(?:Sync)?\(["'`](?:npm install|npx) "#,
    },
    Sign {
        capability: "git",
        reason: "stages, commits or branches",
        in_shell: r"COMMANDgit (?:add|commit|stash|switch|checkout|merge)(?: |$)",
        in_others: r#"["']git["'], *\[?["'](?:add|commit|stash|switch|checkout|merge)["']|\bexec(?:Sync)?\(["'`]git (?:add|commit|stash) "#,
    },
];

/// Each sign's patterns for shell scripts and for the others.
static PATTERNS: LazyLock<[[Regex; 2]; 4]> = LazyLock::new(|| {
    SIGNS.map(|sign| [pattern(&sign.in_shell.replace("COMMAND", COMMAND)), pattern(sign.in_others)])
});

/// A dot-named folder at the top of the project, as in `$root/.notes/` or `project_dir / ".notes"`.
static OWN_FOLDER: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?i-u:project|root|repo|cwd|pwd)\w*(?:\(\))?(?:\}?"?/| / ["']|, ["'])(\.[a-z][a-z0-9_-]{2,30})[/"']"#,
    )
});

/// Other programs obey what is in these, so only the owner adds such a grant. Each stands for all names that start with it.
#[rustfmt::skip]
const OTHERS_FOLDERS: [&str; 33] = [
    ".git", ".claude", ".codex", ".agent", ".cursor", ".opencode", ".gemini", ".copilot", ".windsurf", ".cline", ".cordon",
    ".vscode", ".idea", ".zed", ".devcontainer", ".husky", ".circleci", ".env", ".venv", ".npm", ".yarn", ".pnpm", ".cargo", ".mvn",
    ".gradle", ".config", ".local", ".ssh", ".aws", ".azure", ".docker", ".terraform", ".direnv",
];

static SENDS_REQUESTS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\b(?:requests|httpx|aiohttp|axios|https)\.[A-Za-z]+\(|\burlopen\(|\bfetch\(|(?:^|[ (])(?:curl|wget) ",
    )
});

/// A host in a request, or in a variable that is named for an address.
static HOST: LazyLock<Regex> = LazyLock::new(|| {
    let variable = r"(?i-u:url|base|endpoint|api)\w* *=(?:.*(?:, |\|\| |:-)| *)";
    let request = r"(?:\b(?:get|post|put|patch|fetch|urlopen|Request)\(|\b(?:curl|wget) .*?)";
    pattern(&format!(r#"(?:{variable}|{request})f?["'`]?https://([a-z0-9-]+(?:\.[a-z0-9-]+)+)[/"'`]"#))
});

/// A model's client library: its modules, the provider, its host, and the variable in which it looks for a key.
const CLIENTS: [(&[&str], &str, &str, &str); 2] = [
    (&["anthropic", "@anthropic-ai/sdk"], "anthropic", "api.anthropic.com", "ANTHROPIC_API_KEY"),
    (&["openai"], "openai", "api.openai.com", "OPENAI_API_KEY"),
];

#[derive(Default)]
struct Asked(BTreeMap<Capability, String>);

pub fn of(name: &str, sources: &Sources) -> BTreeMap<Capability, String> {
    let mut asked = Asked::default();
    asked.0.extend(
        "read:project".parse().map(|reading| (reading, "for its scripts to work on your files".into())),
    );
    let mut paths = BTreeMap::new();
    let mut hosts = BTreeMap::new();
    for script in &sources.scripts {
        let text = without_comments(script);
        let signs = signs_in(script.language, &text);
        signs.iter().for_each(|sign| asked.add(sign.capability, script.path, sign.reason));
        if signs.iter().any(|sign| sign.capability == WRITING) {
            paths.extend(own_folders_in(&text).into_iter().map(|path| (path, script.path)));
        }
        if text.contains("https://") && SENDS_REQUESTS.is_match(&text) {
            let named = HOST.captures_iter(&text).map(|parts| parts[1].to_owned());
            hosts.extend(named.filter(|host| !host.contains("example")).map(|host| (host, script.path)));
        }
        let modules = modules_of(script);
        for (_, provider, host, variable) in
            CLIENTS.iter().filter(|client| client.0.iter().any(|module| modules.contains(*module)))
        {
            asked.add(&format!("net:{host}"), script.path, "asks a model there");
            // The secret has the skill's name in its own, so that a yes gives it no key that was meant for another.
            asked.add(
                &format!("secret:{name}-{provider}={variable}"),
                script.path,
                "needs a key for that model",
            );
        }
    }
    for (path, script) in paths.iter().take(MAX_NAMED) {
        asked.add(&format!("{WRITING}/{path}"), script, "keeps its files there");
    }
    for (host, script) in hosts.iter().take(MAX_NAMED) {
        asked.add(&format!("net:{host}"), script, "sends requests there");
    }
    let writes = |sample: &&Code| {
        signs_in(sample.language, &sample.text).iter().any(|sign| sign.capability == WRITING)
    };
    if let Some(sample) = sources.samples.iter().find(writes) {
        asked.add(WRITING, sample.path, "has code that makes files");
    }
    asked.0
}

impl Asked {
    fn add(&mut self, capability: &str, path: &str, reason: &str) {
        if let Ok(capability) = capability.parse() {
            self.0.entry(capability).or_insert_with(|| format!("{} {reason}", text::line(path, 100)));
        }
    }
}

fn signs_in(language: Language, text: &str) -> Vec<Sign> {
    let all = SIGNS.into_iter().zip(PATTERNS.iter());
    let shown = all.filter(|(_, [in_shell, in_others])| {
        if language == Language::Shell { in_shell.is_match(text) } else { in_others.is_match(text) }
    });
    shown.map(|(sign, _)| sign).collect()
}

fn own_folders_in(text: &str) -> BTreeSet<String> {
    let folders = OWN_FOLDER.captures_iter(text).map(|parts| parts[1].to_owned());
    folders.filter(|folder| !OTHERS_FOLDERS.iter().any(|other| folder.starts_with(other))).collect()
}

/// It also leaves out the lines that only print, since those often tell the user of a command.
fn without_comments(script: &Code) -> String {
    let is_active = |line: &&str| {
        let line = line.trim_start();
        let only_prints = line.starts_with("echo ") && line.ends_with('"') && !line.contains("\" >");
        !only_prints && !["#", "//", "* "].iter().any(|mark| line.starts_with(mark))
    };
    script.text.lines().filter(is_active).collect::<Vec<_>>().join("\n")
}
