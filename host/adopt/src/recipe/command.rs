//! Turns the command that starts a server into a source and its arguments.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cordon_catalog::{Origin, Profile, arguments, source_of_command};
use cordon_home::files;
use cordon_policy::{Capability, EnvName, text};
use cordon_protocol::plugin::DATA;
use cordon_protocol::server::PROJECT;

use super::{Recipe, remote, tokens};

/// These leave the sandbox, or need what it keeps out.
const UNCONFINABLE: [(&[&str], &str); 3] = [
    (&["docker", "podman", "docker-compose", "nerdctl", "kubectl"], "starts a container of its own"),
    (&["ssh", "sudo", "doas", "wsl", "open", "osascript"], "reaches past any sandbox"),
    (&["op", "doppler", "aws-vault", "infisical", "envchain"], "fetches its keys with your own login"),
];

/// The container has its own values for these.
const MACHINE_VARIABLES: [&str; 5] = ["PATH", "HOME", "TMPDIR", "SHELL", "USER"];

/// Where a server's command is run.
pub struct Start<'a> {
    pub project: Option<&'a Path>,
    /// The folder that its entry names.
    pub folder: Option<&'a Path>,
    pub user: &'a Path,
}

impl Start<'_> {
    /// `filled_in` has the user's variables whose values are now in the words.
    pub fn recipe(
        &self,
        words: &[String],
        mut variables: BTreeMap<String, String>,
        filled_in: &BTreeMap<String, String>,
    ) -> Result<Recipe, String> {
        let mut words = words;
        if words.first().is_some_and(|first| name_of(first) == "env") {
            words = &words[1..];
            while let Some((name, value)) = words.first().and_then(|word| word.split_once('=')) {
                variables.insert(name.into(), value.into());
                words = &words[1..];
            }
        }
        let (program, given) =
            words.split_first().filter(|(program, _)| !program.is_empty()).ok_or("it names no program")?;
        if let Some((_, what)) =
            UNCONFINABLE.iter().find(|(programs, _)| programs.contains(&name_of(program)))
        {
            return Err(format!("it is started with {}, which {what}", name_of(program)));
        }
        let base = self.base();
        let (source, given) = self.source(program, given, &variables, base.as_deref())?;
        let package =
            source.rsplit_once(['@', '=']).map_or(&*source, |(package, _)| package.trim_end_matches('='));
        if [package, &source].contains(&"npm:mcp-remote") {
            return remote::behind_relay(&given, &variables, filled_in);
        }
        let profile = Profile::shipped(&source).or_else(|| Profile::shipped(package)).unwrap_or_default();

        let mut recipe = Recipe { source: source.clone(), ..Recipe::default() };
        for (name, value) in
            variables.into_iter().filter(|(name, _)| !MACHINE_VARIABLES.contains(&name.as_str()))
        {
            let name: EnvName =
                name.parse().map_err(|_| format!("`{}` is no variable's name", text::line(&name, 40)))?;
            let value = match base.as_ref().filter(|_| value.starts_with("./")) {
                Some(base) => files::resolve(&base.join(&value)).to_string_lossy().into(),
                None => value,
            };
            // The profile would have kept this file in the server's own home, so the server writes it.
            if profile.variables.get(&name).is_some_and(|usual| usual.starts_with(DATA))
                && Path::new(&value).is_file()
            {
                recipe.grants.extend(format!("write:{value}*").parse::<Capability>());
            }
            recipe.variables.insert(name, value);
        }
        let given = tokens::out_of_arguments(given, filled_in, &mut recipe.variables);
        let given = given.into_iter().map(|word| self.anchored(word, base.as_deref(), &mut recipe.grants));
        recipe.arguments =
            arguments::to_store(&given.collect::<Vec<_>>(), base.as_deref(), &mut recipe.variables);
        tokens::out_of_variables(&mut recipe, &profile);
        if let Some(folder) = self.own_folder() {
            recipe
                .notes
                .push(format!("it will start in the caller's project, and not in {}", folder.display()));
        }
        if !profile.is_shipped && recipe.tokens.is_empty() {
            recipe.notes.push(
                "Cordon can't tell all that it needs; `cordon ext allow` grants what it is refused".into(),
            );
        }
        Ok(recipe)
    }

    /// The folder in which its relative paths start. None if that is each caller's project.
    fn base(&self) -> Option<PathBuf> {
        let folder = self.folder.map(|folder| files::expand_tilde(folder, self.user)).unwrap_or_default();
        let base = self.project.map_or(folder.clone(), |project| project.join(&folder));
        base.is_absolute().then(|| base.components().collect())
    }

    fn own_folder(&self) -> Option<PathBuf> {
        self.base().filter(|base| Some(base.as_path()) != self.project)
    }

    /// Keeps the meaning of a relative path that `to_store` would read otherwise.
    fn anchored(&self, word: String, base: Option<&Path>, grants: &mut Vec<Capability>) -> String {
        match (word.strip_prefix("./").filter(|below| !below.is_empty()), base, self.own_folder()) {
            (None, _, Some(folder)) if word == "." || word == "./" => folder.to_string_lossy().into(),
            (Some(below), None, _) => {
                grants.extend(format!("write:project/{below}").parse::<Capability>());
                format!("{PROJECT}/{below}")
            }
            _ if word.starts_with("~/") => files::expand_tilde(&word, self.user).to_string_lossy().into(),
            _ => word,
        }
    }

    fn source(
        &self,
        program: &str,
        given: &[String],
        variables: &BTreeMap<String, String>,
        base: Option<&Path>,
    ) -> Result<(String, Vec<String>), String> {
        let packaged = source_of_command(program, given).map_err(|error| format!("{error:#}"))?;
        let Some((origin, own)) = packaged else {
            let (program, own) = if name_of(program) == "uv" {
                in_uv_project(given, base)?
            } else {
                (program.into(), given.into())
            };
            return Ok((format!("exec:{}", self.locate(&program, variables, base)?), own));
        };
        let source = Origin::Server(origin).to_string();
        // A package of the same name in the usual registry would be a stranger's.
        let names_registry = |name: &&String| {
            let name = name.to_lowercase();
            ["npm_config_", "uv_", "pip_"].iter().any(|start| name.starts_with(start))
                && ["registry", "index"].iter().any(|word| name.contains(word))
        };
        if let Some(name) = variables.keys().find(names_registry) {
            return Err(format!(
                "it comes from the registry that its {name} names, and Cordon uses your own"
            ));
        }
        let Some((package, base)) = source.strip_prefix("npm:").zip(base) else { return Ok((source, own)) };
        // npx takes the project's own copy if there is one.
        let local = base.join("node_modules/.bin").join(name_of(package));
        if local.is_file() && (base.join("node_modules").join(package).is_dir() || !package.contains('/')) {
            return Ok((format!("exec:{}", local.display()), own));
        } else if base != self.user
            && std::fs::read_to_string(base.join(".npmrc")).is_ok_and(|text| text.contains("registry"))
        {
            return Err("its project's .npmrc names a registry, and Cordon uses your own".into());
        }
        Ok((source, own))
    }

    /// A path is made absolute. A bare name is left for the install to find, unless the entry has its own `PATH`.
    fn locate(
        &self,
        program: &str,
        variables: &BTreeMap<String, String>,
        base: Option<&Path>,
    ) -> Result<String, String> {
        let path = files::expand_tilde(program, self.user);
        let found = match base {
            _ if !program.contains('/') => {
                let folders = variables.get("PATH").into_iter().flat_map(std::env::split_paths);
                folders
                    .map(|folder| folder.join(program))
                    .find(|path| path.is_absolute() && path.is_file())
                    .unwrap_or(path)
            }
            _ if path.is_absolute() => path,
            Some(base) => base.join(path).components().collect(),
            None => return Err("its program is in whichever project the assistant starts in".into()),
        };
        match found.to_string_lossy() {
            found if found.contains(' ') && !Path::new(&*found).is_file() => {
                Err("its `command` is not one program".into())
            }
            found => Ok(found.into()),
        }
    }
}

/// `uv run` starts a program of a project's virtual environment.
fn in_uv_project(given: &[String], base: Option<&Path>) -> Result<(String, Vec<String>), String> {
    let mut folder = base.map(Path::to_owned).unwrap_or_default();
    let mut words = given.iter().map(String::as_str).filter(|word| *word != "run").peekable();
    while let Some(option) = words.next_if(|word| word.starts_with('-') && *word != "-m") {
        let (flag, joined) =
            option.split_once('=').map_or((option, None), |(flag, value)| (flag, Some(value)));
        match flag {
            "--directory" | "--project" => folder.push(joined.or_else(|| words.next()).unwrap_or_default()),
            "--frozen" | "--locked" | "--no-sync" | "--quiet" | "-q" | "--" => {}
            _ => {
                return Err(format!(
                    "it is started with uv {}, which Cordon can't follow",
                    text::line(flag, 40)
                ));
            }
        }
    }
    let programs = folder.join(".venv/bin");
    if !folder.is_absolute() || !programs.is_dir() {
        return Err("uv would make its environment at each start; run `uv sync` in its project first".into());
    }
    let first = words.next().ok_or("uv is given no program")?;
    let (program, script) = match first {
        "-m" => ("python", Some(first.into())),
        _ if first.ends_with(".py") => ("python", Some(first.into())),
        _ => (first, None),
    };
    let absolute = |word: String| match folder.join(&word) {
        path if word.ends_with(".py") && path.is_file() => path.to_string_lossy().into(),
        _ => word,
    };
    let own = script.into_iter().chain(words.map(String::from)).map(absolute).collect();
    Ok((programs.join(program).to_string_lossy().into(), own))
}

fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
