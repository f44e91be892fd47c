//! The copy of a skill that assistants load. Nothing in it runs a stranger's code on the host.

mod inert;
mod kinds;
mod stubs;
mod templates;

use cordon_config::front_matter::Markdown;
use cordon_policy::text;
use cordon_protocol::Object;
use serde_json::Value;

pub(crate) use self::inert::make_inert;
use self::inert::make_inert_if_meant;
pub use self::kinds::{Kind, Language, UNKNOWN, interpreter, kind_of};
pub use self::templates::is_template;
use crate::skill_file::{SKILL_FILE, SkillFile};
use crate::tree::{File, Tree, name_of};

const TEXT_FIELDS: [&str; 4] = ["license", "compatibility", "argument-hint", "when_to_use"];
const FLAG_FIELDS: [&str; 2] = ["disable-model-invocation", "user-invocable"];

/// They only describe it.
const LABELS: [&str; 7] = ["name", "description", "version", "metadata", "author", "tags", "homepage"];

/// How a stub reaches this home's `cordon`.
#[derive(Debug, Clone)]
pub struct Launcher {
    pub program: String,
    /// The arguments that choose the home.
    pub home: Vec<String>,
}

/// How the stubs of a copy reach the real scripts.
pub struct Scripts<'a> {
    pub launcher: &'a Launcher,
    pub extension: &'a str,
    /// The skill's folder among the extension's files. It is empty unless the extension is a plugin.
    pub folder: &'a str,
    pub loaded: Option<&'a dyn Loaded>,
}

/// Makes the text of a plugin's `SKILL.md` safe to load, where a lone skill's is only made inert.
pub trait Loaded {
    /// Also gives the rule that lets Claude Code run the text's confined blocks.
    fn load(&self, body: &str) -> (String, Option<String>);
}

pub struct Rendered {
    pub files: Tree,
    /// What was changed or left out, and why.
    pub notes: Vec<String>,
}

impl Launcher {
    pub(crate) fn words(&self, action: &str, skill: &str) -> Vec<String> {
        [vec![self.program.clone(), "skill".into(), action.into()], self.home.clone(), vec![skill.into()]]
            .concat()
    }
}

pub fn scripts(tree: &Tree) -> Vec<String> {
    let scripts = tree.iter().filter(|(path, file)| matches!(kind_of(path, file), Kind::Script(_)));
    scripts.map(|(path, _)| path.clone()).collect()
}

/// `launcher` is none for a skill of Cordon's own, which has no container.
pub fn render(name: &str, tree: &Tree, launcher: Option<&Launcher>) -> Rendered {
    let scripts = launcher.map(|launcher| Scripts { launcher, extension: name, folder: "", loaded: None });
    render_for(name, tree, scripts.as_ref())
}

pub fn render_for(name: &str, tree: &Tree, scripts: Option<&Scripts>) -> Rendered {
    let mut files = Tree::new();
    let mut notes = Vec::new();
    let tree = &*crate::scan::without_hidden(tree, &mut notes);
    for (path, file) in tree {
        let text_path = templates::text_path(path, file, tree);
        if let Some(text_path) = &text_path {
            files.insert(text_path.clone(), File::plain(file.content.clone()));
        }
        let rendered = match (kind_of(path, file), scripts) {
            (Kind::Markdown, _) if path == SKILL_FILE => {
                let notice = scripts.and_then(|scripts| notice(scripts.extension, tree, scripts.launcher));
                let loaded = scripts.and_then(|scripts| scripts.loaded);
                File::plain(skill_file(name, file, notice, loaded, &mut notes))
            }
            // Some assistants load every one that they find below a skill.
            (Kind::Markdown, _) if name_of(path).eq_ignore_ascii_case(SKILL_FILE) && !path.contains('/') => {
                notes.push(format!("{path} was left out, since {SKILL_FILE} takes its place"));
                continue;
            }
            (Kind::Markdown, _) if name_of(path).eq_ignore_ascii_case(SKILL_FILE) => {
                let inner = SkillFile::read(file, "");
                // A second front matter would otherwise become the first.
                let starts_another =
                    inner.body.trim_start_matches(|c: char| !c.is_ascii_graphic()).starts_with("---");
                let guard = if starts_another { "This file is no skill of its own.\n\n" } else { "" };
                File::plain(format!("{guard}{}\n", inert(path, &inner.body, &mut notes)))
            }
            (Kind::Markdown, _) => File::plain(inert(path, &file.text().unwrap_or_default(), &mut notes)),
            (Kind::Inert, _) => File::plain(file.content.clone()),
            (Kind::Script(language), Some(Scripts { launcher, extension, folder, .. })) => {
                let script = format!("{folder}/{path}");
                let mut stub = stubs::stub(language, launcher, extension, script.trim_start_matches('/'));
                if let Some((text_path, text)) =
                    text_path.and_then(|text_path| Some((text_path, file.text()?)))
                {
                    stub += &stubs::as_comments(language, &text, &text_path);
                }
                File { content: stub.into(), executable: true }
            }
            (Kind::Script(_), None) => {
                notes.push(format!("{path} was left out: scripts run only from an installed skill"));
                continue;
            }
            (Kind::Withheld(why), _) => {
                notes.push(match text_path {
                    Some(text_path) => format!("{path} is given as text, in {text_path}: {why}"),
                    None => format!("{path} is only in its container: {why}"),
                });
                continue;
            }
        };
        files.insert(path.clone(), rendered);
    }
    Rendered { files, notes }
}

fn inert(path: &str, text: &str, notes: &mut Vec<String>) -> String {
    let is_loaded = name_of(path).eq_ignore_ascii_case(SKILL_FILE);
    let (text, found) = if is_loaded { make_inert(text) } else { make_inert_if_meant(text) };
    notes.extend(found.iter().map(|what| format!("{path}: {what} was made inert")));
    text
}

fn skill_file(
    name: &str,
    file: &File,
    notice: Option<String>,
    loaded: Option<&dyn Loaded>,
    notes: &mut Vec<String>,
) -> String {
    let skill = SkillFile::read(file, "");
    let description = make_inert(&skill.description).0;
    let description = description[..description.floor_char_boundary(1024)].to_owned();
    let mut fields =
        Object::from_iter([("name".into(), name.into()), ("description".into(), description.into())]);
    for (key, value) in &skill.fields {
        let is_flag = FLAG_FIELDS.contains(&key.as_str());
        let kept: Value = match value {
            _ if LABELS.contains(&key.as_str()) => continue,
            Value::String(text) if TEXT_FIELDS.contains(&key.as_str()) => {
                make_inert(&text::line(text, 400)).0.into()
            }
            Value::String(text) if is_flag && (text == "true" || text == "false") => (text == "true").into(),
            Value::Bool(_) if is_flag => value.clone(),
            _ => {
                let key = text::line(key, 60);
                notes.push(format!("{SKILL_FILE}: `{key}` was left out of its front matter"));
                continue;
            }
        };
        fields.insert(key.clone(), kept);
    }
    let (body, allowed) = loaded
        .map_or_else(|| (inert(SKILL_FILE, &skill.body, notes), None), |loaded| loaded.load(&skill.body));
    fields.extend(allowed.map(|rule| ("allowed-tools".into(), rule.into())));
    let body = notice.unwrap_or_default() + &body;
    let comment = format!(
        "Generated by Cordon. To change a file, put your own in customizations/skills/{name}/ in Cordon's home."
    );
    Markdown { fields, body }.render(&comment)
}

/// For a skill that has code, or speaks of installing some.
fn notice(name: &str, tree: &Tree, launcher: &Launcher) -> Option<String> {
    let installs = |file: &File| {
        file.text().is_some_and(|text| text.contains("pip install") || text.contains("npm install"))
    };
    let has_code = tree.iter().any(|(path, file)| match kind_of(path, file) {
        Kind::Script(_) | Kind::Withheld(UNKNOWN) => true,
        _ => path == SKILL_FILE && installs(file),
    });
    has_code.then(|| {
        format!(
            "> This skill's scripts run in a container. Call them as it describes, by their full path and from the project's folder.\n\
             > They see only the folders that the user granted, and their /tmp is their own, so keep input and output in the project.\n\
             > The skill's packages are installed there, and not on the host. So run all else that it needs with\n\
             > `cordon skill exec {name} -- COMMAND`: code that you write for it, `python -m …`, `cat` to read a script, and\n\
             > `pip install` or `npm install -g` for what is missing. A template's exact text is beside it, as `FILE.txt`.\n\
             > A server that a script starts can't open the browser, so give the user its URL. `cordon skill stop {name}` ends it.\n\
             > If your shell can't reach Cordon, the MCP tool `cordon_skill_run` does all of this.\n\
             > Only the user can grant more, so pass on any line that says how.\n\
             > If `cordon` is not on your PATH, it is {}.\n\n",
            make_inert(&text::shell_word(&launcher.program)).0
        )
    })
}
