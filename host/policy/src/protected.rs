//! The paths that stay closed whatever is granted.

use std::path::{Path, PathBuf};

/// Holds a home's secrets, tokens and caches when `CORDON_HOME` is set.
pub const STATE_FOLDER: &str = ".cordon-state";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub enum Why {
    /// Closed to reads as well as writes.
    Credentials,
    /// `/proc` and its kin, which lead into other processes. Closed to reads as well as writes.
    Kernel,
    /// Every project's, so it is closed to reads as well as writes.
    Memory,
    Cordon,
    Git,
    /// Run by a shell, tmux, an editor or the system when it starts.
    StartUp,
    Assistant,
    OnPath,
}

impl Why {
    pub fn closes_reads(self) -> bool {
        matches!(self, Self::Credentials | Self::Kernel | Self::Memory)
    }

    pub(crate) fn in_words(self) -> &'static str {
        match self {
            Self::Credentials => "no grant opens credentials",
            Self::Kernel => "no grant opens devices or the kernel's folders",
            Self::Memory => "only the memory capabilities open what assistants have learned",
            Self::Cordon => "no grant allows changes to Cordon's own folders",
            Self::Git => "no grant allows changes to git's folders, hooks or settings",
            Self::StartUp => "no grant allows changes to files that the host runs at start-up",
            Self::Assistant => {
                "no grant allows changes to an assistant's settings, plugins, skills or commands"
            }
            Self::OnPath => "no grant allows changes to a folder on PATH",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    /// This path and everything in it. A relative one is in the caller's checkout.
    Path(PathBuf),
    /// Any file or folder of this lower-case name, wherever it is.
    Name(&'static str),
    /// As `Name`, but for one folder in it that holds whole checkouts.
    NameExcept(&'static str, &'static str),
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Protection {
    pub place: Place,
    pub why: Why,
}

/// Paths start with `/`, `~/`, or `$NAME`, which is left out when that variable is not set.
/// `~/.config` and its kin are also looked for where the XDG variables put them.
#[rustfmt::skip]
const STANDARD: &[(Why, &[&str])] = &[
    (Why::Kernel, &["/proc", "/sys", "/dev"]),
    (Why::Credentials, &[
        STATE_FOLDER, "~/.local/state/cordon",
        ".ssh", ".gnupg", ".aws", ".azure", ".kube", ".netrc", ".git-credentials", ".pgpass", ".pypirc",
        ".password-store", ".vault-token", ".terraform.d", ".terraformrc",
        "~/.ssh", "~/.gnupg", "~/.aws", "~/.azure", "~/.kube", "~/.netrc", "~/.git-credentials", "~/.npmrc",
        "~/.docker", "~/.oci", "~/.boto", "~/.s3cfg", "~/.fly", "~/.pulumi/credentials.json", "~/.my.cnf",
        "~/.cargo/credentials", "~/.cargo/credentials.toml", "~/.gem/credentials", "~/.m2/settings.xml",
        "~/.config/gcloud", "~/.config/gh", "~/.config/hub", "~/.config/glab-cli", "~/.config/doctl",
        "~/.config/rclone", "~/.config/op", "~/.config/sops", "~/.config/git/credentials",
        "~/.config/containers/auth.json", "~/.cache/huggingface/token", "~/.local/share/keyrings",
        "~/.bash_history", "~/.zsh_history", "~/.Xauthority",
        "~/.mozilla", "~/.config/google-chrome", "~/.config/chromium",
        "~/Library/Keychains", "~/Library/Cookies", "~/Library/Application Support/Google/Chrome",
        "~/Library/Application Support/Firefox",
        "/etc/shadow", "/etc/ssh", "/run/secrets", "/var/run/secrets",
        "$XDG_RUNTIME_DIR", "$GNUPGHOME", "$AWS_SHARED_CREDENTIALS_FILE", "$AWS_CONFIG_FILE",
        "$AWS_WEB_IDENTITY_TOKEN_FILE", "$AZURE_CONFIG_DIR", "$CLOUDSDK_CONFIG",
        "$GOOGLE_APPLICATION_CREDENTIALS", "$KUBECONFIG", "$DOCKER_CONFIG", "$GH_CONFIG_DIR",
        "$CARGO_HOME/credentials.toml",
    ]),
    (Why::Cordon, &["~/.config/cordon", "~/.cache/cordon"]),
    (Why::Git, &[
        ".git", ".githooks", ".husky", ".gitconfig", ".gitmodules", ".pre-commit-config.yaml",
        "lefthook.yml", "lefthook.yaml", "lefthook.toml", "lefthook.json", "lefthook-local.yml", ".lefthook",
        ".lefthook.yml", "~/.gitconfig", "~/.config/git", "$GIT_CONFIG_GLOBAL", "$GIT_TEMPLATE_DIR",
    ]),
    (Why::StartUp, &[
        ".envrc", ".direnv", ".profile", ".bashrc", ".bash_profile", ".bash_login", ".bash_logout",
        ".bash_aliases", ".zshenv", ".zprofile", ".zshrc", ".zlogin", ".zlogout", ".kshrc", ".cshrc",
        ".tcshrc", ".login", ".inputrc", ".tmux.conf", ".xinitrc", ".xprofile", ".xsession",
        "mise.toml", "mise.local.toml", ".mise.toml", "sitecustomize.py", "usercustomize.py", "site-packages",
        "~/.profile", "~/.bashrc", "~/.bash_profile", "~/.bash_login", "~/.bash_logout", "~/.bash_aliases",
        "~/.bashrc.d", "~/.zshenv", "~/.zprofile", "~/.zshrc", "~/.zlogin", "~/.zlogout", "~/.oh-my-zsh",
        "~/.tmux.conf", "~/.tmux", "~/.vimrc", "~/.vim", "~/.emacs", "~/.emacs.d", "~/.cargo/env",
        "~/.config/fish", "~/.config/zsh", "~/.config/nushell", "~/.config/tmux", "~/.config/direnv",
        "~/.config/nvim", "~/.config/mise", "~/.config/autostart", "~/.config/systemd",
        "~/.config/environment.d", "~/.local/share/systemd", "~/.local/share/fish",
        "~/.local/share/bash-completion", "~/.local/share/direnv", "~/Library/LaunchAgents",
        "/etc", "/usr/lib", "/usr/share", "/usr/local/etc", "/usr/local/lib", "/lib", "/boot", "/var/spool/cron",
        "/var/at", "/Library", "/opt/homebrew", "$BASH_ENV", "$ENV", "$PYTHONSTARTUP",
    ]),
    (Why::OnPath, &["~/bin", "~/.local/bin", "~/.cargo/bin", "/bin", "/sbin", "/usr/bin", "/usr/local/bin"]),
];

const XDG_FOLDERS: [(&str, &str); 4] = [
    ("~/.config/", "XDG_CONFIG_HOME"),
    ("~/.cache/", "XDG_CACHE_HOME"),
    ("~/.local/share/", "XDG_DATA_HOME"),
    ("~/.local/state/", "XDG_STATE_HOME"),
];

impl Protection {
    /// Reads a table written as [`STANDARD`] is.
    pub fn from_table(
        table: &[(Why, &[&'static str])],
        home: &Path,
        variable: &dyn Fn(&str) -> Option<String>,
    ) -> Vec<Self> {
        let moved = |name: &str, below: &str| -> Vec<PathBuf> {
            let value = variable(name).unwrap_or_default();
            // KUBECONFIG is a list. One that names the home folder would close every project.
            let paths = value.split(':').map(|base| Path::new(base).join(below));
            paths.filter(|path| path.is_absolute() && !home.starts_with(path)).collect()
        };
        let mut protections = Vec::new();
        for &(why, entries) in table {
            for &entry in entries {
                let mut paths = match entry.split_once('/').unwrap_or((entry, "")) {
                    ("", _) => vec![entry.into()],
                    ("~", below) => vec![home.join(below)],
                    (first, below) if first.starts_with('$') => moved(&first[1..], below),
                    _ => {
                        protections.push(Self { place: Place::Name(entry), why });
                        continue;
                    }
                };
                for (usual, name) in XDG_FOLDERS {
                    paths.extend(entry.strip_prefix(usual).into_iter().flat_map(|below| moved(name, below)));
                }
                protections.extend(paths.into_iter().map(|path| Self { place: Place::Path(path), why }));
            }
        }
        protections
    }
}

/// Everything protected for a user with this home folder and environment, but for assistants' files.
pub fn standard_protections(home: &Path, variable: &dyn Fn(&str) -> Option<String>) -> Vec<Protection> {
    let mut protections = Protection::from_table(STANDARD, home, variable);
    // An empty entry or `.` means wherever a shell happens to be, and would close the top of every project.
    // Nothing that an extension writes there is executable, so it can't be found as a command.
    for folder in
        variable("PATH").iter().flat_map(|path| path.split(':')).filter(|folder| !["", "."].contains(folder))
    {
        let folder = folder.strip_prefix("~/").map_or(folder.into(), |below| home.join(below));
        protections.push(Protection { place: Place::Path(folder), why: Why::OnPath });
    }
    protections
}
