//! Installs a list of packages into a folder. Each step runs in a container that has nothing else of the user's.
//!
//! The shared downloads, and a registry's address with a password in it, are given only to steps that run no package's code.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use cordon_catalog::BuildStep;
use cordon_container::Bind;
use cordon_policy::Capability;

use url::Url;

use super::cache::Registry;
use super::shell::Shell;
use crate::run::Scripts;
use crate::toolchain;

const DOWNLOADS: &str = "/cordon/downloads";

/// Playwright then keeps its browsers in its own package, and doesn't ask which libraries the system's browser needs.
pub const FOR_PLAYWRIGHT: [(&str, &str); 2] =
    [("PLAYWRIGHT_BROWSERS_PATH", "0"), ("PLAYWRIGHT_SKIP_VALIDATE_HOST_REQUIREMENTS", "1")];

const BROWSER_HOSTS: [&str; 3] =
    ["net:cdn.playwright.dev", "net:playwright.download.prss.microsoft.com", "net:storage.googleapis.com"];

const PIP_DOWNLOAD: &str =
    r#"exec python3 -I -m pip download --quiet --only-binary=:all: --dest=.wheels -- "$@""#;
const PIP_UNPACK: &str = r#"python3 -I -m pip install --quiet --no-index --find-links=.wheels --target=. -- "$@" && rm -r .wheels"#;
const PIP_BUILD: &str =
    r#"rm -rf .wheels; exec python3 -I -m pip install --quiet --prefer-binary --target=. -- "$@""#;
const NPM_DOWNLOAD: &str = r#"exec npm install --prefix=. --global=false --ignore-scripts --git=false --bin-links=false \
    --legacy-peer-deps --no-audit --no-fund --loglevel=error -- "$@""#;

/// An install script that fails, as for want of a compiler, spoils only its own package.
const NPM_BUILD: &str = r#"prefix=$(node -p 'path.resolve(process.execPath, "../..")')
[ -d "$prefix/include/node" ] && export npm_config_nodedir="$prefix"
npm rebuild --prefix=. --ignore-scripts && exec npm rebuild --prefix=."#;

const PROVIDE_BROWSER: &str = include_str!("browser.sh");

/// What pip and npm say when no registry answers. Trying each package alone would then only take longer.
const UNREACHABLE: [&str; 8] = [
    "ProxyError",
    "ConnectionError",
    "Retrying",
    "No module named pip",
    ": not found",
    "ECONN",
    "ETIMEDOUT",
    "E502",
];

pub struct Fetch<'a> {
    pub scripts: &'a Scripts,
    pub registry: Registry,
    pub shell: &'a Shell,
    /// An empty folder.
    pub tree: &'a Path,
    pub downloads: PathBuf,
}

#[derive(Clone, Copy, PartialEq)]
enum Step {
    /// It runs only the package manager.
    Download,
    /// It may run a package's own code.
    Build,
    Browser,
}

impl Fetch<'_> {
    /// Gives what it had to leave out, and why. It fails if that is everything.
    pub async fn install(&self, wanted: &[String]) -> Result<Option<String>> {
        let mut missing = Vec::new();
        if let Err(error) = self.add(wanted).await {
            if wanted.len() == 1 || is_unreachable(&error) {
                return Err(error.context(wanted.join(", ")));
            }
            for package in wanted {
                let added = self.add(std::slice::from_ref(package)).await;
                missing.extend(added.err().map(|why| format!("{package}: {why:#}")));
            }
            if missing.len() == wanted.len() {
                return Err(anyhow!(missing.remove(0)));
            }
        }
        let mut modules = self.tree.to_owned();
        if self.registry == Registry::Npm {
            modules.push("node_modules");
            let built = self.run(Step::Build, NPM_BUILD, &[]).await;
            missing.extend(built.err().map(|why| format!("an install script failed: {why:#}")));
        }
        if toolchain::has_browser_driver(&modules) {
            let provided = self.run(Step::Browser, PROVIDE_BROWSER, &[]).await;
            missing
                .extend(provided.err().map(|why| format!("it has no browser, so install Chromium: {why:#}")));
        }
        Ok(Some(missing.join("\n  ")).filter(|missing| !missing.is_empty()))
    }

    async fn add(&self, packages: &[String]) -> Result<()> {
        if self.registry == Registry::Npm {
            return self.run(Step::Download, NPM_DOWNLOAD, packages).await;
        }
        // `-I` keeps what a build has left in the folder from being imported here.
        match self.run(Step::Download, PIP_DOWNLOAD, packages).await {
            Ok(()) => self.run(Step::Build, PIP_UNPACK, packages).await,
            Err(error) if is_unreachable(&error) => Err(error),
            Err(_) => self.run(Step::Build, PIP_BUILD, packages).await,
        }
    }

    async fn run(&self, step: Step, script: &str, packages: &[String]) -> Result<()> {
        let mut binds = self.shell.binds.clone();
        let mut grants = vec![Capability::Packages];
        let mut variables =
            vec![("PIP_RETRIES", "1"), ("npm_config_fetch_retries", "0"), ("PUPPETEER_SKIP_DOWNLOAD", "1")];
        variables.extend(FOR_PLAYWRIGHT);
        match step {
            Step::Download => {
                binds.push(Bind { from: self.downloads.clone(), at: DOWNLOADS.into(), writable: true });
                variables.extend([("PIP_CACHE_DIR", DOWNLOADS), ("npm_config_cache", DOWNLOADS)]);
            }
            Step::Build => {}
            Step::Browser => grants.extend(BROWSER_HOSTS.iter().flat_map(|host| host.parse())),
        }
        let address = self.shell.addresses.get(&self.registry).and_then(|address| Url::parse(address).ok());
        let has_login = |address: &Url| !address.username().is_empty() || address.password().is_some();
        let address = address.filter(|address| step == Step::Download || !has_login(address));
        if let Some(address) = &address {
            variables
                .extend([("PIP_INDEX_URL", address.as_str()), ("npm_config_registry", address.as_str())]);
            let host = format!(
                "{}:{}",
                address.host_str().unwrap_or_default(),
                address.port_or_known_default().unwrap_or(443)
            );
            grants.extend(format!("net-private:{host}").parse().or_else(|_| format!("net:{host}").parse()));
        }
        let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into()));
        let words = ["sh", "-c", script, "sh"].map(String::from);
        let step = BuildStep {
            name: "install".parse()?,
            tree: self.tree,
            command: [&words, packages].concat(),
            programs: Vec::new(),
            variables: variables.chain(self.shell.variables.iter().cloned()).collect(),
            grants,
        };
        let ran = self.scripts.build_with(step, binds).await.map(drop);
        // A package manager may repeat the address in its errors.
        match address.as_ref().and_then(Url::password) {
            Some(password) => ran.map_err(|why| anyhow!(format!("{why:#}").replace(password, "***"))),
            None => ran,
        }
    }
}

fn is_unreachable(error: &anyhow::Error) -> bool {
    let said = error.to_string();
    UNREACHABLE.iter().any(|sign| said.contains(sign))
}
