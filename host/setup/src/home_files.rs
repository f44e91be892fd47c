//! What Cordon puts in its own home.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use cordon_config::ConfigFile;

use crate::generated::{self, File, Kind};
use crate::plan::{Change, Plan};
use cordon_library::{self as library, Library, Manifest};

const USERS_FOLDERS: [&str; 3] = ["user", "memory", "customizations"];
const VERSION_FILE: &str = ".cordon-version";

/// Plans the user's part of the home. Nothing that exists is touched.
pub fn create(plan: &mut Plan, config: &ConfigFile) -> Result<()> {
    let root = plan.home.root.clone();
    plan.folders.extend(USERS_FOLDERS.map(|folder| root.join(folder)));
    for (path, text) in library::shipped("user") {
        if root.join(path).symlink_metadata().is_err() {
            write(plan, root.join(path), Some(text.into()));
        }
    }
    save_config(plan, config)
}

pub fn save_config(plan: &mut Plan, config: &ConfigFile) -> Result<()> {
    plan.change_shared(&config.read, config.changed()?.text);
    Ok(())
}

/// Plans Cordon's part of the home, which each version replaces.
pub fn unpack(plan: &mut Plan, library: &Library) -> Result<()> {
    let root = plan.home.root.clone();
    let files = system_files(plan);
    let written = plan.ledger.system.clone();
    plan.ledger.system = generated::sync(plan, files, &written, Vec::new())?;
    write(plan, root.join(VERSION_FILE), Some(format!("{}\n", cordon_protocol::version())));
    list_commands(plan, library)
}

pub fn list_commands(plan: &mut Plan, library: &Library) -> Result<()> {
    let manifest = serde_json::to_string_pretty(&library.manifest(&plan.home))?;
    write(plan, Manifest::path(&plan.home), Some(manifest + "\n"));
    Ok(())
}

pub fn remove(plan: &mut Plan) -> Result<()> {
    write(plan, Manifest::path(&plan.home), None);
    write(plan, plan.home.root.join(VERSION_FILE), None);
    let files = system_files(plan);
    let written = std::mem::take(&mut plan.ledger.system);
    let folders = files
        .iter()
        .flat_map(|file| file.path.ancestors().skip(1).take_while(|above| *above != plan.home.root));
    plan.ledger.folders.extend(folders.map(Into::into));
    generated::remove(plan, files, &written, Vec::new())
}

fn system_files(plan: &Plan) -> Vec<File> {
    let root = &plan.home.root;
    let file =
        |(path, text): (_, &str)| File { path: root.join(path), text: text.into(), kind: Kind::System };
    library::shipped("system").into_iter().map(file).collect()
}

fn write(plan: &mut Plan, path: PathBuf, after: Option<String>) {
    let before = fs::read(&path).ok().map(|bytes| String::from_utf8_lossy(&bytes).into());
    plan.change(Change { path, before, after, is_shared: false, copy: None });
}
