//! One commit of a git repository. Nothing is checked out, so no hook, filter or submodule of its own comes into play.

use std::collections::BTreeMap;
use std::fs;
use std::io::BufRead;
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result, bail, ensure};
use cordon_policy::text;
use cordon_protocol::skill::{Pin, Provider};
use cordon_skills::SKILL_FILE;
use cordon_skills::contents::{Contents, MAX_ENTRIES, MAX_SIZE, Node};
use tempfile::TempDir;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::Command;

use super::download::FilesDownload;
use crate::origin::{GITHUB, Origin};

const MAX_LINK: u64 = 4096;

/// Far more than [`MAX_ENTRIES`] lines take. A small repository can list one tree within itself billions of times.
const MAX_LISTING: u64 = 64 << 20;

const MAX_ERRORS: u64 = 64 << 10;

/// The caller's variables, which lead git to their settings and credentials. Without them it has the daemon's.
pub type Environment = Option<BTreeMap<String, String>>;

#[derive(Debug, thiserror::Error)]
#[error("it is larger than {}MiB, or has more than {MAX_ENTRIES} files", MAX_SIZE >> 20)]
struct RepositoryTooLarge;

struct Commit {
    repository: TempDir,
    environment: Environment,
    nodes: BTreeMap<String, Node>,
    /// Each file's object id.
    objects: BTreeMap<String, String>,
}

/// Tells the branch or tag in a page's address from the path after it, though both may have slashes.
pub async fn resolve_page(url: String, rest: &str, environment: &Environment) -> Result<Origin> {
    let arguments = ["ls-remote", "--heads", "--tags", "--refs", "--", &url];
    let listed = run(git(environment).args(arguments), b"", MAX_LISTING).await?;
    let listed = String::from_utf8_lossy(&listed);
    let names = listed.lines().filter_map(|line| line.split_once('\t')?.1.splitn(3, '/').nth(2));
    let fitting = names.filter(|name| format!("{rest}/").starts_with(&format!("{name}/")));
    let longest = fitting.max_by_key(|name| name.len());
    let reference = longest.unwrap_or(rest.split('/').next().unwrap_or(rest));
    let path = rest[reference.len()..].trim_end_matches(SKILL_FILE).trim_matches('/');
    Ok(Origin::Git { url, reference: Some(reference.into()), path: path.into() })
}

/// The repository is kept below `downloads` until the result is dropped.
pub async fn fetch(
    url: String,
    reference: Option<String>,
    path: String,
    environment: Environment,
    downloads: &Path,
) -> Result<FilesDownload> {
    cordon_home::files::create_private_folder(downloads)?;
    let repository = TempDir::new_in(downloads)?;
    // These three are all that git needs to take a folder for a repository.
    ["objects", "refs"].iter().try_for_each(|folder| fs::create_dir(repository.path().join(folder)))?;
    fs::write(repository.path().join("HEAD"), "ref: refs/heads/none\n")?;
    let mut commit = Commit { repository, environment, nodes: BTreeMap::new(), objects: BTreeMap::new() };
    let revision = commit.download(&url, reference.as_deref().unwrap_or("HEAD")).await?;
    commit.list(&revision).await?;
    let provider = if url.starts_with(GITHUB) { Provider::Github } else { Provider::Git };
    let pin = Pin { provider, from: url, path, reference, revision: Some(revision) };
    Ok(FilesDownload { contents: Box::new(commit), pin, warnings: Vec::new() })
}

impl Commit {
    fn git(&self, arguments: &[&str]) -> Command {
        let mut command = git(&self.environment);
        command.arg("--git-dir").arg(self.repository.path()).args(arguments);
        command
    }

    async fn git_fetch(&self, options: &[&str], url: &str, refspecs: &[&str]) -> Result<()> {
        let mut fetch = self.git(&["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--keep"]);
        limit_file_size(fetch.args(options).args(["--", url]).args(refspecs));
        run(&mut fetch, b"", MAX_LISTING).await.map(drop)
    }

    /// Gives the commit's id.
    async fn download(&self, url: &str, reference: &str) -> Result<String> {
        let name = match self.git_fetch(&["--depth", "1"], url, &[reference]).await {
            Ok(()) => "FETCH_HEAD",
            Err(error) if error.is::<RepositoryTooLarge>() => return Err(error),
            // No server looks up a short id.
            Err(_) if reference.len() >= 7 && reference.bytes().all(|c| c.is_ascii_hexdigit()) => {
                self.git_fetch(&[], url, &["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"]).await?;
                reference
            }
            // A plain web server can't leave out history.
            Err(_) if url.starts_with("http") => {
                self.git_fetch(&[], url, &[reference]).await.map(|()| "FETCH_HEAD")?
            }
            Err(error) => return Err(error),
        };
        let mut resolve = self.git(&["rev-parse", "--verify", &format!("{name}^{{commit}}")]);
        let id = run(&mut resolve, b"", MAX_LINK).await;
        let id = id.with_context(|| format!("it has no commit `{reference}`"))?;
        Ok(String::from_utf8_lossy(&id).trim().into())
    }

    async fn list(&mut self, revision: &str) -> Result<()> {
        let listing = run(&mut self.git(&["ls-tree", "-r", "-l", "-z", revision]), b"", MAX_LISTING).await?;
        let mut links = Vec::new();
        for line in String::from_utf8_lossy(&listing).split_terminator('\0') {
            let (facts, path) = line.split_once('\t').context("git's listing can't be read")?;
            let [mode, _, id, size] = facts.split_whitespace().collect::<Vec<_>>()[..] else {
                bail!("git's listing can't be read")
            };
            let node = match (mode, size.parse::<u64>()) {
                ("160000", _) => Node::Other("a submodule"),
                (_, Err(_)) => bail!("it lacks the content of {}", text::line(path, 200)),
                ("120000", Ok(size)) => {
                    ensure!(size <= MAX_LINK, "the link `{}` is too long", text::line(path, 200));
                    links.push(path.to_owned());
                    Node::Other("a link")
                }
                (mode, Ok(size)) => Node::File { size, executable: mode == "100755" },
            };
            self.nodes.insert(path.into(), node);
            self.objects.insert(path.into(), id.into());
            ensure!(self.nodes.len() <= MAX_ENTRIES, "it has more than {MAX_ENTRIES} files");
        }
        let targets = self.read_files(&links.iter().map(String::as_str).collect::<Vec<_>>()).await?;
        let targets = targets.iter().map(|target| Node::Link(String::from_utf8_lossy(target).into()));
        self.nodes.extend(links.into_iter().zip(targets));
        Ok(())
    }

    async fn read_files(&self, files: &[&str]) -> Result<Vec<Vec<u8>>> {
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let ids: String = files.iter().map(|file| format!("{}\n", self.objects[*file])).collect();
        let mut print = self.git(&["cat-file", "--buffer", "--batch=%(objectsize)"]);
        let output = run(&mut print, ids.as_bytes(), MAX_SIZE + MAX_LISTING).await?;
        let mut rest = output.as_slice();
        let next = |_| {
            let mut size = String::new();
            rest.read_line(&mut size)?;
            let (content, after) =
                rest.split_at_checked(size.trim().parse()?).context("git's output broke off")?;
            rest = after.get(1..).unwrap_or_default();
            Ok(content.to_vec())
        };
        files.iter().map(next).collect()
    }
}

impl Contents for Commit {
    fn nodes(&self) -> &BTreeMap<String, Node> {
        &self.nodes
    }

    /// The caller must be on one of the runtime's blocking threads.
    fn read(&self, files: &[&str]) -> Result<Vec<Vec<u8>>> {
        tokio::runtime::Handle::current().block_on(self.read_files(files))
    }
}

fn git(environment: &Environment) -> Command {
    let mut git = Command::new("git");
    if let Some(variables) = environment {
        git.env_clear().envs(variables);
    }
    for setting in
        ["core.hooksPath=/dev/null", "protocol.ext.allow=never", "maintenance.auto=false", "core.fsync=none"]
    {
        git.args(["-c", setting]);
    }
    for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_OBJECT_DIRECTORY", "GIT_INDEX_FILE", "GIT_COMMON_DIR"] {
        git.env_remove(variable);
    }
    git.env("GIT_TERMINAL_PROMPT", "0").env("LC_ALL", "C").kill_on_drop(true);
    git
}

/// What is fetched is kept as one pack, so this bounds the download.
#[expect(unsafe_code, reason = "the standard library has no safe way to limit a child")]
fn limit_file_size(command: &mut Command) {
    use rustix::process::{Resource, Rlimit, setrlimit};
    // SAFETY: between fork and exec this makes one system call, and allocates nothing.
    unsafe {
        command.pre_exec(|| {
            // It fails only if the limit is lower already.
            let _ = setrlimit(Resource::Fsize, Rlimit { current: Some(MAX_SIZE), maximum: Some(MAX_SIZE) });
            Ok(())
        });
    }
}

/// Gives git's output, of at most `max` bytes. Dropping the future ends git.
async fn run(command: &mut Command, input: &[u8], max: u64) -> Result<Vec<u8>> {
    let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = spawned.context("can't run git\n  install it, or install the skill from a folder")?;
    let mut stdin = child.stdin.take().expect("it was piped");
    let write = async move { stdin.write_all(input).await };
    let output = read_up_to(child.stdout.take(), max + 1);
    let errors = read_up_to(child.stderr.take(), MAX_ERRORS);
    let (_, output, errors) = tokio::join!(write, output, errors);
    let status = child.wait().await?;
    let errors = text::line(&String::from_utf8_lossy(&errors), 400);
    // The limit on file size ends a child of git's, and git reports that only in words.
    let has_passed_limit = ["signal 25", "File too large"].iter().any(|sign| errors.contains(sign));
    ensure!(output.len() as u64 <= max && !has_passed_limit, RepositoryTooLarge);
    ensure!(
        status.success(),
        "git says: {errors}\n  check the name, and that `git clone` can fetch it without asking you anything; \
         add a key that has a passphrase with `ssh-add`"
    );
    Ok(output)
}

/// The pipe is closed afterwards, so that git doesn't wait to write more.
async fn read_up_to(pipe: Option<impl AsyncRead + Unpin>, max: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    let _ = pipe.expect("it was piped").take(max).read_to_end(&mut bytes).await;
    bytes
}
