//! Lists the files that travel inside `cordon`, without what a toolchain has left among them.

use std::path::Path;
use std::{env, fs, io};

const FOLDERS: [&str; 3] = ["sdk", "wit", "guests/python-runner"];
const LEFT_BY_TOOLS: [&str; 6] =
    ["target", "node_modules", "__pycache__", ".mypy_cache", ".ruff_cache", "Cargo.lock"];
/// No guest is built with it.
const CLIENT: &str = "sdk/client";

fn main() -> io::Result<()> {
    let top = Path::new(&env::var("CARGO_MANIFEST_DIR").expect("cargo sets it")).join("../..");
    let (mut waiting, mut lines) = (FOLDERS.map(String::from).to_vec(), Vec::new());
    for folder in FOLDERS {
        println!("cargo::rerun-if-changed=../../{folder}");
    }
    while let Some(path) = waiting.pop() {
        if path == CLIENT {
            continue;
        } else if top.join(&path).is_file() {
            lines.push(format!(
                "({path:?}, include_bytes!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/../../\", {path:?}))),"
            ));
            continue;
        }
        for entry in fs::read_dir(top.join(&path))? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            waiting.extend((!LEFT_BY_TOOLS.contains(&name.as_str())).then(|| format!("{path}/{name}")));
        }
    }
    lines.sort();
    let list = Path::new(&env::var("OUT_DIR").expect("cargo sets it")).join("embedded.rs");
    fs::write(list, format!("&[{}]", lines.join("\n")))
}
