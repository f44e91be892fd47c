//! An `import` in Node.js ignores `NODE_PATH`, and looks only in the folders above the importer. So a container with a set
//! from npm has `/node_modules`, with a link to each package of the set and of the skill's home.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use cordon_container::{Bind, HOME, NODE_MODULES};
use cordon_home::files;
use cordon_protocol::Digest;

use super::make_once;

const IN_HOME: &str = ".local/lib/node_modules";

/// `at` is where the container has the set. The folders of links are kept in `links`.
pub fn for_imports(set: &Path, at: &str, private_home: &Path, links: &Path) -> Result<Bind> {
    let own = names_in(private_home, IN_HOME);
    let from = make_once(links.join(Digest::of(format!("{set:?} {own:?}")).hex()), |folder| {
        let shared =
            names_in(set, "node_modules").into_iter().map(|name| (name, format!("{at}/node_modules")));
        let own = own.iter().map(|name| (name.clone(), format!("{HOME}/{IN_HOME}")));
        for (name, place) in BTreeMap::from_iter(shared.chain(own)) {
            let link = folder.join(&name);
            fs::create_dir_all(link.parent().unwrap_or(folder))?;
            std::os::unix::fs::symlink(Path::new(&place).join(name), link)?;
        }
        Ok(())
    })?;
    Ok(Bind { from, at: NODE_MODULES.into(), writable: false })
}

/// The packages in a folder below `root`, each with its scope. A stranger made that folder, so no link is followed.
fn names_in(root: &Path, below: &str) -> Vec<PathBuf> {
    let folder = files::resolve(root).join(below);
    let mut names = Vec::new();
    for entry in files::entries(&folder).filter(|_| files::resolve(&folder) == folder) {
        let name = PathBuf::from(entry.file_name());
        match name.as_os_str().as_encoded_bytes().first() {
            Some(b'@') if entry.file_type().is_ok_and(|kind| kind.is_dir()) => {
                names.extend(files::entries(&entry.path()).map(|inner| name.join(inner.file_name())));
            }
            Some(b'@' | b'.') => {}
            _ => names.push(name),
        }
    }
    names.sort();
    names
}
