//! The files that are there to be read or copied. The copy has their text under a name that no program runs or obeys.

use super::kinds::{Kind, UNKNOWN, kind_of};
use crate::tree::{File, Tree, check_path, extension_of, name_of};

#[rustfmt::skip]
const FOLDERS: [&str; 14] = [
    "template", "templates", "example", "examples", "sample", "samples", "assets", "reference", "references", "snippets",
    "boilerplate", "starter", "starters", "scaffold",
];

/// No container runs these, so wherever they are, they are there to be read.
#[rustfmt::skip]
const SOURCE_CODE: [&str; 22] = [
    "tsx", "jsx", "vue", "svelte", "scss", "java", "kt", "go", "rs", "c", "h", "cpp", "cs", "swift", "dart", "sql", "tf", "bicep",
    "tex", "bib", "graphql", "proto",
];

const NAME_ENDINGS: [&str; 3] = ["template", "example", "sample"];

/// `fill_template.py` is a script that works on one.
const VERBS: [&str; 10] =
    ["fill", "render", "apply", "create", "generate", "make", "build", "validate", "check", "copy"];

pub fn is_template(path: &str) -> bool {
    let path = path.to_lowercase();
    let name = name_of(&path);
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let words: Vec<&str> = stem.split(['-', '_', '.']).collect();
    let is_named_so =
        words.last().is_some_and(|last| NAME_ENDINGS.contains(last)) && !VERBS.contains(&words[0]);
    let mut folders = path.split('/').rev().skip(1);
    is_named_so && !path.split('/').any(|part| part == "scripts")
        || folders.any(|folder| FOLDERS.contains(&folder))
}

/// Where the copy has the text of a file that it can't have as it is.
pub fn text_path(path: &str, file: &File, tree: &Tree) -> Option<String> {
    let is_for_reading = match kind_of(path, file) {
        Kind::Markdown | Kind::Inert => false,
        Kind::Withheld(UNKNOWN) if SOURCE_CODE.contains(&extension_of(path).as_str()) => true,
        Kind::Script(_) | Kind::Withheld(_) => is_template(path),
    };
    if !is_for_reading || file.content.contains(&0) {
        return None;
    }
    let shown = |part: &str| part.strip_prefix('.').map_or(part.into(), |rest| format!("dot-{rest}"));
    let text_path = path.split('/').map(shown).collect::<Vec<String>>().join("/") + ".txt";
    let as_folder = format!("{text_path}/");
    let is_taken = tree.contains_key(&text_path)
        || tree.range(as_folder.clone()..).next().is_some_and(|(next, _)| next.starts_with(&as_folder))
        || text_path.match_indices('/').any(|(at, _)| tree.contains_key(&text_path[..at]));
    let is_inert = kind_of(&text_path, &File::plain("")) == Kind::Inert;
    (!is_taken && is_inert && check_path(&text_path).is_ok()).then_some(text_path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_meant_to_be_read_gets_an_inert_name() {
        for (path, expected) in [
            ("templates/a.js", Some("templates/a.js.txt")),
            ("waiting-example.ts", Some("waiting-example.ts.txt")),
            ("assets/app/package.json", Some("assets/app/package.json.txt")),
            ("templates/.github/.a.yml", Some("templates/dot-github/dot-a.yml.txt")),
            ("src/Main.java", Some("src/Main.java.txt")),
            ("templates/CMakeLists", None),
            ("templates/a.html", None),
            ("scripts/a.py", None),
            ("Makefile", None),
            ("fill_template.py", None),
            (".env", None),
        ] {
            assert_eq!(text_path(path, &File::plain("text"), &Tree::new()).as_deref(), expected);
        }
    }
}
