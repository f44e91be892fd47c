//! Syntax that the parser lacks must not hide a command.

use super::*;

#[test]
fn every_stopped_command_is_still_stopped_beside_a_syntax_error() {
    let (place, patterns, tables) = (place(), Patterns::default(), TABLES.concat());
    let is_command =
        |call: &str| !["Read ", "Write ", "Delete ", "Tool "].iter().any(|tool| call.starts_with(tool));
    let stopped = cases(&tables).filter(|(expected, call)| *expected != "-" && is_command(call));
    let broken = stopped.flat_map(|(_, call)| [format!(") {call}"), format!("if true; then {call}")]);
    let passed: Vec<String> = broken.filter(|call| judged_at(&place, call, &patterns).is_none()).collect();
    assert!(passed.is_empty(), "{passed:#?}");
}
