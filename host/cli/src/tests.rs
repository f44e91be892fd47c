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

#[test]
fn released_flags_still_exist() {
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
        for argument in command.get_arguments().filter(|own| own.get_id() != "help") {
            let mut values: Vec<_> =
                argument.get_possible_values().iter().map(|own| format!(" {}", own.get_name())).collect();
            if values.is_empty() {
                values.push(if argument.get_action().takes_values() { " VALUE" } else { "" }.into());
            }
            for spelling in spellings(argument) {
                lines.extend(values.iter().map(|value| format!("{path} {spelling}{value}")));
            }
        }
    }
    snapshot::keeps("flags.txt", lines);
}
