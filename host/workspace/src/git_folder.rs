//! A git folder of its own for a workspace, so that commits reach the host and settings and hooks don't.
//!
//! Making the host's `config` and `hooks` read-only is not enough: a `commondir` file would redirect both. So only
//! objects and references are shared, and the few files that git replaces whole are copied either way.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use cordon_home::files::Stamp;
use cordon_home::project;

use cordon_container::Bind;

/// Where a worktree's `.git` file leads, inside.
const ELSEWHERE: &str = "/cordon/git";

const SHARED: [&str; 2] = ["objects", "refs"];

/// The list of stashes is a log. The others stay apart, since the host's git would follow a link among them.
const STASHES: &str = "logs/refs/stash";

const MAX_FILE: u64 = 1 << 30;

/// Faults after which a copy is worth another try.
const PASSING: [io::ErrorKind; 3] =
    [io::ErrorKind::AlreadyExists, io::ErrorKind::StorageFull, io::ErrorKind::QuotaExceeded];

/// The workspace's own git settings. Its git can't see what the host's logs and other worktrees still need, so
/// it must delete no object.
const OWN: [[&str; 2]; 6] = [
    ["core.repositoryformatversion", "1"],
    ["core.logallrefupdates", "true"],
    ["extensions.preciousobjects", "true"],
    ["gc.auto", "0"],
    ["gc.packrefs", "false"],
    ["maintenance.auto", "false"],
];

pub struct GitFolder {
    pub binds: Vec<Bind>,
    mirrored: Vec<Mirrored>,
    common: PathBuf,
}

struct Mirrored {
    host: PathBuf,
    private: PathBuf,
    stamps: [Stamp; 2],
    is_valid: fn(&[u8]) -> bool,
}

impl GitFolder {
    /// Makes the git folder inside `folder`, which is new. Gives none for a project that is no repository.
    pub fn make(checkout: &Path, folder: &Path) -> Result<Option<Self>> {
        let Some(git) = project::git_folder(checkout) else { return Ok(None) };
        let common = project::common_git_folder(&git);
        let private = folder.join("git");
        let dot_git = checkout.join(".git");
        // An earlier workspace, or whoever made the folder, may have pointed it at another repository.
        let is_own = if git == dot_git {
            common == git
        } else {
            dot_git.is_file() && !dot_git.is_symlink() && project::main_checkout(checkout).is_some()
        };
        ensure!(
            is_own && SHARED.iter().all(|shared| !common.join(shared).is_symlink()),
            "{} leads to a repository that doesn't have this folder as a worktree\n  open the workspace in that repository's own checkout",
            dot_git.display()
        );
        ensure!(!common.join("reftable").exists(), "a workspace can't hold a repository that uses reftable");
        let at = if dot_git.is_dir() { dot_git.clone() } else { ELSEWHERE.into() };
        let mut binds = vec![Bind { from: private.clone(), at: at.clone(), writable: true }];
        for shared in SHARED {
            fs::create_dir_all(private.join(shared))?;
            binds.push(Bind { from: common.join(shared), at: at.join(shared), writable: true });
        }
        if at != dot_git {
            fs::write(folder.join("pointer"), format!("gitdir: {ELSEWHERE}\n"))?;
            binds.push(Bind { from: folder.join("pointer"), at: dot_git, writable: false });
            ensure!(
                !common.starts_with(checkout),
                "a workspace can't hold a checkout whose git folder is inside it and is not named .git"
            );
        }
        // As mounts, these can't be swapped for links.
        for pinned in ["logs", "logs/refs"] {
            [&private, &common].into_iter().try_for_each(|folder| fs::create_dir_all(folder.join(pinned)))?;
            binds.push(Bind { from: private.join(pinned), at: at.join(pinned), writable: true });
        }
        fs::create_dir(private.join("info"))?;
        for (from, name) in [(&common, "info/exclude"), (&common, "shallow"), (&git, "info/sparse-checkout")]
        {
            let _ = fs::copy(from.join(name), private.join(name));
        }
        fs::write(private.join("config"), cordon_git::harmless_config(checkout, &OWN)?)?;
        let hooks = cordon_git::hooks_folder(checkout)?;
        if hooks.starts_with(checkout) && !hooks.starts_with(&common) && hooks != checkout {
            fs::create_dir_all(&hooks)?;
            // Each folder above the hooks is mounted too, or it could be moved away. One such as `.husky`
            // holds hooks as well.
            let mut writable = true;
            let folders: Vec<_> = hooks.ancestors().take_while(|above| *above != checkout).collect();
            for folder in folders.into_iter().rev() {
                writable &= folder != hooks
                    && !folder.file_name().unwrap_or_default().as_encoded_bytes().starts_with(b".");
                binds.push(Bind { from: folder.into(), at: folder.into(), writable });
            }
        }

        let mirror = |from: &Path, name: &str, is_valid| Mirrored {
            host: from.join(name),
            private: private.join(name),
            stamps: [Stamp::of(Path::new("")); 2],
            is_valid,
        };
        let is_text = |bytes: &[u8]| str::from_utf8(bytes).is_ok();
        let mirrored = vec![
            mirror(&common, "packed-refs", is_text),
            mirror(&common, STASHES, is_text),
            mirror(&git, "index", |bytes| bytes.starts_with(b"DIRC")),
            mirror(&git, "HEAD", is_head),
        ];
        let mut made = Self { binds, mirrored, common };
        made.sync();
        Ok(Some(made))
    }

    /// Copies changed files either way. Where both have changed, the host's stays. A file that git has locked,
    /// or that the disk has no room for,
    /// waits for the next time.
    pub fn sync(&mut self) {
        // The host's git passes over a folder whose parts it can't enter, and looks for one that the job made.
        for shared in SHARED.map(|name| self.common.join(name)) {
            let mode = shared.metadata().ok().map(|about| about.mode());
            if let Some(mode) = mode.filter(|mode| mode & 0o700 != 0o700) {
                let _ = fs::set_permissions(shared, fs::Permissions::from_mode(mode | 0o700));
            }
        }
        for Mirrored { host, private, stamps, is_valid } in &mut self.mirrored {
            let now = [Stamp::of(host), Stamp::of(private)];
            let copied = match (now[0] != stamps[0], now[1] != stamps[1]) {
                (true, _) => copy(host, private, *is_valid).map(|made| [now[0], made]),
                (_, true) => copy(private, host, *is_valid).map(|made| [made, now[1]]),
                _ => continue,
            };
            match copied {
                Err(error) if PASSING.contains(&error.kind()) => {}
                copied => *stamps = copied.unwrap_or(now),
            }
        }
    }
}

/// Whether this is a valid `HEAD`. With an invalid one, the host's git would take the folder for no
/// repository, and look for one that the job made.
fn is_head(bytes: &[u8]) -> bool {
    let line = bytes.strip_suffix(b"\n").unwrap_or(bytes);
    line.starts_with(b"ref: refs/") && !line.iter().any(u8::is_ascii_control)
        || [40, 64].contains(&line.len()) && line.iter().all(u8::is_ascii_hexdigit)
}

/// Copies a file as git does, through a lock file. It follows no link, since the job can make one.
fn copy(from: &Path, to: &Path, is_valid: fn(&[u8]) -> bool) -> io::Result<Stamp> {
    if from.ends_with(STASHES) && from.symlink_metadata().is_err() {
        return fs::remove_file(to).map(|()| Stamp::of(to));
    }
    let source = File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(from)?;
    let about = source.metadata()?;
    let mut content = Vec::new();
    if !about.is_file()
        || about.len() > MAX_FILE
        || source.take(MAX_FILE).read_to_end(&mut content).is_err()
        || !is_valid(&content)
    {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let lock = to.with_extension("lock");
    let mut file = File::create_new(&lock)?;
    // Git compares the index's time with each file's.
    let written = file
        .write_all(&content)
        .and_then(|()| file.set_modified(about.modified()?))
        .and_then(|()| fs::rename(&lock, to));
    written.map(|()| Stamp::of(to)).inspect_err(|_| drop(fs::remove_file(&lock)))
}
