//! Python scripts in WASM: which of a skill's can run there, and running one.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, anyhow};
use cordon_container::{HOME, Job, Streams};
use cordon_files::{Mount, Rights};
use cordon_home::Home;
use cordon_home::files::{self, Stamp};
use cordon_policy::{ExtensionName, Limit, Refusal, text};
use cordon_protocol::skill::{Place, RunRequest, Runtime};
use cordon_sandbox::{ENGINE_KEY, Program, Script, Surroundings};
use cordon_skills::tree;
use tokio::net::unix::pipe;

use crate::installed::InstalledExtension;
use crate::stage::Unheard;
use crate::strict::{KILLED, OUT_OF_TIME, StrictRun, home_of};
use crate::{Extensions, Result, compiler};

/// Where a script finds the packages that were installed with no container, and keeps its compiled modules.
const PACKAGES: &str = "/cordon/packages";
const BYTECODE: &str = "/cordon/home/.cache/wasm-bytecode";

/// Where the CPython component is kept, once a client has built it.
pub fn python_runner(home: &Home) -> PathBuf {
    home.cache.join("python").join(format!("runner-{}.wasm", cordon_protocol::version()))
}

/// A skill's folders as the interpreter gets them.
pub(super) struct Layout {
    /// Its own files.
    shown: PathBuf,
    pub mounts: Vec<Mount>,
    /// Where modules are looked for, each as the script sees it and on the host.
    search: Vec<(String, PathBuf)>,
}

impl Extensions {
    /// Where each script runs, and why. It is worked out before any runs, and again when the files or packages change.
    pub async fn places(self: &Arc<Self>, name: &ExtensionName) -> Result<BTreeMap<String, Place>> {
        let extension = self.find_skill(name)?;
        let scripts = extension.skill().map(|skill| skill.scripts.clone()).unwrap_or_default();
        let python: Vec<String> = scripts.iter().filter(|script| is_python(script)).cloned().collect();
        let has_runner = python_runner(&self.home).exists();
        let mut judged = if has_runner && !python.is_empty() {
            self.judge(&extension, python).await?
        } else {
            BTreeMap::new()
        };
        let place = |script: String| {
            let (runtime, why) = match judged.remove(&script) {
                Some(None) => (Runtime::Wasm, "it needs only the standard library and pure packages".into()),
                Some(Some(why)) => (Runtime::Container, format!("it {}", text::line(&why, 300))),
                None if is_python(&script) => (Runtime::Container, "Python for WASM is not set up".into()),
                None => (Runtime::Container, "it is not a .py file".into()),
            };
            (script, Place { runtime, why })
        };
        Ok(scripts.into_iter().map(place).collect())
    }

    /// None if it is not a script that WASM could ever run here, which takes no time to tell.
    pub(super) async fn place_of(
        self: &Arc<Self>,
        name: &ExtensionName,
        script: &str,
    ) -> Result<Option<Place>> {
        let could = is_python(script) && python_runner(&self.home).exists();
        Ok(if could { self.places(name).await?.remove(script) } else { None })
    }

    /// The interpreter reads the scripts itself, in the sandbox, since they are a stranger's.
    async fn judge(
        self: &Arc<Self>,
        extension: &Arc<InstalledExtension>,
        scripts: Vec<String>,
    ) -> Result<BTreeMap<String, Option<String>>> {
        let (own, own_extension) = (self.clone(), extension.clone());
        let Layout { shown, mounts, search } =
            tokio::task::spawn_blocking(move || own.layout(&own_extension))
                .await
                .map_err(anyhow::Error::from)??;
        let stamps: Vec<_> = search
            .iter()
            .map(|(_, real)| real.clone())
            .chain([python_runner(&self.home)])
            .map(|path| Stamp::of(&path))
            .collect();
        let (key, record) =
            (tree::digest(format!("{stamps:?}").as_bytes()), mounts[0].real.with_extension("places"));
        if let Some((_, judged)) = fs::read(&record)
            .ok()
            .and_then(|read| serde_json::from_slice::<(String, _)>(&read).ok())
            .filter(|(known, _)| *known == key)
        {
            return Ok(judged);
        }
        let interpreter = match self.interpreter().await {
            Ok(interpreter) => interpreter,
            // A container can still run them.
            Err(error) => {
                let why = Some(format!("could not be read: {error:#}"));
                return Ok(scripts.into_iter().map(|script| (script, why.clone())).collect());
            }
        };
        let paths: Vec<String> =
            scripts.iter().map(|script| shown.join(script).to_string_lossy().into()).collect();
        let script = Script {
            guest: extension.guest(&self.store),
            interpreter,
            files: Arc::new(self.disk.session(Rights { mounts, ..extension.rights("") })),
            surroundings: Surroundings { streams: None, variables: Vec::new(), directory: HOME.into() },
            observer: Arc::new(Unheard),
        };
        let search: Vec<String> = search.into_iter().map(|(shown, _)| shown).collect();
        let reasons = self.sandbox.interpret(script, "judge", (paths, search)).await;
        let reasons: Vec<Option<String>> =
            reasons.unwrap_or_else(|why| vec![Some(format!("could not be read: {why}")); scripts.len()]);
        let judged: BTreeMap<_, _> = scripts.into_iter().zip(reasons).collect();
        let encoded = serde_json::to_vec(&(key, &judged)).map_err(anyhow::Error::from)?;
        // Without it they are only read again.
        let _ = files::replace(&record, &encoded, 0o600);
        Ok(judged)
    }

    /// The first mount is the skill's own files.
    pub(super) fn layout(&self, extension: &InstalledExtension) -> anyhow::Result<Layout> {
        let (real, home) = (self.unpacked(extension)?, home_of(&self.home, &extension.record.identity));
        let (shown, packages) =
            (self.shown_folder(extension.name()), self.packages_of(&extension.record.identity));
        files::create_private_folder(&home)?;
        let mut search =
            vec![(shown.to_string_lossy().into(), real.clone()), (PACKAGES.into(), packages.clone())];
        // Those that pip has installed in the container.
        let versions = fs::read_dir(home.join(".local/lib")).into_iter().flatten().flatten();
        let sites =
            versions.map(|version| Path::new(".local/lib").join(version.file_name()).join("site-packages"));
        let newest = sites.filter(|site| home.join(site).is_dir()).max();
        search.extend(
            newest.map(|site| (Path::new(HOME).join(&site).to_string_lossy().into(), home.join(site))),
        );
        let mounts =
            [(shown.clone(), real, false), (PACKAGES.into(), packages, false), (HOME.into(), home, true)];
        let mounts =
            mounts.map(|(at, real, writable)| Mount { real: files::resolve(&real), at, writable }).into();
        Ok(Layout { shown, mounts, search })
    }

    async fn interpreter(&self) -> anyhow::Result<Arc<Program>> {
        let load = async || {
            let component = python_runner(&self.home);
            let compiled = component.with_extension(format!("{ENGINE_KEY}.cwasm"));
            if let Ok(program) = self.sandbox.load(&compiled) {
                return Ok(Arc::new(program));
            }
            files::remove_unfinished(component.parent().unwrap_or(&component));
            compiler::compile(&component, &compiled).await?;
            self.sandbox.load(&compiled).map(Arc::new)
        };
        let loaded = self.python.get_or_try_init(load).await.cloned();
        loaded.with_context(|| {
            format!(
                "can't load Python for WASM\n  delete {}, and run: cordon reload",
                python_runner(&self.home).display()
            )
        })
    }

    /// Runs the job's script, whose path is the second word of its command. Gives the exit code. If the script is
    /// stopped, its changes are rolled back.
    pub(super) async fn run_in_wasm(
        &self,
        extension: &InstalledExtension,
        job: Job,
        Streams { input, output, errors }: Streams,
        run: &StrictRun,
    ) -> anyhow::Result<u8> {
        let Layout { search, .. } = self.layout(extension)?;
        let most = job.limits.get(Limit::Home);
        if cordon_container::size_of(&job.home, most) > most {
            return Err(anyhow!(Refusal::over_limit(
                extension.name(),
                "keep more in its home",
                Limit::Home,
                &job.limits
            )));
        }
        let own = [("HOME", HOME), ("TMPDIR", "/tmp"), ("LANG", "C.UTF-8"), ("TZ", &time_zone())]
            .map(|(name, value)| (name.into(), value.into()));
        let streams = (
            pipe::Receiver::from_owned_fd(input)?,
            [pipe::Sender::from_owned_fd(output)?, pipe::Sender::from_owned_fd(errors)?],
        );
        let script = Script {
            guest: extension.guest(&self.store),
            interpreter: self.interpreter().await?,
            surroundings: Surroundings {
                streams: Some(streams),
                variables: own.into(),
                directory: job.directory.to_string_lossy().into(),
            },
            observer: run.notes.clone(),
            files: Arc::clone(&run.session),
        };
        let search: Vec<String> = search.into_iter().map(|(shown, _)| shown).collect();
        let (arguments, start) = (
            (job.command[1].clone(), job.command[2..].to_vec(), search, BYTECODE.to_owned()),
            Instant::now(),
        );
        Ok(self.sandbox.interpret(script, "run", arguments).await.unwrap_or_else(|why| {
            run.notes.stopped(why);
            run.roll_back();
            if start.elapsed() >= job.limits.duration(Limit::Time) { OUT_OF_TIME } else { KILLED }
        }))
    }
}

/// The script that `python3 -m MODULE` would run, which is what a stub asks for when it is run so.
pub fn as_script(extension: &InstalledExtension, request: &RunRequest) -> Option<String> {
    let (None, [program, flag, module, ..]) = (&request.script, request.arguments.as_slice()) else {
        return None;
    };
    let script = format!("{}.py", module.replace('.', "/"));
    (program == "python3" && flag == "-m" && extension.skill()?.scripts.contains(&script)).then_some(script)
}

/// The rule at the end of the system's time zone file, since the interpreter has no database of zones.
fn time_zone() -> String {
    let file = fs::read("/etc/localtime").unwrap_or_default();
    let rule = file.rsplit(|byte| *byte == b'\n').nth(1).and_then(|rule| str::from_utf8(rule).ok());
    rule.filter(|rule| text::is_plain(rule)).unwrap_or("UTC0").into()
}

fn is_python(script: &str) -> bool {
    tree::extension_of(script) == "py"
}
