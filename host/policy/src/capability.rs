//! What an extension can be granted.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use crate::{EnvName, HookEvent, HostPattern, Invalid, PathGrant, SecretName, serde_as_text, text};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Capability {
    Read(PathGrant),
    Write(PathGrant),
    /// Staging, committing, stashing and branching in the project.
    Git,
    Net(HostPattern),
    NetPrivate(HostPattern),
    /// Any public host, on the ports 80 and 443.
    Web,
    /// The public registries of Python and JavaScript.
    Packages,
    /// The servers that its scripts start are reachable on the host's loopback, and may outlive a run.
    Listen,
    /// Cordon adds the secret's header to each request to the secret's host.
    Secret(SecretName),
    /// The variable holds a placeholder, which Cordon replaces with the secret in requests to the secret's host.
    SecretVariable(SecretName, EnvName),
    Env(EnvName),
    Kv,
    Hook(HookEvent),
    Profile,
    Paths,
    Panes,
    Inference,
    Transcript,
    MemoryRead,
    MemoryReadAll,
    MemoryWrite,
    Ui,
    Undo,
}

impl Capability {
    /// How each is written, for help and for errors.
    pub const FORMS: &str = "read:PATH, write:PATH, git, net:HOST[:PORT], net-private:HOST[:PORT], web, packages, listen, \
        secret:NAME[=VARIABLE], env:NAME, kv, hook:EVENT, profile, paths, panes, ui, memory:read, memory:read-all, memory:write, transcript, inference, undo";

    /// What an editor checks a capability against. Parsing one is stricter.
    pub const PATTERN: &str = "^((read|write|net|net-private|secret|env):.+\
        |hook:(session\\.(start|end)|prompt\\.submit|tool\\.(before|after)|turn\\.end)|memory:(read|write|read-all)\
        |git|kv|web|packages|listen|profile|transcript|paths|inference|panes|ui|undo)$";

    /// The form that is stored: paths in the home folder start with `~`.
    pub fn portable(self, home: &Path) -> Self {
        match self {
            Self::Read(path) => Self::Read(path.portable(home)),
            Self::Write(path) => Self::Write(path.portable(home)),
            other => other,
        }
    }

    /// Whether a program in a container, or a script, can use it. A component can use every capability.
    pub fn is_for_programs(&self) -> bool {
        use Capability::{Env, Git, Listen, Read, Secret, SecretVariable, Write};
        self.opens_network()
            || matches!(self, Read(_) | Write(_) | Git | Listen | Env(_) | Secret(_) | SecretVariable(..))
    }

    /// Whether it lets an extension reach some host.
    pub fn opens_network(&self) -> bool {
        matches!(self, Self::Net(_) | Self::NetPrivate(_) | Self::Web | Self::Packages)
    }

    /// The secret that it lets an extension use, in a header or through a placeholder.
    pub fn secret(&self) -> Option<&SecretName> {
        match self {
            Self::Secret(name) | Self::SecretVariable(name, _) => Some(name),
            _ => None,
        }
    }

    /// Whether it lets an extension change something that `cordon undo` can't take back, apart from its own data.
    pub fn reaches_past_undo(&self) -> bool {
        match self {
            Self::Net(_)
            | Self::NetPrivate(_)
            | Self::Web
            | Self::Packages
            | Self::Panes
            | Self::MemoryWrite
            | Self::Ui => true,
            Self::Read(_)
            | Self::Write(_)
            | Self::Git
            | Self::Listen
            | Self::Secret(_)
            | Self::SecretVariable(..)
            | Self::Env(_)
            | Self::Kv
            | Self::Hook(_)
            | Self::Profile
            | Self::Paths
            | Self::Inference
            | Self::Transcript
            | Self::MemoryRead
            | Self::MemoryReadAll
            | Self::Undo => false,
        }
    }

    /// What it lets an extension do, for the consent screen.
    pub fn gives(&self) -> String {
        match self {
            Self::Read(path) => format!("read {}", path.in_words()),
            Self::Write(path) => format!("read, change and delete {}", path.in_words()),
            Self::Git => "stage, commit, stash and branch in the project that it is called from".into(),
            Self::Net(host) => format!("send HTTP requests to {host} on the internet"),
            Self::NetPrivate(host) => format!("send HTTP requests to {host} on your own network or machine"),
            Self::Web => {
                "reach any website on the internet, but nothing on your own network or machine".into()
            }
            Self::Packages => "download packages from PyPI and npm".into(),
            Self::Listen => {
                "start servers that you can open at localhost, and that outlive a script's run".into()
            }
            Self::Secret(name) => format!("have your secret `{name}` sent to the host that you bind it to"),
            Self::SecretVariable(name, variable) => format!(
                "use your secret `{name}` at the host that you bind it to, through a placeholder in {variable}"
            ),
            Self::Env(name) => format!("read the value that you set for {name}"),
            Self::Kv => "keep data of its own between calls".into(),
            Self::Hook(event) => event.gives().into(),
            Self::Profile => "read your context files, customisations and config.json".into(),
            Self::Paths => {
                "learn whether any path exists, where its links lead, and whether git knows it".into()
            }
            Self::Panes => "run programs in terminals of its own, in containers that have its grants".into(),
            Self::Inference => "ask your model, which gets no tools, within the daily cap".into(),
            Self::Transcript => "read each conversation, without what looks like a secret".into(),
            Self::MemoryRead => "read what your assistants remember about the project".into(),
            Self::MemoryReadAll => "read what your assistants remember about every project".into(),
            Self::MemoryWrite => "add to the project's memory, under its own name".into(),
            Self::Ui => {
                "arrange tabs and panes and open files in your window, but for terminals and chats".into()
            }
            Self::Undo => {
                "have the journal keep files before an assistant destroys them, for `cordon undo`".into()
            }
        }
    }

    /// The risk that remains although the sandbox holds, for the consent screen.
    pub fn leaves_open(&self) -> &'static str {
        match self {
            Self::Read(_) => "what it reads can reach the model and any host that it is granted",
            Self::Write(_) => "it can change source or build files that you or an editor later run",
            Self::Git => {
                "it can move your branches, and commit any file, which you get when you check it out"
            }
            Self::Net(_) => "it can send that host anything that it is given or can read",
            Self::NetPrivate(_) => {
                "it can use all that the service offers, which may include running commands"
            }
            Self::Web => "it can send anyone anything that it is given or can read",
            Self::Packages => "those packages run with its grants, and it can publish there what it can read",
            Self::Listen => {
                "a page of its own that you open is not confined, and a program that expects another server at a free port reaches it"
            }
            Self::Secret(_) => "it can do on that host whatever the secret allows",
            Self::SecretVariable(..) => {
                "it can do on that host whatever the secret allows, which may include publishing the secret there"
            }
            Self::Env(_) => "it sees the value and can pass it on, so keep tokens in a secret instead",
            Self::Kv => "what it learns in one project it still knows in another",
            Self::Hook(_) => "prompts and commands are private, and it sees those of every project",
            Self::Profile => "those files say who you are and what you work on",
            Self::Paths => "it learns the names of files that it can't open",
            Self::Panes => "those programs keep running after the call, until they end or are closed",
            Self::Inference => "it spends your quota, and can send your model's provider what it can read",
            Self::Transcript => {
                "conversations are private, and only secrets that look like one are taken out"
            }
            Self::MemoryRead | Self::MemoryReadAll => "memory says what you worked on and what you said",
            Self::Ui => "it can change what you are looking at, and learn which of the project's files exist",
            Self::Undo => {
                "it learns the names of files that it can't open, and can push older entries out of the journal"
            }
            Self::MemoryWrite => {
                "what it writes reaches the model in later conversations, even once it is removed"
            }
        }
    }
}

impl FromStr for Capability {
    type Err = Invalid;

    fn from_str(capability: &str) -> Result<Self, Invalid> {
        let (kind, value) = capability.split_once(':').unwrap_or((capability, ""));
        let value = value.trim();
        let parsed = match kind.trim() {
            "read" => value.parse().map(Self::Read),
            "write" => value.parse().map(Self::Write),
            "net" | "net-private" if value == "*" => {
                Err(Invalid("a wildcard needs a domain after it; for any public website, grant `web`".into()))
            }
            "net" => value.parse().and_then(HostPattern::for_public).map(Self::Net),
            "net-private" => value.parse().and_then(HostPattern::for_private).map(Self::NetPrivate),
            "secret" => match value.split_once('=') {
                Some((name, variable)) => name
                    .trim()
                    .parse()
                    .and_then(|name| Ok(Self::SecretVariable(name, variable.trim().parse()?))),
                None => value.parse().map(Self::Secret),
            },
            "env" => value.parse().map(Self::Env),
            "git" if value.is_empty() => Ok(Self::Git),
            "kv" if value.is_empty() => Ok(Self::Kv),
            "profile" if value.is_empty() => Ok(Self::Profile),
            "paths" if value.is_empty() => Ok(Self::Paths),
            "panes" if value.is_empty() => Ok(Self::Panes),
            "ui" if value.is_empty() => Ok(Self::Ui),
            "undo" if value.is_empty() => Ok(Self::Undo),
            "web" if value.is_empty() => Ok(Self::Web),
            "packages" if value.is_empty() => Ok(Self::Packages),
            "listen" if value.is_empty() => Ok(Self::Listen),
            "inference" if value.is_empty() => Ok(Self::Inference),
            "transcript" if value.is_empty() => Ok(Self::Transcript),
            "memory" => match value {
                "read" => Ok(Self::MemoryRead),
                "read-all" => Ok(Self::MemoryReadAll),
                "write" => Ok(Self::MemoryWrite),
                _ => Err(Invalid("it is memory:read, memory:write or memory:read-all".into())),
            },
            kind @ ("git" | "kv" | "web" | "packages" | "listen" | "profile" | "paths" | "panes"
            | "inference" | "transcript" | "ui" | "undo") => Err(Invalid(format!("`{kind}` stands alone"))),
            "hook" => value.parse().map(Self::Hook),
            kind => Err(Invalid(format!(
                "there is no such kind{}; the capabilities are {}",
                text::did_you_mean(kind, Self::FORMS.split(", ").filter_map(|form| form.split(':').next())),
                Self::FORMS
            ))),
        };
        parsed.map_err(|why| Invalid(format!("`{}` is not a capability: {why}", text::line(capability, 120))))
    }
}

impl fmt::Display for Capability {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Read(path) => write!(f, "read:{path}"),
            Self::Write(path) => write!(f, "write:{path}"),
            Self::Net(host) => write!(f, "net:{host}"),
            Self::NetPrivate(host) => write!(f, "net-private:{host}"),
            Self::Secret(name) => write!(f, "secret:{name}"),
            Self::SecretVariable(name, variable) => write!(f, "secret:{name}={variable}"),
            Self::Web => f.write_str("web"),
            Self::Env(name) => write!(f, "env:{name}"),
            Self::Packages => f.write_str("packages"),
            Self::Listen => f.write_str("listen"),
            Self::Git => f.write_str("git"),
            Self::Kv => f.write_str("kv"),
            Self::Hook(event) => write!(f, "hook:{event}"),
            Self::Profile => f.write_str("profile"),
            Self::Paths => f.write_str("paths"),
            Self::Panes => f.write_str("panes"),
            Self::Ui => f.write_str("ui"),
            Self::Undo => f.write_str("undo"),
            Self::Inference => f.write_str("inference"),
            Self::Transcript => f.write_str("transcript"),
            Self::MemoryRead => f.write_str("memory:read"),
            Self::MemoryReadAll => f.write_str("memory:read-all"),
            Self::MemoryWrite => f.write_str("memory:write"),
        }
    }
}

serde_as_text!(Capability);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_capability_has_one_spelling() {
        for (given, stored) in [
            ("read:project", "read:project"),
            ("read:.", "read:project"),
            ("read: project/", "read:project"),
            ("read:./docs//api/", "read:project/docs/api"),
            ("read:./project", "read:project/project"),
            ("write:/home/ada/notes", "write:~/notes"),
            ("read:/home/adam", "read:/home/adam"),
            ("read:/", "read:/"),
            ("net:API.GitHub.com.", "net:api.github.com"),
            ("net:*.example.com:8443", "net:*.example.com:8443"),
            ("net:bücher.example", "net:xn--bcher-kva.example"),
            ("net-private:[::1]:80", "net-private:[::1]:80"),
            ("net-private:0x7f.1:8080", "net-private:127.0.0.1:8080"),
            ("read:docs/**/*.md", "read:project/docs/**/*.md"),
            ("kv", "kv"),
            ("web", "web"),
            ("secret:github = GH_TOKEN", "secret:github=GH_TOKEN"),
            ("memory: read-all", "memory:read-all"),
        ] {
            let parsed = given.parse::<Capability>().unwrap().portable(Path::new("/home/ada"));
            assert_eq!(parsed.to_string(), stored);
            assert_eq!(stored.parse(), Ok(parsed));
        }
    }

    #[test]
    fn a_bad_capability_names_its_cause() {
        for (given, cause) in [
            ("raed:project", "did you mean `read`"),
            ("exec:sh", "no such kind"),
            ("read", "needs a path"),
            ("read:../x", "may not hold `..`"),
            ("read:$HOME/x", "nothing else is expanded"),
            ("read:src/**.rs", "stands alone between slashes"),
            ("read:**/a/**/b/**/c/**", "at most three times"),
            ("read:a\x1b[2J", "invisible"),
            ("read:/ /", "end in a space"),
            (&format!("read:{}", "a".repeat(4090)), "too long"),
            ("net:*", "grant `web`"),
            ("web:a.com", "stands alone"),
            ("secret:github=", "variable's name"),
            ("secret:=TOKEN", "secret's name"),
            ("net:*.com", "needs a domain"),
            ("net:https://a.com/x", "not a URL"),
            ("net:a.com:0", "port"),
            ("net:10.0.0.1", "net-private"),
            ("net:10.0.0.1..", "needs a host"),
            ("net:localhost:80", "literal address"),
            ("net-private:localhost:80", "literal address"),
            ("net-private:127.0.0.1", "port"),
            ("net-private:169.254.169.254", "never"),
            ("net-private:0.0.0.0:80", "never"),
            ("env:1X", "variable's name"),
            ("kv:all", "stands alone"),
            ("memory", "memory:read, memory:write"),
        ] {
            let message = given.parse::<Capability>().unwrap_err().0;
            assert!(message.contains(cause), "{given}: {message}");
        }
    }
}
