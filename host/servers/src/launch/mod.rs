//! Runs a server's program on a pair of pipes: in WASM, in a container, or as a relay to a URL.

mod remote;
mod temp;
mod values;
mod wasm;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use cordon_catalog::{InstalledExtension, SERVER_TREE, place_of};
use cordon_container::{Bind, Ending, HOME, Job, Lifetime, Streams};
use cordon_files::{Mount, Rights};
use cordon_protocol::server::{Launch, RunsIn, TREE};
use cordon_scripts::strict::{StrictProgram, StrictRun};
use cordon_scripts::toolchain;
use serde_json::{Value, json};

pub use self::remote::asks_for_login;
use self::values::Values;
use crate::instance::Instance;
use crate::pool::Servers;

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Serve,
    /// It only lists what it offers, and its changes are rolled back.
    Trial {
        has_consent: bool,
        has_stand_ins: bool,
    },
}

/// How a server's program ended.
pub enum Stopped {
    Container(Ending),
    /// In WASM, or in a relay, for this reason.
    Crashed(String),
    /// It used something that WASM lacks. The words complete "it …".
    Lacked(String),
}

impl Servers {
    /// Returns once the program has ended. Its use of files is left for the caller to end.
    pub(crate) async fn launch(
        &self,
        instance: &Arc<Instance>,
        streams: Streams,
        purpose: Purpose,
    ) -> Result<Stopped> {
        let server = instance.extension.require_server()?;
        if server.runs_in == RunsIn::Remote {
            return self.relay(instance, streams).await;
        }
        let has_stand_ins = matches!(purpose, Purpose::Trial { has_stand_ins: true, .. });
        let mut extension = values::as_it_runs(&instance.extension, has_stand_ins);
        if let Launch::Program { reads, .. } = &server.launch {
            extension.grants.extend(reads.clone());
        }
        let project = instance.checkout.as_deref().or((purpose != Purpose::Serve).then_some(HOME.as_ref()));
        let values = Values::new(&extension, project)?;

        let containers = &self.scripts.containers;
        let has_consent = !matches!(purpose, Purpose::Trial { has_consent: false, .. });
        let scratch = (!has_consent).then(|| containers.scratch()).transpose()?;
        let tree = self.tree_of(&extension)?;
        let has_system_folders =
            server.runs_in == RunsIn::Container && containers.has_system_folders().await?;
        let (command, mut binds) = command_for(&extension, has_system_folders)?;
        let arguments = values.arguments()?;
        let own_temp = temp::OwnTemp::open(extension.name(), server.folder, &tree.real);
        let temp_variable = match server.runs_in == RunsIn::Container && temp::drives_a_browser(&tree.real) {
            true => Some(toolchain::TEMP_FOR_BROWSERS.into()),
            false => own_temp.as_ref().map(|own| own.path.to_string_lossy().into()),
        };
        let temp_variable = Vec::from_iter(temp_variable.map(|folder| ("TMPDIR".to_owned(), folder)));
        let named = arguments.iter().filter(|_| has_consent).filter_map(|word| path_in(word));
        let program = StrictProgram {
            rights: Rights {
                gate: extension.gate(),
                source: extension.identity.source.clone(),
                what: "a call".into(),
                checkout: instance.checkout.clone(),
                limits: instance.limits.clone(),
                read_only: false,
                mounts: Vec::new(),
                temp: Some(named.chain(own_temp.as_ref().map(|own| own.path.clone())).collect()),
            },
            command: [command, arguments].concat(),
            variables: [temp_variable, toolchain::variables(&binds), values.variables()?].concat(),
            secrets: extension.secrets.clone(),
            directory: None,
            lifetime: Lifetime::Server,
            daemon_port: self.scripts.daemon_port,
            scratch_home: scratch.as_ref().map(|scratch| scratch.0.clone()),
        };
        if server.runs_in == RunsIn::Wasm {
            return self.run_in_wasm(instance, &extension, program, tree, streams).await;
        }
        binds.push(Bind { from: tree.real, at: tree.at, writable: false });
        let (job, _run) = self.prepare(instance, program)?;
        let job = Job { binds, ..job };
        Ok(Stopped::Container(containers.run(job, streams, &instance.catch_up, || {}).await?))
    }

    /// Opens the server's session. It waits for the disk.
    fn prepare(&self, instance: &Instance, program: StrictProgram) -> Result<(Job, StrictRun)> {
        let home = &self.runtime.catalog.home;
        let notes = Arc::clone(&instance.notes);
        let (job, run) = tokio::task::block_in_place(|| program.prepare(home, &self.runtime.disk, notes))?;
        instance.files.get_or_init(|| Arc::clone(&run.session));
        Ok((Job { stop: instance.stop.clone(), ..job }, run))
    }

    /// The server's installed files.
    fn tree_of(&self, extension: &InstalledExtension) -> Result<Mount> {
        let tree = self.runtime.catalog.server_folder(extension.require_server()?.folder).join(SERVER_TREE);
        ensure!(tree.is_dir(), "its files are gone\n  install it again with: {}", extension.install_line());
        Ok(Mount { at: TREE.into(), real: tree.canonicalize()?, writable: false })
    }

    /// The granted folders, as MCP's roots.
    pub(crate) fn roots_of(&self, extension: &InstalledExtension, checkout: Option<&Path>) -> Value {
        let gate = extension.gate();
        let whole = gate.paths().filter(|(grant, _)| !grant.has_wildcards());
        let located = whole.filter_map(|(grant, writable)| {
            grant.locate(&self.runtime.catalog.home.user, checkout, writable)
        });
        let mut folders: Vec<_> = located
            .filter_map(|granted| granted.base.canonicalize().ok())
            .filter(|base| base.is_dir())
            .collect();
        // Servers take the first root for the folder to work in.
        folders.sort_by_key(|folder| (Some(folder.as_path()) != checkout, folder.clone()));
        folders.dedup();
        let root = |folder: &PathBuf| {
            let uri = url::Url::from_file_path(folder).ok()?;
            Some(
                json!({ "uri": uri.as_str(), "name": folder.file_name().unwrap_or_default().to_string_lossy() }),
            )
        };
        folders.iter().filter_map(root).collect()
    }
}

/// The command without its arguments, and the interpreter that the container must be shown for it.
fn command_for(extension: &InstalledExtension, has_system_folders: bool) -> Result<(Vec<String>, Vec<Bind>)> {
    let in_tree = |entry: &str| format!("{TREE}/{entry}");
    let (interpreter, command) = match &extension.require_server()?.launch {
        Launch::Node { interpreter, entry } => {
            // A version manager may have removed it since, and any other Node.js is likely to do.
            let interpreter = interpreter.as_ref().filter(|node| has_system_folders && node.exists());
            let node = interpreter.map_or("node".into(), |node| place_of(node).to_string_lossy().into());
            (interpreter, vec![node, in_tree(entry)])
        }
        Launch::Python { interpreter, entry } => {
            ensure!(
                interpreter
                    .as_ref()
                    .map_or(!has_system_folders, |python| has_system_folders && python.exists()),
                "the Python that it was installed for is gone\n  install it again with: {}",
                extension.install_line()
            );
            let python = in_tree("bin/python3");
            let module =
                entry.strip_suffix("/__main__.py").and_then(|folder| folder.split_once("site-packages/"));
            let command = match module {
                Some((_, module)) => vec![python, "-m".into(), module.replace('/', ".")],
                None => vec![python, in_tree(entry)],
            };
            (interpreter.as_ref(), command)
        }
        Launch::Binary { entry } => (None, vec![in_tree(entry)]),
        Launch::Program { command, .. } => (None, command.clone()),
        Launch::Remote { .. } => (None, Vec::new()),
    };
    Ok((command, toolchain::binds(interpreter.cloned().as_slice())))
}

/// The path that an argument names, alone or after `--flag=`.
fn path_in(argument: &str) -> Option<PathBuf> {
    let value =
        argument.strip_prefix('-').and_then(|option| Some(option.split_once('=')?.1)).unwrap_or(argument);
    value.starts_with('/').then(|| value.into())
}
