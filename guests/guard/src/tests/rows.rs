//! Every row of the tables of programs has its cases.

use super::*;
use crate::programs::{PROJECT_TOOLS, SYSTEM_PROGRAMS};

/// The cases that expect something, and those that expect nothing, each as its words without their quotes.
fn held_and_free() -> [Vec<Vec<String>>; 2] {
    let all = TABLES.concat() + &losses::TABLES.concat();
    [false, true].map(|is_free| {
        let calls = cases(&all).filter(|(expected, _)| (*expected == "-") == is_free);
        calls.map(|(_, call)| words_of(&call)).collect()
    })
}

fn words_of(call: &str) -> Vec<String> {
    let mut is_quoted = false;
    let ends_word = |c| {
        is_quoted ^= c == '\'';
        c == ' ' && !is_quoted
    };
    call.split(ends_word).map(|word| word.replace(['\'', ';'], "")).collect()
}

#[test]
fn each_row_has_a_held_case_and_a_free_one() {
    let [held, free] = held_and_free();
    let mut missing = std::collections::BTreeSet::new();
    for (table, row) in PROJECT_TOOLS.0.values().chain(SYSTEM_PROGRAMS.0.values()).flatten() {
        let is_program =
            |word: &String| crate::options::is_among(crate::paths::file_name(word), row.programs);
        let fits = |words: &Vec<String>| {
            let mut starts = (0..words.len()).filter(|at| is_program(&words[*at]));
            starts.any(|at| row.operands(&table.options(&words[at + 1..])).is_some())
        };
        if !held.iter().any(fits) {
            missing.insert(format!("no held case: {} {}\n", row.programs, row.words));
        }
        if !free.iter().flatten().any(is_program) {
            missing.insert(format!("no free case: {}\n", row.programs));
        }
    }
    assert!(missing.is_empty(), "\n{}", String::from_iter(missing));
}
