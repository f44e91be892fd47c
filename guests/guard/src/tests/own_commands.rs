//! Cordon's commands that run workflows or reach the window, and the files that they read.

use super::*;

#[test]
fn workflows_and_experiments_ask_unless_they_only_show() {
    let table = "
        cordon-owner cordon run review-and-fix --yes
        cordon-owner cordon run --resume
        cordon-owner cordon run plan-feature -- --dry-run --list
        cordon-owner cordon optimize start 'a faster build'
        cordon-owner cordon optimize start --dry-run status
        cordon-owner cordon autoresearch resume
        cordon-owner cordon autoresearch cleanup a --worktree --branch --yes
        cordon-owner cordon optimize html a
        - cordon run --list; cordon run review-and-fix --dry-run
        - cordon optimize; cordon optimize status; cordon autoresearch status a --json
    ";
    check(&place(), table, "");
}

#[test]
fn the_sign_in_link_and_other_changes_ask() {
    let table = "
        cordon-owner cordon open
        cordon-owner cordon channel new --worktree --name list
        cordon-owner cordon channel remove ch-1
        cordon-owner cordon channel revoke ch-1 packages
        cordon-owner cordon daemon repair
        - cordon channel list --json; cordon completions bash
    ";
    check(&place(), table, "");
}

#[test]
fn what_is_typed_into_a_pane_is_judged() {
    let table = r#"
        hard-reset cordon send a --match -short 'git reset --hard'
    "#;
    check(&place(), table, "");
}

#[test]
fn workflows_and_commands_are_settings() {
    let table = "
        cordon-settings Write /home/ada/.config/cordon/customizations/workflows/a.yaml
        cordon-settings Write /home/ada/.config/cordon/customizations/commands/a.md
        cordon-settings Delete /home/ada/.config/cordon/system/commands/code-review.md
        cordon-settings cp a.yaml $CORDON_HOME/customizations/workflows/
        cordon-settings cd ~/.config/cordon && echo a > customizations/commands/a.md
        - cat ~/.config/cordon/customizations/workflows/a.yaml
    ";
    check(&place(), table, "");
}
