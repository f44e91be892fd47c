//! One commit of a git repository. Nothing is checked out, so no hook, filter or submodule of its own comes into play.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use cordon_policy::text;

use super::{Contents, Fetched, MAX_ENTRIES, MAX_SIZE, Node, Place, Source};

const MAX_LINK: u64 = 4096;

/// Far more than [`MAX_ENTRIES`] lines take. A small repository can list one tree within itself billions of times.
const MAX_LISTING: u64 = 64 << 20;

struct Commit {
    repository: PathBuf,
    nodes: BTreeMap<String, Node>,
    objects: BTreeMap<String, String>,
}

/// Tells the branch or tag in a page's address from the path after it, though both may have slashes.
pub fn settle(url: &str, rest: &str) -> Result<Source> {
    let listed =
        run(git().args(["ls-remote", "--heads", "--tags", "--refs", "--", url]), Vec::new(), MAX_LISTING)?;
    let listed = String::from_utf8_lossy(&listed);
    let names = listed.lines().filter_map(|line| line.split_once('\t')?.1.splitn(3, '/').nth(2));
    let fitting = names
        .filter(|name| format!("{rest}/").starts_with(&format!("{name}/")))
        .max_by_key(|name| name.len());
    let reference = fitting.unwrap_or(rest.split('/').next().unwrap_or(rest));
    let path = rest[reference.len()..].trim_end_matches(crate::SKILL_FILE).trim_matches('/');
    Ok(Source { place: Place::Git(url.into()), reference: Some(reference.into()), path: path.into() })
}

pub fn fetch(source: &Source, url: &str, scratch: &Path) -> Result<Fetched> {
    // All that git needs to take a folder for a repository.
    let repository = scratch.join("repository");
    ["objects", "refs"].iter().try_for_each(|folder| fs::create_dir_all(repository.join(folder)))?;
    fs::write(repository.join("HEAD"), "ref: refs/heads/none\n")?;
    let mut commit = Commit { repository, nodes: BTreeMap::new(), objects: BTreeMap::new() };
    let revision = commit.download(url, source.reference.as_deref().unwrap_or("HEAD"))?;
    commit.list(&revision)?;
    Ok(Fetched {
        contents: Box::new(commit),
        source: source.clone(),
        revision: Some(revision),
        warnings: Vec::new(),
    })
}

impl Commit {
    fn git(&self, arguments: &[&str]) -> Command {
        let mut command = git();
        command.arg("--git-dir").arg(&self.repository).args(arguments);
        command
    }

    /// Gives the commit's id.
    fn download(&self, url: &str, reference: &str) -> Result<String> {
        let fetch = |depth: &[&str], what: &[&str]| {
            let mut fetch = self.git(&["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--keep"]);
            limit_file_size(fetch.args(depth).args(["--", url]).args(what));
            run(&mut fetch, Vec::new(), MAX_LISTING)
        };
        let name = match fetch(&["--depth", "1"], &[reference]) {
            Ok(_) => "FETCH_HEAD",
            // No server looks up a short id, and some can't leave out history.
            Err(_) if reference.len() >= 7 && reference.bytes().all(|c| c.is_ascii_hexdigit()) => {
                fetch(&[], &["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"]).map(|_| reference)?
            }
            Err(error) if error.to_string().contains("shallow") => {
                fetch(&[], &[reference]).map(|_| "FETCH_HEAD")?
            }
            Err(error) => return Err(error),
        };
        let id = run(
            &mut self.git(&["rev-parse", "--verify", &format!("{name}^{{commit}}")]),
            Vec::new(),
            MAX_LINK,
        );
        Ok(String::from_utf8_lossy(&id.with_context(|| format!("it has no commit `{reference}`"))?)
            .trim()
            .into())
    }

    fn list(&mut self, revision: &str) -> Result<()> {
        let listing = run(&mut self.git(&["ls-tree", "-r", "-l", "-z", revision]), Vec::new(), MAX_LISTING)?;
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
        let targets = self.read(&links.iter().map(String::as_str).collect::<Vec<_>>())?;
        let links = links.into_iter().zip(targets);
        self.nodes
            .extend(links.map(|(path, target)| (path, Node::Link(String::from_utf8_lossy(&target).into()))));
        Ok(())
    }
}

impl Contents for Commit {
    fn nodes(&self) -> &BTreeMap<String, Node> {
        &self.nodes
    }

    fn read(&self, files: &[&str]) -> Result<Vec<Vec<u8>>> {
        if files.is_empty() {
            return Ok(Vec::new());
        }
        let ids: String = files.iter().map(|file| format!("{}\n", self.objects[*file])).collect();
        let output = run(
            &mut self.git(&["cat-file", "--buffer", "--batch=%(objectsize)"]),
            ids.into(),
            MAX_SIZE + MAX_LISTING,
        )?;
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

/// With the user's own settings, which hold their credentials and mirrors.
fn git() -> Command {
    let mut git = Command::new("git");
    for setting in
        ["core.hooksPath=/dev/null", "protocol.ext.allow=never", "maintenance.auto=false", "core.fsync=none"]
    {
        git.args(["-c", setting]);
    }
    for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_OBJECT_DIRECTORY", "GIT_INDEX_FILE", "GIT_COMMON_DIR"] {
        git.env_remove(variable);
    }
    git.env("GIT_TERMINAL_PROMPT", "0").env("LC_ALL", "C");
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

fn run(command: &mut Command, input: Vec<u8>, max: u64) -> Result<Vec<u8>> {
    let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = spawned.context("can't run git\n  install it, or install the skill from a folder")?;
    let (mut stdin, mut stderr) = child.stdin.take().zip(child.stderr.take()).context("git has no pipes")?;
    let talking = std::thread::spawn(move || {
        let _ = stdin.write_all(&input);
        drop(stdin);
        let mut said = Vec::new();
        let _ = stderr.by_ref().take(64 << 10).read_to_end(&mut said);
        said
    });
    let mut output = Vec::new();
    child.stdout.take().context("git has no pipes")?.take(max + 1).read_to_end(&mut output)?;
    let (status, said) = (child.wait()?, talking.join().unwrap_or_default());
    let said = text::line(&String::from_utf8_lossy(&said), 400);
    if output.len() as u64 > max || ["signal 25", "File too large"].iter().any(|sign| said.contains(sign)) {
        bail!("it is larger than {}MiB, or has more than {MAX_ENTRIES} files", MAX_SIZE >> 20);
    }
    ensure!(
        status.success(),
        "git says: {said}\n  check the name, and that `git clone` can fetch it without asking for a password"
    );
    Ok(output)
}
