use std::fs;
use std::path::Path;

use clap::{Arg, CommandFactory};

use crate::Cli;

#[path = "../../../tests/e2e/released/snapshot.rs"]
mod snapshot;

/// Each with the words that lead to it, once for every alias.
fn commands() -> Vec<(String, clap::Command)> {
    let (mut waiting, mut all) = (vec![("cordon".to_owned(), Cli::command())], Vec::new());
    while let Some((path, command)) = waiting.pop() {
        for below in command.get_subcommands().filter(|own| !own.is_hide_set()) {
            let names = below.get_all_aliases().chain([below.get_name()]);
            waiting.extend(names.map(|name| (format!("{path} {name}"), below.clone())));
        }
        all.push((path, command));
    }
    all
}

#[test]
fn every_command_has_help_with_an_example() {
    for (path, command) in commands() {
        let example = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        assert!(command.get_about().is_some() && example.contains("cordon "), "{path}");
    }
}

/// Whether a page shows this flag and names its command. A one-letter flag must be on the command's own line.
fn is_documented(page: &str, command: &str, flag: &str) -> bool {
    let shows = |text: &str| {
        let words: Vec<_> = text.split(|c: char| !c.is_alphanumeric() && c != '-').collect();
        command.split([' ', ':']).skip(1).chain([flag]).all(|word| words.contains(&word))
    };
    if flag.starts_with("--") { page.contains(flag) && shows(page) } else { page.lines().any(shows) }
}

/// A release promises only the flags that its manual shows, and those that an earlier release promised.
#[test]
fn released_flags_still_exist() {
    let root = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."));
    let pages = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = pages.filter(|page| page.extension().is_some_and(|ending| ending == "md"));
    let read = |path| fs::read_to_string(path).unwrap();
    let manual: Vec<String> = pages.chain([root.join("README.md")]).map(read).collect();
    let released: String = snapshot::of_each_release("flags.txt").into_iter().map(read).collect();
    let mut lines = Vec::new();
    for (path, mut command) in commands() {
        command.build();
        let spellings = |argument: &Arg| {
            let long = argument.get_long().into_iter().chain(argument.get_all_aliases().unwrap_or_default());
            let flags = long
                .map(|name| format!("--{name}"))
                .chain(argument.get_short().map(|letter| format!("-{letter}")));
            flags.chain(argument.get_index().map(|place| format!("#{place}"))).collect::<Vec<_>>()
        };
        let required =
            command.get_arguments().filter(|own| own.is_required_set()).map(|own| spellings(own).remove(0));
        lines.push(format!("{path}: needs [{}]", required.collect::<Vec<_>>().join(" ")));
        for argument in command.get_arguments().filter(|own| own.get_id() != "help" && !own.is_hide_set()) {
            let mut values: Vec<_> =
                argument.get_possible_values().iter().map(|own| format!(" {}", own.get_name())).collect();
            if values.is_empty() {
                values.push(if argument.get_action().takes_values() { " VALUE" } else { "" }.into());
            }
            for spelling in spellings(argument) {
                let is_promised = argument.is_positional()
                    || manual.iter().any(|page| is_documented(page, &path, &spelling));
                let offered = values.iter().map(|value| format!("{path} {spelling}{value}"));
                lines.extend(offered.filter(|line| is_promised || released.lines().any(|old| old == line)));
            }
        }
    }
    snapshot::keeps("flags.txt", lines);
}
