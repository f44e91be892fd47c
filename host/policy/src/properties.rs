//! What must hold for any input. Each function panics where it doesn't.

use std::path::{Component, Path, PathBuf};

use crate::{
    Access, Capability, Destination, FileFacts, FileScope, Gate, Granted, standard_protections, text,
};

const HOME: &str = "/home/ada";
const CHECKOUT: &str = "/home/ada/app";

/// URLs that are only judged, each with every stored host that covers it.
const COVERED: [(&str, &[&str]); 4] = [
    ("https://a.example", &["a.example", "a.example:443"]),
    ("http://b.a.example:81", &["b.a.example:81", "*.a.example:81"]),
    ("http://10.0.0.1", &["10.0.0.1", "10.0.0.1:80"]),
    ("http://127.0.0.1:81", &["127.0.0.1:81"]),
];

/// The input is a capability, or the part after its kind. What is stored is what was agreed to, and opens no other host.
pub fn capability(input: &[u8]) {
    for kind in ["", "read:", "write:", "net:", "net-private:", "secret:", "env:", "hook:", "memory:"] {
        match format!("{kind}{}", String::from_utf8_lossy(input)).parse::<Capability>() {
            Ok(parsed) => {
                assert!(parsed.to_string().starts_with(kind), "{parsed} is of another kind");
                is_stored_faithfully(&parsed);
                opens_only_its_hosts(&parsed);
            }
            Err(why) => assert!(text::is_plain(&why.0), "{why:?} is not safe to show"),
        }
    }
}

fn is_stored_faithfully(parsed: &Capability) {
    let portable = parsed.clone().portable(Path::new(HOME));
    for form in [parsed, &portable] {
        assert!(text::is_plain(&form.to_string()), "{form:?} is not safe to show");
        assert_eq!(form.to_string().parse::<Capability>().as_ref(), Ok(form));
    }
    let paths = located(&gate_with(parsed));
    assert_eq!(paths, located(&gate_with(&portable)));
    for Granted { base: path, .. } in paths {
        assert!(path.is_absolute() && path.components().all(|part| part != Component::ParentDir), "{path:?}");
    }
}

fn opens_only_its_hosts(parsed: &Capability) {
    let (gate, stored) = (gate_with(parsed), parsed.to_string());
    let host = stored.strip_prefix("net:").or(stored.strip_prefix("net-private:"));
    for (url, hosts) in COVERED {
        let destination = Destination::of(&url.parse().unwrap()).unwrap();
        let is_covered = host.is_some_and(|host| hosts.contains(&host));
        assert_eq!(gate.host(&destination, 7000).is_ok(), is_covered, "{url} with {stored}");
    }
}

/// The input is a path, which is a folder if it ends in `/`. A line before it is the granted one, which is otherwise
/// `project`. The gate opens nothing outside the grant and nothing protected, and the grant that it suggests is enough.
pub fn path(input: &[u8]) {
    let input = String::from_utf8_lossy(input);
    let (granted, wanted) = input.split_once('\n').unwrap_or(("project", &*input));
    let (path, facts) =
        (absolute(wanted), FileFacts { folder: wanted.ends_with('/'), ..FileFacts::default() });
    for kind in ["read", "write"] {
        let Ok(grant) = format!("{kind}:{granted}").parse::<Capability>() else { return };
        let gate = gate_with(&grant);
        let scope = scope_of(&gate);
        for access in [Access::Read, Access::Write, Access::Move] {
            let Err(refusal) = gate.file(&scope, access, &path, facts) else {
                let Granted { base: folder, writable, .. } = &scope.grants()[0];
                // With wildcards, the grant may spell out a name anywhere below its first.
                let named = if granted.contains('*') { &path } else { folder };
                let is_right = path.starts_with(folder)
                    && may_read(named, &path, facts)
                    && (access == Access::Read || *writable && may_write(named, &path));
                assert!(is_right, "{grant} allows {access:?} of {path:?}");
                continue;
            };
            if let Some(suggested) = refusal.grant() {
                let gate = gate_with(&suggested.to_string().parse().unwrap());
                assert_eq!(gate.file(&scope_of(&gate), access, &path, facts), Ok(()), "with {suggested}");
            }
        }
    }
}

/// Some of the rules, in the simplest form. They allow more than the gate does, and never less.
fn may_read(granted: &Path, path: &Path, facts: FileFacts) -> bool {
    let names = names(path);
    let holds_variables = !facts.folder && names.last().is_some_and(|name| name == ".env");
    path.starts_with(granted)
        && !path.starts_with("/proc")
        && !names.iter().any(|name| [".ssh", ".aws", ".cordon-state"].contains(&name.as_str()))
        && (!holds_variables || path == granted)
}

fn may_write(granted: &Path, path: &Path) -> bool {
    let all = names(path);
    !Path::new(HOME).starts_with(granted)
        && !["/etc", "/home/ada/bin", "/home/ada/.config/cordon"]
            .iter()
            .any(|closed| path.starts_with(closed))
        && !all.iter().any(|name| [".git", ".envrc", ".bashrc"].contains(&name.as_str()))
        && !all[names(granted).len()..]
            .iter()
            .any(|name| name.starts_with('.') && !crate::files::is_inert(name))
}

/// As a file system that ignores letter case may read them.
fn names(path: &Path) -> Vec<String> {
    let plain = |name: &str| name.replace('\u{200c}', "").replace('ſ', "s").to_ascii_lowercase();
    path.iter().map(|name| plain(&name.to_string_lossy())).collect()
}

/// Where a path leads from the checkout, on a disk with no links.
fn absolute(path: &str) -> PathBuf {
    let mut found = PathBuf::from(if path.starts_with('/') { "/" } else { CHECKOUT });
    for name in path.split('/').filter(|name| !["", "."].contains(name)) {
        if name == ".." {
            found.pop();
        } else {
            found.push(name);
        }
    }
    found
}

fn gate_with(grant: &Capability) -> Gate {
    Gate::new("x".parse().unwrap(), vec![grant.clone()])
}

fn located(gate: &Gate) -> Vec<Granted> {
    let (home, checkout) = (Path::new(HOME), Some(Path::new(CHECKOUT)));
    gate.paths().map(|(path, writable)| path.locate(home, checkout, writable).unwrap()).collect()
}

fn scope_of(gate: &Gate) -> FileScope {
    let mut scope = FileScope::new(HOME.into(), Some(CHECKOUT.into()), located(gate));
    scope.protect(standard_protections(Path::new(HOME), &|_| None));
    scope
}

#[cfg(test)]
mod tests {
    #[test]
    fn capability() {
        #[rustfmt::skip]
        let pieces = [
            "a.example", "a.example", "b.", "*.", ".", "10.0.0.1", "127.0.0.1", "0x7f.1", "[::ffff:a00:1]", ":81", ":443",
            "ü", "A", "_", "project", "~", "/", "/", "/home/ada", "..", " ", "\x1b[", "kv", "read", "tool.before",
        ];
        cordon_seeded::run(1500, 3, &pieces, super::capability);
    }

    #[test]
    fn path() {
        #[rustfmt::skip]
        let pieces = [
            "/\n", "~\n", "~/.config\n", ".github\n", "**/a\n", "*\n", "\n", "/home/ada/", "../", "../", "src/", "a", " /", "bin/", "/proc/",
            ".github/", ".config/", "cordon/", ".git/", ".GIT/", ".ssh/", ".ſsh/", "\u{200c}", ".env", ".envrc", "HEAD",
        ];
        cordon_seeded::run(400, 4, &pieces, super::path);
    }
}
