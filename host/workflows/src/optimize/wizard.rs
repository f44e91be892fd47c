//! Writes a harness from the user's answers, with no assistant.

use std::fs;
use std::path::Path;

use anyhow::{Result, bail};
use cordon_policy::text;

use super::harness::{BENCHMARK, CHECKS, SPEC};
use crate::Owner;

/// Only Bash has a clock that is finer than seconds on every system. It prints in the locale's notation.
const TIMED: &str = r#"exec 3>&2
TIMEFORMAT=%R
value=$({ time sh -c "$measured" >&3 2>&3; } 2>&1) || exit
value=${value/,/.}"#;

const COUNTED: &str = r#"printed=$(sh -c "$measured") || exit
value=$(grep -Eo -e '-?[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?' <<<"$printed" | tail -n 1)"#;

pub fn write(owner: &dyn Owner, objective: &str, folder: &Path) -> Result<()> {
    let command =
        ask(owner, "Which command should be measured? It runs at the repository's root.", |answer| {
            (!answer.is_empty()).then(|| answer.to_owned())
        })?;
    let choose = |question, first: &str, second: &str| {
        ask(owner, question, |answer| {
            [(first, true), (second, false)]
                .into_iter()
                .find(|(word, _)| word.starts_with(&answer.to_lowercase()))
                .map(|(_, is_first)| is_first)
        })
    };
    let (method, name, unit, is_lower_better) = match choose(
        "What counts: its time, or the last number that it prints? [time/number]",
        "time",
        "number",
    )? {
        true => (TIMED, "time", "s".into(), true),
        false => {
            let is_word = |answer: &str| answer.len() <= 20 && !answer.contains(char::is_whitespace);
            let unit = ask(owner, "In which unit, as one word? Empty for none.", |answer| {
                is_word(answer).then(|| answer.to_owned())
            })?;
            (COUNTED, "result", unit, choose("Which is better? [lower/higher]", "lower", "higher")?)
        }
    };
    let checks = owner.ask("Which command must still succeed, such as your tests? Empty for none.")?;
    let scope = owner.ask("Which files may change? Empty for any but tests.")?;

    let script = format!(
        "#!/usr/bin/env bash\nmeasured={}\nunit={}\n\n{method}\necho \"METRIC name={name} value=$value unit=$unit\"\n",
        text::shell_word(&command),
        text::shell_word(&unit),
    );
    let spec = format!(
        "# {}\n\n- metric: {name}\n- unit: {unit}\n- direction: {}\n- in scope: {}\n- off limits: tests and the harness\n",
        text::line(objective, 1000),
        if is_lower_better { "minimize" } else { "maximize" },
        if scope.is_empty() { "any file" } else { &scope },
    );
    let checks = (!checks.is_empty()).then(|| format!("#!/bin/sh\n{checks}\n"));
    for (name, text) in [(SPEC, Some(spec)), (BENCHMARK, Some(script)), (CHECKS, checks)] {
        let _ = fs::remove_file(folder.join(name));
        text.map(|text| fs::write(folder.join(name), text)).transpose()?;
    }
    Ok(())
}

fn ask<T>(owner: &dyn Owner, question: &str, understand: impl Fn(&str) -> Option<T>) -> Result<T> {
    for _ in 0..3 {
        if let Some(understood) = understand(&owner.ask(question)?) {
            return Ok(understood);
        }
    }
    bail!("the wizard got no answer that it could use")
}
