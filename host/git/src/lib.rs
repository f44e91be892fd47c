//! Asks git about a checkout, and makes worktrees.
//!
//! A container can make a repository in its project, with settings that name programs. So whatever runs unasked reads
//! none of a repository's own settings but those that [`harmless_config`] passes on.

mod checkout;
mod status;
mod unsaved;
mod worktree;

use std::io::Read;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use cordon_home::{files, project};
use cordon_policy::text;
use tempfile::TempDir;

pub use crate::checkout::Checkout;
pub use crate::unsaved::Unsaved;
pub use crate::worktree::{Worktree, add_worktree, has_branch, remove_worktree, worktrees_folder};

/// Git sets these for its hooks, and they would lead what a hook starts to the user's own checkout.
pub const LOCATION_VARIABLES: [&str; 6] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"];

/// As patterns. None of them runs a program or holds a login.
const PASSED_ON: &str = "^(user\\.(name|email)|init\\.defaultbranch|pull\\.(rebase|ff)|extensions\\.(objectformat|refstorage)|\
    core\\.(filemode|ignorecase|precomposeunicode|symlinks|autocrlf|eol|sparsecheckout|sparsecheckoutcone)|\
    branch\\..*\\.(remote|merge)|remote\\..*\\.(url|fetch))$";

/// Checking out a large repository can take long. A pipe in a file's place makes git wait for ever.
const PATIENCE: Duration = Duration::from_secs(120);

const MAX_OUTPUT: u64 = 4 << 20;

/// A checkout, seen through a git folder that has only its objects, references and harmless settings.
pub struct Repository {
    checkout: Checkout,
    common: TempDir,
}

/// What git printed, and whether there was more.
struct Printed {
    bytes: Vec<u8>,
    is_cut: bool,
}

impl Printed {
    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into()
    }
}

impl Repository {
    /// None for a folder that is no checkout.
    pub fn at(folder: &Path) -> Result<Option<Self>> {
        let Some(checkout) = Checkout::at(folder) else { return Ok(None) };
        let real = project::common_git_folder(checkout.git_folder());
        let common = TempDir::with_prefix("cordon-git-")?;
        std::fs::create_dir(common.path().join("info"))?;
        for shared in ["objects", "refs", "packed-refs", "reftable", "shallow", "info/exclude"] {
            symlink(real.join(shared), common.path().join(shared))?;
        }
        let config = harmless_config(folder, &[["core.repositoryformatversion", "1"]])?;
        std::fs::write(common.path().join("config"), config)?;
        Ok(Some(Self { checkout, common }))
    }

    fn ask(&self, arguments: &[&str]) -> Result<Printed> {
        let mut git = self.checkout.git()?;
        git.env("GIT_COMMON_DIR", self.common.path()).arg("--literal-pathspecs");
        run(git, arguments)
    }
}

/// The branch that is checked out, without starting git.
pub fn branch(checkout: &Path) -> Option<String> {
    let head = files::read_bounded(&project::git_folder(checkout)?.join("HEAD"), 4096).ok()?;
    Some(text::line(str::from_utf8(&head).ok()?.strip_prefix("ref: refs/heads/")?.trim_end(), 200))
}

/// Where the host's git looks for this checkout's hooks.
pub fn hooks_folder(checkout: &Path) -> Result<PathBuf> {
    let path = run(git(checkout)?, &["rev-parse", "--git-path", "hooks"])?.text();
    Ok(files::resolve(&checkout.join(path.trim_end())))
}

/// The user's name and address, and the settings that decide what a commit holds. Of two values for a key the later holds.
pub fn commit_settings(checkout: &Path) -> Result<Vec<(String, String)>> {
    let keys = r"^(user\.(name|email)|core\.(autocrlf|eol|excludesfile))$";
    let listed = run(git(checkout)?, &["config", "--null", "--type=path", "--get-regexp", keys])?.text();
    let entries = listed.split('\0').filter_map(|entry| entry.split_once('\n'));
    Ok(entries.map(|(key, value)| (key.into(), value.into())).collect())
}

/// The text of a `config` file with the checkout's settings that can do no harm, and then these.
pub fn harmless_config(checkout: &Path, own: &[[&str; 2]]) -> Result<String> {
    let listed = run(git(checkout)?, &["config", "--null", "--get-regexp", PASSED_ON])?.text();
    let passed = listed.split('\0').filter_map(|entry| entry.split_once('\n'));
    let quoted =
        |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"));
    let mut config = String::new();
    for (key, value) in passed.chain(own.iter().map(|[key, value]| (*key, *value))) {
        let Some((section, name)) = key.rsplit_once('.') else { continue };
        let section = section
            .split_once('.')
            .map_or(section.into(), |(section, within)| format!("{section} {}", quoted(within)));
        let without_login = url::Url::parse(value)
            .ok()
            .filter(|url| name == "url" && url.scheme().starts_with("http"))
            .map(|mut url| {
                let _ = (url.set_username(""), url.set_password(None));
                url.to_string()
            });
        config += &format!("[{section}]\n\t{name} = {}\n", quoted(without_login.as_deref().unwrap_or(value)));
    }
    Ok(config)
}

fn git(checkout: &Path) -> Result<Command> {
    let program =
        files::find_program("git").context("git is not installed, and this project is a repository")?;
    let mut git = Command::new(program);
    for name in LOCATION_VARIABLES {
        git.env_remove(name);
    }
    git.current_dir(checkout).args(["-c", "core.fsmonitor=false", "-c", "core.quotePath=false"]);
    Ok(git)
}

/// With 1 and no complaint, git says that there is no such setting, or that files differ.
fn run(mut git: Command, arguments: &[&str]) -> Result<Printed> {
    let mut complaints = tempfile::tempfile()?;
    git.args(arguments).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(complaints.try_clone()?);
    let mut child = git.spawn().context("can't start git")?;
    let (output, (done, has_read)) = (child.stdout.take().expect("it was piped"), std::sync::mpsc::channel());
    let start = Instant::now();
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        done.send(output.take(MAX_OUTPUT).read_to_end(&mut bytes).map(|_| bytes))
    });
    let Ok(read) = has_read.recv_timeout(PATIENCE) else {
        let _ = (child.kill(), child.wait());
        bail!("git {} gave no answer in {}s", arguments[0], start.elapsed().as_secs());
    };
    let (status, bytes) = (child.wait()?, read?);
    let (is_cut, mut said) = (bytes.len() as u64 == MAX_OUTPUT, Vec::new());
    std::io::Seek::rewind(&mut complaints)?;
    complaints.take(64 << 10).read_to_end(&mut said)?;
    let said = String::from_utf8_lossy(&said);
    let complaint =
        said.lines().find_map(|line| line.strip_prefix("fatal: ").or(line.strip_prefix("error: ")));
    ensure!(
        status.success() || is_cut || status.code() == Some(1) && complaint.is_none(),
        "git says: {}{}",
        text::line(complaint.unwrap_or(&said), 400),
        if said.contains("does not have a commit checked out") {
            "\n  make a commit in that repository, or ignore its folder"
        } else {
            ""
        }
    );
    Ok(Printed { bytes, is_cut })
}
