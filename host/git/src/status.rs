//! What has changed in a checkout.

use anyhow::Result;
use cordon_protocol::project::{Changed, Commit, Diff, GitStatus, Paths};

use crate::Repository;

const MAX_FILES: usize = 2000;

/// Git would read a submodule's own settings to look into it.
pub(crate) const SUBMODULES: &str = "--ignore-submodules=dirty";

const DIFF: [&str; 7] = [
    "diff",
    "--no-ext-diff",
    "--no-textconv",
    "--no-color",
    "--submodule=short",
    "--src-prefix=a/",
    "--dst-prefix=b/",
];

impl Repository {
    pub fn status(&self) -> Result<GitStatus> {
        let printed =
            self.ask(&["status", "--porcelain=v2", "--branch", "-z", "--untracked-files=all", SUBMODULES])?;
        let text = printed.text();
        let mut status = parse(&text[..text.rfind('\0').unwrap_or(0)]);
        status.truncated = printed.is_cut || status.files.len() > MAX_FILES;
        status.files.truncate(MAX_FILES);
        if !text.starts_with("# branch.oid (initial)") {
            let log = self.ask(&[
                "log",
                "-20",
                "-z",
                "--no-show-signature",
                "--format=%h%n%ct%n%an%n%s",
                "HEAD",
                "--",
            ])?;
            status.commits = log.text().split('\0').filter_map(commit).collect();
        }
        Ok(status)
    }

    /// A file that git doesn't know is shown as new, and one that was renamed against what it was.
    pub fn diff(&self, changed: &Changed, is_staged: bool) -> Result<Diff> {
        let (path, from) = (changed.path.as_str(), changed.from.as_deref().unwrap_or(&changed.path));
        let own: &[&str] = match changed.unstaged {
            _ if is_staged => &[SUBMODULES, "--cached", "--find-renames", "--", from, path],
            Some('?') => &["--no-index", "--", "/dev/null", &format!("./{path}")],
            _ => &[SUBMODULES, "--", path],
        };
        let printed = self.ask(&[&DIFF, own].concat())?;
        Ok(Diff { diff: printed.text(), truncated: printed.is_cut })
    }

    /// Every file that isn't ignored.
    pub fn paths(&self) -> Result<Paths> {
        let printed = self.ask(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"])?;
        let mut paths: Vec<String> = printed.text().split('\0').map(Into::into).collect();
        paths.pop();
        paths.dedup();
        Ok(Paths { paths, truncated: printed.is_cut })
    }
}

fn commit(entry: &str) -> Option<Commit> {
    let [id, seconds, author, subject] = entry.splitn(4, '\n').collect::<Vec<_>>()[..] else { return None };
    let time = jiff::Timestamp::from_second(seconds.parse().ok()?).ok()?;
    Some(Commit { id: id.into(), subject: subject.into(), author: author.into(), time })
}

fn parse(printed: &str) -> GitStatus {
    let (mut status, mut entries) = (GitStatus::default(), printed.split('\0'));
    while let Some(entry) = entries.next() {
        // How many fields stand before the path.
        let (kind, fields) = match entry.split(' ').collect::<Vec<_>>()[..] {
            ["#", "branch.head", name] => {
                status.branch = (name != "(detached)").then(|| name.into());
                continue;
            }
            ["#", "branch.upstream", name] => {
                status.upstream = Some(name.into());
                continue;
            }
            ["#", "branch.ab", ahead, behind] => {
                [status.ahead, status.behind] =
                    [ahead, behind].map(|count| count.parse().map_or(0, i32::unsigned_abs));
                continue;
            }
            ["?", ..] => (".?", 1),
            ["1", letters, ..] => (letters, 8),
            ["2", letters, ..] => (letters, 9),
            ["u", ..] => (".U", 10),
            _ => continue,
        };
        let letter = |at| kind.chars().nth(at).filter(|letter| *letter != '.');
        status.files.push(Changed {
            path: entry.splitn(fields + 1, ' ').last().unwrap_or_default().into(),
            from: (fields == 9).then(|| entries.next()).flatten().map(Into::into),
            staged: letter(0),
            unstaged: letter(1),
        });
    }
    status
}
