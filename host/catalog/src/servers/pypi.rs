//! Installs a server from PyPI, with the user's own uv and its settings. The tree becomes a virtual environment.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use cordon_home::files;
use cordon_policy::text;
use cordon_protocol::server::Launch;

use super::fetched::Fetched;
use super::profile::{Profile, choose_program};
use super::workshop::{Resolve, Workshop};
use super::{arguments, declared};
use crate::lock::Lock;

const WANTED: &str = "requirements.in";
const PINNED: &str = "requirements.txt";

/// The variables by which uv is given another index than PyPI.
const INDEX_VARIABLES: [&str; 4] = ["UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL"];

const ASK_PYTHON: &str =
    "import os, sys; print('%d.%d.%d' % sys.version_info[:3], os.path.realpath(sys.executable))";

/// The Python that the server will run on.
pub(super) struct Python {
    version: String,
    /// Where it is on the host, or else in the container's image.
    path: PathBuf,
    is_on_host: bool,
}

/// uv, as it runs on the host or in a container. Building a package from source runs its code, so on the host uv takes
/// only wheels.
struct Uv<'a> {
    workshop: &'a Workshop<'a>,
    python: &'a Python,
    program: PathBuf,
    may_build: bool,
}

pub async fn install(workshop: &Workshop<'_>, package: &str, version: Option<&str>) -> Result<Fetched> {
    let name = package.split('[').next().unwrap_or(package);
    find_uv(workshop)?;
    let python = Python::find(workshop).await?;
    let wanted = version.map_or(package.into(), |version| format!("{package}=={version}"));
    let (pinned, notes) = install_all(workshop, &python, &[wanted], Some(name)).await?;
    let version = version_in(&pinned, name)?;

    let about = files::entries(&workshop.tree.join(python.packages())).map(|entry| entry.file_name());
    let is_own = |folder: &String| {
        folder.to_lowercase().replace(['_', '.'], "-")
            == format!("{name}-{version}-dist-info").replace('.', "-")
    };
    let about =
        about.filter_map(|folder| folder.into_string().ok()).find(is_own).context("uv did not install it")?;
    let about = format!("{}/{about}", python.packages());
    let metadata = workshop.read(&format!("{about}/METADATA")).unwrap_or_default();
    let profile = Profile::shipped(&format!("pypi:{name}")).unwrap_or_else(|| declared::in_readme(&metadata));
    let entry = entry_of(workshop, &python, &about, name, &profile)?;
    let is_script = workshop.read(&entry).is_ok_and(|content| !content.contains('\0'));
    let summary = metadata.lines().find_map(|line| line.strip_prefix("Summary: "));
    Ok(Fetched {
        launch: if is_script { python.launch(entry) } else { Launch::Binary { entry } },
        version: Some(version.into()),
        description: summary.unwrap_or_default().into(),
        has_dependencies: pinned.len() > 1,
        lock: Lock::of(pinned.iter().map(|line| line.as_str().into())),
        profile,
        notes,
    })
}

/// Installs requirements with all that they depend on. Gives one pinned line for each package, and notes for the owner.
/// `own` is the server's package among them.
pub(super) async fn install_all(
    workshop: &Workshop<'_>,
    python: &Python,
    wanted: &[String],
    own: Option<&str>,
) -> Result<(Vec<String>, Vec<String>)> {
    let mut uv = Uv { workshop, python, program: find_uv(workshop)?, may_build: false };
    // All that is written in the tree from the host is written before a container has had it.
    python.make_environment(&workshop.tree)?;
    std::fs::write(workshop.tree.join(WANTED), wanted.join("\n"))?;
    let error = match uv.install(own).await {
        Ok(pinned) => return Ok((pinned, Vec::new())),
        Err(error) => error,
    };
    let said = error.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
    if let Some(own) =
        own.filter(|own| said.contains(&format!("{own} was not found in the package registry")))
    {
        bail!("the index has no package `{own}`\n  check its name, and for a private one, uv's settings");
    } else if said.contains("does not satisfy Python") {
        bail!("{error}\n  install a newer Python, and choose it with the variable UV_PYTHON");
    } else if !said.contains("no-build") && !said.contains("no usable wheels") || !python.is_on_host {
        return Err(error);
    }
    uv.may_build = true;
    let pinned = uv.install(own).await?;
    Ok((pinned, vec!["a package that has no wheel was built in a container".into()]))
}

fn find_uv(workshop: &Workshop) -> Result<PathBuf> {
    let found = workshop.find_program("uv");
    found.context("it is a Python package, and uv is not installed\n  install uv, as with `pipx install uv`, and try again")
}

impl Python {
    pub(super) async fn find(workshop: &Workshop<'_>) -> Result<Self> {
        let is_on_host = workshop.host.has_system_folders().await?;
        let said = if is_on_host {
            let found = match find_uv(workshop) {
                Ok(uv) => workshop.run(&uv, &["python", "find", "--no-project", "--system"]).await.ok(),
                Err(_) => None,
            };
            let found = found.map(|path| path.trim().into()).or_else(|| workshop.find_program("python3"));
            let found = found.context(
                "it needs Python, which is not installed\n  install it, as with: uv python install",
            )?;
            workshop.run(&found, &["-I", "-S", "-c", ASK_PYTHON]).await?
        } else {
            let asked =
                workshop.run_contained(&["python3", "-c", ASK_PYTHON], Vec::new(), Vec::new(), Vec::new());
            asked.await.context("it needs Python, which the container's image lacks")?
        };
        let (version, path) = said.trim().split_once(' ').context("Python did not say its version")?;
        Ok(Self { version: version.into(), path: path.into(), is_on_host })
    }

    pub(super) fn launch(&self, entry: String) -> Launch {
        Launch::Python { interpreter: self.is_on_host.then(|| self.path.clone()), entry }
    }

    fn packages(&self) -> String {
        format!("lib/python{}/site-packages", self.version.rsplit_once('.').unwrap_or_default().0)
    }

    /// Makes the tree a virtual environment of this Python, at the place where the container has it.
    pub(super) fn make_environment(&self, tree: &Path) -> Result<()> {
        let inside = if self.is_on_host { crate::place_of(&self.path) } else { self.path.clone() };
        let home = inside.parent().unwrap_or(&inside).display();
        std::fs::write(
            tree.join("pyvenv.cfg"),
            format!("home = {home}\ninclude-system-site-packages = false\n"),
        )?;
        std::fs::create_dir_all(tree.join("bin"))?;
        for name in ["python", "python3"] {
            std::os::unix::fs::symlink(&inside, tree.join("bin").join(name))?;
        }
        Ok(())
    }
}

impl Uv<'_> {
    async fn install(&self, own: Option<&str>) -> Result<Vec<String>> {
        let pinned = match self.workshop.resolve {
            Resolve::Locked(lock) => lock
                .entries::<serde_json::Value>()?
                .iter()
                .filter_map(|line| Some(line.as_str()?.into()))
                .collect(),
            Resolve::Newest => self.resolve(&[]).await?,
            Resolve::AsOfRelease => self.resolve(&["--exclude-newer", &self.released().await?]).await?,
        };
        pinned.iter().try_for_each(|line| check_is_pinned(line))?;
        if let Some(own) = own {
            self.workshop.check_is_new(version_in(&pinned, own)?)?;
        }
        // A container may have left a link under this name.
        let _ = std::fs::remove_file(self.workshop.tree.join(PINNED));
        std::fs::write(self.workshop.tree.join(PINNED), pinned.join("\n"))?;
        let target = self.python.packages();
        let mut words =
            vec!["install", "--target", &target, "--requirement", PINNED, "--require-hashes", "--no-deps"];
        words.push("--link-mode=copy");
        words.extend(match self.python.is_on_host {
            true => vec!["--compile-bytecode"],
            false => vec!["--python-version", &self.python.version, "--python-platform", PLATFORM],
        });
        self.pip(&words).await?;
        Ok(pinned)
    }

    /// The lock holds for every system, so that another machine can restore it.
    async fn resolve(&self, flags: &[&str]) -> Result<Vec<String>> {
        let words = ["compile", WANTED, "--universal", "--generate-hashes", "--no-header", "--no-annotate"];
        let said = self.pip(&[&words, flags, &["--python-version", &self.python.version]].concat()).await?;
        let joined = said.replace("\\\n", " ");
        let lines =
            joined.lines().filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#'));
        Ok(lines.map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect())
    }

    async fn released(&self) -> Result<String> {
        let said = self.pip(&["compile", WANTED, "--no-deps", "--format", "pylock.toml"]).await?;
        let times = said
            .split("upload-time = ")
            .skip(1)
            .filter_map(|rest| rest.split([',', ' ']).next()?.parse().ok());
        Ok(declared::just_after(times.max().context("the index doesn't say when it was released")?))
    }

    async fn pip(&self, words: &[&str]) -> Result<String> {
        let python = &self.python.path;
        if !self.may_build {
            let python = self.python.is_on_host.then(|| format!("--python={}", python.display()));
            let words = [&["pip"], words, &["--quiet", "--no-build"], python.as_deref().as_slice()].concat();
            return self.workshop.run(&self.program, &words).await;
        }
        let uv = files::resolve(&self.program);
        let places =
            [crate::place_of(&uv), crate::place_of(python)].map(|place| place.to_string_lossy().into_owned());
        let words = [&[&places[0], "pip"], words, &["--quiet", "--python", &places[1]]].concat();
        // The code that is built must not learn the user's login, so an index that needs one can't be used here.
        let set = INDEX_VARIABLES
            .iter()
            .filter_map(|name| Some(((*name).to_owned(), self.workshop.variable(name)?)));
        let indexes: Vec<_> = set.filter(|(_, url)| !url.contains('@')).collect();
        let hosts = indexes.iter().filter_map(|(_, url)| arguments::host_in(url)).collect();
        self.workshop.run_contained(&words, vec![python.clone(), uv], indexes, hosts).await
    }
}

const PLATFORM: &str =
    if cfg!(target_arch = "aarch64") { "aarch64-unknown-linux-gnu" } else { "x86_64-unknown-linux-gnu" };

/// A line of requirements could also name a URL or a folder, or set an option.
fn check_is_pinned(line: &str) -> Result<()> {
    let (requirement, hashes) = line.split_once(" --hash=").unwrap_or((line, ""));
    let is_name = |name: &str| {
        name.starts_with(char::is_alphanumeric)
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
    };
    let is_pinned =
        requirement.split_once("==").is_some_and(|(name, rest)| is_name(name) && !rest.contains("--"));
    ensure!(
        is_pinned
            && text::is_plain(line)
            && hashes.split(" --hash=").all(|hash| !hash.is_empty() && !hash.contains(' ')),
        "it depends on `{}`, which is not a pinned package of an index\n  \
         if you trust it, install it yourself, and then: cordon ext install exec:PROGRAM",
        text::line(requirement, 200)
    );
    Ok(())
}

fn version_in<'a>(pinned: &'a [String], name: &str) -> Result<&'a str> {
    let version =
        pinned.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix("==")?.split(' ').next());
    version.context("its lock lacks the package itself")
}

/// The path of the package's program, or else of the module that `python -m` would run.
fn entry_of(
    workshop: &Workshop,
    python: &Python,
    about: &str,
    name: &str,
    profile: &Profile,
) -> Result<String> {
    let record = workshop.read(&format!("{about}/RECORD"))?;
    let paths: Vec<_> = record.lines().filter_map(|line| line.split(',').next()).collect();
    let programs: Vec<_> =
        paths.iter().filter_map(|path| path.trim_start_matches("../").strip_prefix("bin/")).collect();
    if !programs.is_empty() {
        return Ok(format!("{}/bin/{}", python.packages(), choose_program(&programs, name, profile)?));
    }
    let main = paths.iter().filter(|path| path.ends_with("/__main__.py")).min_by_key(|path| path.len());
    let main =
        main.ok_or_else(|| anyhow!("the package has no program, so it is no MCP server\n  check its name"))?;
    Ok(format!("{}/{main}", python.packages()))
}
