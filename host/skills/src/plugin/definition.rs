//! What a plugin consists of, by its manifest and by the folders that it has. A part that is broken costs only itself.

use cordon_config::front_matter::Markdown;
use cordon_policy::text;
use cordon_protocol::Object;
use cordon_protocol::plugin::{Member, MemberKind};
use serde_json::Value;

use super::read_object;
use crate::discover::{is_within, join, parent_of};
use crate::skill_file::{SKILL_FILE, SkillFile, slug};
use crate::tree::{Tree, extension_of, name_of};

/// Claude Code's, Codex's, Copilot's, and the neutral one. The first that a plugin has counts.
pub const MANIFESTS: [&str; 4] =
    [".claude-plugin/plugin.json", ".codex-plugin/plugin.json", ".github/plugin/plugin.json", "plugin.json"];

/// A folder with one of these is a plugin even without a manifest.
pub const USUAL_PARTS: [&str; 7] =
    ["skills", "commands", "agents", "hooks/hooks.json", "hooks.json", ".mcp.json", SKILL_FILE];

/// Cordon keeps a marketplace's entry among the plugin's files, so that their digest covers it.
pub const ENTRY_FILE: &str = ".cordon/entry.json";

/// The keys of an entry that say what the plugin is. The rest, such as its category, may change without an update.
pub const ENTRY_KEYS: [&str; 11] = [
    "name",
    "version",
    "description",
    "skills",
    "commands",
    "agents",
    "hooks",
    "mcpServers",
    "lspServers",
    "userConfig",
    "strict",
];

/// What is left out: its key in a manifest, its usual place, and the words for it.
#[rustfmt::skip]
const UNCONFINED: [(&str, &str, &str); 10] = [
    ("lspServers", ".lsp.json", "its language servers, which an assistant would start on your machine"),
    ("", "bin", "bin/, which would put its programs on your shell's PATH"),
    ("workflows", "workflows", "its workflows, whose code would run inside Claude Code"),
    ("monitors", "monitors", "its monitors, which would run on your machine"),
    ("experimental", "themes", "its themes and experimental parts, which only Claude Code itself can load"),
    ("outputStyles", "output-styles", "its output styles, which only Claude Code itself can load"),
    ("settings", "settings.json", "its settings, which could change what your assistant may do"),
    ("channels", "", "its channels: Cordon doesn't let a server start a turn"),
    ("apps", ".app.json", "its apps, which are connectors that ChatGPT hosts"),
    ("dependencies", "", "the plugins that it depends on; install those too"),
];

pub struct Definition {
    pub name: Option<String>,
    pub version: Option<String>,
    pub description: String,
    /// Each has the plain name that it would like.
    pub members: Vec<Member>,
    pub hooks: Vec<Settings>,
    /// Each server's entry, by its name.
    pub servers: Vec<(String, Object)>,
    /// What the manifest asks the user for, by key.
    pub user_config: Object,
    pub left_out: Vec<String>,
}

/// Where a plugin has its hooks or its servers.
pub enum Settings {
    /// A file that the plugin has.
    File(String),
    /// They stand in the manifest with this path.
    Inline(String, Object),
}

struct Reader<'a> {
    files: &'a Tree,
    /// The manifest, and then the marketplace's entry, each with its path.
    manifests: Vec<(&'a str, Object)>,
    left_out: Vec<String>,
}

pub fn read(files: &Tree) -> Definition {
    let mut reader = Reader { files, manifests: Vec::new(), left_out: Vec::new() };
    let manifest = MANIFESTS.into_iter().find(|path| files.contains_key(*path));
    for path in manifest.into_iter().chain([ENTRY_FILE]) {
        let fields = reader.object_in(path);
        reader.manifests.extend(fields.map(|fields| (path, fields)));
    }
    let is_claudes = manifest == Some(MANIFESTS[0]);
    let mut members = reader.skills();
    members.extend(reader.documents(MemberKind::Command));
    members.extend(reader.documents(MemberKind::Agent));
    let hooks = reader.settings(
        "hooks",
        if is_claudes { &["hooks/hooks.json"] } else { &["hooks/hooks.json", "hooks.json"] },
    );
    let servers = reader.servers(if is_claudes { &[".mcp.json"] } else { &[".mcp.json", "mcp.json"] });
    for (key, usual, what) in UNCONFINED {
        let is_empty = |value: &Value| {
            value.as_array().is_some_and(Vec::is_empty) || value.as_object().is_some_and(Object::is_empty)
        };
        if reader.values(key).any(|(_, value)| !is_empty(value)) || !usual.is_empty() && reader.has(usual) {
            reader.left_out.push(what.into());
        }
    }
    let word = |key| reader.values(key).find_map(|(_, value)| Some(value.as_str()?.trim().to_owned()));
    Definition {
        name: word("name"),
        version: word("version"),
        description: text::line(&word("description").unwrap_or_default(), 300),
        user_config: reader
            .values("userConfig")
            .find_map(|(_, asked)| asked.as_object().cloned())
            .unwrap_or_default(),
        left_out: reader.left_out.clone(),
        members,
        hooks,
        servers,
    }
}

impl<'a> Reader<'a> {
    fn object_in(&mut self, path: &str) -> Option<Object> {
        read_object(path, &self.files.get(path)?.content).map_err(|why| self.left_out.push(why)).ok()
    }

    fn has(&self, path: &str) -> bool {
        self.files.keys().any(|file| is_within(file, path))
    }

    /// What each manifest has under a key, with that manifest's path.
    fn values(&self, key: &str) -> impl Iterator<Item = (&'a str, &Value)> {
        self.manifests.iter().filter_map(move |(path, fields)| {
            Some((*path, fields.get(key).filter(|value| !value.is_null())?))
        })
    }

    /// The paths under a key that the plugin has, and the objects that stand there.
    fn named(&mut self, key: &str) -> Vec<Settings> {
        let each = |(manifest, value): (&'a str, &Value)| {
            value
                .as_array()
                .cloned()
                .unwrap_or_else(|| vec![value.clone()])
                .into_iter()
                .map(move |item| (manifest, item))
        };
        let mut named = Vec::new();
        for (manifest, item) in self.values(key).flat_map(each).collect::<Vec<_>>() {
            let path =
                item.as_str().and_then(|path| join("", path.trim_start_matches("${CLAUDE_PLUGIN_ROOT}/")));
            match (path.filter(|path| self.has(path)), item) {
                (Some(path), _) => named.push(Settings::File(path)),
                (_, Value::Object(fields)) => named.push(Settings::Inline(manifest.into(), fields)),
                (_, item) => {
                    let shown = text::line(&item.to_string(), 200);
                    self.left_out
                        .push(format!("{shown}, under `{key}` in its manifest: the plugin has no such file"));
                }
            }
        }
        named
    }

    fn paths(&mut self, key: &str) -> Vec<String> {
        let mut paths = Vec::new();
        for named in self.named(key) {
            match named {
                Settings::File(path) => paths.push(path),
                Settings::Inline(..) => {
                    self.left_out.push(format!("the {key} that its manifest defines in place of files"))
                }
            }
        }
        paths
    }

    /// Several plugins of a marketplace may share a folder, and then each entry lists its own skills.
    fn skills(&mut self) -> Vec<Member> {
        let is_whole = |(path, fields): &(&str, Object)| *path == ENTRY_FILE && fields.contains_key("skills");
        let usual = if self.manifests.iter().any(is_whole) { None } else { Some("skills".to_owned()) };
        let places: Vec<String> = self.paths("skills").into_iter().chain(usual).collect();
        let all = self.files.iter().filter(|(path, _)| name_of(path).eq_ignore_ascii_case(SKILL_FILE));
        let all: Vec<_> = all.map(|(path, file)| (parent_of(path), file)).collect();
        let is_placed = |folder: &str| {
            places.iter().any(|place| {
                is_within(folder, place) || parent_of(place) == folder && name_of(place) == SKILL_FILE
            })
        };
        let mut found: Vec<_> = all.iter().filter(|(folder, _)| is_placed(folder)).collect();
        if found.is_empty() {
            found.extend(all.iter().filter(|(folder, _)| folder.is_empty()));
        }
        let is_inner =
            |folder: &str| found.iter().any(|(outer, _)| *outer != folder && is_within(folder, outer));
        let member = |&&(folder, file): &&(&str, _)| {
            let name = SkillFile::read(file, name_of(folder)).name;
            let own_name = if folder.is_empty() { name.clone() } else { name_of(folder).into() };
            Member { kind: MemberKind::Skill, name, own_name, path: folder.into() }
        };
        found.iter().filter(|(folder, _)| !is_inner(folder)).map(member).collect()
    }

    /// Paths in the manifest take the place of the usual folder.
    fn documents(&mut self, kind: MemberKind) -> Vec<Member> {
        let mut places = self.paths(kind.plural());
        if places.is_empty() {
            places.push(kind.plural().into());
        }
        let mut members = Vec::new();
        for (path, file) in self.files.iter().filter(|(path, _)| extension_of(path) == "md") {
            let Some(place) = places.iter().find(|place| is_within(path, place)) else { continue };
            let below =
                if path == place { name_of(path) } else { path[place.len()..].trim_start_matches('/') };
            let stem = below[..below.len() - ".md".len()].trim_end_matches(".agent");
            if name_of(stem).eq_ignore_ascii_case("readme") || name_of(stem).starts_with(['_', '.']) {
                continue;
            }
            let text = file.text().unwrap_or_default();
            let Markdown { fields, body } =
                Markdown::parse(&text).unwrap_or_else(|_| Markdown::salvage(&text));
            // What can't be read of an agent may be the limit on its tools.
            let fault =
                Markdown::parse(&text).err().filter(|_| kind == MemberKind::Agent && text.contains("ools:"));
            if let Some(why) = fault
                .map(|why| format!("{why:#}"))
                .or(body.trim().is_empty().then(|| "it has no text".into()))
            {
                self.left_out.push(format!("{}: {}", text::line(path, 200), text::line(&why, 300)));
                continue;
            }
            let given = fields.get("name").and_then(Value::as_str).filter(|_| kind == MemberKind::Agent);
            let own_name = given.map_or(stem.replace('/', ":"), Into::into);
            members.push(Member { kind, name: slug(&own_name), own_name, path: path.clone() });
        }
        members
    }

    /// The manifest's add to the first of the `usual` files.
    fn settings(&mut self, key: &str, usual: &[&str]) -> Vec<Settings> {
        let usual = usual.iter().find(|path| self.files.contains_key(**path));
        let mut all = Vec::from_iter(usual.map(|path| Settings::File(path.to_string())));
        for named in self.named(key) {
            match &named {
                Settings::File(path) if usual.is_some_and(|usual| usual == path) => {}
                Settings::File(path) if !self.files.contains_key(path) => {
                    self.left_out.push(format!(
                        "{}, under `{key}` in its manifest: it is a folder",
                        text::line(path, 200)
                    ));
                }
                _ => all.push(named),
            }
        }
        all
    }

    fn servers(&mut self, usual: &[&str]) -> Vec<(String, Object)> {
        let mut servers = Object::new();
        for settings in self.settings("mcpServers", usual) {
            let mut listed = match settings {
                Settings::File(path) if ["mcpb", "dxt"].contains(&extension_of(&path).as_str()) => {
                    let remedy = "install that file with: cordon ext install";
                    self.left_out.push(format!("the server in {}; {remedy}", text::line(&path, 200)));
                    continue;
                }
                Settings::File(path) => self.object_in(&path).unwrap_or_default(),
                Settings::Inline(_, fields) => fields,
            };
            listed.remove("$schema");
            servers.extend(match listed.remove("mcpServers").or_else(|| listed.remove("mcp_servers")) {
                Some(Value::Object(wrapped)) => wrapped,
                _ => listed,
            });
        }
        let entry = |(name, entry): (String, Value)| {
            (name, if let Value::Object(entry) = entry { entry } else { Object::new() })
        };
        servers.into_iter().map(entry).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree::File;

    fn defined(files: &[(&str, &str)]) -> Definition {
        read(&files.iter().map(|(path, text)| (path.to_string(), File::plain(*text))).collect())
    }

    fn own_names(definition: &Definition) -> Vec<&str> {
        definition.members.iter().map(|member| member.own_name.as_str()).collect()
    }

    #[test]
    fn a_manifests_skills_add_to_the_usual_ones_and_its_commands_replace_them() {
        let manifest = r#"{"name": "kit", "skills": "./more/", "commands": ["./x/go.md", "./none.md"]}"#;
        let definition = defined(&[
            (MANIFESTS[0], manifest),
            ("skills/a/SKILL.md", "A"),
            ("skills/a/inner/SKILL.md", "Part of A"),
            ("more/b/SKILL.md", "B"),
            ("commands/unused.md", "Not this"),
            ("x/go.md", "Go"),
            ("agents/team/lead.md", "Lead"),
        ]);
        assert_eq!(own_names(&definition), ["b", "a", "go", "team:lead"]);
        assert!(definition.left_out[0].contains("none.md"));
    }

    #[test]
    fn a_broken_file_is_named_with_its_line_and_the_rest_stays() {
        let definition = defined(&[
            (MANIFESTS[0], "{\n\"name\": kit}"),
            (".mcp.json", "{\n\n,"),
            ("commands/go.md", "Go"),
            ("bin/x", ""),
        ]);
        assert_eq!(own_names(&definition), ["go"]);
        for (left_out, parts) in definition.left_out.iter().zip([
            ["plugin.json", "line 2"],
            [".mcp.json", "line 3"],
            ["bin/", "PATH"],
        ]) {
            assert!(parts.iter().all(|part| left_out.contains(part)), "{left_out}");
        }
        assert_eq!(definition.left_out.len(), 3);
    }
}
