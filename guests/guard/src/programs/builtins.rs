//! The shell's own commands that change its variables or its folder.

use super::{Run, output};
use crate::judge::Judge;
use crate::options::{Options, is_among};
use crate::shell::{ENVIRONMENT, SPLIT, unknown};

pub const DECLARATIONS: &str = "export declare local readonly typeset";

pub fn judge(judge: &mut Judge, program: &str, run: &mut Run) -> Option<String> {
    let (arguments, scope) = (run.arguments(), &mut *run.scope);
    let operands = || Options::parse(arguments, "").operands;
    match program {
        "cd" | "chdir" | "pushd" => {
            if program == "pushd" {
                let stack = [scope.get_or_unknown("PWD"), scope.get_or_unknown("DIRSTACK")];
                judge.spend(stack[1].len());
                scope.set_array("DIRSTACK", &stack);
            }
            scope.enter(&match operands().first().copied() {
                None if program != "pushd" => scope.get_or_unknown("HOME"),
                None | Some("-") => scope.get_or_unknown("OLDPWD"),
                Some(folder) => folder.into(),
            });
        }
        "popd" => {
            let stack = scope.get_or_unknown("DIRSTACK");
            let (folder, rest) = stack.split_once(SPLIT).unwrap_or((&stack, &stack));
            scope.enter(folder);
            scope.set("DIRSTACK", rest);
        }
        "set" if arguments.is_empty() => return Some(judge.secret(ENVIRONMENT)),
        "export" | "declare" | "typeset" if arguments.iter().all(|word| is_among(word, "-p -x -px -xp")) => {
            return Some(judge.secret(ENVIRONMENT));
        }
        "declare" | "typeset" if arguments[0] == "-p" => {
            return Some(output::variables(judge, run, &operands()));
        }
        _ if is_among(program, DECLARATIONS) => {
            for word in operands() {
                let name = judge.assign(word, scope).unwrap_or(word.into());
                let call =
                    judge.state.calls.last_mut().filter(|_| is_among(program, "local declare typeset"));
                call.into_iter().for_each(|call| call.locals.push(name.clone()));
            }
        }
        "unset" => operands().into_iter().for_each(|name| scope.set(name, "")),
        "set" => {
            let (options, rest) = Options::leading(arguments, "-o");
            if options.before_separator.is_some() || rest.first().is_some_and(|word| !word.starts_with('+')) {
                scope.set_array("@", rest);
            }
        }
        "shift" => {
            let count = arguments.first().and_then(|count| count.parse().ok()).unwrap_or(1);
            let all = scope.get("@").filter(|all| judge.spend(all.len()))?;
            scope.set_array("@", &all.split(SPLIT).skip(count).map(Into::into).collect::<Vec<_>>());
        }
        "read" => {
            let names = Options::parse(arguments, "-d -n -N -p -t -u").operands;
            let line = run.input.lines().next().filter(|line| judge.spend(line.len()))?.trim();
            let mut fields = line.splitn(names.len(), [' ', '\t']);
            names.iter().for_each(|name| scope.set(name, &fields.next().map_or_else(unknown, Into::into)));
        }
        "mapfile" | "readarray" if judge.spend(run.input.len()) => {
            scope.set(arguments.last()?, &run.input.trim_end().replace('\n', SPLIT))
        }
        "trap" => judge.state.traps.extend(Options::leading(arguments, "").1.first().cloned()),
        "eval" => return Some(judge.evaluate(&arguments.join(" "), scope, run.input)),
        _ => return None,
    }
    Some(String::new())
}
