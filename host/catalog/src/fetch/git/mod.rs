//! One commit of a git repository. Nothing is checked out, so no hook or filter of its own comes into play.

mod process;
mod submodules;

use std::collections::BTreeMap;
use std::fs;
use std::io::BufRead;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use cordon_policy::text;
use cordon_protocol::skill::{Pin, Provider};
use cordon_skills::SKILL_FILE;
use cordon_skills::contents::{Contents, MAX_ENTRIES, MAX_SIZE, Node, SUBMODULE};
use cordon_skills::discover::is_within;
use tempfile::TempDir;
use tokio::process::Command;

pub use self::process::Environment;
use self::process::{MAX_LISTING, RepositoryTooLarge, git, limit_file_size, run};
use self::submodules::Submodule;
use super::download::FilesDownload;
use crate::origin::{GITHUB, Origin};

const MAX_LINK: u64 = 4096;

struct Commit {
    repository: TempDir,
    environment: Environment,
    nodes: BTreeMap<String, Node>,
    /// Each file's object id.
    objects: BTreeMap<String, String>,
    /// The repository itself, and then the submodules that were fetched, each after its parent.
    remotes: Vec<Remote>,
}

#[derive(Clone)]
struct Remote {
    /// Where its files are among the nodes. It is empty for the repository that the user named.
    folder: String,
    url: String,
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
    let remote = Remote { folder: String::new(), url: url.clone() };
    let remotes = vec![remote.clone()];
    let mut commit =
        Commit { repository, environment, nodes: BTreeMap::new(), objects: BTreeMap::new(), remotes };
    let revision = commit.download(&remote, reference.as_deref().unwrap_or("HEAD")).await?;
    let submodules = commit.list(&revision, "").await?;
    let warnings = commit.add_submodules(submodules, &path).await;
    let provider = if url.starts_with(GITHUB) { Provider::Github } else { Provider::Git };
    let pin = Pin { provider, from: url, publisher: None, path, reference, revision: Some(revision) };
    Ok(FilesDownload { contents: Box::new(commit), pin, warnings })
}

impl Commit {
    fn git(&self, arguments: &[&str]) -> Command {
        let mut command = git(&self.environment);
        command.arg("--git-dir").arg(self.repository.path()).args(arguments);
        command
    }

    /// The innermost repository that has this path.
    fn remote_of(&self, path: &str) -> &Remote {
        self.remotes.iter().rfind(|remote| is_within(path, &remote.folder)).unwrap_or(&self.remotes[0])
    }

    async fn git_fetch(&self, options: &[&str], remote: &Remote, refspecs: &[&str]) -> Result<()> {
        let mut fetch = self.git(&["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--keep"]);
        if !remote.folder.is_empty() {
            // Git then allows only the protocols that it allows for any submodule.
            fetch.env("GIT_PROTOCOL_FROM_USER", "0");
        }
        limit_file_size(fetch.args(options).args(["--", &remote.url]).args(refspecs));
        run(&mut fetch, b"", MAX_LISTING).await.map(drop)
    }

    /// Gives the commit's id.
    async fn download(&self, remote: &Remote, reference: &str) -> Result<String> {
        let name = match self.git_fetch(&["--depth", "1"], remote, &[reference]).await {
            Ok(()) => "FETCH_HEAD",
            Err(error) if error.is::<RepositoryTooLarge>() => return Err(error),
            // No server looks up a short id.
            Err(_) if reference.len() >= 7 && reference.bytes().all(|c| c.is_ascii_hexdigit()) => {
                self.git_fetch(&[], remote, &["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"])
                    .await?;
                reference
            }
            // A plain web server can't leave out history.
            Err(_) if remote.url.starts_with("http") => {
                self.git_fetch(&[], remote, &[reference]).await.map(|()| "FETCH_HEAD")?
            }
            Err(error) => return Err(error),
        };
        let mut resolve = self.git(&["rev-parse", "--verify", &format!("{name}^{{commit}}")]);
        let id = run(&mut resolve, b"", MAX_LINK).await;
        let id = id.with_context(|| format!("it has no commit `{reference}`"))?;
        Ok(String::from_utf8_lossy(&id).trim().into())
    }

    /// Adds a commit's files below `folder`, all or none, and gives its submodules.
    async fn list(&mut self, revision: &str, folder: &str) -> Result<Vec<Submodule>> {
        let listing = run(&mut self.git(&["ls-tree", "-r", "-l", "-z", revision]), b"", MAX_LISTING).await?;
        let mut nodes = BTreeMap::new();
        let mut links = Vec::new();
        let mut submodules = Vec::new();
        for line in String::from_utf8_lossy(&listing).split_terminator('\0') {
            let (facts, path) = line.split_once('\t').context("git's listing can't be read")?;
            let [mode, _, id, size] = facts.split_whitespace().collect::<Vec<_>>()[..] else {
                bail!("git's listing can't be read")
            };
            let path = &if folder.is_empty() { path.to_owned() } else { format!("{folder}/{path}") };
            let node = match (mode, size.parse::<u64>()) {
                ("160000", _) => {
                    submodules.push(Submodule { path: path.clone(), revision: id.into() });
                    Node::Other(SUBMODULE)
                }
                (_, Err(_)) => bail!("it lacks the content of {}", text::line(path, 200)),
                ("120000", Ok(size)) => {
                    ensure!(size <= MAX_LINK, "the link `{}` is too long", text::line(path, 200));
                    links.push(path.to_owned());
                    Node::Other("a link")
                }
                (mode, Ok(size)) => Node::File { size, executable: mode == "100755" },
            };
            nodes.insert(path.clone(), node);
            self.objects.insert(path.into(), id.into());
            ensure!(self.nodes.len() + nodes.len() <= MAX_ENTRIES, "it has more than {MAX_ENTRIES} files");
        }
        let targets = self.read_files(&links.iter().map(String::as_str).collect::<Vec<_>>()).await?;
        let targets = targets.iter().map(|target| Node::Link(String::from_utf8_lossy(target).into()));
        self.nodes.extend(nodes.into_iter().chain(links.into_iter().zip(targets)));
        Ok(submodules)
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

    /// The user's own `git-lfs` knows their credentials. It sees no `.lfsconfig`, which could name any server.
    async fn smudge(&self, path: &str, pointer: &[u8], size: u64) -> Result<Vec<u8>> {
        let is_installed = run(git(&self.environment).args(["lfs", "version"]), b"", MAX_LINK).await.is_ok();
        ensure!(is_installed, "install git-lfs, and then run: cordon skill update");
        let origin = format!("remote.origin.url={}", self.remote_of(path).url);
        let mut smudge = self.git(&["--bare", "-c", &origin, "lfs", "smudge"]);
        limit_file_size(smudge.current_dir(self.repository.path()).env_remove("GIT_LFS_SKIP_SMUDGE"));
        run(&mut smudge, pointer, size.max(MAX_LINK)).await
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

    fn read_large(&self, path: &str, pointer: &[u8], size: u64) -> Result<Vec<u8>> {
        tokio::runtime::Handle::current().block_on(self.smudge(path, pointer, size))
    }

    fn submodules(&self) -> Vec<&str> {
        self.remotes[1..].iter().map(|remote| remote.folder.as_str()).collect()
    }
}
