//! The built-in places that may not be read or changed.

use cordon_sdk::serde_json;

use super::glob::{self, Reach};
use super::removal::is_build_output;
use super::{COST_OF_A_PATH, Use, below, file_name, text};
use crate::judge::{Judge, Place};
use crate::options::is_among;
use crate::rules::*;
use crate::secrets::is_env_file;

/// The guard's part of Cordon's one list of protected paths, which follows moved profiles. The paths are absolute, or
/// else in any project.
#[derive(Default)]
pub struct Protected {
    pub keys: Vec<String>,
    /// The files that every new shell reads.
    pub shell: Vec<String>,
    /// Where assistants are told to call the guard.
    pub hook_settings: Vec<String>,
}

/// These hold credentials among much else that is worth searching.
const MOSTLY_SETTINGS: &str = ".config .claude .codex .pi share";

/// How the names start of what is no key in `~/.ssh`.
const NOT_KEYS: [&str; 6] = ["conf", "known_hosts", "authorized_", "allowed_signers", "agent", "README"];

const OWN_SETTINGS: &str = "config.json extensions.json customizations/security/patterns.yaml";

/// In Cordon's home. What they hold instructs every assistant.
const OWN_FOLDERS: &str = "customizations skills system";

const SYSTEM: &str = "/etc /private/etc /usr /bin /sbin /lib /lib64 /boot /System";
const DISKS: &str = "sd hd vd xvd nvme mmcblk disk rdisk md dm- mapper";

impl Protected {
    pub fn parse(json: &str) -> serde_json::Result<Self> {
        let mut lists: serde_json::Value = serde_json::from_str(json)?;
        let mut list = |name: &str| serde_json::from_value(lists[name].take());
        Ok(Self { keys: list("keys")?, shell: list("shell")?, hook_settings: list("hook_settings")? })
    }

    /// The list for a user who has moved nothing. An end-to-end test holds the file to what the host gives.
    #[cfg(any(test, fuzzing))]
    pub fn usual(home: &str) -> std::rc::Rc<Self> {
        let list = include_str!("../../../../tests/cases/guard/protected.json");
        Self::parse(&list.replace('~', home)).expect("it is valid").into()
    }
}

impl Judge<'_> {
    pub(super) fn protected(&mut self, path: &str, used: Use) {
        let place = self.place;
        self.flag_if(reaches_tokens(place, path, used), CORDON_TOKENS);
        let is_profile =
            || place.protected.hook_settings.iter().any(|file| below(file, path) == Some(file_name(file)));
        let is_everyday_search = matches!(used, Use::Search { .. })
            && (is_among(file_name(path), MOSTLY_SETTINGS) || path != place.home() && is_profile());
        let is_secret = self.is_key(path, used)
            || !is_everyday_search && is_listed(place, path, used, &place.protected.keys);
        if used.is_read() {
            return self.flag_if(is_secret, PRIVATE_KEY);
        }
        let is_disk =
            below(path, "/dev").is_some_and(|name| DISKS.split(' ').any(|disk| name.starts_with(disk)));
        self.flag_if(is_disk && used != Use::Mode, DISK_FORMAT);
        self.flag_if(path == "/proc/sysrq-trigger", POWER);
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
        let is_env = is_env_file(name);
        let is_start_up = is_listed(place, path, used, &place.protected.shell)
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
        let is_folder = name == ".ssh" && matches!(used, Use::Read | Use::Write | Use::Append);
        is_anyones
            || path.starts_with("/etc/ssh/ssh_host_")
            || is_in_home(self.place, path, used, ".ssh .ssh/id_rsa .ssh/id_ed25519 .ssh/id_ecdsa")
                && !is_folder
            || name.starts_with("id_") && below(path, &self.resolve(&format!("{home}/.ssh"))).is_some()
    }

    fn is_settings(&mut self, path: &str, used: Use) -> bool {
        self.spend(2 * COST_OF_A_PATH);
        !self.place.is_temporary(path) && is_named_like_hook_settings(self.place, path, used)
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
        let mut files = each_in(text(&place.cordon_home), OWN_SETTINGS).chain(
            place.protected.hook_settings.iter().map(|file| match file.starts_with('/') {
                true => file.clone(),
                false => format!("{}/{file}", place.project().unwrap_or(place.home())),
            }),
        );
        files.any(|file| {
            let may_be_linked = !is_temporary && (may_be_folder || ending(&file) == ending(path));
            self.reaches(path, used, &file, may_be_linked)
        })
    }

    fn reaches(&mut self, path: &str, used: Use, setting: &str, may_be_linked: bool) -> bool {
        let extends_to = |target: &str| used.extends_to(glob::reach(path, target));
        // Finding files by name under a project is not aimed at the settings.
        !path.contains("/**") && (extends_to(setting) || may_be_linked && extends_to(&self.resolve(setting)))
    }
}

fn each_in(folder: &str, names: &str) -> impl Iterator<Item = String> {
    names.split_ascii_whitespace().map(move |name| format!("{folder}/{name}"))
}

fn ending(path: &str) -> Option<&str> {
    file_name(path).rsplit_once('.').map(|(_, ending)| ending)
}

/// In whichever project. Removing the folder that holds such a file counts too.
fn is_named_like_hook_settings(place: &Place, path: &str, used: Use) -> bool {
    place.protected.hook_settings.iter().filter(|file| !file.starts_with('/')).any(|file| {
        let folder = file.split_once('/').map_or(file.as_str(), |(folder, _)| folder);
        ends_with(path, file) || used == Use::Delete && ends_with(path, folder)
    })
}

fn ends_with(path: &str, end: &str) -> bool {
    let mut parts = glob::parts(path);
    // A wildcard for all hidden files is not aimed at these, in a folder that may well have none.
    let is_aimed_at = |part: &str, name: &str| {
        glob::covers(part, name) && (!name.starts_with('.') || part.contains(char::is_alphabetic))
    };
    glob::parts(end).rev().all(|name| parts.next_back().is_some_and(|part| is_aimed_at(part, name)))
}

fn is_listed(place: &Place, path: &str, used: Use, listed: &[String]) -> bool {
    let is_aimed = !is_vague(below(path, place.home()).unwrap_or(path));
    is_aimed && listed.iter().any(|entry| used.extends_to(glob::reach(path, entry)))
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
