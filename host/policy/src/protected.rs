//! The paths that stay closed whatever is granted. The guard takes its paths from the same list.

use std::path::{Path, PathBuf};

/// Holds a home's secrets, tokens and caches when `CORDON_HOME` is set.
pub const STATE_FOLDER: &str = ".cordon-state";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub enum Why {
    /// Holds credentials and little else. The guard keeps assistants from reading it too.
    Keys,
    /// May hold credentials among its settings.
    Credentials,
    /// A browser's profile, a transcript, or a shell's or database's history.
    History,
    /// `/proc` and its kin, which lead into other processes.
    Kernel,
    /// What assistants have learned in every project.
    Memory,
    Cordon,
    Git,
    /// Read by every new shell, or by git. The guard asks before an assistant changes it.
    Shell,
    /// Run by tmux, an editor or the system when it starts.
    StartUp,
    /// The settings of a tool that runs when a folder is entered or a commit is made.
    RunOnEvent,
    /// Python runs files in it at each start. One in a virtual environment is an ordinary dependency folder.
    SitePackages,
    /// Where an assistant is told to call the guard. The guard asks before an assistant changes it.
    HookSettings,
    Assistant,
    /// A file that an assistant's hooks or MCP list names.
    RunByAssistant,
    OnPath,
    /// `PATH` has an entry for the current folder, so any executable file could be found as a command.
    CurrentFolderOnPath,
}

impl Why {
    pub fn closes_reads(self) -> bool {
        matches!(self, Self::Keys | Self::Credentials | Self::History | Self::Kernel | Self::Memory)
    }

    pub(crate) fn in_words(self) -> &'static str {
        match self {
            Self::Keys | Self::Credentials => "no grant opens credentials",
            Self::History => "no grant opens browsers' profiles, transcripts or histories",
            Self::Kernel => "no grant opens devices or the kernel's folders",
            Self::Memory => "only the memory capabilities open what assistants have learned",
            Self::Cordon => "no grant allows changes to Cordon's own folders",
            Self::Git => "no grant allows changes to git's folders, hooks or settings",
            Self::Shell | Self::StartUp | Self::SitePackages => {
                "no grant allows changes to files that the host runs at start-up"
            }
            Self::RunOnEvent => {
                "no grant allows changes to the settings of a tool that runs on `cd` or on a commit"
            }
            Self::RunByAssistant => {
                "no grant allows changes to a file that an assistant's hooks or MCP list names"
            }
            Self::HookSettings | Self::Assistant => {
                "no grant allows changes to an assistant's settings, plugins, skills or commands"
            }
            Self::CurrentFolderOnPath => {
                "your PATH has the current folder in it, so no file here may be executable"
            }
            Self::OnPath => "no grant allows changes to a folder on PATH",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum ProtectedPath {
    /// This path and everything in it. A relative one is in the caller's checkout.
    Path(PathBuf),
    /// Any file or folder of this lower-case name, wherever it is. A `*` in it stands for any text, and
    /// the name of the folder that it must be in may come first, as in `mise/conf.d`.
    Name(&'static str),
    /// As `Name`, but for one folder in it that holds whole checkouts.
    NameExcept(&'static str, &'static str),
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Protection {
    pub place: ProtectedPath,
    pub why: Why,
}

/// Paths start with `/`, `~/`, `./` for the checkout, or `$NAME`, which is left out when that variable is not set.
/// `~/.config` and its kin are also looked for where the XDG variables put them.
#[rustfmt::skip]
const STANDARD: &[(Why, &[&str])] = &[
    // The last two show the whole disk again under another name, on macOS and in WSL.
    (Why::Kernel, &["/proc", "/sys", "/dev", "/System/Volumes", "/mnt/wslg/distro"]),
    (Why::Keys, &[
        "~/.aws/credentials", "$AWS_SHARED_CREDENTIALS_FILE", "~/.gnupg/private-keys-v1.d", "~/.gnupg/secring.gpg",
        "$GNUPGHOME/private-keys-v1.d", "~/.netrc", "~/.git-credentials",
        "~/.config/gh/hosts.yml", "$GH_CONFIG_DIR/hosts.yml", "~/.config/gcloud/credentials.db",
        "$CLOUDSDK_CONFIG/credentials.db",
    ]),
    (Why::Credentials, &[
        STATE_FOLDER, "~/.local/state/cordon",
        ".ssh", ".gnupg", ".aws", ".azure", ".kube", ".netrc", ".git-credentials", ".pgpass", ".pypirc",
        ".password-store", ".vault-token", ".terraform.d", ".terraformrc",
        "~/.ssh", "~/.gnupg", "~/.aws", "~/.azure", "~/.kube", "~/.npmrc", "~/.yarnrc.yml",
        "~/.docker", "~/.oci", "~/.boto", "~/.s3cfg", "~/.fly", "~/.pulumi/credentials.json", "~/.my.cnf",
        "~/.mylogin.cnf", "~/.pg_service.conf", "~/.databrickscfg", "~/.kaggle", "~/.wrangler", "~/.config/.wrangler",
        "~/.cargo/credentials", "~/.cargo/credentials.toml", "~/.gem/credentials", "~/.m2/settings.xml",
        "~/.gradle/gradle.properties", "$GRADLE_USER_HOME/gradle.properties", "~/.nuget/NuGet/NuGet.Config",
        "~/.composer/auth.json", "~/.config/composer/auth.json", "~/.config/pypoetry/auth.toml",
        "~/.config/git/credentials",
        "~/.config/gcloud", "~/.config/gh", "~/.config/hub", "~/.config/glab-cli", "~/.config/doctl",
        "~/.config/rclone", "~/.config/op", "~/.config/sops", "~/.config/netlify", "~/.config/stripe",
        "~/.config/configstore", "~/.local/share/com.vercel.cli", "~/.config/containers/auth.json",
        "~/.cache/huggingface/token", "~/.cache/huggingface/stored_tokens", "$HF_HOME/token", "$HF_HOME/stored_tokens",
        "~/.local/share/keyrings", "~/.local/share/kwalletd", "~/.pki", "~/.Xauthority", "~/Library/Keychains",
        "/etc/shadow", "/etc/ssh", "/run/secrets", "/var/run/secrets",
        "$XDG_RUNTIME_DIR", "$GNUPGHOME", "$AWS_CONFIG_FILE", "$AWS_WEB_IDENTITY_TOKEN_FILE", "$AZURE_CONFIG_DIR",
        "$CLOUDSDK_CONFIG", "$GOOGLE_APPLICATION_CREDENTIALS", "$KUBECONFIG", "$DOCKER_CONFIG", "$GH_CONFIG_DIR",
        "$CARGO_HOME/credentials.toml",
    ]),
    (Why::History, &[
        ".mozilla", ".thunderbird", ".librewolf", "bravesoftware", "~/.mozilla", "~/.zen", "~/.config/zen",
        "~/.config/mozilla", "~/.config/librewolf", "~/.config/google-chrome", "~/.config/google-chrome-beta",
        "~/.config/google-chrome-unstable", "~/.config/chromium", "~/.config/microsoft-edge",
        "~/.config/microsoft-edge-beta", "~/.config/microsoft-edge-dev", "~/.config/vivaldi", "~/.config/opera",
        "~/.local/share/epiphany", "~/.local/share/qutebrowser",
        "~/snap/firefox", "~/snap/chromium", "~/snap/brave", "~/snap/opera", "~/snap/vivaldi", "~/snap/thunderbird",
        // Flatpak keeps each application's whole profile here.
        "~/.var/app",
        "~/Library/Cookies", "~/Library/Safari", "~/Library/Containers/com.apple.Safari",
        "~/Library/Application Support/Google/Chrome", "~/Library/Application Support/Chromium",
        "~/Library/Application Support/Firefox", "~/Library/Application Support/Microsoft Edge",
        "~/Library/Application Support/Arc", "~/Library/Application Support/Vivaldi",
        "~/Library/Application Support/com.operasoftware.Opera", "~/Library/Application Support/zen",
        ".bash_history", ".zsh_history", ".zhistory", ".sh_history", ".ash_history", ".zsh_sessions", ".bash_sessions",
        "fish_history", "~/.bash_history", "~/.zsh_history", "~/.histfile", "~/.history", "$HISTFILE",
        "~/.config/nushell/history.txt", "~/.config/nushell/history.sqlite3", "~/.local/share/atuin",
        "~/.local/share/powershell/PSReadLine",
        ".psql_history", ".mysql_history", ".mariadb_history", ".sqlite_history", ".duckdb_history", ".dbshell",
        ".rediscli_history", ".valkeycli_history", ".python_history", ".node_repl_history", ".irb_history",
        "~/.mongodb", "~/.config/pgcli/history", "~/.mycli-history", "~/.ipython/profile_default/history.sqlite",
    ]),
    (Why::Cordon, &["~/.config/cordon", "~/.cache/cordon"]),
    (Why::Git, &[
        ".git", ".githooks", ".gitconfig", ".gitmodules",
        "~/.gitconfig", "~/.config/git", "$GIT_CONFIG_GLOBAL", "$GIT_TEMPLATE_DIR",
    ]),
    (Why::RunOnEvent, &[
        ".husky", ".huskyrc*", "husky.config.*", ".pre-commit-config.y*ml", "prek.toml", "hk.pkl", ".overcommit.yml",
        "lefthook.y*ml", "lefthook.toml", "lefthook.json*", "lefthook-local.*", ".lefthook*", ".config/lefthook*",
        ".lintstagedrc*", "lint-staged.config.*", ".commitlintrc*", "commitlint.config.*", ".simple-git-hooks*",
        "simple-git-hooks.*js*",
        "mise.toml", "mise.*.toml", ".mise", ".mise.*", ".rtx.toml", "mise/config*.toml", "mise/conf.d",
        ".config/mise*", ".autoenv*", ".rvmrc", ".shadowenv.d", "devenv.nix", "devenv.local.nix",
    ]),
    (Why::Shell, &[
        "~/.profile", "~/.bashrc", "~/.bash_profile", "~/.zshrc", "~/.zshenv", "~/.zprofile",
        "$ZDOTDIR/.zshrc", "$ZDOTDIR/.zshenv", "$ZDOTDIR/.zprofile", "~/.config/fish/config.fish", "~/.gitconfig",
    ]),
    (Why::SitePackages, &["site-packages"]),
    (Why::StartUp, &[
        ".envrc", ".direnv", ".profile", ".bashrc", ".bash_profile", ".bash_login", ".bash_logout",
        ".bash_aliases", ".zshenv", ".zprofile", ".zshrc", ".zlogin", ".zlogout", ".kshrc", ".cshrc",
        ".tcshrc", ".login", ".inputrc", ".tmux.conf", ".xinitrc", ".xprofile", ".xsession",
        "sitecustomize.py", "usercustomize.py", "~/.local/lib",
        "~/.bash_login", "~/.bash_logout", "~/.bash_aliases", "~/.bashrc.d", "~/.zlogin", "~/.zlogout", "~/.oh-my-zsh",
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
                    (".", below) => vec![below.into()],
                    ("~", below) => vec![home.join(below)],
                    (first, below) if first.starts_with('$') => moved(&first[1..], below),
                    _ => {
                        protections.push(Self { place: ProtectedPath::Name(entry), why });
                        continue;
                    }
                };
                for (usual, name) in XDG_FOLDERS {
                    paths.extend(entry.strip_prefix(usual).into_iter().flat_map(|below| moved(name, below)));
                }
                protections
                    .extend(paths.into_iter().map(|path| Self { place: ProtectedPath::Path(path), why }));
            }
        }
        protections
    }
}

/// Everything protected for a user with this home folder and environment, but for assistants' files.
pub fn standard_protections(home: &Path, variable: &dyn Fn(&str) -> Option<String>) -> Vec<Protection> {
    let mut protections = Protection::from_table(STANDARD, home, variable);
    for folder in variable("PATH").iter().flat_map(|path| path.split(':')) {
        let (folder, why) = match folder {
            // These mean wherever a shell happens to be.
            "" | "." => (PathBuf::new(), Why::CurrentFolderOnPath),
            _ => (folder.strip_prefix("~/").map_or(folder.into(), |below| home.join(below)), Why::OnPath),
        };
        protections.push(Protection { place: ProtectedPath::Path(folder), why });
    }
    protections
}
