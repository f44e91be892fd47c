use std::path::PathBuf;

use super::*;
use crate::{Place, Protection, Why, standard_protections};

const HOME: &str = "/home/ada";
const CHECKOUT: &str = "/home/ada/app";

fn gate(grants: &str) -> Gate {
    Gate::new("x".parse().unwrap(), grants.split_whitespace().map(|grant| grant.parse().unwrap()).collect())
}

fn scope(gate: &Gate, checkout: &str) -> FileScope {
    let (home, checkout) = (PathBuf::from(HOME), PathBuf::from(checkout));
    let grants =
        gate.paths().map(|(path, write)| (path.locate(&home, Some(&checkout)).unwrap(), write)).collect();
    let variable = |name: &str| match name {
        "PATH" => Some("/home/ada/app/tools/bin:/home/ada/flat:.:".to_owned()),
        "XDG_CONFIG_HOME" => Some("/home/ada/app/xdg".to_owned()),
        _ => None,
    };
    let mut scope = FileScope::new(home.clone(), Some(checkout), grants);
    scope.protect(standard_protections(&home, &variable));
    scope.protect([Protection { place: Place::NameExcept(".helper", "worktrees"), why: Why::Assistant }]);
    scope
}

/// `ok`, `never`, or the capability that the refusal suggests.
fn verdict<T>(result: Result<T, Refusal>) -> String {
    result.map_or_else(|refusal| refusal.grant().map_or("never".into(), ToString::to_string), |_| "ok".into())
}

fn check_in(checkout: &str, access: Access, cases: &[(&str, &str, &str)]) {
    for (grants, path, expected) in cases {
        let gate = gate(grants);
        let facts = FileFacts { folder: path.ends_with('/'), ..FileFacts::default() };
        let result = gate.file(&scope(&gate, checkout), access, &Path::new(checkout).join(path), facts);
        assert_eq!(verdict(result), *expected, "{access:?} {path} with {grants}");
    }
}

#[test]
fn reads() {
    check_in(
        CHECKOUT,
        Access::Read,
        &[
            ("read:project", "src/a.rs", "ok"),
            ("write:project", "src/a.rs", "ok"),
            ("read:project", ".github/ci.yml", "ok"),
            ("", "src/a.rs", "read:project"),
            ("read:project", "/home/ada/app2/a", "read:/home/ada/app2"),
            ("read:project", "/home/ada/.config/app/settings.json", "read:/home/ada/.config/app"),
            ("read:project", "/home/ada/todo.txt", "read:/home/ada/todo.txt"),
            ("read:project", "/srv/ /a", "never"),
            ("read:project", ".env", "read:project/.env"),
            ("read:project", "api/.ENV.local", "read:project/api/.ENV.local"),
            ("read:project", "prod.env", "read:project/prod.env"),
            ("read:project", ".env-prod", "read:project/.env-prod"),
            ("read:project", ".envrc.local", "read:project/.envrc.local"),
            ("read:project", ".mcp.json", "read:project/.mcp.json"),
            ("read:project", ".environment", "ok"),
            ("read:project", ".env.example", "ok"),
            ("read:.env", ".env", "ok"),
            ("read:/", "/home/ada/.ssh/id_ed25519", "never"),
            ("read:/", "/home/ada/.SSH/id_ed25519", "never"),
            ("read:/", "/home/ada/.\u{17f}sh/id_ed25519", "never"),
            ("read:~/.aws/credentials", "/home/ada/.aws/credentials", "never"),
            ("read:/", "/home/ada/.local/state/cordon/owner.token", "never"),
            ("read:project", "xdg/gh/hosts.yml", "never"),
            ("read:/", "/proc/self/environ", "never"),
        ],
    );
}

#[test]
fn only_the_way_to_a_grant_can_be_seen() {
    check_in(
        CHECKOUT,
        Access::Stat,
        &[("read:project", "/home/ada/", "ok"), ("read:project", "/home/ada/other/", "read:/home/ada/other")],
    );
    check_in(CHECKOUT, Access::Read, &[("read:project", "/home/ada/", "read:/home/ada")]);
}

#[test]
fn writes() {
    check_in(
        CHECKOUT,
        Access::Write,
        &[
            ("write:project", "src/a.rs", "ok"),
            ("read:project", "src/a.rs", "write:project"),
            ("write:project", ".gitignore", "write:project/.gitignore"),
            ("write:project", "a/.vscode/tasks.json", "write:project/a/.vscode"),
            ("write:project", "\u{200c}.vscode/tasks.json", "write:project/\u{200c}.vscode"),
            ("write:.github", ".github/workflows/ci.yml", "ok"),
            ("write:.github", ".github/.hidden", "write:project/.github/.hidden"),
            ("write:.git/hooks", ".git/hooks/pre-commit", "never"),
            ("write:.GIT", ".GIT/config", "never"),
            ("write:project", "bare/HEAD", "never"),
            ("write:.envrc", ".envrc", "never"),
            ("write:project", "tools/bin/ls", "never"),
            ("write:project", "Tools/BIN/lib/x", "never"),
            ("write:project", "tools/notes.md", "ok"),
            ("write:project", "top.txt", "ok"),
            ("write:project", "xdg/fish/config.fish", "never"),
            ("write:~/.config", "/home/ada/.config/tmux/tmux.conf", "never"),
            ("write:~/.config", "/home/ada/.config/cordon/extensions.json", "never"),
            ("write:~/.config", "/home/ada/.config/app/a.json", "ok"),
            ("write:~/.zshrc", "/home/ada/.zshrc", "never"),
            ("write:~", "/home/ada/notes/a.md", "write:/home/ada/notes"),
            ("write:/", "/srv/a", "write:/srv"),
            ("write:.helper", ".helper/settings.json", "never"),
        ],
    );
}

#[test]
fn a_parent_of_a_protected_path_stays_where_it_is() {
    check_in(
        CHECKOUT,
        Access::Move,
        &[("write:project", "tools/", "never"), ("write:project", "src/", "ok")],
    );
}

#[test]
fn a_checkout_below_a_dot_named_folder_is_writable() {
    check_in(
        "/home/ada/app/.helper/worktrees/fix",
        Access::Write,
        &[
            ("write:project", "src/a.rs", "ok"),
            ("read:project", "src/a.rs", "write:project"),
            ("write:project", ".helper/settings.json", "never"),
        ],
    );
}

#[test]
fn a_checkout_on_path_loses_only_its_own_entries() {
    check_in(
        "/home/ada/flat",
        Access::Write,
        &[("write:project", "ls", "never"), ("write:project", "src/ls", "ok")],
    );
}

#[test]
fn hosts() {
    for (grants, url, expected) in [
        ("net:a.com", "https://a.com", "ok"),
        ("net:a.com", "https://b.com", "net:b.com"),
        ("net:a.com", "https://a.com:8443", "net:a.com:8443"),
        ("", "http://10.0.0.1", "net-private:10.0.0.1"),
        ("", "http://127.0.0.1", "net-private:127.0.0.1:80"),
        ("net-private:127.0.0.1:81", "http://127.0.0.1:81", "ok"),
        ("net-private:127.0.0.1:81", "http://localhost:81", "never"),
        ("net-private:127.0.0.1:7000", "http://127.0.0.1:7000", "never"),
        ("net-private:[::1]:7000", "http://[::1]:7000", "never"),
        ("", "http://169.254.169.254", "never"),
    ] {
        let destination = Destination::of(&url.parse().unwrap()).unwrap();
        assert_eq!(verdict(gate(grants).host(&destination, 7000)), expected, "{url} with {grants}");
    }
}

#[test]
fn resolved_addresses() {
    for (grants, address, expected) in [
        ("net:a.com", "93.184.216.34", "ok"),
        ("net:a.com", "192.168.1.1", "net-private:a.com"),
        ("net:a.com", "127.0.0.1", "never"),
        ("net-private:a.com", "192.168.1.1", "ok"),
        ("net-private:a.com", "127.0.0.1", "never"),
        ("net-private:a.com", "169.254.169.254", "never"),
    ] {
        let (gate, destination) = (gate(grants), Destination::of(&"https://a.com".parse().unwrap()).unwrap());
        let reach = gate.host(&destination, 7000).unwrap();
        assert_eq!(
            verdict(gate.address(&destination, reach, address.parse().unwrap())),
            expected,
            "{address}"
        );
    }
}

#[test]
fn secrets_go_only_to_their_host_and_never_in_the_clear() {
    for (grants, bound, url, sent) in [
        ("secret:s", "a.com", "https://a.com", true),
        ("", "a.com", "https://a.com", false),
        ("secret:s", "a.com", "https://b.com", false),
        ("secret:s", "a.com", "http://a.com", false),
        ("secret:s", "127.0.0.1:81", "http://127.0.0.1:81", true),
        ("secret:s", "127.0.0.1:81", "http://127.0.0.1:82", false),
    ] {
        let destination = Destination::of(&url.parse().unwrap()).unwrap();
        let verdict = gate(grants).sends_secret(&"s".parse().unwrap(), &bound.parse().unwrap(), &destination);
        assert_eq!(verdict, sent, "{bound} {url}");
    }
}

#[test]
fn a_refusal_gives_a_line_that_is_safe_to_paste() {
    let gate = gate("");
    let refusal =
        gate.file(&scope(&gate, CHECKOUT), Access::Read, Path::new("/srv/$(id)/a"), FileFacts::default());
    assert_eq!(
        refusal.unwrap_err().to_string(),
        "x tried to read /srv/$(id)/a, which it was not granted\n  allow it with: cordon ext grant x 'read:/srv/$(id)'"
    );
}
