use std::path::PathBuf;

use super::*;
use crate::{GitFolders, LinkTarget, Made, ProtectedPath, Protection, Why, standard_protections};

const HOME: &str = "/home/ada";
const CHECKOUT: &str = "/home/ada/app";

fn gate(grants: &str) -> Gate {
    Gate::new("x".parse().unwrap(), grants.split_whitespace().map(|grant| grant.parse().unwrap()).collect())
}

fn scope(gate: &Gate, checkout: &str) -> FileScope {
    let (home, checkout) = (PathBuf::from(HOME), PathBuf::from(checkout));
    let grants =
        gate.paths().map(|(path, write)| path.locate(&home, Some(&checkout), write).unwrap()).collect();
    let variable = |name: &str| match name {
        "PATH" => Some("/home/ada/app/tools/bin:/home/ada/flat:.:".to_owned()),
        "XDG_CONFIG_HOME" => Some("/home/ada/app/xdg".to_owned()),
        _ => None,
    };
    let git = checkout.join(".git");
    let mut scope = FileScope::new(home.clone(), Some(checkout), grants);
    scope.git = Some(GitFolders { own: git.clone(), common: git });
    scope.temp_folders = vec!["/tmp".into()];
    scope.protect(standard_protections(&home, &variable));
    scope.protect([Protection {
        place: ProtectedPath::NameExcept(".helper", "worktrees"),
        why: Why::Assistant,
    }]);
    scope
}

/// `ok`, `never`, or the capability that the refusal suggests.
fn verdict<T>(result: Result<T, Refusal>) -> String {
    result.map_or_else(|refusal| refusal.grant().map_or("never".into(), ToString::to_string), |_| "ok".into())
}

fn check_in(checkout: &str, access: Access, cases: &[(&str, &str, &str)]) {
    check_with(checkout, access, FileFacts::default(), cases);
}

fn check_with(checkout: &str, access: Access, facts: FileFacts, cases: &[(&str, &str, &str)]) {
    for (grants, path, expected) in cases {
        let gate = gate(grants);
        let facts = FileFacts { folder: path.ends_with('/'), ..facts };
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
            ("read:/", "/System/Volumes/Data/Users/ada/notes.md", "never"),
            ("read:project", "certs/Server.PEM", "read:project/certs/Server.PEM"),
            ("read:project", "server.pem.before-1", "read:project/server.pem.before-1"),
            ("read:project", "infra/terraform.tfstate.backup", "read:project/infra/terraform.tfstate.backup"),
            ("read:project", "id_rsa.pub", "ok"),
            ("read:project", "node_modules/a/test/key.pem", "ok"),
            ("read:project", "credentials/readme.md", "ok"),
            ("read:~", "/home/ada/.var/app/org.mozilla.firefox/cookies.sqlite", "never"),
            ("read:~/.zsh_history", "/home/ada/.zsh_history", "never"),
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
            ("write:project", "doc/_rels/.rels", "ok"),
            ("write:project", "doc/.~x7k2.tmp", "ok"),
            ("write:project", "out/.gitkeep/", "write:project/out/.gitkeep"),
            ("write:project", "node_modules/a/index.js", "write:project/node_modules"),
            ("write:node_modules", "node_modules/a/node_modules/.bin/", "ok"),
            ("write:node_modules", "node_modules/a/.git/config", "never"),
            ("write:project", "docs/claude.md", "write:project/docs/claude.md"),
            ("write:project", "server.pem", "write:project/server.pem"),
            ("write:project", "a/.config/mise/config.toml", "never"),
            ("write:~/.pyenv", "/home/ada/.pyenv/lib/site-packages/a.pth", "never"),
        ],
    );
}

#[test]
fn wildcards_match_no_protected_name_that_they_do_not_spell_out() {
    check_in(
        CHECKOUT,
        Access::Read,
        &[
            ("read:*.md", "a.md", "ok"),
            ("read:*.md", "docs/a.md", "read:project"),
            ("read:**/*.md", "a.md", "ok"),
            ("read:**/*.md", "docs/deep/a.md", "ok"),
            ("read:src/*/a*b*c", "src/x/aXbYc/inner", "ok"),
            ("read:src/*/a*b*c", "src/x/acb", "read:project"),
            ("read:**", ".env", "read:project/.env"),
            ("read:.*", ".env", "read:project/.env"),
            ("read:*.json", "credentials.json", "read:project/credentials.json"),
            ("read:**/.env", "api/.env", "ok"),
            ("read:.env.*", ".env.local", "ok"),
            ("read:certs/*.pem", "certs/a.pem", "ok"),
            ("read:~/**", "/home/ada/.ssh/id_rsa", "never"),
        ],
    );
    check_in(
        CHECKOUT,
        Access::Write,
        &[
            ("write:**/*.yml", "deploy/a.yml", "ok"),
            ("write:**/*.yml", ".github/a.yml", "write:project/.github"),
            ("write:.github/**/*.yml", ".github/workflows/a.yml", "ok"),
            ("write:*.md", "CLAUDE.md", "write:project/CLAUDE.md"),
            ("write:**/*.js", "node_modules/a.js", "write:project/node_modules"),
            ("write:~/*", "/home/ada/notes/a.md", "write:/home/ada/notes"),
        ],
    );
}

#[test]
fn below_its_own_folder_only_the_never_writable_list_holds() {
    let own = FileFacts { missing: true, made: Made::InThisRun, own_folder: Some(5), ..FileFacts::default() };
    let cases = [
        ("write:project", "new/.vscode/tasks.json", "ok"),
        ("write:project", "new/node_modules/a/index.js", "ok"),
        ("write:project", "new/.env", "ok"),
        ("write:project", "new/.envrc", "never"),
        ("write:project", "new/AGENTS.md", "write:project/new/AGENTS.md"),
        ("read:project", "new/a.txt", "write:project"),
    ];
    check_with(CHECKOUT, Access::Write, own, &cases);
    for (target, expected) in
        [("../b/c", "ok"), ("./b", "ok"), ("../../b", "never"), ("b/..", "never"), ("/b", "never")]
    {
        let link = FileFacts { link: Some(LinkTarget::of(target.as_ref())), ..own };
        check_with(CHECKOUT, Access::Write, link, &[("write:project", "new/a/link", expected)]);
    }
}

#[test]
fn an_executable_is_made_only_where_no_shell_would_find_it() {
    let new = FileFacts { missing: true, made: Made::InThisRun, executable: true, ..FileFacts::default() };
    let (gate, path) = (gate("write:project"), Path::new("/home/ada/app/ls"));
    let mut scope = scope(&gate, CHECKOUT);
    assert_eq!(verdict(gate.file(&scope, Access::Write, path, new)), "ok");
    scope
        .protect([Protection { place: ProtectedPath::Path(CHECKOUT.into()), why: Why::CurrentFolderOnPath }]);
    assert_eq!(verdict(gate.file(&scope, Access::Write, path, new)), "never");
}

#[test]
fn in_the_temp_folder_it_has_only_what_it_made() {
    let new = FileFacts { missing: true, made: Made::InThisRun, ..FileFacts::default() };
    let cases = [
        ("", "/tmp/a", "ok"),
        ("", "/tmp/.tmp1", "ok"),
        ("", "/tmp/b/a", "write:/tmp/b"),
        ("", "/tmp/.git/", "never"),
    ];
    check_with(CHECKOUT, Access::Write, new, &cases);
    check_in(CHECKOUT, Access::Read, &[("", "/tmp/a", "read:/tmp/a")]);
    check_with(
        "/tmp/app",
        Access::Write,
        FileFacts { own_folder: Some(3), ..new },
        &[("read:project", "a", "write:project")],
    );
}

#[test]
fn git_may_change_its_data_and_nothing_that_it_runs() {
    let both = "read:project git";
    check_in(
        CHECKOUT,
        Access::Write,
        &[
            ("write:project", ".git/index.lock", "git"),
            ("git", ".git/index.lock", "read:project"),
            (both, ".git/index.lock", "ok"),
            (both, ".git/objects/ab/cdef", "ok"),
            (both, ".git/refs/heads/fix/one.lock", "ok"),
            (both, ".git/logs/HEAD", "ok"),
            (both, ".git/config", "never"),
            (both, ".git/config.lock", "never"),
            (both, ".git/hooks/pre-commit", "never"),
            (both, ".git/logs/config", "never"),
            (both, ".git/refs/replace/abcd", "never"),
            (both, ".git/objects/info/alternates", "never"),
            (both, ".git/rebase-merge/git-rebase-todo", "never"),
            (both, ".git/worktrees/a/HEAD", "never"),
            (both, "vendor/lib/.git/index", "never"),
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
        ("web", "https://b.com", "ok"),
        ("web", "http://93.184.216.34", "ok"),
        ("web", "https://b.com:8443", "net:b.com:8443"),
        ("web", "http://10.0.0.1", "net-private:10.0.0.1"),
        ("web", "http://127.0.0.1", "never"),
        ("web", "http://169.254.169.254", "never"),
    ] {
        let destination = Destination::of(&url.parse().unwrap()).unwrap();
        assert_eq!(verdict(gate(grants).host(&destination, 7000)), expected, "{url} with {grants}");
    }
}

#[test]
fn names_that_a_program_looks_up() {
    for (grants, name, expected) in [
        ("net:a.com", "a.com", "ok"),
        ("net:a.com:5432", "a.com", "ok"),
        ("net:*.a.com", "x.a.com", "ok"),
        ("net:a.com", "x.a.com", "net:x.a.com"),
        ("", "pypi.org", "packages"),
        ("packages", "pypi.org", "ok"),
        ("web", "b.com", "ok"),
        ("web", "0x7f.1", "never"),
        ("web", "a.com/x", "never"),
    ] {
        assert_eq!(verdict(gate(grants).name(name)), expected, "{name} with {grants}");
    }
}

#[test]
fn resolved_addresses() {
    for (grants, address, expected) in [
        ("net:a.com", "93.184.216.34", "ok"),
        ("net:a.com", "192.168.1.1", "net-private:a.com"),
        ("net:a.com", "127.0.0.1", "never"),
        ("web", "192.168.1.1", "net-private:a.com"),
        ("web", "127.0.0.1", "never"),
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
        ("secret:s", "a.com,*.a.com", "https://eu.a.com", true),
        ("secret:s=TOKEN", "a.com", "https://a.com", true),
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
