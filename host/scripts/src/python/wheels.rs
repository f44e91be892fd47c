//! `pip install` for a skill on a machine with no container. The host's pip only unpacks wheels, into a folder that the
//! skill can't write. A URL or a path would have it build a stranger's source, so it gets nothing but names and versions,
//! and resolves only among wheels that were downloaded one level at a time and found to name no such thing.

use std::collections::BTreeSet;
use std::fs;
use std::io::Read;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, anyhow, ensure};
use cordon_catalog::InstalledExtension;
use cordon_files::Mount;
use cordon_home::{Home, files};
use cordon_policy::{Capability, Limit, Refusal, text};
use cordon_protocol::package::PartKind;
use cordon_skills::needs::{Requirement, normal_name};
use mailparse::MailHeaderMap;

use super::layout::{packages_of, runner_file, unfinished_packages_of};

const MAX_PACKAGES: usize = 400;
const MAX_METADATA: u64 = 8 << 20;

/// The file, among the packages, that lists those which were asked for.
const WANTED: &str = "requirements.txt";

/// pip's options that change nothing here.
const IGNORED: [&str; 6] = ["-q", "--quiet", "-U", "--upgrade", "--user", "--break-system-packages"];

/// The words after `pip install`, if the command is that.
pub fn asked_for(command: &[String]) -> Option<&[String]> {
    match command.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["pip" | "pip3", "install", ..] => Some(&command[2..]),
        ["python" | "python3", "-m", "pip", "install", ..] => Some(&command[4..]),
        _ => None,
    }
}

/// Installs what `words` ask for, and gives all that has been asked for so far. If it fails, the packages are as they were.
pub async fn install(
    home: &Home,
    extension: &InstalledExtension,
    skill: &Mount,
    words: &[String],
) -> Result<String> {
    let name = extension.name();
    ensure!(
        extension.grants.contains(&Capability::Packages),
        "{name} may not download packages\n  allow it with: cordon ext grant {name} packages"
    );
    add(home, extension, requirements(skill, words)?).await
}

/// As [`install`], for packages that the owner has agreed to.
pub async fn add(
    home: &Home,
    extension: &InstalledExtension,
    mut wanted: Vec<Requirement>,
) -> Result<String> {
    static ONE_AT_A_TIME: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
    let packages = packages_of(home, &extension.identity);
    let _turn = ONE_AT_A_TIME.lock().await;
    // What it holds has dot-names, since pip would take a package's name for a file of that name.
    let scratch = cordon_container::Scratch(unfinished_packages_of(home, &extension.identity));
    let _ = files::remove_tree(&scratch.0);
    files::create_private_folder(&scratch.0.join(".wheels"))?;
    // All packages are installed anew, with what was asked for earlier.
    let earlier = fs::read_to_string(packages.join(WANTED)).unwrap_or_default();
    let mut earlier: Vec<_> = earlier.lines().flat_map(Requirement::parse).collect();
    earlier.retain(|old| wanted.iter().all(|new| new.name != old.name));
    wanted.extend(earlier);

    let pip =
        async |options: &str, of: &[Requirement]| run_pip(home, extension, &scratch.0, options, of).await;
    let mut waiting = wanted.clone();
    let mut known = BTreeSet::new();
    while !waiting.is_empty() {
        known.extend(waiting.clone());
        ensure!(known.len() <= MAX_PACKAGES, "that needs more than {MAX_PACKAGES} packages");
        pip("download --no-deps --dest=.wheels", &waiting).await?;
        waiting = needed_by(&scratch.0.join(".wheels"), &known)?.difference(&known).cloned().collect();
    }
    pip("install --no-index --find-links=.wheels --no-compile --target=.site", &wanted).await?;
    let lines: Vec<String> = wanted.iter().map(Requirement::line).collect();
    files::replace(&scratch.0.join(".site").join(WANTED), lines.join("\n").as_bytes(), 0o600)?;
    let _ = fs::rename(&packages, scratch.0.join(".old"));
    fs::rename(scratch.0.join(".site"), &packages).context("can't keep the packages")?;
    Ok(text::list(lines))
}

async fn run_pip(
    home: &Home,
    extension: &InstalledExtension,
    folder: &Path,
    options: &str,
    of: &[Requirement],
) -> Result<()> {
    let limits = &extension.limits(PartKind::Skill);
    let mut pip = tokio::process::Command::new(runner_file(home).with_file_name("toolchain/bin/python"));
    pip.args(["-I", "-m", "pip"]).args(options.split(' '));
    pip.args(["--quiet", "--no-input", "--only-binary=:all:"]);
    pip.args(of.iter().map(Requirement::line)).current_dir(folder).stdin(Stdio::null()).kill_on_drop(true);
    let ran = tokio::time::timeout(limits.duration(Limit::Time), pip.output()).await;
    let ran = ran.context("pip took too long")?;
    let ran = ran.context("can't run pip\n  set it up again with: cordon reload")?;
    let said = String::from_utf8_lossy(&ran.stderr);
    let errors: Vec<_> =
        said.lines().filter(|line| line.starts_with("ERROR")).map(|line| text::line(line, 300)).collect();
    ensure!(
        ran.status.success(),
        "{}\n  check the names and versions; a package with no wheel needs a container",
        errors.join("\n")
    );
    let most = limits.get(Limit::Home);
    ensure!(
        cordon_container::size_of(folder, most) <= most,
        Refusal::over_limit(extension.name(), "install more packages", Limit::Home, limits)
    );
    Ok(())
}

fn requirements(skill: &Mount, words: &[String]) -> Result<Vec<Requirement>> {
    let mut lines = Vec::new();
    let mut words = words.iter().filter(|word| !IGNORED.contains(&word.as_str()));
    while let Some(word) = words.next() {
        if word != "-r" && word != "--requirement" {
            lines.push(word.clone());
            continue;
        }
        let named = Path::new(words.next().context("-r needs a file")?);
        let path = named.strip_prefix(&skill.at).unwrap_or(named).to_string_lossy();
        let path = path.trim_start_matches("./");
        let listed = cordon_skills::tree::check_path(path)
            .and_then(|()| files::decode_text(&fs::read(skill.real.join(path))?))
            .context("with no container, -r takes only one of the skill's own files")?;
        let uncommented = listed.lines().filter_map(|line| line.split('#').next());
        lines.extend(uncommented.filter(|line| !line.trim().is_empty()).map(Into::into));
    }
    ensure!(!lines.is_empty(), "name a package to install");
    let parse = |line: &String| Requirement::parse(line).map_err(|why| anyhow!("with no container, {why}"));
    lines.iter().map(parse).collect()
}

/// What the wheels in a folder depend on, with the extras that are `known` to be wanted. It fails if any names a URL.
fn needed_by(wheels: &Path, known: &BTreeSet<Requirement>) -> Result<BTreeSet<Requirement>> {
    let mut needed = BTreeSet::new();
    for wheel in fs::read_dir(wheels)?.flatten() {
        let name = normal_name(wheel.file_name().to_string_lossy().split('-').next().unwrap_or_default());
        let mut archive = zip::ZipArchive::new(fs::File::open(wheel.path())?)?;
        let mut metadata = Vec::new();
        for at in 0..archive.len() {
            let file = archive.by_index(at)?;
            let depth = file.name_raw().iter().filter(|byte| **byte == b'/').count();
            if depth == 1 && file.name_raw().ends_with(b".dist-info/METADATA") {
                let size = file.take(MAX_METADATA).read_to_end(&mut metadata)?;
                ensure!(size < MAX_METADATA as usize, "{name} has too much metadata");
            }
        }
        // pip takes a lone carriage return for the end of a line.
        let metadata = String::from_utf8_lossy(&metadata).replace("\r\n", "\n").replace('\r', "\n");
        let asked: Vec<_> =
            known.iter().filter(|wanted| wanted.name == name).flat_map(|wanted| &wanted.extras).collect();
        for written in mailparse::parse_headers(metadata.as_bytes())?.0.get_all_values("Requires-Dist") {
            let dependency = Requirement::parse(&written)?;
            let extras = dependency.wanted_by_extras();
            if extras.is_empty() {
                needed.insert(dependency);
            } else if extras.iter().any(|extra| asked.contains(&extra)) {
                needed.insert(Requirement { marker: String::new(), ..dependency });
            }
        }
    }
    Ok(needed)
}
