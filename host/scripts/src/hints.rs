//! A script that fails for want of a module or a program says so in its last errors. This adds how to install it.

use std::sync::LazyLock;

use cordon_policy::{Capability, Gate};
use cordon_runtime::Notes;
use regex::Regex;

/// Each pattern's first group that matched is the name of what is missing, and the command installs it.
static MISSING: LazyLock<[(Regex, Option<&str>); 3]> = LazyLock::new(|| {
    let compile = |pattern: &str| {
        Regex::new(&pattern.replace("NAME", "([A-Za-z0-9_@][A-Za-z0-9_@+./-]{0,60})")).expect("it is valid")
    };
    [
        (compile("No module named '?NAME"), Some("pip install")),
        (compile("Cannot find (?:module|package) 'NAME'"), Some("npm install -g")),
        (
            compile(
                "NAME: (?:command )?not found|env: .?NAME.?: No such file|spawn(?:Sync)? NAME ENOENT|_execute_child(?s:.*)No such file or directory: 'NAME'",
            ),
            None,
        ),
    ]
});

/// The port on this machine in the message of a connection that was refused, as curl, Node.js, Python and browsers word it.
static REFUSED: LazyLock<Regex> = LazyLock::new(|| {
    let host = r"(?:localhost|127\.0\.0\.1)";
    let pattern = format!(
        r"(?:ECONNREFUSED |ERR_CONNECTION_REFUSED at https?://|Failed to connect to |ConnectionPool\(host='){host}(?::| port |', port=)([0-9]{{2,5}})"
    );
    Regex::new(&pattern).expect("it is valid")
});

pub fn explain_missing(gate: &Gate, errors: &str, notes: &Notes) {
    let name = gate.extension();
    let refused = REFUSED.captures(errors).and_then(|found| found[1].parse::<u16>().ok());
    if let Some(port) = refused.filter(|port| !gate.ports().contains(port)) {
        return notes.tell(format!(
            "nothing listens at port {port} in the container of {name}\n  \
             for a server on this machine, the user must allow: cordon ext grant {name} net-private:127.0.0.1:{port}"
        ));
    }
    let grant = match gate.grants().contains(&Capability::Packages) {
        true => String::new(),
        false => format!("\n  for that the user must first allow: cordon ext grant {name} packages"),
    };
    let is_typescript_error = errors.contains(".ts:") && errors.contains("SyntaxError");
    if is_typescript_error || errors.contains("ERR_UNKNOWN_FILE_EXTENSION") {
        return notes.tell(format!(
            "the Node.js in the container of {name} may be too old for TypeScript\n  \
                 add a runner with: cordon skill exec {name} -- npm install -g tsx{grant}"
        ));
    }
    for (pattern, installer) in MISSING.iter() {
        let Some(found) = pattern.captures(errors) else { continue };
        let Some(missing) = found.iter().skip(1).flatten().next() else { continue };
        let missing = missing.as_str();
        return notes.tell(match installer {
                Some(installer) => format!(
                    "the container of {name} lacks the module `{missing}`\n  \
                     install the package that has it with: cordon skill exec {name} -- {installer} PACKAGE{grant}"
                ),
                None => format!(
                    "the container of {name} has no program `{missing}`\n  \
                     install it for the whole system (or in the image, with Docker or Podman), or, if pip or npm has it, \
                     with: cordon skill exec {name} -- pip install PACKAGE{grant}"
                ),
            });
    }
}
