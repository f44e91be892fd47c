//! The skills, commands and agents that assistants load from the user's own files. Those that ship with Cordon give
//! way to them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use cordon_assistants::inventory::ContentKind;
use cordon_config::front_matter::Markdown;
use cordon_home::{Home, files};
use cordon_skills::SKILL_FILE;
use cordon_skills::folder::Generated;

use crate::connection::Connection;
use crate::generated::MARK;
use crate::machine::ThisMachine;

/// Some assistants look for skills and agents at any depth. People sort them into a folder or two.
const MAX_DEPTH: usize = 4;

#[derive(Clone)]
pub struct Item {
    pub kind: ContentKind,
    /// Its file's or folder's name, and the one in its front matter if that differs.
    pub names: Vec<String>,
    /// A skill's folder, or another thing's file.
    pub path: PathBuf,
    pub project: Option<PathBuf>,
}

/// What one installation of an assistant loads.
pub struct Loaded {
    /// The folders that it reads in every project.
    pub folders: Vec<(ContentKind, PathBuf)>,
    pub items: Vec<Item>,
    prefers_skills: bool,
}

#[derive(Default)]
pub struct OwnContent(pub Vec<Loaded>);

impl OwnContent {
    pub fn read(
        home: &Home,
        connections: &[Connection],
        projects: &BTreeSet<PathBuf>,
        machine: &ThisMachine,
    ) -> Self {
        let load = |connection: &Connection| {
            let adapter = connection.adapter().ok()?;
            let site = connection.site(home);
            let mut folders = Vec::new();
            let mut items = Vec::new();
            for project in
                [None].into_iter().chain(projects.iter().filter(|path| **path != home.user).map(Some))
            {
                let content = adapter.content(&site, project.map(PathBuf::as_path), machine);
                let mut found = Vec::new();
                for (kind, folder) in content.folders {
                    let folder = files::resolve(&folder);
                    collect(kind, &folder, 1, &mut found);
                    folders.extend(project.is_none().then_some((kind, folder)));
                }
                found.extend(content.defined.into_iter().map(|(kind, name, file)| (kind, vec![name], file)));
                let item = |(kind, names, path)| Item { kind, names, path, project: project.cloned() };
                items.extend(found.into_iter().map(item));
            }
            Some(Loaded { folders, items, prefers_skills: adapter.prefers_skills() })
        };
        Self(connections.iter().filter_map(load).collect())
    }

    /// Counts a skill that is about to be put back in its place.
    pub fn add_skill(&mut self, path: &Path, name: &str) {
        for loaded in self.0.iter_mut().filter(|loaded| loaded.reads(path)) {
            loaded.items.push(Item {
                kind: ContentKind::Skill,
                names: vec![name.into()],
                path: path.into(),
                project: None,
            });
        }
    }

    /// The user's own thing that a file or link of Cordon's would hide, in any assistant that loads it from there.
    pub fn hidden_by(&self, place: &Path) -> Option<&Item> {
        self.0.iter().find_map(|loaded| {
            let (kind, below) = loaded
                .folders
                .iter()
                .find_map(|(kind, folder)| Some((*kind, place.strip_prefix(folder).ok()?)))?;
            let name = Path::new(below.iter().next()?).file_stem()?.to_str()?;
            let hides = |own: ContentKind| match (kind, own) {
                (ContentKind::Command, ContentKind::Skill) => true,
                (ContentKind::Skill, ContentKind::Command | ContentKind::PluginMember) => {
                    loaded.prefers_skills
                }
                _ => kind == own,
            };
            loaded.items.iter().find(|item| hides(item.kind) && item.is_named(name))
        })
    }
}

impl Loaded {
    /// Whether it loads what is at this path, in every project.
    pub fn reads(&self, path: &Path) -> bool {
        self.folders.iter().any(|(_, folder)| path.starts_with(folder))
    }
}

impl Item {
    pub fn is_named(&self, name: &str) -> bool {
        self.names.iter().any(|own| own.eq_ignore_ascii_case(name))
    }
}

fn collect(
    kind: ContentKind,
    folder: &Path,
    depth: usize,
    found: &mut Vec<(ContentKind, Vec<String>, PathBuf)>,
) {
    // A setting may name one skill or one file in the place of a folder of them.
    let is_one = depth == 1 && (folder.is_file() || folder.join(SKILL_FILE).is_file());
    for path in if is_one { vec![folder.to_owned()] } else { cordon_library::visible_entries(folder) } {
        let skill_file = path.join(SKILL_FILE);
        let is_text = path.extension().is_some_and(|ending| ending == "md" || ending == "toml");
        if skill_file.is_file() {
            let names =
                (!Generated::at(path.clone()).is_ours()).then(|| names(&skill_file, path.file_name(), true));
            found.extend(names.flatten().map(|names| (kind, names, path)));
        } else if path.is_dir() {
            // A command in a folder has that folder in its name.
            if matches!(kind, ContentKind::Skill | ContentKind::Agent)
                && depth < MAX_DEPTH
                && !path.ends_with("node_modules")
            {
                collect(kind, &path, depth + 1, found);
            }
        } else if is_text && kind != ContentKind::Skill {
            let names = names(&path, path.file_stem(), kind == ContentKind::Agent);
            found.extend(names.map(|names| (kind, names, path)));
        }
    }
}

/// None if Cordon generated the file. `may_name_itself` says whether a `name` in it counts.
fn names(file: &Path, from_path: Option<&std::ffi::OsStr>, may_name_itself: bool) -> Option<Vec<String>> {
    let text = cordon_library::read_text(file).unwrap_or_default();
    let stated = || match file.extension().is_some_and(|ending| ending == "toml") {
        true => Some(text.parse::<toml::Table>().ok()?.get("name")?.as_str()?.to_owned()),
        false => Some(Markdown::salvage(&text).fields.get("name")?.as_str()?.to_owned()),
    };
    let mut names = vec![from_path?.to_string_lossy().into_owned()];
    names.extend(may_name_itself.then(stated).flatten());
    names.dedup();
    (!text.contains(MARK)).then_some(names)
}
