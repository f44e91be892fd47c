//! `exec:`, a program that is already on the machine. It runs at its own path, and is read through the gate.

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use cordon_home::files;
use cordon_policy::{Capability, text};
use cordon_protocol::server::Launch;

use super::fetched::Fetched;
use super::profile::name_for;
use super::workshop::Workshop;

/// These would download the server at each start. Each comes with the source that installs it once.
const LAUNCHERS: [(&str, &str); 5] =
    [("npx", "npm"), ("bunx", "npm"), ("pnpx", "npm"), ("uvx", "pypi"), ("pipx", "pypi")];

const INTERPRETERS: [&str; 8] = ["node", "python", "bun", "deno", "ruby", "perl", "bash", "sh"];

/// A folder with one of these is the top of a program's source.
const PROJECT_FILES: [&str; 4] = ["package.json", "pyproject.toml", "Gemfile", "deno.json"];

pub fn find(workshop: &Workshop, typed: &str, arguments: &[String]) -> Result<Fetched> {
    let shown = text::line(typed, 200);
    let program = match typed.contains('/') {
        true => {
            Some(workshop.home.expand(typed.as_ref())).filter(|path| path.is_absolute() && path.is_file())
        }
        false => workshop.find_program(typed),
    };
    let remedy = if typed.contains(' ') { "put its arguments after `--`" } else { "give its full path" };
    let program = program.with_context(|| format!("there is no program `{shown}`\n  {remedy}"))?;
    let name = program.file_name().unwrap_or_default().to_string_lossy().into_owned();
    if let Some((_, prefix)) = LAUNCHERS.iter().find(|(launcher, _)| *launcher == name) {
        bail!(
            "{name} would download the server at each start\n  install it once with: cordon ext install {prefix}:PACKAGE"
        );
    } else if ["docker", "podman"].contains(&name.as_str()) {
        bail!("a server can't start containers of its own\n  install its package, or its program with exec:");
    }

    let is_interpreter =
        INTERPRETERS.contains(&name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'));
    let (interpreter, script) = match is_interpreter {
        true => {
            let paths = arguments.iter().map(PathBuf::from);
            (
                Some(past_shim(workshop, program.clone())),
                paths.into_iter().find(|path| path.is_absolute() && path.is_file()),
            )
        }
        false => (interpreter_of(workshop, &program)?, Some(program.clone())),
    };
    let command = match (&interpreter, is_interpreter) {
        (Some(interpreter), true) => vec![interpreter.clone()],
        (interpreter, _) => interpreter.iter().cloned().chain([program.clone()]).collect(),
    };
    let own_files = interpreter.iter().chain(&script).flat_map(|path| files_of(path, &workshop.home.user));
    let mut reads: Vec<Capability> = own_files.filter_map(|path| reading(&path)).collect();
    reads.sort();
    reads.dedup();
    let command = command.iter().map(|word| word.to_string_lossy().into()).collect();
    let mut fetched = Fetched::new(Launch::Program { command, reads });

    let script = script.as_deref().map(files::resolve);
    fetched.profile.name =
        name_for(&script.as_deref().unwrap_or(&program).with_extension("").to_string_lossy());
    // A script's neighbours may be its modules, or the user's papers. So the owner is asked.
    let source = script.filter(|script| interpreter.is_some() && environment_of(script).is_none());
    let source =
        source.and_then(|script| source_folder(&script, &workshop.home.user)).as_deref().and_then(reading);
    fetched.profile.capabilities.extend(source.map(|grant| (grant, "to load its own source".into())));
    Ok(fetched)
}

/// The program that a script's first line names. Gives none for a compiled program, or a line with options.
fn interpreter_of(workshop: &Workshop, script: &Path) -> Result<Option<PathBuf>> {
    let mut start = Vec::new();
    std::fs::File::open(script)?.take(512).read_to_end(&mut start)?;
    let start = String::from_utf8_lossy(&start);
    let line = start.lines().next().and_then(|line| line.strip_prefix("#!")).unwrap_or_default();
    let name = match line.split_whitespace().collect::<Vec<_>>()[..] {
        [env, name] if env.ends_with("/env") => name,
        [path] => return Ok(Some(path.into())),
        [] => match script.extension().and_then(|ending| ending.to_str()) {
            Some("js" | "mjs" | "cjs") => "node",
            Some("py") => "python3",
            _ => return Ok(None),
        },
        _ => return Ok(None),
    };
    let found = workshop.find_program(name).with_context(|| {
        format!("it needs {}, which is not installed\n  install that, and try again", text::line(name, 80))
    })?;
    Ok(Some(past_shim(workshop, found)))
}

/// A version manager's shim reads much of the home folder to choose a program. This gives the one that it chooses.
fn past_shim(workshop: &Workshop, program: PathBuf) -> PathBuf {
    let name = program.file_name().unwrap_or_default().to_string_lossy();
    let question = match name.starts_with("python") {
        true => ["-Ic", "import sys; print(sys.executable)"],
        false => ["-p", "process.execPath"],
    };
    let is_shim = program.iter().any(|part| part == "shims" || part == ".volta");
    if !is_shim || !name.starts_with("python") && name != "node" {
        return program;
    }
    let mut command = std::process::Command::new(&program);
    command.args(question).current_dir(&workshop.tree).envs(workshop.environment.into_iter().flatten());
    let said = command.output().ok().filter(|output| output.status.success());
    said.map_or(program, |output| String::from_utf8_lossy(&output.stdout).trim().into())
}

/// What must be readable for a program to start: itself, what it links to, and the packages or the toolchain of each.
fn files_of(program: &Path, user: &Path) -> Vec<PathBuf> {
    let of_one = |path: PathBuf| {
        let prefix = path.parent().filter(|folder| folder.ends_with("bin")).and_then(Path::parent);
        let libraries = prefix.filter(|prefix| *prefix != user).map(|prefix| prefix.join("lib"));
        let more = environment_of(&path).or(libraries.filter(|folder| folder.is_dir()));
        more.into_iter().chain([path])
    };
    let link = |path: &PathBuf| Some(files::resolve(path.parent()?).join(std::fs::read_link(path).ok()?));
    let chain = std::iter::successors(Some(program.to_owned()), link).take(8);
    let plain = |path: PathBuf| {
        files::resolve(path.parent().unwrap_or(&path)).join(path.file_name().unwrap_or_default())
    };
    chain.map(plain).flat_map(of_one).collect()
}

/// The virtual environment, or the outermost `node_modules`, that a file is in.
fn environment_of(path: &Path) -> Option<PathBuf> {
    let is_environment =
        |folder: &&Path| folder.ends_with("node_modules") || folder.join("pyvenv.cfg").is_file();
    path.ancestors().filter(is_environment).last().map(Into::into)
}

fn source_folder(script: &Path, user: &Path) -> Option<PathBuf> {
    let is_too_wide = |folder: &Path| user.starts_with(folder) || folder.iter().count() <= 2;
    let folders = || script.ancestors().skip(1).take_while(|folder| !is_too_wide(folder));
    let top = folders().find(|folder| PROJECT_FILES.iter().any(|name| folder.join(name).is_file()));
    top.or(folders().next()).map(Into::into)
}

/// The container has the system's own folders already.
fn reading(path: &Path) -> Option<Capability> {
    format!("read:{}", path.to_str()?).parse().ok().filter(|_| !crate::is_in_system(path))
}
