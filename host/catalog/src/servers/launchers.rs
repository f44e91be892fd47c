//! Reads the commands by which clients' settings download and start a server, such as `npx -y PACKAGE`.

use anyhow::{Context, Result, bail, ensure};
use cordon_policy::text;

use crate::origin::server::ServerOrigin;

/// These are followed by a value, and change nothing about which package is meant.
const IGNORED_WITH_VALUE: [&str; 4] = ["--python", "--loglevel", "--cache", "--node-options"];

/// Gives the package that the command would download, and the server's own arguments. Any other program gives none.
pub fn source_of_command(command: &str, arguments: &[String]) -> Result<Option<(ServerOrigin, Vec<String>)>> {
    let program = cordon_skills::tree::name_of(command);
    let words: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let (is_npm, mut rest) = match (program, &words[..]) {
        ("npx" | "bunx" | "pnpx", rest)
        | ("npm" | "bun", ["exec" | "x", rest @ ..])
        | ("pnpm" | "yarn", ["dlx", rest @ ..]) => (true, rest),
        ("uvx", rest) | ("pipx", ["run", rest @ ..]) | ("uv", ["tool", "run", rest @ ..]) => (false, rest),
        _ => return Ok(None),
    };
    let mut package = None;
    while let [option, after @ ..] = rest
        && option.starts_with('-')
    {
        let (flag, joined) =
            option.split_once('=').map_or((*option, None), |(flag, value)| (flag, Some(value)));
        let names_package = ["--package", "--from", "--spec"].contains(&flag) || is_npm && flag == "-p";
        rest = after;
        if names_package || IGNORED_WITH_VALUE.contains(&flag) || flag == "-p" {
            let value = joined.or_else(|| rest.split_off_first().copied());
            package = value.filter(|_| names_package).or(package);
        } else if flag.contains("registry")
            || flag.contains("index")
            || flag.starts_with("--with")
            || flag == "-c"
        {
            bail!("it is started with {program} {}, which Cordon can't follow", text::line(flag, 40));
        }
    }
    let named = rest.split_off_first().with_context(|| format!("{program} is given no package"))?;
    let names_program = package.is_some();
    let package = package.unwrap_or(named);
    let origin = if is_npm { ServerOrigin::npm(package) } else { ServerOrigin::pypi(package) };
    let origin = origin.ok().with_context(|| {
        format!(
            "it comes from `{}`, which is no package of a registry, so it can't be pinned",
            text::line(package, 200)
        )
    })?;
    // A source names no program, so another of the package's might be started in this one's place.
    ensure!(
        !names_program || is_named_after(named, &origin),
        "it starts `{}` from a package of another name, which Cordon can't follow\n  \
         install the package yourself, and then: cordon ext install exec:PROGRAM",
        text::line(named, 200)
    );
    let own = rest.strip_prefix(&["--"]).unwrap_or(rest);
    Ok(Some((origin, own.iter().map(ToString::to_string).collect())))
}

fn is_named_after(program: &str, origin: &ServerOrigin) -> bool {
    let (ServerOrigin::Npm { package, .. } | ServerOrigin::PyPi { package, .. }) = origin else {
        return false;
    };
    let without_extras = package.split('[').next().unwrap_or(package);
    let plain = |name: &str| name.to_lowercase().replace(['_', '.'], "-");
    plain(cordon_skills::tree::name_of(without_extras)) == plain(program)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_launcher_names_its_package() {
        for (line, expected) in [
            ("npx -y @a/b@latest --port 1", "npm:@a/b --port 1"),
            ("/usr/bin/npx --yes -p @s/a@1.2.0 a -- x", "npm:@s/a@1.2.0 x"),
            ("npx -p a a-admin", "a package of another name"),
            ("uvx --from a a-admin", "a package of another name"),
            ("pnpm dlx a", "npm:a"),
            ("uvx --python 3.12 --from=a==1.0 a x", "pypi:a==1.0 x"),
            ("pipx run a_b", "pypi:a-b"),
            ("node server.js", ""),
            ("uvx --from git+https://example.com/a a", "can't be pinned"),
            ("npx --registry=https://example.com a", "can't follow"),
            ("npx -y", "no package"),
        ] {
            let words: Vec<String> = line.split(' ').map(Into::into).collect();
            match source_of_command(&words[0], &words[1..]) {
                Ok(found) => {
                    let found = found.map(|(origin, own)| [vec![origin.to_string()], own].concat().join(" "));
                    assert_eq!(found.unwrap_or_default(), expected);
                }
                Err(error) => {
                    assert!(!expected.is_empty() && error.to_string().contains(expected), "{line}: {error}")
                }
            }
        }
    }
}
