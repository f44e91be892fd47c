//! The built-in places that may not be read or changed.

use super::glob::{self, Reach};
use super::removal::is_build_output;
use super::{COST_OF_A_PATH, Use, below, file_name, text};
use crate::judge::{Judge, Place};
use crate::options::is_among;
use crate::rules::*;

/// In the home folder.
const CREDENTIALS: &str = ".aws/credentials .gnupg/private-keys-v1.d .gnupg/secring.gpg .netrc .git-credentials \
    .config/gh/hosts.yml .config/gcloud/credentials.db .claude/.credentials.json .codex/auth.json \
    .local/share/opencode/auth.json .pi/agent/auth.json";
const START_UP: &str =
    ".profile .bashrc .bash_profile .zshrc .zshenv .zprofile .config/fish/config.fish .gitconfig";

/// These hold credentials among much else that is worth searching.
const MOSTLY_SETTINGS: &str = ".config .claude .codex .pi share";

/// How the names start of what is no key in `~/.ssh`.
const NOT_KEYS: [&str; 6] = ["conf", "known_hosts", "authorized_", "allowed_signers", "agent", "README"];

/// Where assistants are told to call the guard, in the home folder and in any project.
const HOOK_SETTINGS: &str =
    ".claude/settings.json .claude/settings.local.json .codex/hooks.json .codex/config.toml";
const HOME_HOOK_SETTINGS: &str = ".claude.json .config/opencode/opencode.json .config/opencode/opencode.jsonc \
    .config/opencode/plugins/cordon.js .pi/agent/extensions/cordon.js";
const OWN_SETTINGS: &str = "config.json extensions.json customizations/security/patterns.yaml";

/// In Cordon's home. What they hold instructs every assistant.
const OWN_FOLDERS: &str = "customizations skills system";

const SYSTEM: &str = "/etc /private/etc /usr /bin /sbin /lib /lib64 /boot /System";
const DISKS: &str = "sd hd vd xvd nvme mmcblk disk rdisk md dm- mapper";

impl Judge<'_> {
    pub(super) fn protected(&mut self, path: &str, used: Use) {
        let place = self.place;
        self.flag_if(reaches_tokens(place, path, used), CORDON_TOKENS);
        let is_everyday_search =
            matches!(used, Use::Search { .. }) && is_among(file_name(path), MOSTLY_SETTINGS);
        let is_secret =
            self.is_key(path, used) || !is_everyday_search && is_in_home(place, path, used, CREDENTIALS);
        if used.is_read() {
            return self.flag_if(is_secret, PRIVATE_KEY);
        }
        let is_disk =
            below(path, "/dev").is_some_and(|name| DISKS.split(' ').any(|disk| name.starts_with(disk)));
        self.flag_if(is_disk && used != Use::Mode, DISK_FORMAT);
        let is_users =
            below(path, place.home()).or(below(path, "/usr/local")).is_some() || place.is_in_project(path);
        self.flag_if(
            !is_users && SYSTEM.split(' ').any(|folder| below(path, folder).is_some()),
            SYSTEM_FILES,
        );
        let is_own = is_own_program(path) && !place.is_in_project(path) && !place.is_temporary(path);
        if is_own || used != Use::Mode && self.is_settings(path, used) {
            self.flag(CORDON_SETTINGS);
        }
        let name = file_name(path);
        let is_env = name == ".env"
            || name.strip_prefix(".env.").is_some_and(|end| !is_among(end, "example sample template dist"));
        let is_start_up = is_in_home(place, path, used, START_UP)
            || is_in_home(place, path, used, ".ssh") && !name.starts_with("known_hosts");
        self.flag_if(
            used != Use::Mode
                && (is_secret || is_start_up || is_env && used != Use::Create && !place.is_temporary(path)),
            SENSITIVE_FILE,
        );
    }

    /// Keys can have any name, so all in an `.ssh` folder counts but what is known to be public.
    fn is_key(&mut self, path: &str, used: Use) -> bool {
        let (name, home) = (file_name(path), self.place.home());
        if name.ends_with(".pub")
            || NOT_KEYS.iter().any(|start| name.starts_with(start))
            || path.contains("/.ssh/conf")
        {
            return false;
        }
        let is_anyones = ["/root/", "/home/", "/Users/"].iter().any(|homes| path.starts_with(homes))
            && path.contains("/.ssh/")
            && !self.place.is_in_project(path);
        let is_folder = name == ".ssh" && matches!(used, Use::Read | Use::Write);
        is_anyones
            || path.starts_with("/etc/ssh/ssh_host_")
            || is_in_home(self.place, path, used, ".ssh .ssh/id_rsa .ssh/id_ed25519 .ssh/id_ecdsa")
                && !is_folder
            || name.starts_with("id_") && below(path, &self.resolve(&format!("{home}/.ssh"))).is_some()
    }

    fn is_settings(&mut self, path: &str, used: Use) -> bool {
        self.spend(2 * COST_OF_A_PATH);
        !self.place.is_temporary(path) && is_named_like_hook_settings(path, used)
            || self.is_in_own_folder(path, used)
            || self.reaches_settings_file(path, used)
    }

    /// To spare calls to the host, a link is looked for only where the path has the folder's name in it.
    fn is_in_own_folder(&mut self, path: &str, used: Use) -> bool {
        each_in(text(&self.place.cordon_home), OWN_FOLDERS).any(|folder| {
            let may_be_linked = glob::parts(path).any(|part| part == file_name(&folder));
            below(path, &folder).is_some() || self.reaches(path, used, &folder, may_be_linked)
        })
    }

    /// Any of them may be a link into a dotfiles folder. Asking the host about each would slow every
    /// write, so it is asked only about those with the same ending, or when a folder may be going.
    fn reaches_settings_file(&mut self, path: &str, used: Use) -> bool {
        let place = self.place;
        let is_temporary = place.is_temporary(path);
        let may_be_folder = used == Use::Delete && ending(path).is_none() && !is_build_output(path);
        let mut files = each_in(text(&place.cordon_home), OWN_SETTINGS)
            .chain(each_in(place.home(), HOOK_SETTINGS))
            .chain(each_in(place.home(), HOME_HOOK_SETTINGS))
            .chain(each_in(place.project().unwrap_or(place.home()), HOOK_SETTINGS));
        files.any(|file| {
            let may_be_linked = !is_temporary && (may_be_folder || ending(&file) == ending(path));
            self.reaches(path, used, &file, may_be_linked)
        })
    }

    fn reaches(&mut self, path: &str, used: Use, setting: &str, may_be_linked: bool) -> bool {
        let extends_to = |target: &str| used.extends_to(glob::reach(path, target));
        // Finding files by name under a project is not aimed at the settings.
        !path.contains("/**/") && (extends_to(setting) || may_be_linked && extends_to(&self.resolve(setting)))
    }
}

fn each_in(folder: &str, names: &str) -> impl Iterator<Item = String> {
    names.split_ascii_whitespace().map(move |name| format!("{folder}/{name}"))
}

fn ending(path: &str) -> Option<&str> {
    file_name(path).rsplit_once('.').map(|(_, ending)| ending)
}

/// In whichever project. Removing the folder that holds such a file counts too.
fn is_named_like_hook_settings(path: &str, used: Use) -> bool {
    HOOK_SETTINGS.split(' ').any(|file| {
        let folder = file.split_once('/').map_or(file, |(folder, _)| folder);
        ends_with(path, file) || used == Use::Delete && ends_with(path, folder)
    })
}

fn ends_with(path: &str, end: &str) -> bool {
    let mut parts = glob::parts(path);
    glob::parts(end).rev().all(|name| parts.next_back().is_some_and(|part| glob::covers(part, name)))
}

fn is_in_home(place: &Place, path: &str, used: Use, entries: &str) -> bool {
    match below(path, place.home()) {
        Some(rest) => {
            !is_vague(rest)
                && entries.split_ascii_whitespace().any(|entry| used.extends_to(glob::reach(rest, entry)))
        }
        None => {
            glob::reach(path, place.home()) != Reach::Apart
                && !is_vague(path)
                && entries
                    .split_ascii_whitespace()
                    .any(|entry| used.extends_to(glob::reach(path, &format!("{}/{entry}", place.home()))))
        }
    }
}

/// A search of everything for a kind of file, which is not aimed at the few protected ones of that kind.
fn is_vague(path: &str) -> bool {
    path.trim_start_matches('/').starts_with("**") && glob::has_wildcard(file_name(path))
}

fn reaches_tokens(place: &Place, path: &str, used: Use) -> bool {
    let state = text(&place.cordon_state);
    let is_harmless = used.is_read() && file_name(path) == "daemon.log";
    let reach = match path.contains("/**/") && below(path, state).is_none() {
        true if file_name(path) == "*" && place.is_in_project(state) => Reach::Apart,
        true => glob::reach(path, &format!("{state}/owner.token")),
        false => glob::reach(path, state),
    };
    !is_harmless && (reach == Reach::Within || used.is_read() && used.extends_to(reach))
}

fn is_own_program(path: &str) -> bool {
    let name = file_name(path);
    name.starts_with("cordon")
        && ["cordon", "cordon-hook"].iter().any(|own| glob::matches(name, own))
        && glob::parts(path).nth_back(1) == Some("bin")
}
