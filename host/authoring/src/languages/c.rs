//! C is compiled by Zig's packaging of clang and wasi-libc, against bindings that are generated here.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow};
use walkdir::WalkDir;
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};
use wasmparser::BinaryReader;
use wit_component::ComponentEncoder;

use super::OWN;
use crate::{Toolchains, embedded};

const HEADER: usize = 8;

/// How the compiler and the linker say that the C library lacks something.
const LACKING: [&str; 6] = [
    "undefined symbol",
    "undeclared function",
    "file not found",
    "wasm lacks",
    "WASI lacks",
    "longjmp support",
];

pub fn build(project: &Path, wit: &Path, built: &Path, toolchains: &Toolchains) -> Result<()> {
    let own = Path::new(OWN);
    let bindings = generate_bindings(wit, project)?;
    let (python, core) = (toolchains.python_for("c")?, own.join("build/core.wasm"));
    let mut compiler = Command::new(&python);
    compiler.args(["-m", "ziglang", "cc"]).args(embedded::text("sdk/c/flags.txt").split_whitespace());
    for folder in [&own.join("sdk/include"), &own.join("bindings"), Path::new("."), Path::new("include")] {
        compiler.arg("-I").arg(folder);
    }
    compiler.args(sources(project, Path::new("."), false)).args(sources(project, Path::new("src"), true));
    compiler.args(sources(project, &own.join("sdk/src"), false)).args(bindings).arg("-o").arg(&core);
    // The C library is compiled on first use, and kept with the toolchain.
    compiler.env("ZIG_GLOBAL_CACHE_DIR", python.with_file_name("../zig-cache"));
    compiler.env("ZIG_LOCAL_CACHE_DIR", project.join(own).join("build/cache"));
    super::compile(compiler.current_dir(project), toolchains).map_err(|error| {
        match LACKING.iter().any(|sign| error.to_string().contains(sign)) {
            true => anyhow!(
                "{error}\n  check the spelling. WASM has no processes, threads, signals or sockets, and none of the system's libraries: \
                 use cordon.h, and put a library's source below src/"
            ),
            false => error,
        }
    })?;
    let component = ComponentEncoder::default()
        .validate(true)
        .module(&without_debugging(&fs::read(project.join(core))?)?)?
        .adapter(WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER)?
        .encode()
        .context("it uses something that the sandbox doesn't offer")?;
    embedded::write(built, &component)
}

/// The C library's DWARF is ten times a tool's size, and holds this machine's paths. Functions' names stay.
fn without_debugging(module: &[u8]) -> Result<Vec<u8>> {
    let (mut kept, mut reader) = (module[..HEADER].to_vec(), BinaryReader::new(&module[HEADER..], HEADER));
    while !reader.eof() {
        let start = reader.original_position();
        let (id, mut content) = (reader.read_u8()?, reader.read_reader()?);
        if id != 0 || !content.read_string()?.starts_with(".debug_") {
            kept.extend_from_slice(&module[start..reader.original_position()]);
        }
    }
    Ok(kept)
}

/// Gives those of the files that go to the compiler.
fn generate_bindings(wit: &Path, project: &Path) -> Result<Vec<PathBuf>> {
    let (mut resolve, mut files) = (wit_parser::Resolve::default(), wit_bindgen_core::Files::default());
    let package = resolve.push_path(wit)?.0;
    let world = resolve.select_world(&[package], Some("extension"))?;
    wit_bindgen_c::Opts::default().build().generate(&mut resolve, world, &mut files)?;
    let path = |name: &str| Path::new(OWN).join("bindings").join(name);
    files.iter().try_for_each(|(name, content)| embedded::write(&project.join(path(name)), content))?;
    Ok(files.iter().filter(|(name, _)| !name.ends_with(".h")).map(|(name, _)| path(name)).collect())
}

/// In order, by their paths in the project.
fn sources(project: &Path, folder: &Path, at_any_depth: bool) -> Vec<PathBuf> {
    let root = project.join(folder);
    let walk = WalkDir::new(&root).max_depth(if at_any_depth { usize::MAX } else { 1 }).sort_by_file_name();
    let files = walk.into_iter().flatten().filter(|entry| !entry.file_type().is_dir());
    let paths = files.filter_map(|file| Some(folder.join(file.path().strip_prefix(&root).ok()?)));
    paths.filter(|path| path.extension().is_some_and(|end| end == "c")).collect()
}
