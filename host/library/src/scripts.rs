//! Hooks and tools that were written to run on the host, which Cordon never does.

use std::path::PathBuf;

use cordon_home::Home;

use crate::files::visible_entries;

/// The hooks that can be replaced, by the names that their scripts have in other tools.
const BUILT_INS: [(&str, &str); 3] = [
    ("security-validator", "guard"),
    ("session-start", "session-start"),
    ("format-reminder", "format-reminder"),
];

/// A note for each host script in `customizations/`.
pub fn notes(home: &Home) -> Vec<String> {
    let customizations = home.root.join("customizations");
    let found = [customizations.join("hooks"), customizations.join("tools"), customizations]
        .into_iter()
        .flat_map(|folder| visible_entries(&folder));
    let note = |path: PathBuf| {
        let is_script = ["ts", "mts", "js", "mjs", "cjs", "py", "sh"].contains(&path.extension()?.to_str()?);
        let built_in =
            BUILT_INS.iter().find(|(script, _)| path.file_stem().is_some_and(|stem| stem == *script));
        let replace = built_in.map(|(_, name)| format!(" --replace {name}")).unwrap_or_default();
        is_script.then(|| {
            format!(
                "{} is never run, since hooks and tools run only as components; make it an extension, \
                 build that with `cordon ext build DIR`, and then run: cordon ext install FILE{replace}",
                home.abbreviate(&path)
            )
        })
    };
    found.filter_map(note).collect()
}
