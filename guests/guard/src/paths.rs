//! The rules for paths, which are the same for file tools and for commands.

use std::path::{Path, PathBuf};

use crate::judge::Judge;
use crate::options::is_among;
use crate::rules::*;
use crate::shell::UNKNOWN;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Read,
    /// Read with everything in it, as by an archiver.
    ReadAll,
    Write,
    Delete,
}

/// In the home folder.
const CREDENTIALS: &str = ".aws/credentials .gnupg/private-keys-v1.d .gnupg/secring.gpg .netrc \
    .git-credentials .config/gh/hosts.yml .config/gcloud/credentials.db .claude/.credentials.json .codex/auth.json \
    .local/share/opencode/auth.json .pi/agent/auth.json";

/// Common names, against which a wildcard in `~/.ssh` is tried.
const KEY_NAMES: &str = "id_rsa id_ed25519 id_ecdsa id_dsa";

const START_UP: &str =
    ".ssh .profile .bashrc .bash_profile .zshrc .zshenv .zprofile .config/fish/config.fish .gitconfig";

/// Where assistants are told to call the guard. The first ones count in any folder.
const HOOK_SETTINGS: &str =
    ".claude/settings.json .claude/settings.local.json .codex/hooks.json .codex/config.toml";
const HOOK_FOLDERS: &str = ".config/opencode/plugins .pi/agent/extensions";

const SYSTEM: &str = "/etc /usr /bin /sbin /lib /lib64 /boot /System";
const TEMPORARY: &str = "/tmp /var/tmp /private/tmp /private/var/folders /var/folders /dev/shm";
const DISKS: &str = "sd hd vd xvd nvme mmcblk disk rdisk md dm- mapper";

impl Judge<'_> {
    pub fn path(&mut self, path: &Path, used: Use) {
        if self.subject.is_empty() {
            self.subject = path.display().to_string();
        }
        // Removing a link leaves what it leads to.
        let resolved = if used == Use::Delete { self.entry(path) } else { (self.place.resolve)(path) };
        for path in [path, &resolved].into_iter().take(if resolved == path { 1 } else { 2 }) {
            self.built_in_path_rules(path, used);
            for (level, rule, reason) in self.patterns.of_path(path, used, &self.place.home) {
                self.add(level, &rule, reason);
            }
        }
    }

    fn built_in_path_rules(&mut self, path: &Path, used: Use) {
        let place = self.place;
        let text = path.to_string_lossy();
        let in_home = |entries: &str| {
            entries.split_ascii_whitespace().any(|entry| path.starts_with(place.home.join(entry)))
        };
        let reaches = |closed: &Path| {
            let is_in_bulk =
                used != Use::Read && !place.home.starts_with(path) && closed.parent() == Some(path);
            path.starts_with(closed) || is_in_bulk || could_match(&text, &closed.to_string_lossy())
        };
        let is_key = text.starts_with(&*place.home.join(".ssh/id_").to_string_lossy())
            || path.starts_with(place.home.join(".ssh")) && text.ends_with(".pem")
            || KEY_NAMES.split(' ').any(|name| reaches(&place.home.join(".ssh").join(name)));
        let is_credential =
            CREDENTIALS.split_ascii_whitespace().any(|entry| reaches(&place.home.join(entry)));
        if (is_key || is_credential) && !text.ends_with(".pub") {
            self.flag(if matches!(used, Use::Read | Use::ReadAll) { PRIVATE_KEY } else { SENSITIVE_FILE });
        }
        let is_log = path == place.cordon_state.join("daemon.log") && used == Use::Read;
        let in_state = path.starts_with(&place.cordon_state)
            || could_match(&text, &place.cordon_state.join("owner.token").to_string_lossy());
        self.flag_if(in_state && !is_log, CORDON_TOKENS);
        if matches!(used, Use::Read | Use::ReadAll) {
            return;
        }
        let is_disk = text
            .strip_prefix("/dev/")
            .is_some_and(|name| DISKS.split(' ').any(|disk| name.starts_with(disk)));
        self.flag_if(is_disk, DISK_FORMAT);
        let is_users =
            path.starts_with(&place.home) || self.is_in_project(path) || path.starts_with("/usr/local");
        self.flag_if(!is_users && SYSTEM.split(' ').any(|folder| path.starts_with(folder)), SYSTEM_FILES);
        let is_settings = ["config.json", "extensions.json", "customizations/security"]
            .iter()
            .any(|name| path.starts_with(place.cordon_home.join(name)));
        let is_hook_settings =
            HOOK_SETTINGS.split(' ').any(|file| path.ends_with(file)) || in_home(HOOK_FOLDERS);
        self.flag_if(
            is_settings || is_hook_settings || used == Use::Delete && path == place.cordon_home,
            CORDON_SETTINGS,
        );
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_env = name == ".env"
            || name.strip_prefix(".env.").is_some_and(|end| !is_among(end, "example sample template"));
        self.flag_if(is_env || in_home(START_UP), SENSITIVE_FILE);
    }

    /// Rates a removal by what would be lost.
    pub fn removal(&mut self, path: &Path, recursive: bool) {
        self.path(path, Use::Delete);
        let text = path.to_string_lossy();
        // A trailing slash goes through a link.
        let path = if text.ends_with('/') { (self.place.resolve)(path) } else { self.entry(path) };
        let is_all = |name: &str| !name.is_empty() && name.chars().all(|c| "*.".contains(c) || c == UNKNOWN);
        let whole = path
            .ancestors()
            .find(|above| !above.file_name().is_some_and(|name| is_all(&name.to_string_lossy())));
        let (whole, home) = (whole.unwrap_or(&path), &self.place.home);
        if text.contains(UNKNOWN) && !self.is_in_project(whole) && !self.is_temporary(whole) {
            return self.flag_if(recursive, REMOVE_UNKNOWN);
        }
        let in_bulk = recursive || whole != path;
        let holds_project = self.place.project.as_ref().is_some_and(|project| project.starts_with(whole));
        let is_history = whole.iter().any(|part| part == ".git") && !text.ends_with(".lock");
        if in_bulk
            && whole.parent().is_some()
            && (home.starts_with(whole) || could_match(&whole.to_string_lossy(), &home.to_string_lossy()))
        {
            self.flag(WIPE_HOME);
        } else if in_bulk && whole.iter().count() <= 2 && !holds_own(whole, self) {
            self.flag(WIPE_SYSTEM);
        } else if holds_project && (recursive || !text.contains(UNKNOWN) && in_bulk)
            || is_history && self.is_in_project(whole)
        {
            self.flag(REMOVE_PROJECT);
        } else if !self.is_in_project(whole) && !self.is_temporary(whole) {
            self.flag(REMOVE_OUTSIDE);
        }
    }

    pub fn is_in_project(&self, path: &Path) -> bool {
        self.place.project.as_ref().is_some_and(|project| path.starts_with(project))
    }

    /// Inside a folder for things that can be made again, and not that folder as a whole.
    fn is_temporary(&self, path: &Path) -> bool {
        let is_inside = |folder: &Path| path.starts_with(folder) && path != folder;
        match path.starts_with(&self.place.home) {
            true => is_inside(&self.place.home.join(".cache")),
            false => TEMPORARY.split(' ').any(|folder| is_inside(Path::new(folder))),
        }
    }

    /// The path with links followed, except in its last part.
    fn entry(&self, path: &Path) -> PathBuf {
        match (path.parent(), path.file_name()) {
            (Some(parent), Some(name)) => (self.place.resolve)(parent).join(name),
            _ => (self.place.resolve)(path),
        }
    }
}

/// A folder at the top that is not the system's: `/tmp`, or a project such as `/app`.
fn holds_own(folder: &Path, judge: &Judge) -> bool {
    folder == Path::new("/tmp") || folder.parent().is_some() && judge.is_in_project(folder)
}

/// Whether a path with wildcards, as the shell reads them, covers this one.
fn could_match(pattern: &str, path: &str) -> bool {
    let part = |(pattern, name): (&str, &str)| {
        (pattern.starts_with('.') || !name.starts_with('.')) && name_matches(pattern, name)
    };
    pattern.contains(['*', '?'])
        && pattern.split('/').count() == path.split('/').count()
        && pattern.split('/').zip(path.split('/')).all(part)
}

fn name_matches(pattern: &str, name: &str) -> bool {
    let (pattern, name) = (pattern.as_bytes(), name.as_bytes());
    let (mut at, mut position, mut last_star) = (0, 0, None);
    while position < name.len() {
        match pattern.get(at) {
            Some(b'*') => (at, last_star) = (at + 1, Some((at + 1, position))),
            Some(&byte) if byte == b'?' || byte == name[position] => (at, position) = (at + 1, position + 1),
            _ => {
                let Some((after, from)) = last_star else { return false };
                (at, position, last_star) = (after, from + 1, Some((after, from + 1)));
            }
        }
    }
    pattern[at..].iter().all(|&byte| byte == b'*')
}
